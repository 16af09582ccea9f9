//! What a detector file says. Units: cm, GeV, tesla, microseconds, radians, ADC counts.

use serde::{Deserialize, Serialize};

use crate::{Beam, Calorimeter, SectorAlignment, Silicon, Trd};

/// A whole detector. Any of its parts may be absent.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Detector {
    /// What results call it.
    pub name: String,
    /// The magnetic field.
    pub field: Field,
    /// The time projection chamber.
    pub tpc: Tpc,
    /// The silicon tracker.
    pub silicon: Silicon,
    /// The transition radiation detector.
    pub trd: Trd,
    /// The calorimeter.
    #[serde(skip_serializing_if = "Calorimeter::is_empty")]
    pub calorimeter: Calorimeter,
    /// Where collisions happen.
    pub beam: Beam,
    /// Thin cylinders around the z axis, such as vessels and field cages.
    pub material: Vec<Shell>,
}

impl Detector {
    /// Whether it has a time projection chamber.
    pub fn has_tpc(&self) -> bool {
        !self.tpc.rows.is_empty()
    }

    /// Whether it has a silicon tracker.
    pub fn has_silicon(&self) -> bool {
        !self.silicon.layers.is_empty()
    }

    /// Whether it has a transition radiation detector.
    pub fn has_trd(&self) -> bool {
        !self.trd.layers.is_empty()
    }

    /// Whether it has a calorimeter.
    pub fn has_calorimeter(&self) -> bool {
        !self.calorimeter.is_empty()
    }
}

/// A uniform magnetic field along the drift axis.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Field {
    /// The uniform field, signed along +z, in tesla; 0 for none.
    pub bz: f32,
}

/// A thin passive cylinder around the z axis.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Shell {
    /// Distance from the z axis, in cm. Required.
    pub radius: f32,
    /// Thickness at normal incidence, in radiation lengths.
    pub x_over_x0: f32,
    /// Thickness times density, in g/cm².
    pub areal_density: f32,
}

/// How pad rows are laid out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Shape {
    /// Straight rows in three or more sectors around the z axis.
    #[default]
    Flat,
    /// Rows that are arcs around the z axis.
    Cylindrical,
    /// One rectangular plane of straight rows, centred on local y = 0.
    Plane,
}

/// What the time of a digit counts from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Readout {
    /// The collision.
    #[default]
    Triggered,
    /// The start of a frame that holds collisions at unknown times.
    Continuous,
}

/// A time projection chamber. Its cathode is at z = 0; side 0 is read out at z = +`drift_length`
/// and side 1 at z = -`drift_length`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Tpc {
    /// How the rows are laid out.
    pub shape: Shape,
    /// Sectors on each side. Those of side 1 are numbered after those of side 0.
    pub sectors: u32,
    /// Drift volumes: 1 or 2.
    pub sides: u32,
    /// Azimuth of the centre line of each side's first sector, in radians.
    pub first_sector_angle: f32,
    /// Whether pad numbers on side 1 rise towards -y. On side 0 they rise towards +y.
    pub mirror_pads: bool,
    /// Dead strip at each end of a row, in cm, left free where pads are fitted to their sector.
    pub edge_gap: f32,
    /// From the cathode to the pads, in cm.
    pub drift_length: f32,
    /// Speed of the drifting electrons, in cm/µs.
    pub drift_velocity: f32,
    /// Sampling period, in µs.
    pub time_bin: f32,
    /// Time at which a signal with no drift is seen, in µs.
    pub time_offset: f32,
    /// What times count from: the collision, or the start of a frame.
    pub readout: Readout,
    /// Resolution of an x, y, z point along its row, for a track square to the row, in cm.
    pub point_resolution_y: f32,
    /// Resolution of an x, y, z point along z, for a track square to the row, in cm.
    pub point_resolution_z: f32,
    /// The pad rows of one sector, from the inside out.
    pub rows: Vec<RowGroup>,
    /// The drift gas.
    pub gas: Gas,
    /// Amplification and digitisation.
    pub electronics: Electronics,
    /// The sectors that do not lie where they should.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub alignment: Vec<SectorAlignment>,
}

/// Evenly spaced pad rows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RowGroup {
    /// Number of rows.
    pub count: u32,
    /// Local x (the radius, if cylindrical) of the first row's centre, in cm.
    pub x: f32,
    /// From one row's centre to the next, in cm.
    pub pitch: f32,
    /// A pad's extent in x, in cm. Default: the pitch.
    pub pad_height: Option<f32>,
    /// A pad's extent along the row, in cm. Default: the pads fill the sector.
    pub pad_width: Option<f32>,
    /// Pads in a row. Default: as many as fit in the sector.
    pub pads: Option<Pads>,
}

/// The number of pads in the rows of a group.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "pads must be a whole number, or a list with one for each row")]
pub enum Pads {
    /// The same in each.
    Each(u32),
    /// One number for each.
    Listed(Vec<u32>),
}

/// The drift gas. The defaults describe a neon mixture.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Gas {
    /// Its density, which sets the energy loss, in g/cm³.
    pub density: f32,
    /// Its radiation length, which sets the scattering, in cm.
    pub radiation_length: f32,
    /// Spread across the drift, in cm/√cm.
    pub diffusion_transverse: f32,
    /// Spread along the drift, in cm/√cm.
    pub diffusion_longitudinal: f32,
    /// Electrons freed by a minimum-ionising particle, per cm.
    pub electrons_per_cm: f32,
    /// Share of the drifting electrons lost, per µs.
    pub attachment: f32,
}

/// Amplification and digitisation.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Electronics {
    /// Baseline that is subtracted from each digit, in ADC counts.
    pub pedestal: f32,
    /// Rms noise of a digit, in ADC counts.
    pub noise: f32,
    /// Zero-suppression threshold above the pedestal, in ADC counts.
    pub threshold: f32,
    /// The value at which a digit saturates, in ADC counts.
    pub adc_max: f32,
    /// Mean signal of one electron, summed over pads and time bins, in ADC counts.
    pub adc_per_electron: f32,
    /// Rms spread of one electron's signal along the row, in cm.
    pub pad_response: f32,
    /// Time that the shaper's pulse takes to peak, in µs.
    pub peaking_time: f32,
}

impl Default for Tpc {
    fn default() -> Self {
        Self {
            shape: Shape::Flat,
            sectors: 1,
            sides: 1,
            first_sector_angle: 0.0,
            mirror_pads: false,
            edge_gap: 0.0,
            drift_length: 100.0,
            drift_velocity: 2.58,
            time_bin: 0.2,
            time_offset: 0.0,
            readout: Readout::Triggered,
            point_resolution_y: 0.1,
            point_resolution_z: 0.1,
            rows: Vec::new(),
            gas: Gas::default(),
            electronics: Electronics::default(),
            alignment: Vec::new(),
        }
    }
}

impl Default for Gas {
    fn default() -> Self {
        Self {
            density: 1.025e-3,
            radiation_length: 28_811.7,
            diffusion_transverse: 0.0209,
            diffusion_longitudinal: 0.0221,
            electrons_per_cm: 36.0,
            attachment: 0.0,
        }
    }
}

impl Default for Electronics {
    fn default() -> Self {
        Self {
            pedestal: 0.0,
            noise: 1.0,
            threshold: 3.0,
            adc_max: 1023.0,
            adc_per_electron: 3.0,
            pad_response: 0.04,
            peaking_time: 0.16,
        }
    }
}
