//! What a detector file says of a calorimeter.

use std::f32::consts::{PI, TAU};

use serde::{Deserialize, Serialize};

use crate::validate::refuse;
use crate::{CaloGrid, Invalid, within};

/// The most cells of a calorimeter.
pub const MAX_CALO_CELLS: u32 = 1 << 24;
/// Its layers are numbered below this.
pub const MAX_CALO_LAYERS: u32 = 256;
/// The least and the most noise of a cell, in GeV.
pub const CALO_NOISE: std::ops::RangeInclusive<f32> = 1e-12..=1e9;
const MAX_GRIDS: usize = 1024;
const MAX_LENGTH: f32 = 1e4;
const MAX_ETA: f32 = 10.0;
/// A range of phi within this of a full turn is one, as π is typed rounded.
pub(crate) const TURN_TOLERANCE: f32 = 0.01;

/// A calorimeter of regular grids of cells.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Calorimeter {
    /// Grids of equal cells. A `cell_id` counts through them from 0, in this order.
    pub layers: Vec<CaloLayer>,
}

/// A grid of equal cells, in eta and phi or in x and y.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CaloLayer {
    /// Its number, rising with depth; grids that lie side by side share one. Default: its place in the list.
    pub layer: Option<u32>,
    /// For a barrel, the cells' centres' distance from the z axis, in cm. Default: it is no barrel.
    pub radius: Option<f32>,
    /// For an end cap or a plane, the z of the cells' centres, in cm. Default: it is a barrel.
    pub z: Option<f32>,
    /// Its extent in radius, or else in z, in cm.
    pub thickness: f32,
    /// The least and greatest pseudorapidity. Default: it is a plane, in x and y.
    pub eta: Option<[f32; 2]>,
    /// The least and greatest azimuth, in radians. Default: from -π to π.
    pub phi: Option<[f32; 2]>,
    /// For a plane, the least and greatest x, in cm. Default: it is in eta and phi.
    pub x: Option<[f32; 2]>,
    /// For a plane, the least and greatest y, in cm. Default: it is in eta and phi.
    pub y: Option<[f32; 2]>,
    /// Cells along eta and phi, or along x and y. Required.
    pub cells: [u32; 2],
    /// Rms noise of a cell, with that of pile-up, in GeV. Required.
    pub noise: f32,
    /// Whether its mirror image in z follows it.
    pub mirror: bool,
    /// Radiation length of its material, in cm; only the simulation uses it.
    pub radiation_length: f32,
    /// Nuclear interaction length of its material, in cm; only the simulation uses it.
    pub interaction_length: f32,
}

impl Default for CaloLayer {
    fn default() -> Self {
        Self {
            layer: None,
            radius: None,
            z: None,
            thickness: 10.0,
            eta: None,
            phi: None,
            x: None,
            y: None,
            cells: [0, 0],
            noise: 0.0,
            mirror: false,
            radiation_length: 2.0,
            interaction_length: 20.0,
        }
    }
}

impl Calorimeter {
    /// Whether it has no cells.
    pub fn is_empty(&self) -> bool {
        self.layers.is_empty()
    }

    /// The number of its cells.
    pub fn cells(&self) -> u64 {
        let of_layer = |layer: &CaloLayer| {
            u64::from(layer.cells[0]) * u64::from(layer.cells[1]) * (1 + u64::from(layer.mirror))
        };
        self.layers.iter().map(of_layer).sum()
    }

    pub(crate) fn validate(&self) -> Result<(), Invalid> {
        const KEY: &str = "calorimeter.layers";
        if self.layers.len() > MAX_GRIDS {
            return refuse(KEY, format!("{} grids exceed the limit of {MAX_GRIDS}", self.layers.len()));
        }
        for (at, layer) in self.layers.iter().enumerate() {
            let key = &|name: &str| format!("{KEY}.{at}.{name}");
            within(&key("layer"), layer.layer.unwrap_or(at as u32), 0..=MAX_CALO_LAYERS - 1)?;
            layer.check_surface(key)?;
            layer.check_cells(key)?;
        }
        if self.cells() > MAX_CALO_CELLS.into() {
            return refuse(KEY, format!("{} cells exceed the limit of {MAX_CALO_CELLS}", self.cells()));
        }
        let grids = self.grids();
        for (later, grid) in grids.iter().enumerate() {
            let overlaps = |other: &&CaloGrid| other.layer == grid.layer && other.overlaps(grid);
            let other = match grids[..later].iter().find(overlaps) {
                Some(other) if other.place == grid.place => "its own mirror image".to_owned(),
                Some(other) => format!("{KEY}.{}", other.place),
                None => continue,
            };
            let reason = format!("overlaps {other}, which is in layer {} too", grid.layer);
            return refuse(&format!("{KEY}.{}", grid.place), reason);
        }
        Ok(())
    }
}

impl CaloLayer {
    fn check_surface(&self, key: &dyn Fn(&str) -> String) -> Result<(), Invalid> {
        within(&key("thickness"), self.thickness, 1e-4..=MAX_LENGTH)?;
        match (self.radius, self.z) {
            (Some(radius), None) => within(&key("radius"), radius, 0.5 * self.thickness..=MAX_LENGTH)?,
            (None, Some(z)) => within(&key("z"), z, -MAX_LENGTH..=MAX_LENGTH)?,
            _ => return refuse(&key("radius"), "give either radius, for a barrel, or z"),
        }
        let ranges = [
            ("eta", self.eta, MAX_ETA),
            ("phi", self.phi, TAU + TURN_TOLERANCE),
            ("x", self.x, MAX_LENGTH),
            ("y", self.y, MAX_LENGTH),
        ];
        for (name, range, limit) in ranges {
            let Some([low, high]) = range else { continue };
            within(&key(name), low, -limit..=limit)?;
            within(&key(name), high, -limit..=limit)?;
            if low >= high {
                return refuse(&key(name), format!("must rise, but goes from {low} to {high}"));
            }
        }
        let [low, high] = self.phi.unwrap_or([-PI, PI]);
        if high - low > TAU + TURN_TOLERANCE {
            return refuse(&key("phi"), format!("{low} to {high} is more than a full turn"));
        }
        match (self.eta, self.phi, self.x, self.y, self.z) {
            (Some([low, high]), _, None, None, Some(z)) if low * z <= 0.0 || high * z <= 0.0 => {
                refuse(&key("eta"), format!("an end cap at z = {z} cannot reach from {low} to {high}"))
            }
            (None, None, Some(_), Some(_), Some(z)) if self.mirror && z.abs() < 0.5 * self.thickness => {
                refuse(&key("mirror"), format!("a plane at z = {z} overlaps its own mirror image"))
            }
            (Some(_), _, None, None, _) | (None, None, Some(_), Some(_), Some(_)) => Ok(()),
            _ => refuse(&key("eta"), "give either eta, and perhaps phi, or else x, y and z"),
        }
    }

    fn check_cells(&self, key: &dyn Fn(&str) -> String) -> Result<(), Invalid> {
        if self.cells == [0, 0] {
            return refuse(&key("cells"), "is missing: give the cells along each axis, such as [40, 64]");
        }
        if self.noise == 0.0 {
            return refuse(&key("noise"), "is missing or 0: give a cell's rms noise in GeV");
        }
        self.cells.iter().try_for_each(|&cells| within(&key("cells"), cells, 1..=1 << 16))?;
        within(&key("noise"), self.noise, CALO_NOISE)?;
        within(&key("radiation_length"), self.radiation_length, 0.01..=1e6)?;
        within(&key("interaction_length"), self.interaction_length, 0.01..=1e6)
    }
}
