//! No piece crosses the cathode, so the sides of a window may be searched apart and joined later.

use driftline_kernel::{In, kernel};
use driftline_runtime::{Stream, primitives};

use crate::error::{Result, within};
use crate::fit::Runs;
use crate::fit::runs::Run;
use crate::hits::MAX_WINDOW_HITS;
use crate::parts::joined;
use crate::setup::Setup;

/// The pieces of a window that sees one side, or all.
pub struct Pieces {
    pub runs: Runs,
    /// How many hits they were found among.
    pub hits: u32,
}

impl Pieces {
    /// Those of both sides, as one search would have found them but for their order.
    pub fn with_far_side(self, stream: &Stream, far: Self) -> Result<Self> {
        let (near, Runs { mut runs, slots }) = (self.runs, far.runs);
        let hits = within(
            "hits in one event or time window",
            u64::from(self.hits) + u64::from(far.hits),
            MAX_WINDOW_HITS,
        )?;
        shift_pieces::launch(stream, runs.len(), near.slots.len(), self.hits, &mut runs)?;
        let (runs, slots) = (
            joined(stream, "pieces", vec![near.runs, runs])?,
            joined(stream, "hits", vec![near.slots, slots])?,
        );
        Ok(Self { runs: Runs { runs, slots }, hits })
    }

    /// Ordered by side, so that it makes no difference whether the sides were searched apart.
    pub fn in_order(self, stream: &Stream, setup: &Setup) -> Result<Runs> {
        let (Runs { runs, slots }, sides) = (self.runs, setup.layout.sides);
        let (mut keys, mut ordered) = (stream.buffer(runs.len())?, stream.buffer(runs.len())?);
        key_sides::launch(stream, runs.len(), sides, &runs, &mut keys)?;
        gather_pieces::launch(
            stream,
            runs.len(),
            &primitives::sort(stream, &keys, 1, None)?,
            &runs,
            &mut ordered,
        )?;
        Ok(Runs { runs: ordered, slots })
    }
}

/// One thread a piece: makes room for so many slots and hits before its own.
#[kernel]
fn shift_pieces(_index: u32, slots: u32, hits: u32, piece: &mut Run) {
    piece.first += slots;
    piece.key += hits;
}

/// One thread a piece.
#[kernel]
fn key_sides(index: u32, sides: u32, pieces: In<Run>, side: &mut u32) {
    *side = pieces.at(index).volume % sides;
}

/// One thread a place in the order.
#[kernel]
fn gather_pieces(index: u32, order: In<u32>, pieces: In<Run>, piece: &mut Run) {
    *piece = pieces.at(order.at(index));
}
