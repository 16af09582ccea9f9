//! The fast detector simulation of Driftline: frames with truth, for any detector description.
//!
//! [`simulate`] makes collisions as [`Options`] say, and [`simulate_particles`] follows a given list
//! of [`Launch`]es. Both return the tables of a frame as [`Simulated`]. The same options give the
//! same bits on any platform and any number of threads. Units: cm, GeV, microseconds, ADC counts.

mod beam;
mod calorimeter;
mod chamber;
mod drift;
mod flaws;
mod generator;
mod layout;
mod limits;
mod matter;
mod options;
mod random;
mod readout;
mod response;
mod scene;
mod sensors;
mod state;
mod surfaces;
mod tables;
mod transport;

use std::sync::Mutex;

use driftline_detector::Detector;
use rayon::prelude::*;

pub use calorimeter::{CaloCell, CaloEvents, CaloParticle, simulate_calorimeter};
pub use limits::{Error, MAX_COLLISIONS, MAX_DIGITS, MAX_TIME_BINS};
pub use options::{Launch, Options, System};
pub use tables::{Collision, Crossing, Digit, Particle, Point, SiliconHit, Simulated, Tracklet};

use chamber::Segment;
use flaws::Flaws;
use generator::Generated;
use layout::Layout;
use limits::Length;
use random::{Random, Stream};
use response::Response;
use scene::Scene;
use transport::{Trace, Transport};

/// Simulates a frame of collisions, or of beam particles if the detector is a plane of pads or a telescope.
/// `progress` is called with a rising share of the work, from any thread, and last with 1.
pub fn simulate(
    detector: &Detector,
    options: &Options,
    progress: &(dyn Fn(f32) + Sync),
) -> Result<Simulated, Error> {
    limits::check_settings(detector, options)?;
    let scene = Scene::new(detector, &options.calibration);
    let events = if scene.continuous { 1 } else { options.collisions };
    let times = generator::collision_times(&scene, options);
    let (particles, last_time) = (generator::mean_particles(&scene, options), times.last().copied());
    let length = limits::measure(&scene, options, particles, events, last_time.unwrap_or(0.0))?;
    Ok(respond(&scene, options, generator::generate(&scene, options, &times), length, progress))
}

/// Simulates the given particles, all in one event; `particle_id` is the position in `launches`.
/// Of the options, only `seed`, `digits`, `max_path`, `silicon_noise` and `calibration` matter.
pub fn simulate_particles(
    detector: &Detector,
    launches: &[Launch],
    options: &Options,
    progress: &(dyn Fn(f32) + Sync),
) -> Result<Simulated, Error> {
    limits::check_settings(detector, options)?;
    limits::check_launches(launches)?;
    let scene = Scene::new(detector, &options.calibration);
    let last_time = launches.iter().map(|launch| launch.time).fold(0.0, f64::max);
    let length = limits::measure(&scene, options, launches.len() as f64, 1, last_time)?;
    Ok(respond(&scene, options, generator::listed(launches), length, progress))
}

