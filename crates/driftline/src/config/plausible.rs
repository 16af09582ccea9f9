//! Values that are allowed, but look as if they were in another unit.
//!
//! The bounds lie beyond the detectors that exist, so that a true description is seldom doubted.

use std::f32::consts::TAU;

use driftline_detector::{Detector, Shape, Tpc};

use super::{STRONGEST_FIELD, listing, rounded, schema};

/// Another unit, how many of ours it is, and ours.
type Unit = (&'static str, f32, &'static str);
const MM: Unit = ("mm", 0.1, "cm");
const METRES: Unit = ("m", 100.0, "cm");
const MICRONS: Unit = ("µm", 1e-4, "cm");
const NS: Unit = ("ns", 1e-3, "µs");
const DEGREES: Unit = ("degrees", TAU / 360.0, "rad");
const KILOGAUSS: Unit = ("kilogauss", 0.1, "T");
const PERCENT: Unit = ("per cent", 0.01, "");

/// The key that is doubted, and why.
pub(super) type Doubt = (String, String);

fn converted(value: f32, (theirs, factor, ours): Unit) -> String {
    format!("if it is in {theirs}, that is {} {ours}", rounded(value * factor)).trim_end().into()
}

/// What to add to the refusal of a number that is out of range.
pub(super) fn unit_hint(key: &str, value: f64) -> Option<String> {
    let named = |path: &str| {
        path.split('.')
            .filter(|part| part.len() > 1 && part.parse::<u32>().is_err())
            .collect::<Vec<_>>()
            .join(".")
    };
    let (_, known) = schema::all().into_iter().find(|(_, known)| named(&known.path) == named(key))?;
    let unit = match (listing::unit_of(known), value.abs()) {
        (Some("rad"), 1.0..=360.0) => DEGREES,
        (Some("T"), ..=200.0) => KILOGAUSS,
        (Some("T"), ..=2e5) => ("gauss", 1e-4, "T"),
        (None, 1.0..=100.0) if known.doc.to_lowercase().contains("share") => PERCENT,
        _ => return None,
    };
    Some(format!("; {}", converted(value as f32, unit)))
}

#[derive(Default)]
struct Doubts(Vec<Doubt>);

impl Doubts {
    fn add(&mut self, is_odd: bool, key: &str, value: f32, unit: Unit) {
        if is_odd {
            self.0.push((key.into(), format!("{value} is unusual; {}", converted(value, unit))));
        }
    }
}

pub(super) fn doubts(detector: &Detector) -> Vec<Doubt> {
    let (mut doubts, bz) = (Doubts::default(), detector.field.bz);
    doubts.add(bz.abs() > STRONGEST_FIELD, "field.bz", bz, KILOGAUSS);
    let has_cylinders = detector.silicon.layers.iter().any(|layer| !layer.is_disc());
    if !detector.field.bends() && (has_cylinders || detector.has_tpc() && detector.tpc.shape != Shape::Plane)
    {
        doubts.0.push(("field.bz".into(), "with no field, only straight tracks are looked for".into()));
    }
    if detector.has_tpc() {
        doubt_tpc(&detector.tpc, &mut doubts);
    }
    for (at, layer) in detector.silicon.layers.iter().enumerate() {
        let key = |name| format!("silicon.layers.{at}.{name}");
        let (radius, finest) = (layer.radius.unwrap_or(1.0), layer.resolution[0].min(layer.resolution[1]));
        doubts.add(radius > 200.0, &key("radius"), radius, MM);
        doubts.add(radius < 0.3, &key("radius"), radius, METRES);
        doubts.add(finest >= 1.0, &key("resolution"), finest, MICRONS);
        doubts.add(layer.x_over_x0 >= 0.3, &key("x_over_x0"), layer.x_over_x0, PERCENT);
        let turn = layer.rotation.into_iter().fold(0.0, |most: f32, angle| most.max(angle.abs()));
        doubts.add(turn >= 1.0 && turn.fract() == 0.0, &key("rotation"), turn, DEGREES);
    }
    for (at, shell) in detector.material.iter().enumerate() {
        doubts.add(shell.x_over_x0 >= 1.0, &format!("material.{at}.x_over_x0"), shell.x_over_x0, PERCENT);
    }
    doubts.0
}

fn doubt_tpc(tpc: &Tpc, doubts: &mut Doubts) {
    let Tpc { first_sector_angle: angle, drift_length, drift_velocity, time_bin, .. } = *tpc;
    let is_round = angle != 0.0 && (2.0 * angle).fract() == 0.0;
    doubts.add(is_round && angle.abs() > TAU / tpc.sectors as f32, "tpc.first_sector_angle", angle, DEGREES);
    doubts.add(drift_length > 400.0, "tpc.drift_length", drift_length, MM);
    doubts.add(drift_length < 3.0, "tpc.drift_length", drift_length, METRES);
    doubts.add(drift_velocity > 12.0, "tpc.drift_velocity", drift_velocity, ("mm/µs or µm/ns", 0.1, "cm/µs"));
    doubts.add(drift_velocity < 0.012, "tpc.drift_velocity", drift_velocity, ("cm/ns", 1e3, "cm/µs"));
    let is_slow = (0.012..0.1).contains(&drift_velocity);
    doubts.add(is_slow, "tpc.drift_velocity", drift_velocity, ("mm/ns", 100.0, "cm/µs"));
    doubts.add(time_bin >= 5.0, "tpc.time_bin", time_bin, NS);
    for (at, group) in tpc.rows.iter().enumerate() {
        let key = |name| format!("tpc.rows.{at}.{name}");
        let (last, width) =
            (group.x + (group.count - 1) as f32 * group.pitch, group.pad_width.unwrap_or(0.0));
        let is_around = tpc.shape != Shape::Plane;
        doubts.add(is_around && last > 350.0, &key("x"), group.x, MM);
        doubts.add(is_around && last < 3.0, &key("x"), group.x, METRES);
        doubts.add(group.pad_height.unwrap_or(group.pitch) > 4.0, &key("pitch"), group.pitch, MM);
        doubts.add(width >= 2.0, &key("pad_width"), width, MM);
    }
    let gas = &tpc.gas;
    for (name, value) in
        [("transverse", gas.diffusion_transverse), ("longitudinal", gas.diffusion_longitudinal)]
    {
        doubts.add(value > 0.1, &format!("tpc.gas.diffusion_{name}"), value, ("mm/√cm", 0.1, "cm/√cm"));
    }
}
