//! What the tracks that were found, or their lack, say of the field.

use driftline_detector::Field;

use super::{percent, quantile};
use crate::config::{STRONGEST_FIELD, rounded};

/// The median pT of the particles from most collisions lies between these, in GeV.
const USUAL_PT: [f32; 2] = [0.08, 1.0];
/// Fewer tracks have no median to speak of.
const ENOUGH_TRACKS: usize = 10;

/// The outcome of one detector's search.
pub(super) struct Search {
    /// What its hits are called.
    pub noun: &'static str,
    pub hits: usize,
    pub on_tracks: usize,
    pub tracks: usize,
    /// With a smaller share of the hits on tracks, hardly any was found.
    pub least_share: f32,
    /// Whether the tracks are as few or short as bent ones that are taken for straight.
    pub seems_bent: bool,
    /// Of a sample of the tracks, in 1/GeV.
    pub q_over_pt: Vec<f32>,
    /// Whether the detector surrounds collisions.
    pub is_barrel: bool,
    /// What to check if nothing points at one cause.
    pub suspects: &'static str,
}

impl Search {
    fn used(&self) -> f32 {
        self.on_tracks as f32 / self.hits as f32
    }

    pub fn found_few(&self) -> bool {
        self.used() < self.least_share
    }

    pub fn outcome(&self) -> String {
        let Self { noun, hits, tracks, .. } = *self;
        format!("{} of the {hits} {noun} are on tracks, of which there are {tracks}", percent(self.used()))
    }

    pub fn doubt(&self, field: Field) -> Option<String> {
        let Self { noun, tracks, suspects, .. } = *self;
        let (bz, found) = (field.bz, self.outcome());
        if !field.bends() && (self.found_few() || self.is_barrel && self.seems_bent) {
            return Some(format!(
                "{found}, with {} hits on average; field.bz is 0, so only straight ones were looked for. If there is \
                 no field, check {suspects}",
                self.on_tracks / tracks.max(1)
            ));
        }
        let pt = (field.bends() && tracks >= ENOUGH_TRACKS)
            .then(|| rounded(1.0 / quantile(self.q_over_pt.iter().map(|value| value.abs()), 0.5)));
        let median = |pt| format!("the tracks of the {noun} have a median pT of {pt} GeV");
        let too_strong = format!("field.bz = {bz} T may be in kilogauss, for {} T", rounded(0.1 * bz));
        let is_strong = bz.abs() > STRONGEST_FIELD;
        match pt {
            Some(pt) if is_strong && pt > USUAL_PT[1] => Some(format!("{}; {too_strong}", median(pt))),
            Some(pt) if self.is_barrel && pt < USUAL_PT[0] => {
                Some(format!("{}; field.bz = {bz} T may be far too weak", median(pt)))
            }
            _ if !self.found_few() => None,
            _ if is_strong => Some(format!("only {found}; {too_strong}")),
            _ => Some(format!("only {found}; check field.bz = {bz} T, {suspects}")),
        }
    }
}
