//! Labels clusters from the digits around their centres.

use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use driftline_io::{Batch, Flaw};
use rayon::prelude::*;

use super::labels::{LABEL, Labelled, RowSets};
use super::particles::{NOISE, Roster};
use crate::Result;
use crate::read::{ANY, Cluster, Ids, Key, Lists, MAX_ROW, Table, events_of};

const CELL: [&str; 4] = ["sector", "row", "pad", "time"];

/// Event, sector and row.
type Line = (i64, u32, u32);

/// The nearest time bin and pad, and the number, of each cluster of each line, sorted.
struct Centres(HashMap<Line, Vec<(i32, i32, u32)>>);

impl Centres {
    fn new(clusters: &[Cluster], ids: &Ids) -> Self {
        let mut lines = HashMap::<_, Vec<_>>::new();
        for (number, cluster) in clusters.iter().enumerate() {
            let line = (ids.event(number).unwrap_or(0), cluster.sector.into(), cluster.row.into());
            let (time, pad) = (cluster.time.round_ties_even(), cluster.pad.round_ties_even());
            lines.entry(line).or_default().push((time as i32, pad as i32, number as u32));
        }
        lines.par_iter_mut().for_each(|(_, centres)| centres.sort_unstable());
        Self(lines)
    }
}

/// The clusters whose centre is within one pad and one time bin.
fn near(centres: &[(i32, i32, u32)], time: u32, pad: u32) -> impl Iterator<Item = u32> {
    let (time, pad) = (i64::from(time), i64::from(pad));
    let from = &centres[centres.partition_point(|centre| i64::from(centre.0) < time - 1)..];
    let in_time = from.iter().take_while(move |centre| i64::from(centre.0) <= time + 1);
    in_time.filter(move |centre| (i64::from(centre.1) - pad).abs() <= 1).map(|centre| centre.2)
}

struct Digits {
    events: Vec<i64>,
    cells: [Vec<u32>; 4],
}

/// A digit's line, pad and time, which no other has.
type Place = (Line, u32, u32);

impl Digits {
    fn new(batch: &Batch) -> std::result::Result<Self, Flaw> {
        let [sectors, rows, pads, times] = CELL.map(|column| batch.indices(column));
        let cells = [sectors?, rows?, pads?, times?];
        if cells[1].iter().any(|&row| i64::from(row) > MAX_ROW) {
            batch.integers("row", 0..=MAX_ROW, "a detector's rows")?;
        }
        Ok(Self { events: events_of(batch)?, cells })
    }

    fn place(&self, at: usize) -> Place {
        let [sector, row, pad, time] = self.cells.each_ref().map(|column| column[at]);
        ((self.events[at], sector, row), pad, time)
    }
}

/// Labels, in half the room if they allow it.
enum Stretch {
    Narrow(Vec<i32>),
    Wide(Vec<i64>),
}

/// The labels of a table of their own. Batches come in any order and do not tell their row, so a first
/// pass notes the row at which each starts, by its first digit.
struct Apart {
    stretches: Vec<(usize, Stretch)>,
    starts: HashMap<Place, usize>,
}

impl Apart {
    fn read(digits: &Labelled, labels: &Table) -> Result<Self> {
        let parts = labels.batches(&[LABEL], &[], |batch| {
            let wide = batch.integers(LABEL, ANY, "")?;
            let fits = wide.iter().all(|&label| i32::try_from(label).is_ok());
            let narrow = || Stretch::Narrow(wide.iter().map(|&label| label as i32).collect());
            Ok((batch.rows(), if fits { narrow() } else { Stretch::Wide(wide) }))
        })?;
        let (mut stretches, mut count) = (Vec::new(), 0);
        for (rows, stretch) in parts {
            stretches.push((count, stretch));
            count += rows;
        }
        let firsts = digits.hits().batches(&CELL, &["event"], |batch| {
            (batch.rows() > 0).then(|| Ok((Digits::new(batch)?.place(0), batch.rows()))).transpose()
        })?;
        let (mut starts, mut row) = (HashMap::new(), 0);
        for (first, rows) in firsts.into_iter().flatten() {
            if starts.insert(first, row).is_some() {
                return Err(digits.hits().error_at(
                    row,
                    "time",
                    "an earlier digit has the same place".into(),
                ));
            }
            row += rows;
        }
        digits.require_same_rows(row, count)?;
        Ok(Self { stretches, starts })
    }

