//! Which particles left each hit.

use driftline_io::Tables;

use super::digits;
use super::particles::{NOISE, Roster};
use crate::Result;
use crate::read::{Cluster, Ids, Key, Lists, MAX_ROW, Names, SILICON, TPC, TRD, Table};

pub(super) const LABEL: &str = "particle_id";
const BATCH: usize = 1 << 16;

/// The truth of one tracker's hits.
pub(super) struct Labels {
    pub ids: Ids,
    /// The particles of each hit.
    pub owners: Lists,
    /// The pad row or layer of each hit, if known.
    pub rows: Option<Vec<u16>>,
    /// Where each particle left digits, if the hits were made from those.
    pub signals: Option<RowSets>,
}

/// A set of pad rows or layers for each particle.
#[derive(Default)]
pub(super) struct RowSets(Vec<Vec<u64>>);

impl RowSets {
    pub fn insert(&mut self, particle: u32, row: u16) {
        fn grown<T: Default>(list: &mut Vec<T>, place: usize) -> &mut T {
            list.resize_with(list.len().max(place + 1), T::default);
            &mut list[place]
        }
        *grown(grown(&mut self.0, particle as usize), usize::from(row / 64)) |= 1 << (row % 64);
    }

    /// The size of each set.
    pub fn sizes(&self, particles: usize) -> Vec<u32> {
        let mut sizes =
            Vec::from_iter(self.0.iter().map(|set| set.iter().map(|word| word.count_ones()).sum()));
        sizes.resize(particles, 0);
        sizes
    }

    /// The last row of any set, plus one.
    pub fn extent(&self) -> u32 {
        let end = |set: &Vec<u64>| Some(64 * set.len() as u32 - set.last()?.leading_zeros());
        self.0.iter().filter_map(end).max().unwrap_or(0)
    }
}

/// A table of hits and that of their labels, either of which may stand for both.
pub(super) struct Labelled {
    hits: Option<Table>,
    labels: Table,
}

impl Labelled {
    fn open(truth: &Tables, [hits, labels]: [&str; 2]) -> Result<Option<Self>> {
        Ok(match (Table::open(truth, hits)?, Table::open(truth, labels)?) {
            (hits, Some(labels)) => Some(Self { hits, labels }),
            (Some(hits), None) if hits.has(LABEL) => Some(Self { hits: None, labels: hits }),
            _ => None,
        })
    }

    pub fn hits(&self) -> &Table {
        self.hits.as_ref().unwrap_or(&self.labels)
    }

    /// The labels' table, unless they lie beside the hits.
    pub fn apart(&self) -> Option<&Table> {
        self.hits.as_ref().map(|_| &self.labels)
    }

    pub fn require_same_rows(&self, hits: usize, labels: usize) -> Result<()> {
        if hits == labels {
            return Ok(());
        }
        let other = self.hits().label();
        Err(self
            .labels
            .error(format!("has {labels} rows, but must go row for row with the {hits} of {other}")))
    }

    fn read(&self, names: Names, roster: &Roster) -> Result<Labels> {
        let labels = self.labels.integers(LABEL)?;
        if let Some(hits) = &self.hits {
            let count = hits.numbers(["x", "pad", names.row, names.hit_id, "event"], |_| ())?.len();
            self.require_same_rows(count, labels.len())?;
        }
        let with = |column| if self.hits().has(column) { self.hits() } else { &self.labels };
        let named = if self.labels.has(names.hit_id) { with(names.hit_id) } else { self.hits() };
        let ids = Ids::read(named, names.hit_id, labels.len())?;
        let mut numbers = Vec::with_capacity(labels.len());
        for (start, labels) in (0..).step_by(BATCH).zip(labels.chunks(BATCH)) {
            let keys = labels.iter().zip(start..).map(|(&id, row)| Key { event: ids.event(row), id });
            numbers.extend(roster.number(&Vec::from_iter(keys)));
        }
        let pairs = (0..).zip(numbers.iter().copied()).filter(|&(_, particle)| particle != NOISE);
        let rows = with(names.row).has(names.row).then(|| {
            with(names.row).rows(&[names.row], &[], |batch| {
                let rows = batch.integers(names.row, 0..=MAX_ROW, "a detector")?;
                Ok(rows.into_iter().map(|row| row as u16).collect())
            })
        });
        Ok(Labels { owners: Lists::new(ids.count, pairs), ids, rows: rows.transpose()?, signals: None })
    }
}

const DIGITS: [&str; 2] = ["tpc_digits", "tpc_digit_truth"];
const CLUSTERS: [&str; 2] = ["tpc_clusters", "tpc_cluster_truth"];
const POINTS: [&str; 2] = ["tpc_points", "tpc_point_truth"];
const HITS: [&str; 2] = ["its_hits", "its_hit_truth"];
const TRACKLETS: [&str; 2] = ["trd_tracklets", "trd_tracklet_truth"];

/// Whether the truth is of a detector with a TPC.
pub(super) fn has_tpc(truth: &Tables) -> Result<bool> {
    let located = [DIGITS, CLUSTERS, POINTS].into_iter().flatten().map(|table| truth.locate(table));
    Ok(located.collect::<Result<Vec<_>>>()?.iter().any(Option::is_some))
}

impl Labels {
    pub fn of_tpc(result: &Tables, truth: &Tables, roster: &Roster) -> Result<Option<Self>> {
        let digits = Labelled::open(truth, DIGITS)?;
        if let (Some(digits), Some(table)) = (digits, Table::find(&[result, truth], CLUSTERS[0])?) {
            let clusters = Cluster::read(&table)?;
            let ids = Ids::read(&table, TPC.hit_id, clusters.len())?;
            let (owners, signals) = digits::label(&digits, &clusters, &ids, roster)?;
            let rows = Some(clusters.iter().map(|cluster| cluster.row).collect());
            return Ok(Some(Self { ids, owners, rows, signals: Some(signals) }));
        }
        match Self::given(result, truth, CLUSTERS, TPC, roster)? {
            None => Self::given(result, truth, POINTS, TPC, roster),
            labels => Ok(labels),
        }
    }

    pub fn of_silicon(result: &Tables, truth: &Tables, roster: &Roster) -> Result<Option<Self>> {
        Self::given(result, truth, HITS, SILICON, roster)
    }

    pub fn of_trd(result: &Tables, truth: &Tables, roster: &Roster) -> Result<Option<Self>> {
        Self::given(result, truth, TRACKLETS, TRD, roster)
    }

    fn given(
        result: &Tables,
        truth: &Tables,
        tables: [&str; 2],
        names: Names,
        roster: &Roster,
    ) -> Result<Option<Self>> {
        let Some(labelled) = Labelled::open(truth, tables)? else { return Ok(None) };
        let labels = labelled.read(names, roster)?;
        // Row numbers of another frame would give figures that only look like scores.
        if let Some(own) = Table::open(result, tables[0])?.filter(|own| !own.has(names.hit_id)) {
            let (rows, Ids { count, label, .. }) = (own.numbers(["x", "pad"], |_| ())?.len(), &labels.ids);
            if rows != *count {
                return Err(
                    own.error(format!("has {rows} rows, but {label} has {count}; is that another frame?"))
                );
            }
        }
        Ok(Some(labels))
    }
}
