//! Checks the TPC's rows against the detector and packs them.

use driftline_detector::Tpc;
use driftline_io::{Batch, Flaw};
use driftline_tpc::{ChargeScale, Cluster, Lines, MAX_TIME_BINS, Point, Tally};

use super::pack::{MAX_VALUE, amounts, positions};

pub(super) const LAST_TIME_BIN: u32 = MAX_TIME_BINS - 1;
pub(super) const TIME_RANGE: &str = "the time bins of a frame";
/// Twice what rounding can do to a cluster's width.
const WIDTH_STEP: f64 = 1.0 / 32.0;

/// What packing clusters counts.
pub(super) const TALLIES: &[Tally] = &[Tally::kind(
    "clusters_above_range",
    "clusters had a width or charge too large to store, which was clipped",
    true,
)];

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

    pub(super) fn move_to_event(&self, cluster: &mut Cluster, event: u32) {
        let (_, sector, row) = self.lines.split(cluster.line);
        cluster.line = self.lines.line(event, sector, row);
    }

    /// All in event 0, with a count for each of the [`TALLIES`].
    pub(super) fn clusters(&self, batch: &Batch) -> Result<(Vec<Cluster>, Vec<u64>), Flaw> {
        let pads = batch.reals("pad", -MAX_VALUE..=MAX_VALUE, "its range")?;
        let lines = self.locate(batch, |i| pads[i])?;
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
}

/// All in event 0.
pub(super) fn points(batch: &Batch) -> Result<(Vec<Point>, Vec<u64>), Flaw> {
    let axis = |column| positions(batch, column, 1.0);
    let (x, y, z, charge) = (axis("x")?, axis("y")?, axis("z")?, amounts(batch, "charge")?);
    let point = |i: usize| Point { x: x[i], y: y[i], z: z[i], charge: charge[i] as f32, event: 0 };
    Ok(((0..batch.rows()).map(point).collect(), Vec::new()))
}
