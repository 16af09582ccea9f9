//! Orders a list's hits by their content, and finds a looper's legs where none are given.

use bytemuck::Zeroable;
use driftline_kernel::math::{max, min, rising_bits, square};
use driftline_kernel::{In, Scatter, kernel, segment_of};
use driftline_track::HitError;

use crate::fit::filter::FitCuts;
use crate::fit::runs::{LEG_SHIFT, MIRRORED, Slot};
use crate::geometry::{Axis, Layout, PLANE};
use crate::hits::sort::mixed;

/// Higher legs count as this one.
pub const MAX_LEG: u32 = (1 << 16) - 1;
/// Sort keys.
pub const BY_CONTENT: u32 = 0;
pub const BY_HEIGHT: u32 = 1;
pub const BY_DEPTH: u32 = 2;
pub const BY_LEG: u32 = 3;
pub const BY_LIST: u32 = 4;
/// Rows, and the share of a list's rows, by which a track must come back to have turned.
const TURN_ROWS: u32 = 4;
const TURN_SHARE: u32 = 8;
/// It must also rise by this many errors of a hit meanwhile, or else the order of z is noise.
const TURN_SIGMAS: f32 = 8.0;
/// So it is if hits in that order jump by more rows than this on average.
const ORDERLY_JUMP: f32 = 4.0;

#[inline(always)]
pub fn leg_of(slot: Slot) -> u32 {
    slot.marks >> LEG_SHIFT
}

/// A z that rises or falls along a whole track, also through the cathode, if that lies at `cathode`.
#[inline(always)]
pub fn height_of(slot: Slot, cathode: f32) -> f32 {
    if slot.marks & MIRRORED == 0 { slot.hit.z } else { 2.0 * cathode - slot.hit.z }
}

/// One thread a slot.
#[kernel]
pub fn key_slots(
    index: u32,
    which: u32,
    layout: Layout,
    axes: In<Axis>,
    starts: In<u32>,
    slots: In<Slot>,
    key: &mut u32,
) {
    let slot = slots.at(index);
    let hit = slot.hit;
    *key = if which == BY_CONTENT {
        mixed(
            mixed(mixed(mixed(0, hit.x.to_bits()), hit.y.to_bits()), hit.z.to_bits()),
            slot.charge.to_bits(),
        )
    } else if which == BY_HEIGHT {
        rising_bits(height_of(slot, 0.0))
    } else if which == BY_DEPTH {
        rising_bits(if layout.shape == PLANE {
            axes.at(0).local(hit.x, hit.y).0
        } else {
            square(hit.x) + square(hit.y)
        })
    } else if which == BY_LEG {
        leg_of(slot)
    } else {
        segment_of(starts, index).0
    };
}

/// One thread a list, whose slots `order` gives by height. A looper is taken to fly away from the
/// cathode, and starts a leg wherever it has turned back through the rows.
#[kernel]
pub fn number_legs(index: u32, cuts: FitCuts, starts: In<u32>, order: In<u32>, slots: Scatter<Slot>) {
    let (first, end) = (starts.at(index), starts.at(index + 1));
    if first == end {
        return;
    }
    let (head, tail) = (slots.get(order.at(first)), slots.get(order.at(end - 1)));
    let (mut lowest, mut highest, mut variances, mut cathode) = (u32::MAX, 0, 0.0, f32::MAX);
    let (mut jumps, mut last) = (0.0, head.row);
    for place in first..end {
        let slot = slots.get(order.at(place));
        lowest = lowest.min(u32::from(slot.row));
        highest = highest.max(u32::from(slot.row));
        jumps += f32::from(slot.row.abs_diff(last));
        last = slot.row;
        variances += slot.hit.error(HitError::zeroed()).z_z;
        cathode = min(cathode, slot.hit.z);
    }
    let per_hit = 1.0 / (end - first) as f32;
    let rise = max((height_of(tail, cathode) - height_of(head, cathode)) * per_hit, 1e-6);
    let blurred = (TURN_SIGMAS * (variances * per_hit).sqrt() / rise) as u32;
    let rows = TURN_ROWS.max((highest - lowest) / TURN_SHARE).max(blurred).min(highest + 1);
    let turn =
        if cuts.max_curvature > 0.0 && jumps * per_hit < ORDERLY_JUMP { rows as i32 } else { i32::MAX };
    let backwards = tail.hit.z.abs() < head.hit.z.abs();

    // `way` is 0 until the first leg has shown its own. `peak` is the farthest row of this leg so far.
    let (mut leg, mut way, mut done) = (0, 0, 0);
    let (mut peak, mut peak_at) = (i32::from(if backwards { tail.row } else { head.row }), 0);
    for count in 0..end - first + 1 {
        let mut until = count;
        if first + count < end {
            let row =
                i32::from(slots.get(order.at(if backwards { end - 1 - count } else { first + count })).row);
            let turned = (row - peak).abs() > turn && (row - peak) * way <= 0;
            until = if turned && way != 0 { peak_at + 1 } else { done };
            if turned {
                way = (row - peak).signum();
            }
            if (row - peak) * way > 0 {
                peak = row;
                peak_at = count;
            }
        }
        for past in done..until {
            let at = order.at(if backwards { end - 1 - past } else { first + past });
            let slot = slots.get(at);
            slots.set(at, Slot { marks: (slot.marks & ((1 << LEG_SHIFT) - 1)) | (leg << LEG_SHIFT), ..slot });
        }
        leg = MAX_LEG.min(leg + u32::from(until > done));
        done = until;
    }
}
