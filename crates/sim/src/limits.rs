//! What the simulation refuses, before it does any work.

use std::ops::RangeInclusive;

use driftline_detector::{Detector, Invalid};

use crate::layout::Layout;
use crate::readout::noise_occupancy;
use crate::response::{PAD_REACH, pulse_bins};
use crate::scene::Scene;
use crate::{Launch, Options, sensors};

/// The most collisions in a frame.
pub const MAX_COLLISIONS: u32 = 1_000_000;
/// The longest frame, in time bins.
pub const MAX_TIME_BINS: u32 = 1 << 22;
/// The most digits that a frame may be expected to hold. The limit on particles times pad rows is a
/// tenth of this.
pub const MAX_DIGITS: u64 = 1_000_000_000;
/// The most pads times time bins that one electron's signal may touch.
const MAX_SIGNAL_CELLS: f64 = 4096.0;
pub(crate) const FEWER: &str = "ask for fewer collisions";

/// Why nothing was simulated.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The detector description is not valid.
    #[error(transparent)]
    Detector(#[from] Invalid),
    /// An option, or a value of a given particle, is out of range.
    #[error("{key}: {value} is out of range: it must be from {min} to {max}")]
    OutOfRange {
        /// Which one.
        key: String,
        /// What was given.
        value: f64,
        /// The lowest value allowed.
        min: f64,
        /// The highest value allowed.
        max: f64,
    },
    /// The frame would be too large.
    #[error("the simulation would have about {size:.0} {what}, past the limit of {limit}: {remedy}")]
    TooLarge {
        /// What there would be too many of.
        what: &'static str,
        /// How many.
        size: f64,
        /// How many there may be.
        limit: f64,
        /// What to change.
        remedy: &'static str,
    },
}

fn within(key: &str, value: impl Into<f64>, range: RangeInclusive<f64>) -> Result<(), Error> {
    let (value, min, max) = (value.into(), *range.start(), *range.end());
    if range.contains(&value) { Ok(()) } else { Err(Error::OutOfRange { key: key.into(), value, min, max }) }
}

pub(crate) fn at_most(what: &'static str, size: f64, limit: f64, remedy: &'static str) -> Result<(), Error> {
    if size <= limit { Ok(()) } else { Err(Error::TooLarge { what, size, limit, remedy }) }
}

pub(crate) fn check_settings(detector: &Detector, options: &Options) -> Result<(), Error> {
    detector.validate()?;
    if !detector.has_tpc() && !detector.has_silicon() && !detector.has_trd() {
        let reason =
            "there is nothing to simulate; add [[tpc.rows]], [[silicon.layers]] or [[calorimeter.layers]]"
                .into();
        return Err(Invalid { key: "detector".into(), reason }.into());
    }
    within("collisions", options.collisions, 0.0..=MAX_COLLISIONS.into())?;
    within("rate_khz", options.rate(), 1e-3..=1e6)?;
    within("secondaries", options.secondaries, 0.0..=100.0)?;
    within("silicon_noise", options.silicon_noise, 0.0..=1e6)?;
    let longest = 1000.0 * (0.25 * Scene::new(detector, &Default::default()).usual_path()).ceil();
    options.max_path.map_or(Ok(()), |path| within("max_path", path, 0.0..=longest))
}

pub(crate) fn check_launches(launches: &[Launch]) -> Result<(), Error> {
    for (number, launch) in launches.iter().enumerate() {
        let check =
            |name: &str, value: f64, range| within(&format!("particle {number}, {name}"), value, range);
        let length =
            |vector: [f32; 3]| vector.iter().map(|&x| f64::from(x) * f64::from(x)).sum::<f64>().sqrt();
        check("distance of the vertex", length(launch.vertex), 0.0..=1e5)?;
        check("momentum", length(launch.momentum), 1e-6..=1e6)?;
        check("time", launch.time, 0.0..=1e9)?;
        check("mass", launch.mass.into(), 1e-4..=1e3)?;
        check("size of the charge", launch.charge.unsigned_abs().into(), 1.0..=10.0)?;
    }
    Ok(())
}