/// Carries the particles through the detector and reads it out.
fn respond(
    scene: &Scene,
    options: &Options,
    Generated { collisions, mut particles }: Generated,
    Length { events, time_bins, readouts }: Length,
    progress: &(dyn Fn(f32) + Sync),
) -> Simulated {
    let digitised = scene.layout.as_ref().filter(|_| options.digits);
    let transport_share = if digitised.is_some() { 0.2 } else { 1.0 };
    let transport = Transport::new(scene, options);
    let meter = Meter::new(progress, 0.0, transport_share, particles.len());
    let traces: Vec<Trace> =
        particles.par_iter().map(|particle| transport.follow(particle)).inspect(|_| meter.tick()).collect();

    for (particle, trace) in particles.iter_mut().zip(&traces) {
        particle.tpc_position = trace.crossings.first().map(|first| first.position);
        particle.tpc_momentum = trace.crossings.first().map(|first| first.momentum);
    }

    let mut digits = Vec::new();
    if let Some(layout) = digitised {
        let sectors = events as usize * layout.tpc.all_sectors() as usize;
        let meter = Meter::new(progress, transport_share, 1.0, sectors);
        digits =
            digitise(layout, &scene.flaws, options.seed, &particles, &traces, sectors, time_bins, &meter);
    }
    progress(1.0);

    let mut silicon_hits = sensors::silicon_noise(scene, options, readouts);
    silicon_hits.extend(traces.iter().flat_map(|trace| &trace.silicon_hits));
    let key = |hit: &SiliconHit| (hit.event, hit.frame, hit.layer);
    silicon_hits.par_sort_by(|a, b| key(a).cmp(&key(b)).then(a.position[2].total_cmp(&b.position[2])));
    let mut tracklets: Vec<_> = traces.iter().flat_map(|trace| &trace.tracklets).copied().collect();
    let key = |t: &Tracklet| (t.event, t.time, t.sector, t.layer, t.position[2], t.position[1]);
    tracklets.par_sort_by(|a, b| key(a).partial_cmp(&key(b)).expect("no tracklet holds NaN"));
    Simulated {
        events: (!scene.continuous).then_some(events),
        time_bins,
        digits,
        points: traces.iter().flat_map(|trace| &trace.points).copied().collect(),
        crossings: traces.iter().flat_map(|trace| &trace.crossings).copied().collect(),
        silicon_hits,
        tracklets,
        particles,
        collisions,
    }
}

/// Reads out `sectors` sectors, counted through all events, each with its own random stream.
fn digitise(
    layout: &Layout,
    flaws: &Flaws,
    seed: u64,
    particles: &[Particle],
    traces: &[Trace],
    sectors: usize,
    time_bins: u32,
    meter: &Meter,
) -> Vec<Digit> {
    let per_event = layout.tpc.all_sectors() as usize;
    let mut visits: Vec<(usize, &Particle, &[Segment])> = Vec::new();
    for (particle, trace) in particles.iter().zip(traces) {
        for segments in trace.segments.chunk_by(|a, b| a.sector == b.sector) {
            visits.push((
                particle.event as usize * per_event + segments[0].sector as usize,
                particle,
                segments,
            ));
        }
    }
    visits.sort_by_key(|visit| visit.0);

    let response = Response::new(layout, time_bins);
    let read_sector = |index: usize| {
        let (event, sector) = ((index / per_event) as u32, (index % per_event) as u32);
        let mut random = Random::new(seed, Stream::Sector, index as u64);
        let mut signal = drift::Signal::new(layout, flaws, &response, sector);
        let first = visits.partition_point(|visit| visit.0 < index);
        for (_, particle, segments) in visits[first..].iter().take_while(|visit| visit.0 == index) {
            signal.add(particle, segments, &mut random);
        }
        let digits =
            readout::read(layout, flaws, time_bins, event, sector, signal.into_deposits(), &mut random);
        meter.tick();
        digits
    };
    (0..sectors).into_par_iter().flat_map_iter(read_sector).collect()
}

/// Reports a count of finished tasks as a share of the whole work.
struct Meter<'a> {
    progress: &'a (dyn Fn(f32) + Sync),
    start: f32,
    end: f32,
    tasks: usize,
    // Held while reporting, so that shares arrive in order.
    done: Mutex<usize>,
}

impl<'a> Meter<'a> {
    fn new(progress: &'a (dyn Fn(f32) + Sync), start: f32, end: f32, tasks: usize) -> Self {
        Self { progress, start, end, tasks, done: Mutex::new(0) }
    }

    fn tick(&self) {
        let Ok(mut done) = self.done.lock() else { return };
        *done += 1;
        if done.is_multiple_of(self.tasks.div_ceil(200)) {
            let share = *done as f32 / self.tasks as f32;
            (self.progress)((self.start + (self.end - self.start) * share).min(self.end));
        }
    }
}
