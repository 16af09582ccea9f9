//! The rows of a simulated frame. Positions and momenta are global, in cm and GeV.

/// A simulated frame with its truth.
#[derive(Clone, Debug, PartialEq)]
pub struct Simulated {
    /// Number of events if the readout is triggered. If it is continuous, None, and every `event` is 0.
    pub events: Option<u32>,
    /// Length of the frame, or of each event, in time bins; 0 with no TPC.
    pub time_bins: u32,
    /// In order of event, sector, row, time and pad.
    pub digits: Vec<Digit>,
    /// The smeared position of each of the `crossings`, row for row.
    pub points: Vec<Point>,
    /// Particle after particle, in flight order.
    pub crossings: Vec<Crossing>,
    /// In order of event, readout frame, layer and z.
    pub silicon_hits: Vec<SiliconHit>,
    /// In order of event, time, sector, layer, z and y.
    pub tracklets: Vec<Tracklet>,
    /// All particles, whether or not they left a signal; the position is `particle_id`.
    pub particles: Vec<Particle>,
    /// In order of time; the position is `collision_id`.
    pub collisions: Vec<Collision>,
}

/// One sample of one pad that passed the threshold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Digit {
    /// Its event.
    pub event: u32,
    /// Its sector, counted through both sides.
    pub sector: u16,
    /// Its pad row.
    pub row: u16,
    /// Its pad.
    pub pad: u16,
    /// Its time bin.
    pub time: u32,
    /// In ADC counts, with the pedestal.
    pub adc: u16,
    /// The particle that gave it most charge, or -1 for noise.
    pub particle_id: i32,
}

/// A row crossing, smeared along the row and in z by the detector's point resolution.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Point {
    /// Its event.
    pub event: u32,
    /// In cm.
    pub x: f32,
    /// In cm.
    pub y: f32,
    /// In cm, whatever the collision's time.
    pub z: f32,
    /// The particle that left it.
    pub particle_id: i32,
}

/// A particle's true state where it crosses the centre line of a row, over its pads.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Crossing {
    /// The particle.
    pub particle_id: i32,
    /// The sector, counted through both sides.
    pub sector: u16,
    /// The pad row.
    pub row: u16,
    /// In cm.
    pub position: [f32; 3],
    /// In GeV.
    pub momentum: [f32; 3],
}

/// What a silicon layer measured.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SiliconHit {
    /// Its event.
    pub event: u32,
    /// Its readout frame; 0 if there are none.
    pub frame: u32,
    /// Its layer.
    pub layer: u8,
    /// In cm, before the layer's alignment.
    pub position: [f32; 3],
    /// The particle that left it, or -1 for noise.
    pub particle_id: i32,
}

/// What a TRD chamber measured.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tracklet {
    /// Its event.
    pub event: u32,
    /// Of its collision, in µs.
    pub time: f64,
    /// Its sector.
    pub sector: u16,
    /// Its layer.
    pub layer: u8,
    /// In the sector's frame and before the layer's alignment, in cm; z is the centre of its pad row.
    pub position: [f32; 3],
    /// Local dy/dx.
    pub slope: f32,
    /// The particle that left it.
    pub particle_id: i32,
}

/// A charged particle.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Particle {
    /// Its row in the table.
    pub particle_id: i32,
    /// The collision that it comes from.
    pub collision_id: i32,
    /// Its event.
    pub event: u32,
    /// Its Particle Data Group code; 0 for a given particle of no known species.
    pub pdg: i32,
    /// In elementary charges.
    pub charge: i8,
    /// In GeV.
    pub mass: f32,
    /// At production, in GeV: the columns `px, py, pz`.
    pub momentum: [f32; 3],
    /// Where it was produced, in cm: the columns `vx, vy, vz`.
    pub vertex: [f32; 3],
    /// Its collision's time, in µs.
    pub time: f64,
    /// Whether it comes straight from the collision or the beam.
    pub primary: bool,
    /// At the first pad row crossed, if any, in cm: the columns `tpc_x, tpc_y, tpc_z`.
    pub tpc_position: Option<[f32; 3]>,
    /// At the first pad row crossed, if any, in GeV: the columns `tpc_px, tpc_py, tpc_pz`.
    pub tpc_momentum: Option<[f32; 3]>,
}

/// A collision, or for a plane the arrival of a bunch of beam particles.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Collision {
    /// Its row in the table.
    pub collision_id: i32,
    /// In µs; 0 if it is the trigger.
    pub time: f64,
    /// In cm: the columns `x, y, z`.
    pub position: [f32; 3],
    /// Number of charged primaries.
    pub n_primaries: u32,
}
