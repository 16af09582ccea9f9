//! Checks that a description makes sense, so that nothing downstream has to.

mod silicon;

use std::fmt::Debug;
use std::ops::RangeInclusive;

pub use self::silicon::MAX_LAYERS;
use crate::{Detector, Electronics, Gas, PadRow, Pads, RowGroup, Shape, Tpc};

/// The most pad rows in a sector.
pub const MAX_ROWS: u32 = 4096;
/// The most pads in a row.
pub const MAX_PADS: u32 = 16_000;
/// The most sectors on a side.
pub const MAX_SECTORS: u32 = 1024;
/// The most time bins that a full drift, or the time offset, may take.
pub const MAX_DRIFT_BINS: u32 = 65_536;

const MAX_SHELLS: usize = 1024;
/// Bounds of any size, in cm.
const LENGTHS: RangeInclusive<f32> = 1e-4..=MAX_LENGTH;
const MAX_LENGTH: f32 = 1e4;
/// By what share of a pad's height rows may overlap, as their positions are typed rounded.
const ROW_TOLERANCE: f32 = 0.02;
/// By what share a row may be longer than its sector is wide.
const WIDTH_TOLERANCE: f32 = 0.005;

/// Why a description is refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{key}: {reason}")]
pub struct Invalid {
    /// The setting at fault, such as `tpc.rows.0.pitch`.
    pub key: String,
    /// What is wrong with it.
    pub reason: String,
}

pub(crate) fn refuse(key: &str, reason: impl Into<String>) -> Result<(), Invalid> {
    Err(Invalid { key: key.into(), reason: reason.into() })
}

/// Refuses a setting outside its range. NaN is in no range.
pub fn within<T: PartialOrd + Debug>(key: &str, value: T, range: RangeInclusive<T>) -> Result<(), Invalid> {
    if range.contains(&value) {
        return Ok(());
    }
    refuse(
        key,
        format!("{value:?} is out of range: it must be from {:?} to {:?}", range.start(), range.end()),
    )
}

impl Detector {
    /// Checks every value, and that the rows and pads fit together. Reports the first fault.
    pub fn validate(&self) -> Result<(), Invalid> {
        within("field.bz", self.field.bz, -20.0..=20.0)?;
        // Keys of a chamber with no rows are a mistake, not an absent chamber.
        if self.tpc != Tpc::default() {
            check_sectors(&self.tpc)?;
            check_drift(&self.tpc)?;
            check_rows(&self.tpc)?;
            check_gas(&self.tpc.gas)?;
            check_electronics(&self.tpc.electronics)?;
            self.tpc.check_alignment()?;
        }
        silicon::check_silicon(&self.silicon)?;
        silicon::check_beam(&self.beam)?;
        self.trd.validate()?;
        self.calorimeter.validate()?;
        if self.material.len() > MAX_SHELLS {
            return refuse(
                "material",
                format!("{} shells exceed the limit of {MAX_SHELLS}", self.material.len()),
            );
        }
        for (at, shell) in self.material.iter().enumerate() {
            within(&format!("material.{at}.radius"), shell.radius, LENGTHS)?;
            within(&format!("material.{at}.x_over_x0"), shell.x_over_x0, 0.0..=10.0)?;
            within(&format!("material.{at}.areal_density"), shell.areal_density, 0.0..=1000.0)?;
        }
        Ok(())
    }
}

fn check_sectors(tpc: &Tpc) -> Result<(), Invalid> {
    within("tpc.sectors", tpc.sectors, 1..=MAX_SECTORS)?;
    within("tpc.sides", tpc.sides, 1..=2)?;
    within("tpc.first_sector_angle", tpc.first_sector_angle, -6.3..=6.3)?;
    within("tpc.edge_gap", tpc.edge_gap, 0.0..=MAX_LENGTH)?;
    match (tpc.shape, tpc.sectors) {
        (Shape::Flat, sectors @ ..3) => refuse(
            "tpc.sectors",
            format!(
                "flat rows need 3 or more sectors, not {sectors}; a single pad plane is shape = \"plane\""
            ),
        ),
        (Shape::Plane, sectors @ 2..) => {
            refuse("tpc.sectors", format!("a plane has 1 sector, not {sectors}"))
        }
        _ => Ok(()),
    }
}

fn check_drift(tpc: &Tpc) -> Result<(), Invalid> {
    within("tpc.drift_length", tpc.drift_length, 0.01..=MAX_LENGTH)?;
    within("tpc.drift_velocity", tpc.drift_velocity, 1e-4..=100.0)?;
    within("tpc.time_bin", tpc.time_bin, 1e-4..=1000.0)?;
    let bins = tpc.drift_length / tpc.bin_length();
    if !(1.0..=MAX_DRIFT_BINS as f32).contains(&bins) {
        let cause = format!("drift_length / (drift_velocity * time_bin) is {bins} time bins");
        return refuse("tpc.time_bin", format!("{cause}: it must be from 1 to {MAX_DRIFT_BINS}"));
    }
    let longest = MAX_DRIFT_BINS as f32 * tpc.time_bin;
    within("tpc.time_offset", tpc.time_offset, -longest..=longest)?;
    within("tpc.point_resolution_y", tpc.point_resolution_y, 1e-4..=10.0)?;
    within("tpc.point_resolution_z", tpc.point_resolution_z, 1e-4..=10.0)
}

