//! Settings of the reconstruction. One that is left out as `None` is derived from the detector.

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};

/// All settings of the chain.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// The cluster finder.
    pub clusters: ClusterConfig,
    /// The search for tracks.
    pub tracking: TrackingConfig,
    /// The joining of pieces.
    pub merging: MergingConfig,
    /// The Kalman fit.
    pub fit: FitConfig,
    /// Specific energy loss.
    pub dedx: DedxConfig,
}

/// Settings of the cluster finder.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ClusterConfig {
    /// Least charge of a peak, in ADC counts. Default: the threshold plus the noise.
    pub min_peak: Option<f32>,
    /// Least charge of a cluster, in ADC counts. Default: the threshold plus three times the noise.
    pub min_total: Option<f32>,
    /// Least dip that keeps two peaks apart, in ADC counts. Default: ten times the noise.
    pub valley_depth: Option<f32>,
    /// Least dip that keeps two peaks apart, as a share of the lower peak.
    pub valley_fraction: f32,
    /// Share of its time bins, plus an allowance for chance, above which a pad is masked as noisy; 1 masks none.
    pub noisy_occupancy: f32,
    /// A neural network that judges each peak: `builtin`, an ONNX file, or a classifier's and a regressor's with a
    /// comma between.
    pub network: Option<String>,
    /// Probability above which a network's classifier keeps a peak; no unit. Default: 0.5.
    pub network_threshold: Option<f32>,
}

/// Settings of the search for tracks.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TrackingConfig {
    /// Fewest clusters on a reported track. Default: a quarter of the rows, from 4 to 15.
    pub min_clusters: Option<u32>,
    /// Fewest clusters on a piece before merging. Default: a seventh of the rows, from 4 to 8.
    pub min_piece_clusters: Option<u32>,
    /// Clusters that confirm a seed. Default: as for a piece, but 6 at most.
    pub seed_clusters: Option<u32>,
    /// Smallest bending radius looked for, in cm; never below that of 10 MeV. Default: the depth of ten average rows.
    pub min_radius: Option<f32>,
    /// Largest slope of a seed: its step along a row for a step across it.
    pub max_slope_y: f32,
    /// Largest slope of a seed: its step in z for a step across a row.
    pub max_slope_z: f32,
    /// Largest angle to the rows' normal at which a track is followed, in radians.
    pub max_angle: f32,
    /// Most partners tried for one seed cluster.
    pub max_partners: u32,
    /// χ², of two degrees of freedom, within which a cluster is picked up. It sets the search window.
    pub gate_chi2: f32,
    /// Consecutive live rows that may lack a cluster. Raise it for rows so fine that many get no electron.
    pub max_missed_rows: u32,
    /// Position error at which a track without clusters is given up, in cm. Default: five times a
    /// cluster's, and at least a quarter of the widest row spacing.
    pub max_error: Option<f32>,
    /// Factor on the material while searching, which allows for heavy particles.
    pub material_scale: f32,
    /// Length of a time window of continuous readout, in drift times.
    pub window_length: f32,
    /// How far a window looks beyond its end, in drift times. It looks a quarter as far before its start.
    pub window_overlap: f32,
}

/// Settings for joining pieces of track.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MergingConfig {
    /// Whether the legs of a looper are joined into one track. If not, each half turn is a track.
    pub loopers: bool,
    /// χ², of five degrees of freedom, within which two ends are joined.
    pub max_chi2: f32,
    /// Least odds that two ends belong together, against their agreeing by chance.
    pub min_odds: f32,
    /// Factor on the material in a gap.
    pub material_scale: f32,
    /// Factor on the errors of both ends.
    pub error_scale: f32,
    /// Longest gap in a track that does not curl, in cm. Default: three quarters of the depth of all rows.
    pub max_gap: Option<f32>,
    /// How far two pieces may overlap, in cm. Default: the depth of eight average rows.
    pub max_overlap: Option<f32>,
    /// Largest bending radius of a looper, in cm. Default: two thirds of the last row's x.
    pub looper_radius: Option<f32>,
}

/// Settings of the fit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct FitConfig {
    /// Mass assumed for scattering and energy loss in every detector, in GeV.
    pub mass: f32,
    /// Momentum assumed when there is no field, in GeV.
    pub momentum: f32,
    /// χ², of two degrees of freedom, against the track of all other clusters, that rejects a cluster.
    pub outlier_chi2: f32,
    /// χ², of five degrees of freedom, between the parts of a track before and after a cluster, at which
    /// it is cut in two. Default: 40 for clusters, and no cut for points, whose errors are too roughly known.
    pub kink_chi2: Option<f32>,
    /// Factor on the errors of clusters and points.
    pub error_scale: f32,
    /// Error of a cluster across its row, as a share of the pad height. It shows on inclined tracks.
    pub error_across_row: f32,
}

/// Settings of the truncated mean.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DedxConfig {
    /// Share of the lowest charges that is left out.
    pub drop_low: f32,
    /// Share of the highest charges that is left out.
    pub drop_high: f32,
}