/// How long a frame is.
#[derive(Clone, Copy)]
pub(crate) struct Length {
    /// 1 if the readout is continuous.
    pub events: u32,
    /// Of the TPC, in each event.
    pub time_bins: u32,
    /// The silicon's readout frames, or the events if they are triggered.
    pub readouts: u32,
}

/// The length of a frame of about so many `particles`, whose last collision is at `last_time`.
pub(crate) fn measure(
    scene: &Scene,
    options: &Options,
    particles: f64,
    events: u32,
    last_time: f64,
) -> Result<Length, Error> {
    let limit = MAX_DIGITS as f64 / 10.0;
    let rows = scene.layout.as_ref().map_or(0, |layout| layout.rows.len());
    let (mut bins, mut end) = (0, last_time);
    if let Some(layout) = &scene.layout {
        bins = time_bins(layout, last_time)?;
        end = f64::from(bins) * f64::from(layout.tpc.time_bin);
    }
    // However few the rows, a path takes about a hundred steps.
    let crossings = particles * rows.max(scene.detector.silicon.layers.len()).max(100) as f64;
    at_most("row crossings", crossings, limit, FEWER)?;
    if let Some(layout) = scene.layout.as_ref().filter(|_| options.digits) {
        check_digits(layout, scene.flaws.noisy_digits_per_bin(), particles, events, bins)?;
    }
    let frames = sensors::readout_frame(scene, end).map_or(0.0, |last| f64::from(last) + 1.0);
    let readouts = if scene.continuous { frames } else { events.into() };
    at_most("readout frames", readouts, limit, "ask for fewer collisions or a longer silicon.frame_length")?;
    at_most("silicon noise hits", readouts * sensors::mean_noise(scene, options), limit, FEWER)?;
    Ok(Length { events, time_bins: bins, readouts: readouts as u32 })
}

/// The time bins that hold the whole signal of a collision at `last_time`.
fn time_bins(layout: &Layout, last_time: f64) -> Result<u32, Error> {
    let tpc = layout.tpc;
    let drift = tpc.drift_length + 4.0 * tpc.gas.diffusion_longitudinal * tpc.drift_length.sqrt();
    let end = last_time + f64::from(tpc.time_offset + drift / tpc.drift_velocity);
    let bins = (end / f64::from(tpc.time_bin)).max(0.0).ceil() + pulse_bins(tpc) as f64;
    at_most("time bins", bins, MAX_TIME_BINS.into(), "ask for fewer collisions or a higher rate")?;
    Ok(bins as u32)
}

fn check_digits(
    layout: &Layout,
    of_noisy_pads: f64,
    particles: f64,
    events: u32,
    time_bins: u32,
) -> Result<(), Error> {
    let (tpc, limit) = (layout.tpc, MAX_DIGITS as f64);
    let rows = layout.rows.len() as f64;
    let narrowest = layout.rows.iter().map(|row| row.pad_width).fold(f32::MAX, f32::min);
    let cells =
        f64::from(1.0 + 2.0 * PAD_REACH * tpc.electronics.pad_response / narrowest) * pulse_bins(tpc) as f64;
    at_most("cells in one electron's signal", cells, MAX_SIGNAL_CELLS, "lower pad_response or peaking_time")?;

    let sectors = f64::from(events) * f64::from(tpc.all_sectors());
    at_most("pad rows to read", sectors * rows, limit, FEWER)?;
    let pads: f64 = layout.rows.iter().map(|row| f64::from(row.pads)).sum();
    let noise = sectors * pads * f64::from(time_bins) * noise_occupancy(&tpc.electronics);
    let noise = noise + f64::from(events) * f64::from(time_bins) * of_noisy_pads;
    at_most("noise digits", noise, limit, "ask for fewer collisions, a higher rate or a higher threshold")?;
    // About half of the cells that a signal touches pass the threshold.
    at_most("digits", noise + particles * rows * 0.5 * cells, limit, FEWER)
}
