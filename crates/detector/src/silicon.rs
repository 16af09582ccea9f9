//! What a detector file says of a silicon tracker and of the beam.

use serde::{Deserialize, Serialize};

use crate::{Detector, Field};

/// A field weaker than this, in tesla, counts as none.
const WEAKEST_FIELD: f32 = 1e-4;
/// The radiation length of silicon, in g/cm².
const SILICON_RADIATION_LENGTH: f32 = 21.82;
/// No layer reaches further, in cm.
const FARTHEST: f32 = 1e4;

/// A silicon tracker: cylinders around the z axis and discs across it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Silicon {
    /// Length of a readout frame, in µs. Frame `rof` starts at `frame_offset + rof * frame_length`.
    /// 0 if hits are triggered.
    pub frame_length: f64,
    /// Start of readout frame 0, in µs.
    pub frame_offset: f64,
    /// The layers. Their place in this list is a hit's `layer`.
    pub layers: Vec<SiliconLayer>,
}

/// A cylinder, which has a `radius`, or a disc or plane, which has a `z`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SiliconLayer {
    /// A cylinder's mean radius, in cm. Default: none, for a disc.
    pub radius: Option<f32>,
    /// A cylinder's least and greatest z, in cm. Default: endless.
    pub z_range: Option<[f32; 2]>,
    /// A disc's mean z, in cm. Default: none, for a cylinder.
    pub z: Option<f32>,
    /// A disc's least and greatest radius, in cm. Default: a whole plane.
    pub r_range: Option<[f32; 2]>,
    /// How far staggered modules lie from the mean surface, in cm. Above 0, a track may leave two hits.
    pub depth: f32,
    /// Errors of a hit around the z axis, and along z or a disc's radius, in cm. On planes: along x and y.
    pub resolution: [f32; 2],
    /// The share of the tracks through it that leave a hit.
    pub efficiency: f32,
    /// Thickness at normal incidence, in radiation lengths.
    pub x_over_x0: f32,
    /// Thickness times density, in g/cm². Default: that of silicon.
    pub areal_density: Option<f32>,
    /// Added to its hits' x, y and z, after the rotation, in cm.
    pub shift: [f32; 3],
    /// Turns its hits about the x, then the y, then the z axis, through the layer's centre, in radians.
    pub rotation: [f32; 3],
}

impl Default for SiliconLayer {
    fn default() -> Self {
        Self {
            radius: None,
            z_range: None,
            z: None,
            r_range: None,
            depth: 0.0,
            resolution: [1e-3; 2],
            efficiency: 0.98,
            x_over_x0: 0.01,
            areal_density: None,
            shift: [0.0; 3],
            rotation: [0.0; 3],
        }
    }
}

impl SiliconLayer {
    /// Whether it lies across the z axis.
    pub fn is_disc(&self) -> bool {
        self.radius.is_none()
    }

    /// A cylinder's radius or a disc's z, in cm.
    pub fn position(&self) -> f32 {
        self.radius.or(self.z).unwrap_or_default()
    }

    /// A cylinder's range of z or a disc's range of radii, in cm.
    pub fn extent(&self) -> [f32; 2] {
        if self.is_disc() {
            self.r_range.unwrap_or([0.0, FARTHEST])
        } else {
            self.z_range.unwrap_or([-FARTHEST, FARTHEST])
        }
    }

    /// In g/cm².
    pub fn areal_density(&self) -> f32 {
        self.areal_density.unwrap_or(self.x_over_x0 * SILICON_RADIATION_LENGTH)
    }
}

impl Field {
    /// Whether it is strong enough to count.
    pub fn bends(&self) -> bool {
        self.bz.abs() >= WEAKEST_FIELD
    }
}

impl Detector {
    /// Whether it is nothing but silicon planes, in no field.
    pub fn is_telescope(&self) -> bool {
        let planes = self.silicon.layers.iter().all(SiliconLayer::is_disc);
        self.has_silicon() && planes && !self.has_tpc() && !self.field.bends()
    }
}

/// The region in which collisions happen.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Beam {
    /// The x of its centre, in cm.
    pub x: f32,
    /// The y of its centre, in cm.
    pub y: f32,
    /// The z of its centre, in cm.
    pub z: f32,
    /// Its rms width in x and in y, with any doubt about its centre, in cm.
    pub sigma_xy: f32,
    /// Its rms length, in cm.
    pub sigma_z: f32,
}

impl Default for Beam {
    fn default() -> Self {
        Self { x: 0.0, y: 0.0, z: 0.0, sigma_xy: 0.1, sigma_z: 7.0 }
    }
}

/// Moves the hits of one part of a detector to where they truly are.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Alignment {
    /// The rotation, row by row.
    pub matrix: [[f32; 3]; 3],
    /// Added after it, in cm.
    pub shift: [f32; 3],
}

impl Alignment {
    /// Turns about the x, then the y, then the z axis through `centre`, and then shifts.
    pub fn new(shift: [f32; 3], rotation: [f32; 3], centre: [f32; 3]) -> Self {
        let [(sx, cx), (sy, cy), (sz, cz)] = rotation.map(|angle| libm::sincos(angle.into()));
        let matrix = [
            [cz * cy, cz * sy * sx - sz * cx, cz * sy * cx + sz * sx],
            [sz * cy, sz * sy * sx + cz * cx, sz * sy * cx - cz * sx],
            [-sy, cy * sx, cy * cx],
        ];
        let turned = matrix.map(|row| (0..3).map(|axis| row[axis] * f64::from(centre[axis])).sum::<f64>());
        Self {
            matrix: matrix.map(|row| row.map(|value| value as f32)),
            shift: std::array::from_fn(|axis| shift[axis] + (f64::from(centre[axis]) - turned[axis]) as f32),
        }
    }
}