    fn of(&self, digits: &Digits) -> Option<Vec<i64>> {
        let (start, rows) = (*self.starts.get(&digits.place(0))?, digits.events.len());
        let mut labels = Vec::with_capacity(rows);
        let from = self.stretches.partition_point(|(first, _)| *first <= start) - 1;
        for (first, stretch) in self.stretches[from..].iter().take_while(|(first, _)| *first < start + rows) {
            let (skipped, wanted) = (start.saturating_sub(*first), rows - labels.len());
            match stretch {
                Stretch::Narrow(all) => {
                    labels.extend(all[skipped..].iter().take(wanted).map(|&id| i64::from(id)))
                }
                Stretch::Wide(all) => labels.extend(all[skipped..].iter().take(wanted)),
            }
        }
        (labels.len() == rows).then_some(labels)
    }
}

/// For each cluster, every particle that leads a digit near its centre; and the rows of each particle's digits.
/// The digits themselves are never held.
pub(super) fn label(
    table: &Labelled,
    clusters: &[Cluster],
    ids: &Ids,
    roster: &Roster,
) -> Result<(Lists, RowSets)> {
    if table.hits().has("event") != ids.has_events() {
        return Err(table.hits().error(format!("this or {} has an `event` column, but not both", ids.label)));
    }
    let centres = Centres::new(clusters, ids);
    let apart = table.apart().map(|labels| Apart::read(table, labels)).transpose()?;
    // Most clusters have one particle. Only the others take more room.
    let firsts = Vec::from_iter(clusters.iter().map(|_| AtomicU32::new(NOISE)));
    let signals = Mutex::new(RowSets::default());
    let optional = &["event", LABEL][..if apart.is_some() { 1 } else { 2 }];
    let others = table.hits().rows(&CELL, optional, |batch| {
        let digits = Digits::new(batch)?;
        let labels = match &apart {
            _ if batch.rows() == 0 => Vec::new(),
            Some(apart) => {
                apart.of(&digits).ok_or_else(|| Flaw::new(0, "time", "the table changed while read"))?
            }
            None => batch.integers(LABEL, ANY, "")?,
        };
        let key = |(id, &event)| Key { event: ids.has_events().then_some(event), id };
        let particles = roster.number(&Vec::from_iter(labels.into_iter().zip(&digits.events).map(key)));
        let (mut others, mut rows, mut last) = (Vec::new(), Vec::new(), (None, &[][..]));
        for (at, &particle) in particles.iter().enumerate().filter(|&(_, &particle)| particle != NOISE) {
            let (line, pad, time) = digits.place(at);
            if last.0 != Some(line) {
                last = (Some(line), centres.0.get(&line).map_or(&[][..], Vec::as_slice));
            }
            rows.push((particle, line.2 as u16));
            for cluster in near(last.1, time, pad) {
                let claim = firsts[cluster as usize].compare_exchange(NOISE, particle, Relaxed, Relaxed);
                others.extend(claim.is_err_and(|first| first != particle).then_some((cluster, particle)));
            }
        }
        rows.dedup();
        let mut signals = signals.lock().expect("no holder panics");
        rows.into_iter().for_each(|(particle, row)| signals.insert(particle, row));
        drop(signals);
        others.sort_unstable();
        others.dedup();
        Ok(others)
    });
    let mut others = others?;
    drop((apart, centres));
    others.par_sort_unstable();
    others.dedup();
    let firsts =
        (0..).zip(firsts.iter().map(|first| first.load(Relaxed))).filter(|&(_, first)| first != NOISE);
    let owners = Lists::new(clusters.len(), firsts.chain(others.iter().copied()));
    Ok((owners, signals.into_inner().expect("no holder panics")))
}
