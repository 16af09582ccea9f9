//! The columns of the result tables, each with its unit and meaning.

use std::ops::Range;
use std::sync::Arc;

use driftline_detector::Tpc;
use driftline_io::{Rows, Table};
use driftline_tpc::{Cluster, Lines, Output, Track};

use crate::frame::Origin;

pub(super) const CLUSTERS: &str = "tpc_clusters";
pub(super) const TRACKS: &str = "tpc_tracks";
pub(super) const MEMBERS: &str = "tpc_track_clusters";

const EVENT: [&str; 3] = ["event", "", "the input's event"];
/// The fitted parameters in the covariance's order, with their units.
const PARAMETERS: [(&str, &str); 5] =
    [("u", "cm"), ("z", "cm"), ("phi", "rad"), ("tan_lambda", ""), ("q_over_pt", "1/GeV")];

pub(super) fn clusters<'a>(
    origin: &'a Origin,
    tpc: &Tpc,
    parts: impl Iterator<Item = &'a [Cluster]>,
) -> Table<'a> {
    let rows = &Rows::new(parts);
    let lines = Lines::new(tpc);
    let mut table = Table::new(CLUSTERS, rows.count());
    if let Some(ids) = &origin.cluster_ids {
        table.column(["cluster_id", "", "the input's id"], |range| ids[range].to_vec());
    }
    if let Some(events) = &origin.events {
        table.column(EVENT, of_line(rows, move |line| events[lines.split(line).0 as usize]));
    }
    let whole = u32::cast_signed;
    let sector = ["sector", "", "sector, those of side 0 first"];
    table.coded(sector, of_line(rows, move |line| lines.split(line).1), whole);
    table.coded(
        ["row", "", "pad row, from the inside"],
        of_line(rows, move |line| lines.split(line).2),
        whole,
    );
    fixed_point::<64>(&mut table, ["pad", "pads", "centroid; pad n is centred at n"], rows, Cluster::pad);
    table.field(["time", "time bins", "centroid; bin n is centred at n"], rows, Cluster::time);
    fixed_point::<32>(&mut table, ["sigma_pad", "pads", "rms width along the row"], rows, Cluster::sigma_pad);
    fixed_point::<32>(
        &mut table,
        ["sigma_time", "time bins", "rms width in time"],
        rows,
        Cluster::sigma_time,
    );
    let q_max = ["q_max", "ADC counts", "highest digit, above the pedestal"];
    table.coded(q_max, codes(rows, |c| c.q_max().into()), whole);
    table.field(["q_tot", "ADC counts", "sum of the digits, above the pedestal"], rows, |c| {
        i64::from(c.q_tot())
    });
    let flags = "sum of 1 split in pad, 2 split in time, 4 at the row's edge, 8 single pad or time bin";
    table.coded(["flags", "", flags], codes(rows, |c| c.flags().into()), whole);
    table
}

fn codes<'a, T: Sync>(
    rows: &Rows<'a, T>,
    code: impl Fn(&T) -> u32 + Copy + Sync + 'a,
) -> impl Fn(Range<usize>) -> Vec<u32> + Clone + Sync + 'a {
    let rows = rows.clone();
    move |range| rows.map(range, code)
}

/// Adds a column whose values are whole multiples of 1/`STEPS`.
fn fixed_point<'a, const STEPS: u16>(
    table: &mut Table<'a>,
    about: [&str; 3],
    rows: &Rows<'a, Cluster>,
    value: impl Fn(&Cluster) -> f32 + Copy + Sync + 'a,
) {
    let code = move |cluster: &Cluster| {
        let steps = value(cluster) * f32::from(STEPS);
        debug_assert_eq!(steps.fract(), 0.0, "clusters have finer steps than their table");
        steps as u32
    };
    table.coded(about, codes(rows, code), |code| code.cast_signed() as f32 / f32::from(STEPS));
}

/// A value of each cluster's line. It takes divisions, so it is kept while the line stays the same.
fn of_line<'a, N: Copy>(
    rows: &Rows<'a, Cluster>,
    value: impl Fn(u32) -> N + Copy + Sync + 'a,
) -> impl Fn(Range<usize>) -> Vec<N> + Clone + Sync + 'a {
    let rows = rows.clone();
    move |range| {
        let mut last = None;
        rows.map(range, |&Cluster { line, .. }| match last {
            Some((known, value)) if known == line => value,
            _ => last.insert((line, value(line))).1,
        })
    }
}

