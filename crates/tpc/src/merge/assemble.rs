//! Walks each chain of linked pieces from where the particle started, and lists its hits.

use bytemuck::{Pod, Zeroable};
use driftline_kernel::math::square;
use driftline_kernel::{Block, In, Scatter, kernel};

use super::ends::end_state;
use super::gap::{HALF_TURN, MergeCuts};
use crate::fit::filter::Fit;
use crate::fit::runs::{LEG_SHIFT, MIRRORED, Run, Slot};
use crate::records::{CROSSES_CATHODE, JOINED, NONE};

/// The χ² above which two curvatures show which end has lost energy.
const LOSS_SIGNIFICANCE: f32 = 25.0;

/// A whole track.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Chain {
    /// Its slots, from its run's first on.
    pub count: u32,
    pub legs: u32,
    pub flags: u32,
}

/// Where a piece's slots go in its chain.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Move {
    first: u32,
    marks: u32,
    reversed: u32,
}

/// Whether a particle entered a chain at end `entry` and not at end `exit`.
#[inline(always)]
fn starts_at(fits: In<Fit>, entry: u32, exit: u32, turns: bool, triggered: bool) -> bool {
    if !turns {
        return entry & 1 == 0;
    }
    // A looper's curvature grows. Failing that sign, it most likely flies away from the cathode.
    let (here, there) = (end_state(fits, entry), end_state(fits, exit));
    let growth = there.helix.curvature.abs() - here.helix.curvature.abs();
    let clear = square(growth) > LOSS_SIGNIFICANCE * (here.covariance.k_k + there.covariance.k_k);
    let rise =
        if triggered { there.helix.z.abs() - here.helix.z.abs() } else { there.helix.z - here.helix.z };
    let evidence = if clear { growth } else { rise };
    evidence > 0.0 || (evidence == 0.0 && entry < exit)
}

/// One thread an end: counts its chain's hits if the particle entered there, else 0. A closed ring
/// of pieces is entered at its lowest end.
#[kernel]
pub fn find_entries(
    entry: u32,
    triggered: u32,
    pieces: In<Run>,
    fits: In<Fit>,
    links: In<u32>,
    count: &mut u32,
) {
    *count = 0;
    let free = links.at(entry) == NONE;
    let mut end = entry;
    let mut hits = 0;
    let mut turns = false;
    loop {
        hits += pieces.at(end >> 1).count;
        turns |= (end ^ entry) & 1 != 0;
        let next = links.at(end ^ 1);
        if next == NONE {
            if free && starts_at(fits, entry, end ^ 1, turns, triggered == 1) {
                *count = hits;
            }
            return;
        }
        if !free && next.min(end ^ 1) < entry {
            return;
        }
        if next == entry {
            *count = hits;
            return;
        }
        end = next;
    }
}

/// One thread a chain: its number of hits.
#[kernel]
pub fn size_chains(index: u32, entries: In<u32>, counts: In<u32>, size: &mut u32) {
    *size = counts.at(entries.at(index));
}

/// One thread a chain: places its pieces in flight order. The first leg keeps the fit of its piece if it
/// has only one and that was fitted the same way round; else `run` asks for a new fit.
#[kernel]
pub fn assemble_chains(
    index: u32,
    cuts: MergeCuts,
    triggered: u32,
    entries: In<u32>,
    offsets: In<u32>,
    links: In<u32>,
    pieces: In<Run>,

    piece_fits: In<Fit>,

    chain: &mut Chain,
    run: &mut Run,
    fit: &mut Fit,
    moves: Scatter<Move>,
) {
    let entry = entries.at(index);
    let head = pieces.at(entry >> 1);
    let count = offsets.at(index + 1) - offsets.at(index);
    *chain = Chain { count, legs: 1, flags: 0 };
    let mut cathode = 0.0;
    let mut end = entry;
    let mut listed = 0;
    let mut first_leg = 0;
    while listed < count {
        let piece = pieces.at(end >> 1);
        let mirrored = piece.volume != head.volume;
        let marks = ((chain.legs - 1) << LEG_SHIFT) | (u32::from(mirrored) * MIRRORED);
        moves.set(end >> 1, Move { first: offsets.at(index) + listed, marks, reversed: end & 1 });
        listed += piece.count;
        if chain.legs == 1 {
            first_leg = listed;
        }
        if listed < count {
            let next = links.at(end ^ 1);
            let (from, to) = (end_state(piece_fits, end ^ 1).helix, end_state(piece_fits, next).helix);
            let path = cuts.path(&from, &to);
            let same_way = (next ^ end) & 1 == 0;
            chain.legs += if same_way { 2 * u32::from(path * from.curvature.abs() > HALF_TURN) } else { 1 };
            chain.flags |= JOINED;
            let crosses = pieces.at(next >> 1).volume != head.volume;
            if crosses && chain.flags & CROSSES_CATHODE == 0 {
                chain.flags |= CROSSES_CATHODE;
                cathode = cuts.cathode(&from, &to, path, triggered == 1);
            }
            end = next;
        }
    }
    *fit = piece_fits.at(entry >> 1);
    let refit = fit.hits > 0 && (first_leg > head.count || entry & 1 == 1);
    *run = Run {
        helix: end_state(piece_fits, entry).helix.reversed(),
        first: offsets.at(index),
        count: if refit { first_leg } else { 0 },
        cathode,
        ..head
    };
}

/// One block a piece.
#[kernel(block = 64)]
pub fn move_pieces(block: Block, pieces: In<Run>, moves: In<Move>, from: In<Slot>, to: Scatter<Slot>) {
    let (piece, target) = (pieces.at(block.index()), moves.at(block.index()));
    block.phase(piece.count, |place| {
        let slot = from.at(piece.first + if target.reversed == 1 { piece.count - 1 - place } else { place });
        to.set(target.first + place, Slot { marks: slot.marks | target.marks, ..slot });
    });
}
