//! Collects a frame's tracks, part by part.

use driftline_runtime::Download;

use crate::error::Result;
use crate::handover::{self, Part};
use crate::merge::Chains;
use crate::pass::Pass;
use crate::tally::Tallies;
use crate::tracks::Emitted;
use crate::{Member, Track, Until};

/// The tracks so far, on their way to the host.
#[derive(Default)]
pub struct Harvest {
    pub tracks: Vec<Download<Track>>,
    pub members: Vec<Download<Member>>,
    /// If a hand-over is wanted.
    pub handed: Option<Vec<Part>>,
    hits_stay: bool,
    pub tallies: Tallies,
}

impl Harvest {
    /// `hits_stay` keeps the hits of a hand-over on the device.
    pub fn new(until: Until, hits_stay: bool, tallies: Tallies) -> Self {
        Self { handed: (until == Until::Handover).then(Vec::new), hits_stay, tallies, ..Self::default() }
    }

    pub fn add(&mut self, pass: &Pass, chains: &Chains, emitted: &Emitted) -> Result<()> {
        self.tracks.push(pass.send_back(&emitted.tracks)?);
        self.members.push(pass.send_back(&emitted.members)?);
        if let Some(parts) = &mut self.handed {
            parts.push(handover::describe(pass, chains, emitted, self.hits_stay)?);
        }
        Ok(())
    }
}
