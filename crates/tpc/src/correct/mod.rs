//! The calibrations that need a hit's z, which in continuous readout only its track can tell.
//!
//! The search stays among the hits as they were seen. There they lie on their rows and in order of time, and a
//! smooth distortion only makes a track wander a little. Each piece is then corrected for the collision time
//! that it points to, fitted and merged, and each whole track is corrected afresh for its own time.

mod apply;
mod locate;

use driftline_calibration::Maps;
use driftline_kernel::math::square;
use driftline_runtime::{Buffer, Stream};
use driftline_track::Hypothesis;

use crate::error::Result;
use crate::fit::Runs;
use crate::fit::runs::Slot;
use crate::hits::index::Hit;
use crate::merge::assemble::Chain;
use crate::setup::Setup;
use crate::tracks::{Extent, Placement};
use apply::{correct_slots, measure_extents, restore_hits};
use locate::{Corrections, locate_runs};

/// The share of the distortions' sharpest bend that the search allows for all along a track.
const SEARCHED_BEND: f32 = 0.3;
/// The same for the fit of a piece whose time is only a guess.
const PIECE_BEND: f32 = 0.1;
/// The most variance, in rad² for each cm, that a bend adds to a direction. More would pick up stray hits.
const MAX_WANDER: f32 = 1e-4;

/// Beside the slots, the field over the uniform one, mirrored like the track; empty with no map.
pub type Fields = Buffer<[f32; 3]>;

/// What correcting the pieces leaves.
pub struct Corrected {
    pub fields: Fields,
    /// Beside the slots, their hits as they were; empty if none was moved.
    seen: Buffer<Hit>,
}

#[derive(Clone, Copy, PartialEq)]
enum Subject {
    Pieces,
    Chains,
    Lists,
}

/// A filter that lets the direction wander by `k` √pitch in each √cm keeps within a hit's error of a track
/// that is bent by `k`.
fn wandering(setup: &Setup, share: f32) -> Hypothesis {
    let wander = (square(share * setup.maps.bending) * setup.pitch).min(MAX_WANDER);
    Hypothesis { jitter: wander / setup.layout.gas.x_over_x0, ..setup.particle }
}

pub fn searched_particle(setup: &Setup) -> Hypothesis {
    wandering(setup, SEARCHED_BEND)
}

pub fn piece_particle(setup: &Setup, triggered: bool) -> Hypothesis {
    wandering(setup, if triggered { 0.0 } else { PIECE_BEND })
}

/// Corrects the pieces that the search found, and their first guesses.
pub fn pieces(stream: &Stream, setup: &Setup, triggered: bool, pieces: &mut Runs) -> Result<Corrected> {
    correct(stream, setup, Subject::Pieces, triggered, &stream.buffer(0)?, pieces)
}

/// Corrects whole tracks, and asks for a new fit of each whose hits move.
pub fn chains(
    stream: &Stream,
    setup: &Setup,
    triggered: bool,
    chains: &Buffer<Chain>,
    runs: &mut Runs,
) -> Result<Fields> {
    Ok(correct(stream, setup, Subject::Chains, triggered, chains, runs)?.fields)
}

/// Corrects given lists, and all that was guessed from their hits.
pub fn lists(
    stream: &Stream,
    setup: &Setup,
    triggered: bool,
    chains: &Buffer<Chain>,
    runs: &mut Runs,
    extents: &mut Buffer<Extent>,
) -> Result<Fields> {
    let fields = correct(stream, setup, Subject::Lists, triggered, chains, runs)?.fields;
    if setup.maps.distorts {
        measure_extents::launch(stream, chains.len(), chains, &runs.runs, &runs.slots, extents)?;
    }
    Ok(fields)
}

fn correct(
    stream: &Stream,
    setup: &Setup,
    subject: Subject,
    triggered: bool,
    chains: &Buffer<Chain>,
    Runs { runs, slots }: &mut Runs,
) -> Result<Corrected> {
    let Maps { charts, spans, knots, distorts, has_field, has_dedx, .. } = &*setup.maps;
    let beside_slots = |wanted| if wanted { slots.len() } else { 0 };
    let mut fields = stream.buffer(beside_slots(*has_field))?;
    let mut seen = stream.buffer(beside_slots(*distorts && subject == Subject::Pieces))?;
    let is_whole = subject != Subject::Pieces;
    if *distorts || *has_field || (*has_dedx && is_whole) {
        stream.stage("calibration");
        let (Setup { layout, plane, drift, fit, rows, axes, .. }, count) = (setup, runs.len());
        let wanted = Corrections {
            positions: (*distorts).into(),
            guesses: (*distorts && subject != Subject::Chains).into(),
            squeeze: (*distorts && is_whole).into(),
            gains: (*has_dedx && is_whole).into(),
        };
        let (placement, mut locales) = (Placement::new(setup, 0, 0, triggered), stream.buffer(count)?);
        locate_runs::launch(
            stream,
            count,
            wanted,
            placement,
            *layout,
            *plane,
            *drift,
            *fit,
            charts,
            spans,
            knots,
            chains,
            slots,
            runs,
            &mut locales,
        )?;
        correct_slots::launch(
            stream,
            count,
            wanted,
            *layout,
            *plane,
            *drift,
            rows,
            axes,
            charts,
            spans,
            knots,
            runs,
            &locales,
            slots,
            &mut seen,
            &mut fields,
        )?;
    }
    Ok(Corrected { fields, seen })
}

impl Corrected {
    /// Puts the hits back where they were seen.
    pub fn undo(self, stream: &Stream, slots: &mut Buffer<Slot>) -> Result<()> {
        if !self.seen.is_empty() {
            restore_hits::launch(stream, slots.len(), &self.seen, slots)?;
        }
        Ok(())
    }
}
