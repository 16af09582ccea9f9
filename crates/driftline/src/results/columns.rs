//! Columns that several tables share.

use std::ops::Range;
use std::sync::Arc;

use driftline_io::{Rows, Table};
use driftline_kernel::math::{asinh, atan2};
use driftline_track::{Covariance, Hypothesis, State, TICKS_PER_MICROSECOND, Timing};

use crate::frame::{Origin, Parameters};

pub(super) const EVENT: [&str; 3] = ["event", "", "the input's event"];
/// The fitted parameters in the covariance's order, with their units.
const PARAMETERS: [(&str, &str); 5] =
    [("u", "cm"), ("z", "cm"), ("phi", "rad"), ("tan_lambda", ""), ("q_over_pt", "1/GeV")];
/// A smaller |q/pT|, in 1/GeV, counts as unknown.
const STRAIGHT: f32 = 1e-30;

impl Parameters {
    #[inline(always)]
    pub(super) fn of(state: &State, particle: Hypothesis) -> Self {
        let (helix, scale) = (state.helix, particle.q_over_pt_per_curvature);
        let Covariance { u_u, u_phi, u_k, phi_phi, phi_k, k_k, z_bend: z, t_bend: t, z_z, z_t, t_t } =
            state.covariance;
        // Adding 0 turns the -0 of a fixed curvature into 0.
        let [q_over_pt, u_q, z_q, phi_q, t_q] =
            [helix.curvature, u_k, z.k, phi_k, t.k].map(|k| k * scale + 0.0);
        let q_q = k_k * (scale * scale);
        Self {
            position: [helix.x, helix.y, helix.z],
            phi: atan2(helix.sin, helix.cos),
            tan_lambda: helix.tan_lambda,
            q_over_pt,
            covariance: [
                u_u, z.u, z_z, u_phi, z.phi, phi_phi, t.u, z_t, t.phi, t_t, u_q, z_q, phi_q, t_q, q_q,
            ],
        }
    }
}

/// One state of each track of a table.
pub(super) struct StateColumns<'r, 'a, T, F> {
    /// Of the columns' names.
    pub(super) prefix: &'r str,
    /// Where the state is, such as "at the inner end".
    pub(super) place: &'r str,
    pub(super) rows: &'r Rows<'a, T>,
    pub(super) state: F,
}

impl<'a, T: Sync, F: Fn(&T) -> Parameters + Copy + Sync + 'a> StateColumns<'_, 'a, T, F> {
    pub(super) fn add_parameters(&self, table: &mut Table<'a>) {
        let Self { prefix, place, rows, state } = *self;
        for (axis, name) in ["x", "y", "z"].into_iter().enumerate() {
            let about = [&format!("{prefix}{name}"), "cm", &format!("position {place}")];
            table.field(about, rows, move |row| state(row).position[axis]);
        }
        let meaning = format!("azimuth of the momentum {place}");
        table.field([&format!("{prefix}phi"), "rad", &meaning], rows, move |row| state(row).phi);
        table.field([&format!("{prefix}tan_lambda"), "", "pz / pt"], rows, move |row| state(row).tan_lambda);
        let meaning = format!("charge / pt {place}; 0 with no field");
        table
            .field([&format!("{prefix}q_over_pt"), "1/GeV", &meaning], rows, move |row| state(row).q_over_pt);
    }

    /// What follows from the parameters, for convenience.
    pub(super) fn add_kinematics(&self, table: &mut Table<'a>) {
        let Self { rows, state, .. } = *self;
        let known = move |row: &T| Some(state(row).q_over_pt).filter(|q_over_pt| q_over_pt.abs() >= STRAIGHT);
        let pt = ["pt", "GeV", "transverse momentum; null if unknown"];
        table.field(pt, rows, move |row| known(row).map(|q_over_pt| 1.0 / q_over_pt.abs()));
        table.field(["eta", "", "pseudorapidity"], rows, move |row| asinh(state(row).tan_lambda));
        let charge = ["charge", "e", "sign of the charge; null if unknown"];
        table.field(charge, rows, move |row| known(row).map(|q_over_pt| q_over_pt.signum() as i32));
    }

    pub(super) fn add_covariance(&self, table: &mut Table<'a>) {
        let Self { prefix, rows, state, .. } = *self;
        add_covariance(table, prefix, &PARAMETERS, rows, move |row, entry| state(row).covariance[entry]);
    }
}

