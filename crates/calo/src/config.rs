//! Settings of the calorimeter's clustering.

use driftline_detector::{Invalid, MAX_CALO_LAYERS, within};
use serde::{Deserialize, Serialize};

use crate::{MAX_ENERGY, MAX_NEIGHBOURS, MAX_TIME};

/// Settings of the calorimeter's clustering.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// A cell starts a cluster if the ratio of its energy to its noise is above this.
    pub seed_threshold: f32,
    /// A cell joins a cluster, passes it on and merges clusters if its ratio of energy to noise is above this.
    pub grow_threshold: f32,
    /// A cell joins the cluster next to it if its ratio of energy to noise is above this.
    pub edge_threshold: f32,
    /// Whether only positive energies pass `seed_threshold`.
    pub signed_seeds: bool,
    /// Whether only positive energies pass `grow_threshold`.
    pub signed_growing: bool,
    /// Whether only positive energies pass `edge_threshold`.
    pub signed_edges: bool,
    /// Which cells are neighbours. Of a table's pairs, `faces` and `layer` keep those within a layer.
    pub neighbours: Neighbours,
    /// Whether a seed must be in time.
    pub time_cut: bool,
    /// A cell is in time if it is nearer than this to time 0, in µs.
    pub max_time: f32,
    /// A cell is spared the time cut if its ratio of energy to noise is above this.
    pub time_exempt_threshold: f32,
    /// Whether a seed that is out of time is kept out of all clusters; else it can still grow one.
    pub bar_late_seeds: bool,
    /// Whether clusters are split at their local maxima.
    pub split: bool,
    /// Least energy of a local maximum, in GeV.
    pub maximum_energy: f32,
    /// Fewest neighbours that a local maximum has in its cluster.
    pub maximum_neighbours: u32,
    /// A shared cell's odds for a cluster fall by a factor e over this distance, in cm.
    pub share_distance: f32,
    /// Whether splitting and the shape moments take a negative energy by its size; else they pass it over.
    pub absolute_energies: bool,
    /// A cluster with a smaller |Et| is dropped, in GeV.
    pub min_et: f32,
    /// Whether each cluster's isolation is measured.
    pub isolation: bool,
    /// Radius of the front face, for `center_lambda`, in cm. Default: that of the innermost barrel.
    pub front_radius: Option<f32>,
    /// |z| of the front face, for `center_lambda`, in cm. Default: that of the nearest end cap or plane.
    pub front_z: Option<f32>,
    /// Layers whose cells start no cluster.
    pub seedless_layers: Vec<u32>,
    /// Layers whose cells pass a growing cluster on only to deeper layers.
    pub deeper_only_layers: Vec<u32>,
    /// Layers that have no time cut and no local maxima.
    pub presampler_layers: Vec<u32>,
    /// Layers whose local maxima count only if no stronger one lies before or behind them.
    pub secondary_layers: Vec<u32>,
    /// The electromagnetic layers, for `eng_frac_em`.
    pub em_layers: Vec<u32>,
}

/// Which cells of a regular calorimeter are neighbours.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Neighbours {
    /// Those of one layer that share an edge.
    Faces,
    /// Those of one layer that share an edge or a corner.
    Layer,
    /// Also those that overlap in adjacent layers.
    All,
    /// Also those that only touch in adjacent layers.
    Corners,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            seed_threshold: 4.0,
            grow_threshold: 2.0,
            edge_threshold: 0.0,
            signed_seeds: false,
            signed_growing: false,
            signed_edges: false,
            neighbours: Neighbours::All,
            time_cut: false,
            max_time: 0.0125,
            time_exempt_threshold: 20.0,
            bar_late_seeds: true,
            split: true,
            maximum_energy: 0.5,
            maximum_neighbours: 4,
            share_distance: 5.0,
            absolute_energies: false,
            min_et: 0.0,
            isolation: true,
            front_radius: None,
            front_z: None,
            seedless_layers: Vec::new(),
            deeper_only_layers: Vec::new(),
            presampler_layers: Vec::new(),
            secondary_layers: Vec::new(),
            em_layers: Vec::new(),
        }
    }
}

impl Config {
    /// Each setting that lists layers, with its key.
    pub fn layer_lists(&self) -> [(&'static str, &[u32]); 5] {
        [
            ("calo.seedless_layers", &self.seedless_layers),
            ("calo.deeper_only_layers", &self.deeper_only_layers),
            ("calo.presampler_layers", &self.presampler_layers),
            ("calo.secondary_layers", &self.secondary_layers),
            ("calo.em_layers", &self.em_layers),
        ]
    }

    /// Checks that each setting is in its range.
    pub fn validate(&self) -> Result<(), Invalid> {
        within("calo.seed_threshold", self.seed_threshold, 0.0..=1e9)?;
        within("calo.grow_threshold", self.grow_threshold, 0.0..=self.seed_threshold)?;
        within("calo.edge_threshold", self.edge_threshold, 0.0..=self.grow_threshold)?;
        within("calo.max_time", self.max_time, 0.0..=MAX_TIME)?;
        within("calo.time_exempt_threshold", self.time_exempt_threshold, 0.0..=1e30)?;
        within("calo.maximum_energy", self.maximum_energy, 1e-12..=MAX_ENERGY)?;
        within("calo.maximum_neighbours", self.maximum_neighbours, 0..=MAX_NEIGHBOURS)?;
        within("calo.share_distance", self.share_distance, 1e-4..=1e9)?;
        within("calo.min_et", self.min_et, 0.0..=MAX_ENERGY)?;
        within("calo.front_radius", self.front_radius.unwrap_or(0.0), 0.0..=1e4)?;
        within("calo.front_z", self.front_z.unwrap_or(0.0), 0.0..=1e4)?;
        for (key, layers) in self.layer_lists() {
            layers.iter().try_for_each(|&layer| within(key, layer, 0..=MAX_CALO_LAYERS - 1))?;
        }
        Ok(())
    }
}
