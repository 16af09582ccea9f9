//! Results that point at a fault in the input, though nothing was dropped.

use driftline_track::NONE;

use super::Results;
use crate::Step;
use crate::frame::Kind;

/// Of fewer tracks or tracklets, all may be strays.
const ENOUGH: usize = 50;

fn is_hardly_any(used: usize, offered: usize) -> bool {
    offered >= ENOUGH && ENOUGH * used <= offered
}

/// A warning for each pair of detectors that hardly ever agree.
pub(super) fn of(Results { origin, outcome, plan, .. }: &Results) -> Vec<String> {
    let Some(combined) = &outcome.combined else { return Vec::new() };
    let tpc = combined.sources.iter().filter(|source| source.tpc != NONE).count();
    let silicon = combined.sources.iter().filter(|source| source.silicon != NONE).count();
    let matched = tpc + silicon - combined.sources.len();
    let mut warnings = Vec::new();
    if plan.has(Step::Match) && is_hardly_any(matched, tpc.min(silicon)) {
        warnings.push(format!(
            "only {matched} of {silicon} silicon tracks match a TPC track; check `rof`, silicon.frame_length, \
             the TPC's times and the alignment"
        ));
    }
    if let (Some(trd), Some(given)) = (&outcome.trd, origin.table(Kind::Tracklets))
        && is_hardly_any(trd.tracklets.rows.len(), tpc.min(given.rows() as usize))
    {
        warnings.push(format!(
            "only {} of {} tracklets are on a track; check that their `time` is in µs, and their frame",
            trd.tracklets.rows.len(),
            given.rows()
        ));
    }
    warnings
}