impl Default for ClusterConfig {
    fn default() -> Self {
        Self {
            min_peak: None,
            min_total: None,
            valley_depth: None,
            valley_fraction: 0.3,
            noisy_occupancy: 0.5,
            network: None,
            network_threshold: None,
        }
    }
}

impl Default for TrackingConfig {
    fn default() -> Self {
        Self {
            min_clusters: None,
            min_piece_clusters: None,
            seed_clusters: None,
            min_radius: None,
            max_slope_y: 2.0,
            max_slope_z: 3.5,
            max_angle: 1.3,
            max_partners: 128,
            gate_chi2: 12.0,
            max_missed_rows: 4,
            max_error: None,
            material_scale: 3.0,
            window_length: 10.0,
            window_overlap: 1.1,
        }
    }
}

impl Default for MergingConfig {
    fn default() -> Self {
        Self {
            loopers: true,
            max_chi2: 40.0,
            min_odds: 1.0,
            material_scale: 1.5,
            error_scale: 1.5,
            max_gap: None,
            max_overlap: None,
            looper_radius: None,
        }
    }
}

impl Default for FitConfig {
    fn default() -> Self {
        Self {
            mass: 0.139_57,
            momentum: 1.0,
            outlier_chi2: 14.0,
            kink_chi2: None,
            error_scale: 1.0,
            error_across_row: 0.17,
        }
    }
}

impl Default for DedxConfig {
    fn default() -> Self {
        Self { drop_low: 0.0, drop_high: 0.4 }
    }
}

impl Config {
    /// Checks that every setting is in its range.
    pub fn validate(&self) -> Result<()> {
        let Self { clusters, tracking, merging, fit, dedx } = self;
        let count = |value: Option<u32>| value.map(|value| value as f32);
        let ranges = [
            ("clusters.min_peak", clusters.min_peak, 0.0, 1e6),
            ("clusters.min_total", clusters.min_total, 0.0, 1e8),
            ("clusters.valley_depth", clusters.valley_depth, 0.0, 1e6),
            ("clusters.valley_fraction", Some(clusters.valley_fraction), 0.0, 1.0),
            ("clusters.noisy_occupancy", Some(clusters.noisy_occupancy), 0.001, 1.0),
            ("clusters.network_threshold", clusters.network_threshold, 0.0, 0.9999),
            ("tracking.min_clusters", count(tracking.min_clusters), 3.0, 4096.0),
            ("tracking.min_piece_clusters", count(tracking.min_piece_clusters), 3.0, 4096.0),
            ("tracking.seed_clusters", count(tracking.seed_clusters), 3.0, 64.0),
            ("tracking.min_radius", tracking.min_radius, 0.1, 1e5),
            ("tracking.max_slope_y", Some(tracking.max_slope_y), 0.01, 10.0),
            ("tracking.max_slope_z", Some(tracking.max_slope_z), 0.01, 30.0),
            ("tracking.max_angle", Some(tracking.max_angle), 0.01, 1.5),
            ("tracking.max_partners", count(Some(tracking.max_partners)), 1.0, 65_536.0),
            ("tracking.gate_chi2", Some(tracking.gate_chi2), 1.0, 1000.0),
            ("tracking.max_missed_rows", count(Some(tracking.max_missed_rows)), 0.0, 4096.0),
            ("tracking.max_error", tracking.max_error, 1e-4, 100.0),
            ("tracking.material_scale", Some(tracking.material_scale), 0.0, 1000.0),
            ("tracking.window_length", Some(tracking.window_length), 1.0, 64.0),
            ("tracking.window_overlap", Some(tracking.window_overlap), 1.0, 4.0),
            ("merging.max_chi2", Some(merging.max_chi2), 0.0, 1000.0),
            ("merging.min_odds", Some(merging.min_odds), 1e-9, 1e9),
            ("merging.material_scale", Some(merging.material_scale), 1.0, 1000.0),
            ("merging.error_scale", Some(merging.error_scale), 0.1, 100.0),
            ("merging.max_gap", merging.max_gap, 0.0, 1e5),
            ("merging.max_overlap", merging.max_overlap, 0.01, 1e5),
            ("merging.looper_radius", merging.looper_radius, 0.1, 1e5),
            ("fit.mass", Some(fit.mass), 1e-4, 1000.0),
            ("fit.momentum", Some(fit.momentum), 1e-3, 1e4),
            ("fit.outlier_chi2", Some(fit.outlier_chi2), 1.0, 1e9),
            ("fit.kink_chi2", fit.kink_chi2, 1.0, 1e9),
            ("fit.error_scale", Some(fit.error_scale), 0.01, 100.0),
            ("fit.error_across_row", Some(fit.error_across_row), 0.0, 1.0),
            ("dedx.drop_low", Some(dedx.drop_low), 0.0, 0.9),
            ("dedx.drop_high", Some(dedx.drop_high), 0.0, 0.95 - dedx.drop_low),
        ];
        for (key, value, least, most) in ranges {
            if let Some(value) = value.filter(|value| !(least..=most).contains(value)) {
                return Err(Error::Setting {
                    key,
                    reason: format!("{value} is not between {least} and {most}"),
                });
            }
        }
        Ok(())
    }
}
