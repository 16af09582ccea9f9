//! The columns of a simulated frame, each with its unit and meaning.

use driftline_detector::Detector;
use driftline_io::{Number, Rows, Table};
use driftline_sim::Simulated;

use super::calorimeter;

const DIGITS: &str = "tpc_digits";
const DIGIT_TRUTH: &str = "tpc_digit_truth";
const POINTS: &str = "tpc_points";
const POINT_TRUTH: &str = "tpc_point_truth";
const HITS: &str = "its_hits";
const HIT_TRUTH: &str = "its_hit_truth";
const TRACKLETS: &str = "trd_tracklets";
const TRACKLET_TRUTH: &str = "trd_tracklet_truth";
const PARTICLES: &str = "particles";
const COLLISIONS: &str = "collisions";
pub(super) const NAMES: &[&str] = &[
    DIGITS,
    DIGIT_TRUTH,
    POINTS,
    POINT_TRUTH,
    HITS,
    HIT_TRUTH,
    TRACKLETS,
    TRACKLET_TRUTH,
    PARTICLES,
    COLLISIONS,
    calorimeter::CELLS,
    calorimeter::CELL_TRUTH,
    calorimeter::PARTICLES,
];

const SECTOR: [&str; 3] = ["sector", "", "sector, those of side 0 first"];
const ROW: [&str; 3] = ["row", "", "pad row, from the inside"];

/// The signals of each part that the detector has, each followed by its truth, and then the particles.
pub(super) fn all<'a>(frame: &'a Simulated, detector: &Detector, as_points: bool) -> Vec<Table<'a>> {
    let parts = [
        detector.has_tpc().then(|| if as_points { points(frame) } else { digits(frame) }),
        detector.has_silicon().then(|| silicon_hits(frame, has_frames(frame, detector))),
        detector.has_trd().then(|| tracklets(frame)),
    ];
    parts
        .into_iter()
        .flatten()
        .flat_map(<[Table; 2]>::from)
        .chain([particles(frame), collisions(frame)])
        .collect()
}

/// Whether silicon hits come in readout frames.
pub(super) fn has_frames(frame: &Simulated, detector: &Detector) -> bool {
    detector.has_silicon() && frame.events.is_none() && detector.silicon.frame_length > 0.0
}

/// A table that starts with `event`, if the readout is triggered.
fn with_event<'a, T: Sync>(
    name: &'static str,
    frame: &Simulated,
    rows: &Rows<'a, T>,
    event: impl Fn(&T) -> u32 + Sync + 'a,
) -> Table<'a> {
    let mut table = Table::new(name, rows.count());
    if frame.events.is_some() {
        table.field(["event", "", "the triggered event"], rows, move |row| i64::from(event(row)));
    }
    table
}

/// Adds the columns `{prefix}x`, `{prefix}y` and `{prefix}z`.
pub(super) fn vector<'a, T: Sync, N: Number + 'a>(
    table: &mut Table<'a>,
    [prefix, unit, meaning]: [&str; 3],
    rows: &Rows<'a, T>,
    component: fn(&T, usize) -> N,
) {
    for (axis, name) in ["x", "y", "z"].into_iter().enumerate() {
        table.field([&format!("{prefix}{name}"), unit, meaning], rows, move |row| component(row, axis));
    }
}

fn digits(frame: &Simulated) -> (Table<'_>, Table<'_>) {
    let rows = &Rows::new([frame.digits.as_slice()]);
    let mut table = with_event(DIGITS, frame, rows, |d| d.event);
    table.field(SECTOR, rows, |d| i32::from(d.sector));
    table.field(ROW, rows, |d| i32::from(d.row));
    table.field(["pad", "", "pad in the row"], rows, |d| i32::from(d.pad));
    table.field(["time", "time bins", "the sample"], rows, |d| d.time as i32);
    table.field(["adc", "ADC counts", "signal, with the pedestal"], rows, |d| i32::from(d.adc));
    let mut truth = Table::new(DIGIT_TRUTH, rows.count());
    let meaning = "the particle that gave the digit in this row most charge; -1 for noise";
    truth.field(["particle_id", "", meaning], rows, |d| d.particle_id);
    (table, truth)
}

