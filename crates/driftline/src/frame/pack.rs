//! Checks each row against the detector and packs it.

use driftline_detector::Tpc;
use driftline_io::{Batch, Flaw};
use driftline_tpc::{ChargeScale, Cluster, Lines, MAX_COORDINATE, MAX_TIME_BINS, Point, Tally};

/// Far above any signal, and small enough for sums in `f32`.
pub(super) const MAX_VALUE: f64 = 1e12;
pub(super) const LAST_TIME_BIN: u32 = MAX_TIME_BINS - 1;
pub(super) const TIME_RANGE: &str = "the time bins of a frame";
/// Twice what rounding can do to a cluster's width.
const WIDTH_STEP: f64 = 1.0 / 32.0;

/// A cluster or a point.
pub(super) trait Row: Sized + Send + Sync {
    /// What packing counts, with counts of 0.
    const TALLIES: &[Tally];

    /// The rows, all in event 0, and a count for each tally.
    fn pack(packer: &Packer, batch: &Batch) -> Result<(Vec<Self>, Vec<u64>), Flaw>;

    fn move_to_event(&mut self, packer: &Packer, event: u32);
}

/// One batch, packed.
pub(super) struct Packed<B> {
    pub(super) rows: B,
    pub(super) count: usize,
    pub(super) tallies: Vec<u64>,
    /// Empty without an `event` column.
    pub(super) events: Vec<EventRun>,
    /// Empty without a `cluster_id` column.
    pub(super) ids: Vec<i64>,
}

/// Consecutive rows of a batch that are in one event.
pub(super) struct EventRun {
    /// The column's value, and once events are numbered its rank.
    pub(super) event: i64,
    pub(super) end: usize,
}

impl<B> Packed<B> {
    /// Adds the events and ids to the rows and their tallies.
    pub(super) fn new(batch: &Batch, (rows, tallies): (B, Vec<u64>)) -> Result<Self, Flaw> {
        let ids = |column| match batch.has(column) {
            true => batch.integers(column, i64::MIN..=i64::MAX, "64 bits"),
            false => Ok(Vec::new()),
        };
        let mut end = 0;
        let run = |run: &[i64]| {
            end += run.len();
            EventRun { event: run[0], end }
        };
        let events = ids("event")?.chunk_by(i64::eq).map(run).collect();
        Ok(Self { rows, count: batch.rows(), tallies, events, ids: ids("cluster_id")? })
    }
}

impl<R: Row> Packed<Vec<R>> {
    /// The rows, each in its numbered event.
    pub(super) fn into_rows(mut self, packer: &Packer) -> Vec<R> {
        let mut start = 0;
        for EventRun { event, end } in self.events {
            self.rows[start..end].iter_mut().for_each(|row| row.move_to_event(packer, event as u32));
            start = end;
        }
        self.rows
    }
}

pub(super) struct Packer {
    pub(super) lines: Lines,
    pub(super) charges: ChargeScale,
    pub(super) adc_max: f32,
    pub(super) sectors: u32,
    /// By row.
    pub(super) pads: Vec<u32>,
}

impl Packer {
    pub(super) fn new(tpc: &Tpc) -> Self {
        Self {
            lines: Lines::new(tpc),
            charges: ChargeScale::new(&tpc.electronics),
            adc_max: tpc.electronics.adc_max,
            sectors: tpc.all_sectors(),
            pads: tpc.pad_rows().iter().map(|row| row.pads).collect(),
        }
    }

