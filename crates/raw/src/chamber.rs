//! How ALICE's readout divides a TPC, and a detector as that readout sees it.

use std::ops::Range;

use driftline_detector::Tpc;
use driftline_tpc::ChargeScale;

use crate::error::{Error, Result};

pub const SECTORS: usize = 36;
pub const ROWS: usize = 152;
/// A sector has one readout unit (CRU) for each region, and each unit has two streams of pages.
pub const REGIONS: usize = 10;
pub const STREAMS: usize = 2 * REGIONS;
const REGION_STARTS: [u32; REGIONS + 1] = [0, 17, 32, 48, 63, 81, 97, 113, 127, 140, 152];
/// A pad's number and a row's count of samples are one byte each.
const MOST_PADS: u32 = 255;

/// In bunch crossings.
pub const ORBIT: u32 = 3564;
pub const TIME_BIN: u32 = 8;

pub fn region_rows(region: usize) -> Range<u32> {
    REGION_STARTS[region]..REGION_STARTS[region + 1]
}

/// The rows of a stream of row-based pages.
pub fn stream_rows(stream: usize) -> Range<u32> {
    let Range { start, end } = region_rows(stream / 2);
    let middle = start + (end - start) / 2;
    if stream.is_multiple_of(2) { start..middle } else { middle..end }
}

/// A TPC that O2's formats can address: ALICE's, or any with no more sectors and rows.
#[derive(Clone, Debug)]
pub struct Chamber {
    pub(crate) sectors: u32,
    pub(crate) rows: u32,
    /// Of each row that the formats have; 0 if the detector lacks it.
    pub(crate) pads: [u32; ROWS],
    pub(crate) charges: ChargeScale,
    pub(crate) pedestal: f32,
    pub(crate) adc_max: f32,
}

impl Chamber {
    /// Refuses a TPC that is too large.
    pub fn new(tpc: &Tpc) -> Result<Self> {
        let (sectors, rows) = (tpc.all_sectors(), tpc.pad_rows());
        let longest = rows.iter().map(|row| row.pads).max().unwrap_or(0);
        let sizes = [
            ("sectors", sectors, SECTORS as u32),
            ("pad rows", rows.len() as u32, ROWS as u32),
            ("pads in a row", longest, MOST_PADS),
        ];
        if let Some((what, found, most)) = sizes.into_iter().find(|(_, found, most)| found > most) {
            let cause = format!("O2's formats hold at most {most} {what}, but the detector has {found}");
            return Err(Error::Unsuited(cause));
        }
        Ok(Self {
            sectors,
            rows: rows.len() as u32,
            pads: std::array::from_fn(|row| rows.get(row).map_or(0, |row| row.pads)),
            charges: ChargeScale::new(&tpc.electronics),
            pedestal: tpc.electronics.pedestal,
            adc_max: tpc.electronics.adc_max,
        })
    }

    pub(crate) fn line(&self, sector: u32, row: u32) -> u32 {
        sector * self.rows + row
    }

    pub(crate) fn pads_of(&self, sector: u32, row: u32) -> u32 {
        self.pads.get(row as usize).copied().filter(|_| sector < self.sectors).unwrap_or(0)
    }
}
