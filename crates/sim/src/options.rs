//! What to simulate.

use std::sync::Arc;

use driftline_calibration::Calibration;

/// What collides.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum System {
    /// Protons: 18 charged primaries a collision on average.
    #[default]
    Pp,
    /// Lead nuclei, minimum bias: 1,500 charged primaries on average, and up to 6,000.
    PbPb,
}

/// The settings of a simulation.
#[derive(Clone, Debug, PartialEq)]
pub struct Options {
    /// What collides. Default: pp.
    pub system: System,
    /// Number of collisions; with triggered readout each is an event. Default: 20.
    pub collisions: u32,
    /// Fixes every random number. Default: 1.
    pub seed: u64,
    /// Mean collision rate of continuous readout, in kHz. Default: 500 for pp, 50 for Pb-Pb.
    pub rate_khz: Option<f64>,
    /// Charged primaries in every collision. Default: drawn anew for each, as `system` says.
    pub primaries: Option<u32>,
    /// Mean number of displaced secondaries for each primary. Default: 0.25.
    pub secondaries: f64,
    /// How far a particle is followed, in cm. Default: four times the outer radius of the pads, or else of the silicon.
    pub max_path: Option<f64>,
    /// Whether to make digits, which take most of the time. Default: true.
    pub digits: bool,
    /// Noise hits per cm² of silicon in each readout frame or event. Default: 0.00127, as when one in 10⁸
    /// pixels of 28 µm fires.
    pub silicon_noise: f64,
    /// The flaws that the detector has. They must have been made for it. Default: none.
    pub calibration: Arc<Calibration>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            system: System::Pp,
            collisions: 20,
            seed: 1,
            rate_khz: None,
            primaries: None,
            secondaries: 0.25,
            max_path: None,
            digits: true,
            silicon_noise: 1.27e-3,
            calibration: Arc::default(),
        }
    }
}

impl Options {
    /// The collision rate in use, in kHz: `rate_khz`, or its default.
    pub fn rate(&self) -> f64 {
        self.rate_khz.unwrap_or(match self.system {
            System::Pp => 500.0,
            System::PbPb => 50.0,
        })
    }
}

/// One particle to simulate. The default is a positive pion of 1 GeV from the origin along x.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Launch {
    /// Where it starts, in cm.
    pub vertex: [f32; 3],
    /// When it starts, in µs after the frame's start or the trigger.
    pub time: f64,
    /// In GeV.
    pub momentum: [f32; 3],
    /// In elementary charges; not 0.
    pub charge: i8,
    /// In GeV.
    pub mass: f32,
}

impl Default for Launch {
    fn default() -> Self {
        let mass = crate::generator::PION.mass;
        Self { vertex: [0.0; 3], time: 0.0, momentum: [1.0, 0.0, 0.0], charge: 1, mass }
    }
}
