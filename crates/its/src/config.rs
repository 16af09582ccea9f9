//! Settings of the silicon tracker.

use driftline_detector::{Invalid, within};
use serde::{Deserialize, Serialize};

/// Settings of the search for silicon tracks.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// Least transverse momentum looked for, in GeV.
    pub min_pt: f32,
    /// How far from the beam a displaced track may pass, in cm; 0 looks for none.
    pub max_impact: f32,
    /// In a telescope, the largest slope against the z axis.
    pub max_slope: f32,
    /// Fewest layers on a track. Default: 4, or 3 in a telescope or with only three layers.
    pub min_layers: Option<u32>,
    /// Least natural logarithm of the odds that a track's hits are one particle's, against chance.
    /// Default: 4, or -4 in a telescope, where tracks start and end anywhere.
    pub min_score: Option<f32>,
    /// χ², of two degrees of freedom, within which a hit is considered. It sets the search window.
    pub gate_chi2: f32,
    /// χ², of two degrees of freedom, against the track of all other hits, that rejects a track's worst hit.
    pub outlier_chi2: f32,
    /// A hit leaves its track if the chance that a loose one is the right one instead is above this; 1 keeps all.
    pub max_doubt: f32,
    /// Factor on the material while searching, which allows for heavy particles.
    pub material_scale: f32,
    /// By what share the field may be weaker at 1 m along z. The search lets that grow with z².
    pub field_doubt: f32,
    /// Most ways tried, in each direction, where a track can go on through several hits.
    pub max_branches: u32,
    /// Most hits looked at for one hit's seeds, or for one seed's track, in one round.
    pub max_trials: u32,
    /// Fewest layers in which a track from outside must find loose hits; 0 follows none.
    pub extension_layers: u32,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            min_pt: 0.07,
            max_impact: 2.0,
            max_slope: 0.6,
            min_layers: None,
            min_score: None,
            gate_chi2: 20.0,
            outlier_chi2: 20.0,
            max_doubt: 0.1,
            material_scale: 1.2,
            field_doubt: 0.0,
            max_branches: 4,
            max_trials: 20_000,
            extension_layers: 2,
        }
    }
}

impl Config {
    /// Checks that every setting is in its range.
    pub fn validate(&self) -> Result<(), Invalid> {
        let key = |name| format!("silicon_tracking.{name}");
        within(&key("min_pt"), self.min_pt, 0.01..=1e3)?;
        within(&key("max_impact"), self.max_impact, 0.0..=100.0)?;
        within(&key("max_slope"), self.max_slope, 1e-5..=10.0)?;
        within(&key("min_layers"), self.min_layers.unwrap_or(3), 3..=255)?;
        within(&key("min_score"), self.min_score.unwrap_or(0.0), -100.0..=1000.0)?;
        within(&key("gate_chi2"), self.gate_chi2, 1.0..=1000.0)?;
        within(&key("outlier_chi2"), self.outlier_chi2, 1.0..=1e9)?;
        within(&key("max_doubt"), self.max_doubt, 0.0..=1.0)?;
        within(&key("material_scale"), self.material_scale, 0.0..=1000.0)?;
        within(&key("field_doubt"), self.field_doubt, 0.0..=10.0)?;
        within(&key("max_branches"), self.max_branches, 1..=64)?;
        within(&key("max_trials"), self.max_trials, 1..=10_000_000)?;
        within(&key("extension_layers"), self.extension_layers, 0..=255)
    }
}