    /// Each row's line. A centroid may lie up to the outer edge of the first or last pad.
    pub(super) fn locate(&self, batch: &Batch, pad: impl Fn(usize) -> f64) -> Result<Vec<u32>, Flaw> {
        let sectors = batch.integers("sector", 0..=i64::from(self.sectors) - 1, "the detector's sectors")?;
        let rows = batch.integers("row", 0..=self.pads.len() as i64 - 1, "the detector's pad rows")?;
        let outside =
            |(i, &row): (usize, &i64)| !(-0.5..=f64::from(self.pads[row as usize]) - 0.5).contains(&pad(i));
        if let Some(i) = rows.iter().enumerate().position(outside) {
            let last = self.pads[rows[i] as usize] - 1;
            let cause = format!("{} is outside the detector's pad row {} (0 to {last})", pad(i), rows[i]);
            return Err(Flaw::new(i, "pad", cause));
        }
        Ok(sectors
            .iter()
            .zip(rows)
            .map(|(&sector, row)| self.lines.line(0, sector as u32, row as u32))
            .collect())
    }

    fn line_in_event(&self, line: u32, event: u32) -> u32 {
        let (_, sector, row) = self.lines.split(line);
        self.lines.line(event, sector, row)
    }
}

/// A column of sizes or charges; all 0 if it is absent.
fn amounts(batch: &Batch, column: &'static str) -> Result<Vec<f64>, Flaw> {
    match batch.has(column) {
        true => batch.reals(column, 0.0..=MAX_VALUE, "its range"),
        false => Ok(vec![0.0; batch.rows()]),
    }
}

impl Row for Cluster {
    const TALLIES: &[Tally] = &[Tally {
        name: "clusters_above_range",
        count: 0,
        meaning: "clusters had a width or charge too large to store, which was clipped",
        warns: true,
    }];

    fn pack(packer: &Packer, batch: &Batch) -> Result<(Vec<Self>, Vec<u64>), Flaw> {
        let pads = batch.reals("pad", -MAX_VALUE..=MAX_VALUE, "its range")?;
        let lines = packer.locate(batch, |i| pads[i])?;
        let times = batch.reals("time", 0.0..=f64::from(LAST_TIME_BIN), TIME_RANGE)?;
        let (sigma_pad, sigma_time) = (amounts(batch, "sigma_pad")?, amounts(batch, "sigma_time")?);
        let (q_max, q_tot) = (amounts(batch, "q_max")?, amounts(batch, "q_tot")?);
        let flags = match batch.has("flags") {
            true => batch.integers("flags", 0..=i64::from(u8::MAX), "the 8 flag bits")?,
            false => vec![0; batch.rows()],
        };
        let mut clipped = 0;
        let cluster = |i: usize| {
            let [pad, width, length, peak, total] =
                [&pads, &sigma_pad, &sigma_time, &q_max, &q_tot].map(|v| v[i] as f32);
            let cluster = Cluster::new(lines[i], pad, times[i], width, length, peak, total, flags[i] as u8);
            let lost_width = f64::from((width - cluster.sigma_pad()).max(length - cluster.sigma_time()));
            let lost_charge = (peak - f32::from(cluster.q_max())).max(total - cluster.q_tot() as f32);
            clipped += u64::from(lost_width > WIDTH_STEP || lost_charge > 1.0);
            cluster
        };
        Ok(((0..batch.rows()).map(cluster).collect(), vec![clipped]))
    }

    fn move_to_event(&mut self, packer: &Packer, event: u32) {
        self.line = packer.line_in_event(self.line, event);
    }
}

impl Row for Point {
    const TALLIES: &[Tally] = &[];

    fn pack(_: &Packer, batch: &Batch) -> Result<(Vec<Self>, Vec<u64>), Flaw> {
        let limit = f64::from(MAX_COORDINATE);
        let axis = |column| batch.reals(column, -limit..=limit, "the range of a position in cm");
        let (x, y, z, charge) = (axis("x")?, axis("y")?, axis("z")?, amounts(batch, "charge")?);
        let point = |i: usize| Point {
            x: x[i] as f32,
            y: y[i] as f32,
            z: z[i] as f32,
            charge: charge[i] as f32,
            event: 0,
        };
        Ok(((0..batch.rows()).map(point).collect(), Vec::new()))
    }

    fn move_to_event(&mut self, _: &Packer, event: u32) {
        self.event = event;
    }
}