fn check_rows(tpc: &Tpc) -> Result<(), Invalid> {
    let rows: u64 = tpc.rows.iter().map(|group| u64::from(group.count)).sum();
    if tpc.rows.is_empty() {
        return refuse("tpc.rows", "there are no pad rows; add a [[tpc.rows]] table");
    }
    if rows > u64::from(MAX_ROWS) {
        return refuse("tpc.rows", format!("{rows} rows exceed the limit of {MAX_ROWS}"));
    }
    let mut previous: Option<PadRow> = None;
    for (at, group) in tpc.rows.iter().enumerate() {
        let key = |name: &str| format!("tpc.rows.{at}.{name}");
        check_group(tpc, group, &key)?;
        for number in 0..group.count {
            let row = tpc.pad_row(group, number);
            if let Some(before) = previous {
                let needed = 0.5 * (before.pad_height + row.pad_height);
                if row.x - before.x < needed * (1.0 - ROW_TOLERANCE) {
                    let reason = format!(
                        "rows must ascend and not overlap: the row at x = {} must lie {needed} cm or more \
                         beyond that at x = {}",
                        row.x, before.x
                    );
                    return refuse(&key(if number == 0 { "x" } else { "pitch" }), reason);
                }
            }
            check_pads(tpc, &row, &key(if group.pads.is_some() { "pads" } else { "pad_width" }))?;
            previous = Some(row);
        }
    }
    Ok(())
}

fn check_group(tpc: &Tpc, group: &RowGroup, key: &dyn Fn(&str) -> String) -> Result<(), Invalid> {
    within(&key("count"), group.count, 1..=MAX_ROWS)?;
    within(&key("pitch"), group.pitch, LENGTHS)?;
    for (name, size) in [("pad_height", group.pad_height), ("pad_width", group.pad_width)] {
        size.map_or(Ok(()), |size| within(&key(name), size, LENGTHS))?;
    }
    let plane = tpc.shape == Shape::Plane;
    // Around the z axis, a pad cannot reach past it.
    let lowest = if plane { -MAX_LENGTH } else { 0.5 * group.pad_height.unwrap_or(group.pitch) };
    within(&key("x"), group.x, lowest..=MAX_LENGTH)?;
    let last = group.x + (group.count - 1) as f32 * group.pitch;
    if last > MAX_LENGTH {
        return refuse(
            &key("pitch"),
            format!("the last row is at x = {last}, past the limit of {MAX_LENGTH} cm"),
        );
    }
    match (&group.pads, group.pad_width) {
        (None, _) if plane => refuse(&key("pads"), "is missing: a plane needs both pads and pad_width"),
        (_, None) if plane => refuse(&key("pad_width"), "is missing: a plane needs both pads and pad_width"),
        (None, None) => refuse(&key("pads"), "is missing: give pads, pad_width or both"),
        (Some(Pads::Listed(pads)), _) if pads.len() != group.count as usize => {
            refuse(&key("pads"), format!("lists {} numbers for {} rows", pads.len(), group.count))
        }
        _ => Ok(()),
    }
}

fn check_pads(tpc: &Tpc, row: &PadRow, key: &str) -> Result<(), Invalid> {
    let PadRow { x, pads, pad_width, .. } = *row;
    let room = tpc.sector_width(x);
    if 2.0 * tpc.edge_gap >= room {
        return refuse("tpc.edge_gap", format!("leaves no room for pads in the {room} cm at x = {x}"));
    }
    if !(1..=MAX_PADS).contains(&pads) {
        return refuse(key, format!("the row at x = {x} has {pads} pads: it must have from 1 to {MAX_PADS}"));
    }
    let length = 2.0 * row.half_length();
    if length > room * (1.0 + WIDTH_TOLERANCE) {
        let taken = format!("{pads} pads of {pad_width} cm take {length} cm");
        return refuse(key, format!("{taken}, but at x = {x} the sector is {room} cm wide"));
    }
    if pad_width < *LENGTHS.start() || row.half_length() > MAX_LENGTH {
        let limits =
            format!("a pad is {} cm or more, a row {} cm or less", LENGTHS.start(), 2.0 * MAX_LENGTH);
        return refuse(key, format!("the row at x = {x} has {pads} pads of {pad_width} cm: {limits}"));
    }
    Ok(())
}

fn check_gas(gas: &Gas) -> Result<(), Invalid> {
    within("tpc.gas.density", gas.density, 0.0..=10.0)?;
    within("tpc.gas.radiation_length", gas.radiation_length, 1.0..=1e30)?;
    within("tpc.gas.diffusion_transverse", gas.diffusion_transverse, 0.0..=1.0)?;
    within("tpc.gas.diffusion_longitudinal", gas.diffusion_longitudinal, 0.0..=1.0)?;
    within("tpc.gas.electrons_per_cm", gas.electrons_per_cm, 0.01..=1e6)?;
    within("tpc.gas.attachment", gas.attachment, 0.0..=1.0)
}

fn check_electronics(electronics: &Electronics) -> Result<(), Invalid> {
    let Electronics { pedestal, noise, threshold, adc_max, .. } = *electronics;
    within("tpc.electronics.adc_max", adc_max, 1.0..=65_535.0)?;
    within("tpc.electronics.pedestal", pedestal, 0.0..=adc_max - 1.0)?;
    within("tpc.electronics.noise", noise, 0.0..=adc_max - pedestal)?;
    within("tpc.electronics.threshold", threshold, 0.0..=adc_max - pedestal)?;
    within("tpc.electronics.adc_per_electron", electronics.adc_per_electron, 1e-6..=1e4)?;
    within("tpc.electronics.pad_response", electronics.pad_response, 0.0..=10.0)?;
    within("tpc.electronics.peaking_time", electronics.peaking_time, 0.0..=1000.0)
}
