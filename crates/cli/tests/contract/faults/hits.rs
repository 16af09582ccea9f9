//! The hits of chosen particles, as tables in memory.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array, RecordBatch};
use driftline::Tables;
use driftline_detector::{Detector, Readout, Shape};
use driftline_sim::{Launch, Options, simulate_particles};

/// How the TPC's signals are given.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Signal {
    Digits,
    Points,
}

pub const SIGNALS: [Signal; 2] = [Signal::Digits, Signal::Points];

/// A pion from the origin. `pt` has the sign of its charge.
pub fn pion(pt: f64, phi: f64, tan_lambda: f64) -> Launch {
    let momentum = [phi.cos(), phi.sin(), tan_lambda].map(|part| (pt.abs() * part) as f32);
    Launch { momentum, charge: pt.signum() as i8, ..Launch::default() }
}

/// Pions of 0.5 to 3 GeV in all directions with z above 0, the same in every run.
pub fn spray(count: usize) -> Vec<Launch> {
    let one = |n: usize| {
        let spread = |step: f64| (n as f64 * step).fract();
        let charge = if n.is_multiple_of(2) { 1.0 } else { -1.0 };
        let phi = std::f64::consts::TAU * spread(0.618_034) + 0.2;
        pion(charge * (0.5 + 2.5 * spread(0.754_878)), phi, 0.1 + 0.8 * spread(0.569_841))
    };
    (0..count).map(one).collect()
}

pub fn batch<S: AsRef<str>>(columns: &[S], rows: &[Vec<f64>]) -> Vec<RecordBatch> {
    let column =
        |at: usize| Arc::new(Float64Array::from_iter_values(rows.iter().map(|row| row[at]))) as ArrayRef;
    vec![RecordBatch::try_from_iter(columns.iter().enumerate().map(|(at, name)| (name, column(at)))).unwrap()]
}

/// The rows of each table. A row starts with its particle.
#[derive(Clone, Default)]
pub struct Hits(pub BTreeMap<&'static str, Vec<Vec<f64>>>);

impl Hits {
    /// From the built-in simulation, with no noise in the silicon.
    pub fn of(detector: &Detector, launches: &[Launch], signal: Signal) -> Self {
        // A collision at the frame's very start would have no choice of time.
        let drifts = signal == Signal::Digits && detector.tpc.readout == Readout::Continuous;
        let timed = |launch: &Launch| Launch { time: if drifts { 20.0 } else { 0.0 }, ..*launch };
        let options = Options { digits: signal == Signal::Digits, silicon_noise: 0.0, ..Options::default() };
        let launches = Vec::from_iter(launches.iter().map(timed));
        let frame = simulate_particles(detector, &launches, &options, &|_| {}).unwrap();
        let mut hits = Self::default();
        for d in &frame.digits {
            let values = [d.sector.into(), d.row.into(), d.pad.into(), d.time.into(), d.adc.into()];
            hits.add("tpc_digits", d.particle_id, &values);
        }
        for point in frame.points.iter().filter(|_| signal == Signal::Points) {
            hits.add("tpc_points", point.particle_id, &[point.x, point.y, point.z].map(f64::from));
        }
        for hit in &frame.silicon_hits {
            let [x, y, z] = hit.position.map(f64::from);
            hits.add("its_hits", hit.particle_id, &[x, y, z, hit.frame.into()]);
        }
        for t in &frame.tracklets {
            let [x, y, z] = t.position.map(f64::from);
            let values = [t.sector.into(), t.layer.into(), t.time, x, y, z, t.slope.into()];
            hits.add("trd_tracklets", t.particle_id, &values);
        }
        hits
    }

    /// Adds points and silicon hits on a line from the origin, with no smearing, also where there are no pads.
    pub fn add_line(&mut self, detector: &Detector, particle: i32, phi: f64, tan_lambda: f64) {
        // Along an axis, the other coordinate is exactly 0.
        let direction =
            [phi.cos(), phi.sin(), tan_lambda].map(|part| if part.abs() < 1e-6 { 0.0 } else { part });
        let (tpc, at) = (&detector.tpc, |radius: f64| direction.map(|part| part * radius));
        let cosines = (0..tpc.sectors).map(|sector| (phi - tpc.sector_angle(sector)).cos());
        let cosine = if tpc.shape == Shape::Flat { cosines.fold(0.0, f64::max) } else { 1.0 };
        for row in tpc.pad_rows() {
            self.add("tpc_points", particle, &at(f64::from(row.x) / cosine));
        }
        for radius in detector.silicon.layers.iter().filter_map(|layer| layer.radius) {
            let [x, y, z] = at(radius.into());
            self.add("its_hits", particle, &[x, y, z, 0.0]);
        }
    }

    fn add(&mut self, table: &'static str, particle: i32, values: &[f64]) {
        self.0.entry(table).or_default().push([&[particle.into()], values].concat());
    }

    /// One particle's rows in a table.
    pub fn count(&self, table: &str, particle: usize) -> f64 {
        self.0.get(table).into_iter().flatten().filter(|row| row[0] == particle as f64).count() as f64
    }

    pub fn only(mut self, table: &str) -> Self {
        self.0.retain(|&name, _| name == table);
        self
    }

    pub fn tables(&self) -> Tables {
        let mut tables = Tables::default();
        for (&name, rows) in &self.0 {
            let columns: &[&str] = match name {
                "tpc_digits" => &["particle_id", "sector", "row", "pad", "time", "adc"],
                "tpc_points" => &["particle_id", "x", "y", "z"],
                "its_hits" => &["particle_id", "x", "y", "z", "rof"],
                _ => &["particle_id", "sector", "layer", "time", "x", "y", "z", "slope"],
            };
            tables.insert(name, batch(columns, rows));
        }
        tables
    }
}
