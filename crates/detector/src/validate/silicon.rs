//! The checks of a silicon tracker and of the beam.

use std::ops::RangeInclusive;

use super::{Invalid, LENGTHS, MAX_LENGTH, refuse, within};
use crate::{Beam, Silicon, SiliconLayer};

/// The most layers of a silicon tracker.
pub const MAX_LAYERS: u32 = 255;

const POSITIONS: RangeInclusive<f32> = -MAX_LENGTH..=MAX_LENGTH;
/// Bounds of a resolution or of the beam's size, in cm.
const FINEST: f32 = 1e-5;

pub(super) fn check_beam(beam: &Beam) -> Result<(), Invalid> {
    within("beam.x", beam.x, POSITIONS)?;
    within("beam.y", beam.y, POSITIONS)?;
    within("beam.z", beam.z, POSITIONS)?;
    within("beam.sigma_xy", beam.sigma_xy, FINEST..=MAX_LENGTH)?;
    within("beam.sigma_z", beam.sigma_z, FINEST..=MAX_LENGTH)
}

pub(super) fn check_silicon(silicon: &Silicon) -> Result<(), Invalid> {
    within("silicon.frame_length", silicon.frame_length, 0.0..=1e6)?;
    within("silicon.frame_offset", silicon.frame_offset, -1e9..=1e9)?;
    if silicon.layers.len() > MAX_LAYERS as usize {
        let reason = format!("{} layers exceed the limit of {MAX_LAYERS}", silicon.layers.len());
        return refuse("silicon.layers", reason);
    }
    for (at, layer) in silicon.layers.iter().enumerate() {
        let key = |name: &str| format!("silicon.layers.{at}.{name}");
        check_surface(layer, &key)?;
        check_sensors(layer, &key)?;
    }
    Ok(())
}

fn check_surface(layer: &SiliconLayer, key: &dyn Fn(&str) -> String) -> Result<(), Invalid> {
    const EITHER: &str = "a layer is a cylinder, with a radius, or a disc, with a z";
    match (layer.radius, layer.z) {
        (None, None) => refuse(&key("radius"), format!("is missing: {EITHER}")),
        (Some(_), Some(_)) => refuse(&key("z"), format!("cannot go with a radius: {EITHER}")),
        (Some(_), None) if layer.r_range.is_some() => {
            refuse(&key("r_range"), "is for a disc; a cylinder has a z_range")
        }
        (None, Some(_)) if layer.z_range.is_some() => {
            refuse(&key("z_range"), "is for a cylinder; a disc has an r_range")
        }
        (Some(radius), None) => {
            within(&key("radius"), radius, LENGTHS)?;
            within(&key("depth"), layer.depth, 0.0..=0.5 * radius)?;
            check_range(&key("z_range"), layer.extent(), POSITIONS)
        }
        (None, Some(z)) => {
            within(&key("z"), z, POSITIONS)?;
            within(&key("depth"), layer.depth, 0.0..=100.0)?;
            check_range(&key("r_range"), layer.extent(), 0.0..=MAX_LENGTH)
        }
    }
}

fn check_range(key: &str, [from, to]: [f32; 2], bounds: RangeInclusive<f32>) -> Result<(), Invalid> {
    each_within(key, &[from, to], bounds)?;
    if from < to { Ok(()) } else { refuse(key, format!("must rise, but goes from {from} to {to}")) }
}

fn check_sensors(layer: &SiliconLayer, key: &dyn Fn(&str) -> String) -> Result<(), Invalid> {
    each_within(&key("resolution"), &layer.resolution, FINEST..=100.0)?;
    within(&key("efficiency"), layer.efficiency, 0.01..=1.0)?;
    within(&key("x_over_x0"), layer.x_over_x0, 0.0..=10.0)?;
    within(&key("areal_density"), layer.areal_density(), 0.0..=1000.0)?;
    each_within(&key("shift"), &layer.shift, -100.0..=100.0)?;
    each_within(&key("rotation"), &layer.rotation, -6.3..=6.3)
}

fn each_within(key: &str, values: &[f32], range: RangeInclusive<f32>) -> Result<(), Invalid> {
    values
        .iter()
        .enumerate()
        .try_for_each(|(at, &value)| within(&format!("{key}.{at}"), value, range.clone()))
}