pub(super) fn tracks<'a>(origin: &'a Origin, tpc: &Tpc, output: &'a Output) -> Table<'a> {
    let rows = &Rows::new(output.tracks.iter().map(|part| &**part));
    let mut table = Table::new(TRACKS, rows.count());
    table.row_number("track_id", "the track");
    if let Some(events) = &origin.events {
        table.field(EVENT, rows, |t| events[t.event as usize]);
    }
    table.field(["x", "cm", "position at the inner end"], rows, |t| t.x);
    table.field(["y", "cm", "position at the inner end"], rows, |t| t.y);
    table.field(["z", "cm", "position at the inner end, if the collision was at t0"], rows, |t| t.z);
    table.field(["phi", "rad", "azimuth of the momentum at the inner end"], rows, |t| t.phi);
    table.field(["tan_lambda", "", "pz / pt"], rows, |t| t.tan_lambda);
    table.field(["q_over_pt", "1/GeV", "charge / pt at the inner end; 0 with no field"], rows, |t| {
        t.q_over_pt
    });
    table
        .field(["pt", "GeV", "transverse momentum; null if unknown"], rows, |t| (t.pt > 0.0).then_some(t.pt));
    table.field(["eta", "", "pseudorapidity"], rows, |t| t.eta);
    let charge = |t: &Track| (t.pt > 0.0).then_some(if t.q_over_pt < 0.0 { -1 } else { 1 });
    table.field(["charge", "e", "sign of the charge; null if unknown"], rows, charge);
    table.field(["chi2", "", "chi-square of the fit"], rows, |t| t.chi2);
    table.field(["ndf", "", "degrees of freedom of the fit"], rows, |t| t.ndf as i32);
    table.field(["clusters", "", "clusters on the track"], rows, |t| t.clusters as i32);
    table.field(["legs", "", "half turns that it spans"], rows, |t| t.legs as i32);
    let dedx = ["dedx", "ADC counts/cm", "truncated mean of the charge per length; null with no charges"];
    table.field(dedx, rows, |t| (t.dedx > 0.0).then_some(t.dedx));
    table.field(["dedx_clusters", "", "clusters behind dedx"], rows, |t| t.dedx_clusters as i32);

    let time_bin = f64::from(tpc.time_bin);
    let at = move |t: &Track, time: f32| f64::from(t.origin_bin) * time_bin + f64::from(time);
    table.field(["t0", "us", "time of the collision; 0 if triggered"], rows, move |t| at(t, t.time));
    table.field(["t0_min", "us", "earliest t0 that the drift volume allows"], rows, move |t| {
        at(t, t.time_min)
    });
    table.field(["t0_max", "us", "latest t0 that the drift volume allows"], rows, move |t| at(t, t.time_max));
    let flags = "sum of 1 crosses the central electrode, 2 joined from several pieces";
    table.field(["flags", "", flags], rows, |t| t.flags as i32);
    add_covariance(&mut table, rows);
    table
}

fn add_covariance<'a>(table: &mut Table<'a>, rows: &Rows<'a, Track>) {
    let lower_triangle = (0..PARAMETERS.len()).flat_map(|row| (0..=row).map(move |column| (column, row)));
    for (index, (first, second)) in lower_triangle.enumerate() {
        let ((a, unit_a), (b, unit_b)) = (PARAMETERS[first], PARAMETERS[second]);
        let unit =
            [unit_a, unit_b].into_iter().filter(|unit| !unit.is_empty()).collect::<Vec<_>>().join(" * ");
        let note =
            if first == 0 { "; u is the offset to the left of the track, in the x-y plane" } else { "" };
        let meaning = format!("covariance of {a} and {b}{note}");
        table.field([&format!("cov_{a}_{b}"), &unit, &meaning], rows, move |t| t.covariance[index]);
    }
}

pub(super) fn members<'a>(origin: &'a Origin, output: &'a Output) -> Table<'a> {
    let rows = &Rows::new(output.members.iter().map(|part| &**part));
    let owners = Arc::new(Owners::new(output));
    let mut table = Table::new(MEMBERS, rows.count());
    let of_ids = owners.clone();
    table.column(["track_id", "", "the track"], move |range| of_ids.map(range, |id, _| id as i64));
    let id = |row: u32| origin.cluster_ids.as_ref().map_or(i64::from(row), |ids| ids[row as usize]);
    let meaning = "a cluster or point on it, in flight order: its id, or else its row number from 0";
    table.field(["cluster_id", "", meaning], rows, move |member| id(member.cluster));
    table.coded(
        ["leg", "", "half turn of a looper, from 0"],
        codes(rows, |member| member.leg),
        u32::cast_signed,
    );
    if let Some(events) = &origin.events {
        table.column(EVENT, move |range| owners.map(range, |_, event| events[event as usize]));
    }
    table
}

/// For each track, the row at which its members end, and its event.
struct Owners(Vec<(usize, u32)>);

impl Owners {
    fn new(output: &Output) -> Self {
        let mut end = 0;
        let owners = output.tracks.iter().flat_map(|part| part.iter()).map(|track| {
            end += track.clusters as usize;
            (end, track.event)
        });
        Self(owners.collect())
    }

    /// For each member in `range`, a value from its track's id and event.
    fn map(&self, range: Range<usize>, value: impl Fn(usize, u32) -> i64) -> Vec<i64> {
        let mut values = Vec::with_capacity(range.len());
        let mut id = self.0.partition_point(|&(end, _)| end <= range.start);
        while values.len() < range.len() {
            let (end, event) = self.0[id];
            values.resize(end.min(range.end) - range.start, value(id, event));
            id += 1;
        }
        values
    }
}
