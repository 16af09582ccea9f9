//! The fast detector simulation of Driftline: frames with truth, for any detector description.
//!
//! [`simulate`] makes collisions as [`Options`] say, and [`simulate_particles`] follows a given list
//! of [`Launch`]es. Both return the tables of a frame as [`Simulated`]. The same options give the
//! same bits on any platform and any number of threads. Units: cm, GeV, microseconds, ADC counts.

mod drift;
mod generator;
mod layout;
mod limits;
mod matter;
mod options;
mod random;
mod readout;
mod response;
mod state;
mod tables;
mod transport;

use std::sync::Mutex;

use driftline_detector::{Detector, Readout};
use rayon::prelude::*;

pub use limits::{Error, MAX_COLLISIONS, MAX_DIGITS, MAX_TIME_BINS};
pub use options::{Launch, Options, System};
pub use tables::{Collision, Crossing, Digit, Particle, Point, Simulated};

use generator::Generated;
use layout::Layout;
use random::{Random, Stream};
use response::Response;
use transport::{Segment, Trace, Transport};

/// Simulates a frame of collisions, or of beam particles if the detector is a plane.
/// `progress` is called with a rising share of the work, from any thread, and last with 1.
pub fn simulate(
    detector: &Detector,
    options: &Options,
    progress: &(dyn Fn(f32) + Sync),
) -> Result<Simulated, Error> {
    limits::check_settings(detector, options)?;
    let layout = Layout::new(&detector.tpc);
    let events = if detector.tpc.readout == Readout::Triggered { options.collisions } else { 1 };
    let times = generator::collision_times(&layout, options);
    let time_bins = limits::time_bins(&layout, times.last().copied().unwrap_or(0.0))?;
    limits::check_size(&layout, options, generator::mean_particles(&layout, options), events, time_bins)?;
    let generated = generator::generate(&layout, options, &times);
    Ok(respond(detector, &layout, options, generated, events, time_bins, progress))
}

/// Simulates the given particles, all in one event; `particle_id` is the position in `launches`.
/// Of the options, only `seed`, `digits` and `max_path` matter.
pub fn simulate_particles(
    detector: &Detector,
    launches: &[Launch],
    options: &Options,
    progress: &(dyn Fn(f32) + Sync),
) -> Result<Simulated, Error> {
    limits::check_settings(detector, options)?;
    limits::check_launches(launches)?;
    let layout = Layout::new(&detector.tpc);
    let time_bins =
        limits::time_bins(&layout, launches.iter().map(|launch| launch.time).fold(0.0, f64::max))?;
    limits::check_size(&layout, options, launches.len() as f64, 1, time_bins)?;
    Ok(respond(detector, &layout, options, generator::listed(launches), 1, time_bins, progress))
}

/// Carries the particles through the detector and reads it out.
fn respond(
    detector: &Detector,
    layout: &Layout,
    options: &Options,
    Generated { collisions, mut particles }: Generated,
    events: u32,
    time_bins: u32,
    progress: &(dyn Fn(f32) + Sync),
) -> Simulated {
    let transport_share = if options.digits { 0.2 } else { 1.0 };
    let transport = Transport::new(detector, layout, options);
    let meter = Meter::new(progress, 0.0, transport_share, particles.len());
    let traces: Vec<Trace> =
        particles.par_iter().map(|particle| transport.follow(particle)).inspect(|_| meter.tick()).collect();

    for (particle, trace) in particles.iter_mut().zip(&traces) {
        particle.tpc_position = trace.crossings.first().map(|first| first.position);
        particle.tpc_momentum = trace.crossings.first().map(|first| first.momentum);
    }

    let mut digits = Vec::new();
    if options.digits {
        let sectors = events as usize * layout.tpc.all_sectors() as usize;
        let meter = Meter::new(progress, transport_share, 1.0, sectors);
        digits = digitise(layout, options.seed, &particles, &traces, sectors, time_bins, &meter);
    }
    progress(1.0);

    let triggered = layout.tpc.readout == Readout::Triggered;
    Simulated {
        events: triggered.then_some(events),
        time_bins,
        digits,
        points: traces.iter().flat_map(|trace| &trace.points).copied().collect(),
        crossings: traces.iter().flat_map(|trace| &trace.crossings).copied().collect(),
        particles,
        collisions,
    }
}

/// Reads out `sectors` sectors, counted through all events, each with its own random stream.
fn digitise(
    layout: &Layout,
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
        let mut signal = drift::Signal::new(layout, &response, sector);
        let first = visits.partition_point(|visit| visit.0 < index);
        for (_, particle, segments) in visits[first..].iter().take_while(|visit| visit.0 == index) {
            signal.add(particle, segments, &mut random);
        }
        let digits = readout::read(layout, time_bins, event, sector, signal.into_deposits(), &mut random);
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
