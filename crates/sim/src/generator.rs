//! Makes the collisions and their particles.

use std::f64::consts::PI;

use driftline_detector::Beam;

use crate::random::{Random, Stream};
use crate::scene::{Scene, Source};
use crate::{Collision, Launch, Options, Particle, System, beam};

/// Primaries fill |η| below this evenly.
const MAX_ETA: f64 = 1.5;
/// With discs and no TPC they reach the discs' inner edges, but no further than this.
const MAX_FORWARD_ETA: f64 = 4.0;
/// Rms size of the collision region across the beam, in cm, in a TPC whose file describes no beam.
const BEAM_WIDTH: f64 = 0.004;
/// Its rms length there, as a share of the drift length.
const BEAM_LENGTH: f64 = 0.02;
/// Mean number of charged primaries in pp.
const PP_PRIMARIES: f64 = 18.0;
/// Mean number of charged primaries in Pb-Pb.
const PBPB_PRIMARIES: f64 = 1500.0;

pub(crate) struct Species {
    /// The code of the positive one.
    pdg: i32,
    pub mass: f32,
    /// In GeV.
    mean_pt: f64,
    /// Its share of the primaries, and of the secondaries.
    shares: [f64; 2],
}

pub(crate) const PION: Species = Species { pdg: 211, mass: 0.139_570_4, mean_pt: 0.5, shares: [0.81, 0.5] };
const SPECIES: [Species; 5] = [
    PION,
    Species { pdg: 321, mass: 0.493_677, mean_pt: 0.8, shares: [0.12, 0.0] },
    Species { pdg: 2212, mass: 0.938_272_1, mean_pt: 1.0, shares: [0.06, 0.15] },
    Species { pdg: -11, mass: 0.000_510_999, mean_pt: 0.25, shares: [0.01, 0.25] },
    Species { pdg: -13, mass: 0.105_658_4, mean_pt: 0.4, shares: [0.0, 0.1] },
];

#[derive(Default)]
pub(crate) struct Generated {
    pub collisions: Vec<Collision>,
    pub particles: Vec<Particle>,
}

impl Generated {
    fn add_collision(&mut self, time: f64, position: [f32; 3]) {
        self.collisions.push(Collision {
            collision_id: self.collisions.len() as i32,
            time,
            position,
            n_primaries: 0,
        });
    }

    fn add_particle(&mut self, launch: Launch, collision: usize, event: u32, primary: bool) {
        let Launch { vertex, time, momentum, charge, mass } = launch;
        let species =
            SPECIES.iter().find(|species| charge.abs() == 1 && (mass / species.mass - 1.0).abs() < 0.01);
        self.collisions[collision].n_primaries += u32::from(primary);
        self.particles.push(Particle {
            particle_id: self.particles.len() as i32,
            collision_id: collision as i32,
            event,
            pdg: species.map_or(0, |species| species.pdg * i32::from(charge)),
            charge,
            mass,
            momentum,
            vertex,
            time,
            primary,
            tpc_position: None,
            tpc_momentum: None,
        });
    }
}

/// Poisson times if the readout is continuous, else zeros.
pub(crate) fn collision_times(scene: &Scene, options: &Options) -> Vec<f64> {
    let mean_gap = if scene.continuous { 1e3 / options.rate() } else { 0.0 };
    let mut random = Random::new(options.seed, Stream::Times, 0);
    let mut time = 0.0;
    let next = |_| {
        time += mean_gap * random.gamma(1);
        time
    };
    (0..options.collisions).map(next).collect()
}

/// The expected number of particles in the frame.
pub(crate) fn mean_particles(scene: &Scene, options: &Options) -> f64 {
    let drawn = if options.system == System::Pp { PP_PRIMARIES } else { PBPB_PRIMARIES };
    let each = match scene.source {
        Source::Collisions => options.primaries.map_or(drawn, f64::from) * (1.0 + options.secondaries),
        Source::BeamOnPads | Source::BeamOnPlanes => options.primaries.map_or(bunch_size(drawn), f64::from),
    };
    each * f64::from(options.collisions)
}

pub(crate) fn generate(scene: &Scene, options: &Options, times: &[f64]) -> Generated {
    let mut generated = Generated::default();
    let region = Region::new(scene);
    for (collision, &time) in times.iter().enumerate() {
        let random = &mut Random::new(options.seed, Stream::Collision, collision as u64);
        let event = if scene.continuous { 0 } else { collision as u32 };
        let drawn = multiplicity(options.system, random);
        if scene.source != Source::Collisions {
            generated.add_collision(time, beam::entrance(scene));
            for _ in 0..options.primaries.unwrap_or(bunch_size(drawn) as u32) {
                generated.add_particle(
                    Launch { time, ..beam::particle(scene, random) },
                    collision,
                    event,
                    true,
                );
            }
            continue;
        }
        let ([x, y], [z, _]) = (random.normals(), random.normals());
        let origin = std::array::from_fn(|axis| region.centre[axis] + region.size[axis] * [x, y, z][axis]);
        generated.add_collision(time, origin.map(|x| x as f32));
        let primaries = options.primaries.unwrap_or(drawn.ceil() as u32);
        for number in 0..primaries + random.round(options.secondaries * f64::from(primaries)) {
            let primary = number < primaries;
            let launch = Launch { time, ..barrel_particle(&region, origin, primary, random) };
            generated.add_particle(launch, collision, event, primary);
        }
    }
    generated
}