fn points(frame: &Simulated) -> (Table<'_>, Table<'_>) {
    let rows = &Rows::new([frame.points.as_slice()]);
    let mut table = with_event(POINTS, frame, rows, |p| p.event);
    vector(&mut table, ["", "cm", "measured position"], rows, |p, axis| [p.x, p.y, p.z][axis]);
    let rows = &Rows::new([frame.crossings.as_slice()]);
    let mut truth = Table::new(POINT_TRUTH, rows.count());
    truth.field(["particle_id", "", "the particle that left the point in this row"], rows, |c| c.particle_id);
    truth.field(SECTOR, rows, |c| i32::from(c.sector));
    truth.field(ROW, rows, |c| i32::from(c.row));
    vector(&mut truth, ["", "cm", "true position"], rows, |c, axis| c.position[axis]);
    vector(&mut truth, ["p", "GeV", "true momentum"], rows, |c, axis| c.momentum[axis]);
    (table, truth)
}

fn silicon_hits(frame: &Simulated, has_frames: bool) -> (Table<'_>, Table<'_>) {
    let rows = &Rows::new([frame.silicon_hits.as_slice()]);
    let mut table = with_event(HITS, frame, rows, |h| h.event);
    table.field(["layer", "", "layer, in the order of the detector file"], rows, |h| i32::from(h.layer));
    if has_frames {
        table.field(["rof", "", "readout frame"], rows, |h| h.frame as i32);
    }
    vector(&mut table, ["", "cm", "measured position"], rows, |h, axis| h.position[axis]);
    let mut truth = Table::new(HIT_TRUTH, rows.count());
    let meaning = "the particle that left the hit in this row; -1 for noise";
    truth.field(["particle_id", "", meaning], rows, |h| h.particle_id);
    (table, truth)
}

fn tracklets(frame: &Simulated) -> (Table<'_>, Table<'_>) {
    let rows = &Rows::new([frame.tracklets.as_slice()]);
    let mut table = with_event(TRACKLETS, frame, rows, |t| t.event);
    table.field(["sector", "", "sector"], rows, |t| i32::from(t.sector));
    table.field(["layer", "", "layer, from the inside"], rows, |t| i32::from(t.layer));
    table.field(["time", "us", "time of its collision"], rows, |t| t.time);
    let position = ["", "cm", "position in the sector's frame; z is the centre of a pad row"];
    vector(&mut table, position, rows, |t, axis| t.position[axis]);
    table.field(["slope", "", "dy/dx in the sector's frame"], rows, |t| t.slope);
    let mut truth = Table::new(TRACKLET_TRUTH, rows.count());
    truth.field(["particle_id", "", "the particle that left the tracklet in this row"], rows, |t| {
        t.particle_id
    });
    (table, truth)
}

fn particles(frame: &Simulated) -> Table<'_> {
    let rows = &Rows::new([frame.particles.as_slice()]);
    let mut table = with_event(PARTICLES, frame, rows, |p| p.event);
    table.field(["particle_id", "", "the particle"], rows, |p| p.particle_id);
    table.field(["collision_id", "", "its collision"], rows, |p| p.collision_id);
    table.field(["pdg", "", "Particle Data Group code"], rows, |p| p.pdg);
    table.field(["charge", "e", "charge"], rows, |p| i32::from(p.charge));
    table.field(["mass", "GeV", "mass"], rows, |p| p.mass);
    table.field(["primary", "", "whether it comes straight from the collision"], rows, |p| p.primary);
    table.field(["time", "us", "time of its collision"], rows, |p| p.time);
    vector(&mut table, ["v", "cm", "where it was produced"], rows, |p, axis| p.vertex[axis]);
    vector(&mut table, ["p", "GeV", "momentum at production"], rows, |p, axis| p.momentum[axis]);
    let position = ["tpc_", "cm", "position at the first pad row crossed; null if none"];
    vector(&mut table, position, rows, |p, axis| p.tpc_position.map(|position| position[axis]));
    let momentum = ["tpc_p", "GeV", "momentum at the first pad row crossed; null if none"];
    vector(&mut table, momentum, rows, |p, axis| p.tpc_momentum.map(|momentum| momentum[axis]));
    table
}

fn collisions(frame: &Simulated) -> Table<'_> {
    let rows = &Rows::new([frame.collisions.as_slice()]);
    let mut table = with_event(COLLISIONS, frame, rows, |c| c.collision_id as u32);
    table.field(["collision_id", "", "the collision"], rows, |c| c.collision_id);
    table.field(["time", "us", "its time; 0 if it is the trigger"], rows, |c| c.time);
    vector(&mut table, ["", "cm", "its position"], rows, |c, axis| c.position[axis]);
    table.field(["n_primaries", "", "charged primaries"], rows, |c| c.n_primaries as i32);
    table
}
