//! A cluster as the numbers that are entropy coded.

use bytemuck::{Pod, Zeroable};
use driftline_tpc::Cluster;

/// A block's two lists of records.
pub const HEADS: u32 = 0;
pub const FOLLOWERS: u32 = 1;

/// The fields, in the order of their coding.
pub const LINK: u32 = 0;
pub const STEP: u32 = 1;
pub const FLAGS: u32 = 2;
pub const TOTAL: u32 = 3;
pub const PAD_WIDTH: u32 = 4;
pub const TIME_WIDTH: u32 = 5;
pub const PEAK: u32 = 6;
pub const TIME: u32 = 7;
pub const FIELDS: u32 = 9;

/// What reports call each field, and the bits of its values.
pub const FIELD_KINDS: [(&str, u32); FIELDS as usize] = [
    ("link", 1),
    ("row", 32),
    ("flags", 8),
    ("q_tot", 32),
    ("sigma_pad", 8),
    ("sigma_time", 8),
    ("q_max", 16),
    ("time", 32),
    ("pad", 32),
];

/// As large as one access to a GPU's memory, so that threads which walk far apart waste none.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C, align(16))]
pub struct Record {
    /// 1 for a head that is followed, and for a track's first follower.
    pub link: u32,
    /// Lines since the last head, or rows that a track skips.
    pub step: u32,
    pub time: u32,
    pub pad: u32,
    pub flags: u32,
    pub total: u32,
    pub peak: u32,
    pub pad_width: u16,
    pub time_width: u16,
}

impl Record {
    /// With all but the link and the position.
    #[inline(always)]
    pub fn of(cluster: Cluster) -> Record {
        Record {
            link: 0,
            step: 0,
            time: 0,
            pad: 0,
            flags: cluster.pad_and_flags & 0xff,
            total: cluster.total,
            peak: u32::from(cluster.peak),
            pad_width: u16::from(cluster.pad_width_steps),
            time_width: u16::from(cluster.time_width_steps),
        }
    }

    /// A pad past the range stays outside every row.
    #[inline(always)]
    pub fn placed(&self, line: u32, time_steps: u32, pad_steps: u32) -> Cluster {
        Cluster {
            line,
            time_steps,
            pad_and_flags: (pad_steps.min(0xff_ffff) << 8) | self.flags,
            total: self.total,
            peak: self.peak as u16,
            pad_width_steps: self.pad_width as u8,
            time_width_steps: self.time_width as u8,
        }
    }

    #[inline(always)]
    pub fn get(&self, field: u32) -> u32 {
        match field {
            LINK => self.link,
            STEP => self.step,
            FLAGS => self.flags,
            TOTAL => self.total,
            PAD_WIDTH => u32::from(self.pad_width),
            TIME_WIDTH => u32::from(self.time_width),
            PEAK => self.peak,
            TIME => self.time,
            _ => self.pad,
        }
    }

    #[inline(always)]
    pub fn set(&mut self, field: u32, value: u32) {
        match field {
            LINK => self.link = value,
            STEP => self.step = value,
            FLAGS => self.flags = value,
            TOTAL => self.total = value,
            PAD_WIDTH => self.pad_width = value as u16,
            TIME_WIDTH => self.time_width = value as u16,
            PEAK => self.peak = value,
            TIME => self.time = value,
            _ => self.pad = value,
        }
    }
}
