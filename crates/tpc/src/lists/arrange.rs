//! Makes each list a chain, as the merger would have left it.

use bytemuck::Zeroable;
use driftline_kernel::math::{max, min};
use driftline_kernel::{In, Out, Scatter, kernel};
use driftline_track::{Covariance, Helix, State};

use super::guess::{cathode_of, end_of_leg, helix_through};
use super::order::{height_of, leg_of};
use super::place::Head;
use crate::Track;
use crate::fit::filter::{Fit, FitCuts};
use crate::fit::runs::{LEG_SHIFT, MIRRORED, OUTLIER, Run, Slot};
use crate::geometry::Layout;
use crate::merge::assemble::Chain;
use crate::records::{CROSSES_CATHODE, NONE};
use crate::tally::kinds::UNFITTED_LISTS;
use crate::tracks::Extent;

/// Turns round the legs, each ordered by depth, that run inward. Legs alternate, and along all of them z
/// goes the way that it does from the first to the last.
#[inline(always)]
fn turn_inward_legs(slots: &mut Out<Slot>, cathode: f32) {
    let (mut climb, mut first_middle, mut last_middle, mut first) = (0.0, 0.0, 0.0, 0);
    while first < slots.len() {
        let end = end_of_leg(slots, first);
        let (inner, outer) = (height_of(slots.get(first), cathode), height_of(slots.get(end - 1), cathode));
        climb += if leg_of(slots.get(first)) & 1 == 0 { outer - inner } else { inner - outer };
        last_middle = inner + outer;
        if first == 0 {
            first_middle = last_middle;
        }
        first = end;
    }
    let inward = u32::from(climb * (last_middle - first_middle) >= 0.0);
    first = 0;
    while first < slots.len() {
        let end = end_of_leg(slots, first);
        if leg_of(slots.get(first)) & 1 == inward {
            for step in 0..(end - first) / 2 {
                let (low, high) = (slots.get(first + step), slots.get(end - 1 - step));
                slots.set(first + step, high);
                slots.set(end - 1 - step, low);
            }
        }
        first = end;
    }
}

/// One thread a list, whose slots `order` gives by leg and depth.
#[kernel(block = 64)]
pub fn arrange_lists(
    index: u32,
    cuts: FitCuts,
    layout: Layout,
    triggered: u32,
    starts: In<u32>,
    heads: In<Head>,
    order: In<u32>,
    given: In<Slot>,
    chain: &mut Chain,
    run: &mut Run,
    extent: &mut Extent,
    mut slots: Out<Slot>,
) {
    let (first, count) = (starts.at(index), slots.len());
    let helix = Helix { cos: 1.0, ..Helix::zeroed() };
    *chain = Chain { count, legs: 1, flags: 0 };
    *run = Run { helix, first, volume: heads.at(index).event * layout.sides, twin: NONE, ..Run::zeroed() };
    *extent = Extent::zeroed();
    if count == 0 {
        return;
    }
    let lowest = given.at(order.at(first));
    *extent = Extent { top: lowest.hit.z, bottom: lowest.hit.z };
    for place in 0..count {
        let slot = given.at(order.at(first + place));
        *extent = Extent { top: max(extent.top, slot.hit.z), bottom: min(extent.bottom, slot.hit.z) };
        slots.set(place, Slot { marks: slot.marks - (leg_of(lowest) << LEG_SHIFT), ..slot });
    }
    chain.legs = leg_of(slots.get(count - 1)) + 1;
    turn_inward_legs(&mut slots, extent.bottom);

    let (side, mut crossed) = (slots.get(0).marks & MIRRORED, NONE);
    for place in 0..count {
        let slot = slots.get(place);
        slots.set(place, Slot { marks: slot.marks ^ side, ..slot });
        if slot.marks & MIRRORED != side {
            crossed = crossed.min(place);
        }
    }
    if crossed != NONE {
        chain.flags = CROSSES_CATHODE;
        run.cathode = if triggered == 1 { 0.0 } else { cathode_of(&slots, crossed, cuts.max_curvature) };
    }
    run.volume += u32::from(side != 0);
    run.count = end_of_leg(&slots, 0);
    run.helix = helix_through(&slots, 0, run.count, run.cathode, cuts.max_curvature);
}

/// One thread a list: keeps all its hits. If its fit failed, it becomes a straight line with no errors.
#[kernel]
pub fn settle_fits(
    index: u32,
    chains: In<Chain>,
    runs: In<Run>,
    slots: Scatter<Slot>,
    fit: &mut Fit,
    number: &mut u32,
    size: &mut u32,
    tallies: Scatter<u32>,
) {
    let run = runs.at(index);
    *number = index;
    *size = chains.at(index).count;
    if fit.hits > 0 && fit.hits == run.count {
        return;
    }
    tallies.add(UNFITTED_LISTS, 1);
    let line = State { helix: Helix { curvature: 0.0, ..run.helix }, covariance: Covariance::zeroed() };
    *fit = Fit { start: line, end: line, ..Fit::zeroed() };
    for place in run.first..run.first + run.count {
        let slot = slots.get(place);
        slots.set(place, Slot { marks: slot.marks & !OUTLIER, ..slot });
    }
}

/// One thread a list: says from when its track's times count.
#[kernel]
pub fn date_tracks(index: u32, heads: In<Head>, track: &mut Track) {
    track.origin_bin = heads.at(index).origin_bin;
}
