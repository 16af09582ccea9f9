//! Where the readout chambers of a TPC truly lie.

use serde::{Deserialize, Serialize};

use crate::{Alignment, Invalid, Tpc, within};

/// The most that a sector may be shifted, in cm, and turned, in radians. Tracks are still searched for
/// row by row where the rows should be.
const MAX_SHIFT: f32 = 5.0;
const MAX_ROTATION: f32 = 0.05;

/// Moves one sector's pad plane. Electrons drift along z whatever it does, so a hit moves as its pad does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SectorAlignment {
    /// The sector; those of side 1 are numbered after those of side 0.
    pub sector: u32,
    /// Added to its hits' x, y and z, after the rotation, in cm.
    #[serde(default)]
    pub shift: [f32; 3],
    /// Turns it about the x, then the y, then the z axis, through its centre, in radians.
    #[serde(default)]
    pub rotation: [f32; 3],
}

impl Tpc {
    /// What moves the pads of each sector; nothing if none is moved.
    pub fn sector_alignments(&self) -> Vec<Alignment> {
        let rows = self.pad_rows();
        let (Some(first), Some(last), false) = (rows.first(), rows.last(), self.alignment.is_empty()) else {
            return Vec::new();
        };
        let middle = 0.5 * (first.x + last.x);
        let of_sector = |sector| {
            let moved =
                self.alignment.iter().find(|moved| moved.sector == sector).copied().unwrap_or_default();
            let (sin, cos) = libm::sincos(self.sector_angle(sector));
            let z = if sector < self.sectors { self.drift_length } else { -self.drift_length };
            Alignment::new(moved.shift, moved.rotation, [middle * cos as f32, middle * sin as f32, z])
        };
        (0..self.all_sectors()).map(of_sector).collect()
    }

    pub(crate) fn check_alignment(&self) -> Result<(), Invalid> {
        for (at, moved) in self.alignment.iter().enumerate() {
            let key = |name| format!("tpc.alignment.{at}.{name}");
            within(&key("sector"), moved.sector, 0..=self.all_sectors() - 1)?;
            if self.alignment[..at].iter().any(|earlier| earlier.sector == moved.sector) {
                return Err(Invalid {
                    key: key("sector"),
                    reason: format!("{} is listed twice", moved.sector),
                });
            }
            for axis in 0..3 {
                within(&key("shift"), moved.shift[axis], -MAX_SHIFT..=MAX_SHIFT)?;
                within(&key("rotation"), moved.rotation[axis], -MAX_ROTATION..=MAX_ROTATION)?;
            }
        }
        Ok(())
    }
}
