//! Settings of the vertex finder.

use driftline_detector::{Invalid, within};
use serde::{Deserialize, Serialize};

/// Settings of the vertex finder.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// Fewest tracks of a vertex.
    pub min_tracks: u32,
    /// How far from the beam line a used track may pass, as a factor on its error and the beam's width.
    pub beam_sigmas: f32,
    /// Greatest error of a used track's z at the beam line, in cm.
    pub max_z_error: f32,
    /// The χ² of a track's distance to a vertex at which its weight is halved.
    pub outlier_chi2: f32,
    /// Least log-likelihood ratio of a vertex against the tails of stronger ones.
    pub min_significance: f32,
    /// How often the tracks that are left are searched for more vertices.
    pub rounds: u32,
    /// Steps of the annealed fit in each round.
    pub iterations: u32,
    /// A track outside the fits is given a vertex this near in z, plus five of its errors, in cm.
    pub attach_distance: f32,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            min_tracks: 2,
            beam_sigmas: 5.0,
            max_z_error: 2.0,
            outlier_chi2: 12.0,
            min_significance: 6.0,
            rounds: 3,
            iterations: 6,
            attach_distance: 3.0,
        }
    }
}

impl Config {
    /// Checks that each setting is in its range.
    pub fn validate(&self) -> Result<(), Invalid> {
        within("vertexing.min_tracks", self.min_tracks, 2..=1_000_000)?;
        within("vertexing.beam_sigmas", self.beam_sigmas, 1.0..=1000.0)?;
        within("vertexing.max_z_error", self.max_z_error, 1e-4..=100.0)?;
        within("vertexing.outlier_chi2", self.outlier_chi2, 2.0..=50.0)?;
        within("vertexing.min_significance", self.min_significance, 0.0..=1000.0)?;
        within("vertexing.rounds", self.rounds, 1..=32)?;
        within("vertexing.iterations", self.iterations, 2..=100)?;
        within("vertexing.attach_distance", self.attach_distance, 0.0..=1e4)
    }
}