/// Adds `cov_A_B` for each pair of `parameters`, which have units. `entry` counts through the lower triangle.
pub(super) fn add_covariance<'a, T: Sync>(
    table: &mut Table<'a>,
    prefix: &str,
    parameters: &[(&str, &str)],
    rows: &Rows<'a, T>,
    entry: impl Fn(&T, usize) -> f32 + Copy + Sync + 'a,
) {
    let lower_triangle = (0..parameters.len()).flat_map(|row| (0..=row).map(move |column| (column, row)));
    for (index, (first, second)) in lower_triangle.enumerate() {
        let ((a, unit_a), (b, unit_b)) = (parameters[first], parameters[second]);
        let units: Vec<_> = [unit_a, unit_b].into_iter().filter(|unit| !unit.is_empty()).collect();
        let note = if a == "u" { "; u is the offset to the left of the track, in the x-y plane" } else { "" };
        let (name, meaning) = (format!("{prefix}cov_{a}_{b}"), format!("covariance of {a} and {b}{note}"));
        table.field([&name, &units.join(" * "), &meaning], rows, move |row| entry(row, index));
    }
}

pub(super) fn microseconds(ticks: i64) -> f64 {
    ticks as f64 / f64::from(TICKS_PER_MICROSECOND)
}

pub(super) fn add_times<'a, T: Sync>(table: &mut Table<'a>, rows: &Rows<'a, T>, timing: fn(&T) -> Timing) {
    let meaning = "time of the collision; 0 if triggered";
    table.field(["t0", "us", meaning], rows, move |row| microseconds(timing(row).estimate));
    table
        .field(["t0_min", "us", "earliest possible t0"], rows, move |row| microseconds(timing(row).earliest));
    table.field(["t0_max", "us", "latest possible t0"], rows, move |row| microseconds(timing(row).latest));
}

/// Adds `event`, if the frame has events.
pub(super) fn add_events<'a, T: Sync>(
    table: &mut Table<'a>,
    origin: &'a Origin,
    rows: &Rows<'a, T>,
    rank: impl Fn(&T) -> u32 + Sync + 'a,
) {
    if let Some(events) = &origin.events {
        table.field(EVENT, rows, move |row| events[rank(row) as usize]);
    }
}

/// The user's id of a row, if there are any; or else its number.
pub(super) fn id_of(ids: Option<&[i64]>, row: usize) -> i64 {
    ids.map_or(row as i64, |ids| ids[row])
}

/// Adds the column that names the table's own rows.
pub(super) fn add_ids<'a>(table: &mut Table<'a>, about: [&str; 3], ids: Option<&'a [i64]>) {
    table.column(about, move |range| range.map(|row| id_of(ids, row)).collect());
}

/// For each track of a table of lists, the row at which its list ends, and its event.
#[derive(Clone)]
pub(super) struct Owners(Arc<[(usize, u32)]>);

impl Owners {
    /// From each list's length and event.
    pub(super) fn new(lists: impl Iterator<Item = (u32, u32)>) -> Self {
        let mut end = 0;
        let owners = lists.map(|(length, event)| {
            end += length as usize;
            (end, event)
        });
        Self(owners.collect())
    }

    pub(super) fn from_starts(starts: &[u32], events: impl Iterator<Item = u32>) -> Self {
        Self::new(starts.windows(2).map(|pair| pair[1] - pair[0]).zip(events))
    }

    pub(super) fn add_ids<'a>(&self, table: &mut Table<'a>, about: [&str; 3], ids: Option<&'a [i64]>) {
        let owners = self.clone();
        table.column(about, move |range| owners.map(range, |track, _| id_of(ids, track)));
    }

    pub(super) fn add_events<'a>(&self, table: &mut Table<'a>, origin: &'a Origin) {
        if let Some(events) = &origin.events {
            let owners = self.clone();
            table.column(EVENT, move |range| owners.map(range, |_, event| events[event as usize]));
        }
    }

    /// For each row in `range`, a value from its track's number and event.
    fn map(&self, range: Range<usize>, value: impl Fn(usize, u32) -> i64) -> Vec<i64> {
        let mut values = Vec::with_capacity(range.len());
        let mut track = self.0.partition_point(|&(end, _)| end <= range.start);
        while values.len() < range.len() {
            let (end, event) = self.0[track];
            values.resize(end.min(range.end) - range.start, value(track, event));
            track += 1;
        }
        values
    }
}