/// Where collisions happen, and where their particles go. Lengths are in cm.
struct Region {
    centre: [f64; 3],
    size: [f64; 3],
    max_eta: f64,
    /// Secondaries start within this radius.
    decay_radius: f64,
}

impl Region {
    fn new(scene: &Scene) -> Self {
        let beam = scene.detector.beam;
        let centre = [beam.x, beam.y, beam.z].map(f64::from);
        let mut size = [beam.sigma_xy, beam.sigma_xy, beam.sigma_z].map(f64::from);
        let Some(layout) = &scene.layout else {
            let discs = scene.detector.silicon.layers.iter().filter(|layer| layer.is_disc());
            let etas = discs.map(|disc| libm::asinh((disc.position().abs() / disc.extent()[0]).into()));
            let max_eta = etas.fold(MAX_ETA, f64::max).min(MAX_FORWARD_ETA);
            return Self { centre, size, max_eta, decay_radius: 0.5 * scene.radius };
        };
        if beam == Beam::default() {
            size = [BEAM_WIDTH, BEAM_WIDTH, BEAM_LENGTH * f64::from(layout.tpc.drift_length)];
        }
        Self { centre, size, max_eta: MAX_ETA, decay_radius: 0.5 * (layout.inner + layout.outer) }
    }
}

/// Particles that start at the same time share a collision, at the vertex of the first. Those that
/// start within 1 mm of the z axis are primaries.
pub(crate) fn listed(launches: &[Launch]) -> Generated {
    let mut firsts: Vec<&Launch> = launches.iter().collect();
    firsts.sort_by(|a, b| a.time.total_cmp(&b.time));
    firsts.dedup_by_key(|launch| launch.time);
    let mut generated = Generated::default();
    for first in &firsts {
        generated.add_collision(first.time, first.vertex);
    }
    for launch in launches {
        let collision = firsts.partition_point(|first| first.time < launch.time);
        generated.add_particle(*launch, collision, 0, libm::hypotf(launch.vertex[0], launch.vertex[1]) < 0.1);
    }
    generated
}

fn multiplicity(system: System, random: &mut Random) -> f64 {
    match system {
        System::Pp => PP_PRIMARIES * random.gamma(2) / 2.0,
        System::PbPb => {
            let overlap = random.uniform();
            4.0 * PBPB_PRIMARIES * overlap * overlap * overlap
        }
    }
}

/// A plane sees a few particles where a barrel sees a collision.
fn bunch_size(primaries: f64) -> f64 {
    1.0 + primaries / PP_PRIMARIES
}

pub(crate) fn either_charge(random: &mut Random) -> i8 {
    if random.uniform() < 0.5 { 1 } else { -1 }
}

fn barrel_particle(region: &Region, mut vertex: [f64; 3], primary: bool, random: &mut Random) -> Launch {
    let mut left = random.uniform();
    let species = SPECIES.iter().find(|species| {
        left -= species.shares[usize::from(!primary)];
        left < 0.0
    });
    let species = species.unwrap_or(&PION);
    // This ratio has the Tsallis density x (1 + x)^-8, and a mean of 0.4.
    let mut pt = species.mean_pt * random.gamma(2) / random.gamma(6) / 0.4;
    let (mut phi, mut eta) = (random.between(-PI, PI), random.between(-region.max_eta, region.max_eta));
    if !primary {
        // An unseen parent flies straight, up to halfway through the tracker, and hands on part of its momentum.
        let radius = region.decay_radius * random.between(0.02, 1.0);
        let flight = [libm::cos(phi), libm::sin(phi), libm::sinh(eta)];
        vertex = std::array::from_fn(|axis| vertex[axis] + radius * flight[axis]);
        let [turn, tilt] = random.normals();
        (pt, phi, eta) = (0.7 * pt, phi + 0.3 * turn, eta + 0.3 * tilt);
    }
    Launch {
        vertex: vertex.map(|x| x as f32),
        time: 0.0,
        momentum: [libm::cos(phi), libm::sin(phi), libm::sinh(eta)].map(|share| (pt * share) as f32),
        charge: either_charge(random),
        mass: species.mass,
    }
}
