//! Corrects each hit of the runs that have been located.

use driftline_calibration::{Atlas, Chart, Knot, Span};
use driftline_kernel::math::{clamp, max, min};
use driftline_kernel::{Block, In, Scatter, kernel};

use super::locate::{Corrections, Lens, Locale};
use crate::fit::runs::{Run, Slot};
use crate::geometry::{Axis, Geometry, Layout, Row};
use crate::hits::convert::Drift;
use crate::hits::index::Hit;
use crate::merge::assemble::Chain;
use crate::pads::PadPlane;
use crate::tracks::Extent;

/// In pad heights.
const LEAST_DEPTH: f32 = 0.1;

/// Across a row, the depth of gas whose charge it collects over its pads' height. `freed` is where that of
/// the slot's hit came from.
#[inline(always)]
fn depth_over_row(lens: Lens, geometry: Geometry, slot: Slot, freed: Hit, shift: f32) -> f32 {
    let (hit, row) = (slot.hit, geometry.rows.at(slot.row.into()));
    let (normal, step) = (geometry.normal(&row, slot.sector.into(), hit.x, hit.y), 0.5 * row.pad_height);
    let edge = hit.moved_to(step.mul_add(normal.cos, hit.x), step.mul_add(normal.sin, hit.y), hit.z);
    let beyond = lens.undistorted(Slot { hit: edge, ..slot }, shift);
    max(normal.local(beyond.x - freed.x, beyond.y - freed.y).0 / step, LEAST_DEPTH)
}

/// One block a run. `seen` and `fields` are filled unless they are empty.
#[kernel(block = 64)]
pub fn correct_slots(
    block: Block,
    wanted: Corrections,
    layout: Layout,
    plane: PadPlane,
    drift: Drift,
    rows: In<Row>,
    axes: In<Axis>,
    charts: In<Chart>,
    spans: In<Span>,
    knots: In<Knot>,
    runs: In<Run>,
    locales: In<Locale>,
    slots: Scatter<Slot>,
    seen: Scatter<Hit>,
    fields: Scatter<[f32; 3]>,
) {
    let (run, locale, atlas) =
        (runs.at(block.index()), locales.at(block.index()), Atlas { charts, spans, knots });
    let lens = Lens { atlas, layout, plane, volume: run.volume };
    block.phase(locale.slots, |passed| {
        let place = run.first + passed;
        let mut slot = slots.get(place);
        if !seen.is_empty() {
            seen.set(place, slot.hit);
        }
        if wanted.positions == 1 {
            let freed = lens.undistorted(slot, locale.shift);
            if wanted.squeeze == 1 {
                slot.charge /=
                    depth_over_row(lens, Geometry { layout, rows, axes }, slot, freed, locale.shift);
            }
            slot.hit = freed;
        }
        let z = lens.seen_in(slot.marks).1 * (slot.hit.z + locale.shift);
        if wanted.gains == 1 {
            let drifted = clamp(drift.length - z.abs(), 0.0, drift.length);
            slot.charge /= atlas.dedx_gain(slot.row.into(), drifted, locale.tan_lambda);
        }
        slots.set(place, slot);
        if !fields.is_empty() && passed < run.count {
            // A mirror across z reverses the other two parts of a magnetic field.
            let (field, mirror) = (atlas.relative_field([slot.hit.x, slot.hit.y, z]), lens.seen_in(0).1);
            fields.set(place, [mirror * field[0], mirror * field[1], field[2]]);
        }
    });
}

/// One thread a slot.
#[kernel]
pub fn restore_hits(index: u32, seen: In<Hit>, slot: &mut Slot) {
    slot.hit = seen.at(index);
}

/// One thread a chain.
#[kernel]
pub fn measure_extents(index: u32, chains: In<Chain>, runs: In<Run>, slots: In<Slot>, extent: &mut Extent) {
    let first = runs.at(index).first;
    for place in first..first + chains.at(index).count {
        let z = slots.at(place).hit.z;
        let (top, bottom) = if place == first { (z, z) } else { (max(extent.top, z), min(extent.bottom, z)) };
        *extent = Extent { top, bottom };
    }
}
