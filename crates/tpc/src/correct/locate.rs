//! Finds where along z a run lies. That and the corrections depend on one another, so they are iterated.

use bytemuck::{Pod, Zeroable};
use driftline_calibration::{Atlas, Chart, Knot, Span};
use driftline_kernel::math::{max, min};
use driftline_kernel::{Bisection, In, kernel};

use crate::fit::filter::FitCuts;
use crate::fit::runs::{LEG_SHIFT, MIRRORED, Run, Slot};
use crate::geometry::Layout;
use crate::hits::convert::Drift;
use crate::hits::index::Hit;
use crate::lists::guess::helix_over;
use crate::merge::assemble::Chain;
use crate::pads::PadPlane;
use crate::records::CROSSES_CATHODE;
use crate::tracks::{Extent, Placement, collision_shift};

/// Each round leaves about a tenth of the last one's error.
const LOCATING_ROUNDS: u32 = 3;

/// Each is 1 if it is wanted.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Corrections {
    pub positions: u32,
    /// Of the runs' helices and cathodes, if those come from hits as they were seen.
    pub guesses: u32,
    /// Of the charges, for what distortions squeeze onto a row.
    pub squeeze: u32,
    /// Of the charges, by the table for dE/dx.
    pub gains: u32,
}

/// What a run's slots share.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Locale {
    /// What its collision time adds to the z of its hits, in cm.
    pub shift: f32,
    pub tan_lambda: f32,
    /// On all legs.
    pub slots: u32,
}

/// Takes the hits of one run into the detector's frame and back.
#[derive(Clone, Copy)]
pub struct Lens<'a> {
    pub atlas: Atlas<'a>,
    pub layout: Layout,
    pub plane: PadPlane,
    pub volume: u32,
}

impl Lens<'_> {
    /// The volume that saw a slot's hit, and the factor that makes its z the detector's.
    #[inline(always)]
    pub fn seen_in(&self, marks: u32) -> (u32, f32) {
        let volume = self.volume ^ u32::from(marks & MIRRORED != 0);
        (volume, if volume % self.layout.sides == 1 { -1.0 } else { 1.0 })
    }

    /// Where a slot's charge was freed, for a collision that adds `shift` to its z. The result lacks that too.
    #[inline(always)]
    pub fn undistorted(&self, slot: Slot, shift: f32) -> Hit {
        let ((volume, sign), hit) = (self.seen_in(slot.marks), slot.hit);
        let seen = sign * (hit.z + shift);
        let [x, y, z] =
            self.atlas.corrected(self.plane.side_of(self.layout, volume, seen), [hit.x, hit.y, seen]);
        hit.moved_to(x, y, sign.mul_add(z - seen, hit.z))
    }
}

/// How many of `count` slots lie on the first leg.
#[inline(always)]
fn first_leg(slots: In<Slot>, first: u32, count: u32) -> u32 {
    let mut search = Bisection::new(1, count);
    while search.is_open() {
        search.narrow(slots.at(first + search.middle()).marks >> LEG_SHIFT == 0);
    }
    search.place()
}

/// One thread a run. `chains` is empty if the runs are pieces.
#[kernel]
pub fn locate_runs(
    index: u32,
    wanted: Corrections,
    placement: Placement,
    layout: Layout,
    plane: PadPlane,
    drift: Drift,
    cuts: FitCuts,
    charts: In<Chart>,
    spans: In<Span>,
    knots: In<Knot>,
    chains: In<Chain>,
    slots: In<Slot>,
    run: &mut Run,
    locale: &mut Locale,
) {
    let chain =
        if chains.is_empty() { Chain { count: run.count, legs: 1, flags: 0 } } else { chains.at(index) };
    *locale = Locale { shift: 0.0, tan_lambda: 0.0, slots: chain.count };
    if chain.count == 0 {
        return;
    }
    let lens = Lens { atlas: Atlas { charts, spans, knots }, layout, plane, volume: run.volume };
    let (leg, seen_cathode) = (first_leg(slots, run.first, chain.count), run.cathode);
    // The first leg's ends and middle, the track's end, and the hits before and beyond the cathode.
    let (mut places, mut probes) = ([0, leg / 2, leg - 1, chain.count - 1, 0, 0], 4);
    let moves_cathode = wanted.guesses == 1 && placement.triggered == 0 && chain.flags & CROSSES_CATHODE != 0;
    if moves_cathode {
        while places[5] + 1 < chain.count && slots.at(run.first + places[5]).marks & MIRRORED == 0 {
            (places[4], places[5]) = (places[5], places[5] + 1);
        }
        probes = 6;
    }
    let (mut hits, mut helix) = ([Hit::zeroed(); 6], run.helix);
    for round in 0..1 + wanted.positions * LOCATING_ROUNDS {
        let (mut extent, mut cathode) = (Extent { top: -f32::MAX, bottom: f32::MAX }, seen_cathode);
        for probe in 0..probes {
            let slot = slots.at(run.first + places[probe]);
            let hit = if round == 0 { slot.hit } else { lens.undistorted(slot, locale.shift) };
            extent = Extent { top: max(extent.top, hit.z), bottom: min(extent.bottom, hit.z) };
            cathode += if probe < 4 { 0.0 } else { 0.5 * (hit.z - slot.hit.z) };
            hits[probe] = hit;
        }
        for probe in 0..3 {
            if slots.at(run.first + places[probe]).marks & MIRRORED != 0 {
                hits[probe].z = 2.0 * cathode - hits[probe].z;
            }
        }
        (helix, run.cathode) = (helix_over(hits[0], hits[1], hits[2], cuts.max_curvature), cathode);
        locale.shift = collision_shift(placement, layout, drift, chain, run, &helix, extent).0;
    }
    locale.tan_lambda = helix.tan_lambda;
    if wanted.guesses == 1 {
        run.helix = helix;
    }
    if wanted.positions == 1 {
        run.count = leg;
    }
}
