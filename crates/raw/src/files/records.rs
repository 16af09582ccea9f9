//! O2's digits and clusters, of 12 bytes each.

use std::path::Path;

use driftline_tpc::{Cluster, MAX_TIME_BINS};
use rayon::prelude::*;

use super::bytes_at;
use crate::chamber::{Chamber, REGIONS, ROWS};
use crate::error::{Result, in_file};
use crate::header::{u16_at, u32_at};

pub const RECORD_BYTES: usize = 12;
/// Steps to a pad or a time bin in a cluster's position.
const STEPS: u32 = 64;

/// Some digits, checked against the detector.
#[derive(Default)]
pub struct DigitColumns {
    /// See [`driftline_tpc::Lines`].
    pub lines: Vec<u32>,
    /// In bins.
    pub times: Vec<u32>,
    /// From 0 within the row.
    pub pads: Vec<u32>,
    /// As in a table, with the detector's pedestal.
    pub adcs: Vec<f32>,
}

impl DigitColumns {
    /// Of a digit that is wrong, it returns the place in `bytes` and the cause.
    pub(super) fn read(
        bytes: &[u8],
        sector: u32,
        chamber: &Chamber,
    ) -> std::result::Result<Self, (usize, String)> {
        let mut columns = Self::default();
        for (at, record) in bytes.as_chunks::<RECORD_BYTES>().0.iter().enumerate() {
            let (time, charge) = (u32_at(record, 0), f32::from_bits(u32_at(record, 4)));
            let (unit, row, pad) =
                (u32::from(u16_at(record, 8)), u32::from(record[10]), u32::from(record[11]));
            let cause = if unit / REGIONS as u32 != sector {
                format!("its CRU, {unit}, is of another sector")
            } else if pad >= chamber.pads_of(sector, row) {
                format!("the detector has no pad {pad} in row {row} of this sector")
            } else if time >= MAX_TIME_BINS {
                format!("its time, {}, is outside the time bins of a frame", time.cast_signed())
            } else if !charge.is_finite() {
                format!("its charge is {charge}")
            } else {
                columns.lines.push(chamber.line(sector, row));
                columns.times.push(time);
                columns.pads.push(pad);
                columns.adcs.push(charge + chamber.pedestal);
                continue;
            };
            return Err((at, cause));
        }
        Ok(columns)
    }
}

/// The clusters from byte `start` on, sector by sector. `counts` has one for each row of each, and fits the file.
pub fn read_clusters(
    path: &Path,
    start: u64,
    counts: &[u32],
    chamber: &Chamber,
) -> Result<Vec<Vec<Cluster>>> {
    let read_sector = |(sector, rows): (usize, &[u32])| {
        let before = super::total(&counts[..sector * ROWS]);
        let size = |count: u64| count * RECORD_BYTES as u64;
        let bytes = bytes_at(path, start + size(before), size(super::total(rows)))?;
        let rows = (0..).zip(rows).flat_map(|(row, &count)| std::iter::repeat_n(row, count as usize));
        let cluster = |((number, record), row): ((u64, &[u8; RECORD_BYTES]), u32)| {
            let (first, pad) = (u32_at(record, 0), u32::from(u16_at(record, 4)));
            if pad + STEPS / 2 > chamber.pads_of(sector as u32, row) * STEPS {
                let pad = pad as f32 / STEPS as f32;
                let cause = format!("the detector has no pad {pad} in row {row} of sector {sector}");
                return Err(in_file(path, format!("cluster {number} (from 0): {cause}")));
            }
            Ok(Cluster {
                line: chamber.line(sector as u32, row),
                time_steps: first & 0xff_ffff,
                pad_and_flags: pad << 8 | first >> 24,
                total: u16_at(record, 10).into(),
                peak: u16_at(record, 8),
                pad_width_steps: record[7],
                time_width_steps: record[6],
            })
        };
        (before..).zip(bytes.as_chunks().0).zip(rows).map(cluster).collect()
    };
    // All are read before any failure is returned, so that it is the first.
    counts.par_chunks(ROWS).enumerate().map(read_sector).collect::<Vec<_>>().into_iter().collect()
}

/// The cluster's time and total charge fit.
pub fn cluster_record(cluster: &Cluster, total: u16) -> [u32; 3] {
    let widths = u32::from(cluster.time_width_steps) | u32::from(cluster.pad_width_steps) << 8;
    [
        cluster.time_steps | u32::from(cluster.flags()) << 24,
        cluster.pad_and_flags >> 8 | widths << 16,
        u32::from(cluster.peak) | u32::from(total) << 16,
    ]
}
