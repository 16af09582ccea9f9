//! Numbers the groups: the hits of one event and one readout frame, which are tracked on their own.

use bytemuck::{Pod, Zeroable};
use driftline_kernel::{In, Scatter, kernel};
use driftline_track::Timing;

use crate::RawHit;

#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Group {
    pub event: u32,
    pub frame: u32,
}

/// The readout frames, in ticks. All 0 if hits are triggered.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Clock {
    pub offset: i64,
    pub length: i64,
    /// What a frame lasts beyond its whole ticks, in 1/2³⁰ of one.
    pub fraction: i64,
}

impl Clock {
    #[inline(always)]
    pub fn start_of(&self, frame: u32) -> i64 {
        self.offset + i64::from(frame) * self.length + ((i64::from(frame) * self.fraction) >> 30)
    }

    #[inline(always)]
    pub fn timing(&self, first_frame: u32, last_frame: u32) -> Timing {
        let (earliest, latest) = (self.start_of(first_frame), self.start_of(last_frame + 1));
        Timing { estimate: earliest + ((latest - earliest) >> 1), earliest, latest, sigma: 0.0, drift: 0.0 }
    }
}

/// One thread a hit.
#[kernel]
pub fn list_group_keys(index: u32, raw: In<RawHit>, event: &mut u32, frame: &mut u32) {
    *event = raw.at(index).event;
    *frame = raw.at(index).frame;
}

/// One thread a hit, in the order of the groups: flags the first of each.
#[kernel]
pub fn flag_groups(index: u32, order: In<u32>, events: In<u32>, frames: In<u32>, flag: &mut u32) {
    let (row, last) = (order.at(index), order.at(index.saturating_sub(1)));
    *flag = u32::from(index == 0 || events.at(row) != events.at(last) || frames.at(row) != frames.at(last));
}

/// One thread a hit, in the same order. `counts` is the prefix sum of the flags.
#[kernel]
pub fn number_groups(
    index: u32,
    order: In<u32>,
    counts: In<u32>,
    raw: In<RawHit>,
    group_of: Scatter<u32>,
    groups: Scatter<Group>,
) {
    let (row, group) = (order.at(index), counts.at(index + 1) - 1);
    group_of.set(row, group);
    if counts.at(index) == group {
        groups.set(group, Group { event: raw.at(row).event, frame: raw.at(row).frame });
    }
}
