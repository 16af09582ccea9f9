//! The tables of the TPC.

use std::ops::Range;

use driftline_detector::Tpc;
use driftline_io::{Rows, Table};
use driftline_tpc::{Cluster, Lines, Output, Track};

use super::columns::{EVENT, Owners, StateColumns, add_events, add_ids};
use crate::frame::{Given, Kind, Origin, Parameters};
use crate::stored;

const TRACK_ID: [&str; 3] = ["track_id", "", "the track"];

pub(super) fn clusters<'a>(
    lines: Lines,
    ids: Option<&'a [i64]>,
    events: Option<&'a [i64]>,
    parts: impl Iterator<Item = &'a [Cluster]>,
) -> Table<'a> {
    let rows = &Rows::new(parts);
    let mut table = Table::new(Kind::Clusters.table(), rows.count());
    if let Some(ids) = ids {
        table.column(["cluster_id", "", "the input's id"], |range| ids[range].to_vec());
    }
    if let Some(events) = events {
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
    let rows = &Rows::new(output.tracks.iter().map(|part| &part[..]));
    let mut table = Table::new(stored::TPC_TRACKS, rows.count());
    add_ids(&mut table, TRACK_ID, origin.tpc_track_ids.as_deref());
    add_events(&mut table, origin, rows, |t| t.event);
    let state = |&Track { x, y, z, phi, tan_lambda, q_over_pt, covariance, .. }: &Track| Parameters {
        position: [x, y, z],
        phi,
        tan_lambda,
        q_over_pt,
        covariance,
    };
    let inner =
        StateColumns { prefix: "", place: "at the inner end, if the collision was at t0", rows, state };
    inner.add_parameters(&mut table);
    inner.add_kinematics(&mut table);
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
    inner.add_covariance(&mut table);
    table
}

pub(super) fn members<'a>(origin: &'a Origin, given: &'a Given, output: &'a Output) -> Table<'a> {
    let rows = &Rows::new(output.members.iter().map(|part| &part[..]));
    let tracks = output.tracks.iter().flat_map(|part| part.iter());
    let owners = Owners::new(tracks.map(|track| (track.clusters, track.event)));
    let mut table = Table::new(Kind::ClusterLists.table(), rows.count());
    owners.add_ids(&mut table, TRACK_ID, origin.tpc_track_ids.as_deref());
    let meaning = "a cluster or point on it, in flight order: its id, or else its row number from 0";
    table.field(["cluster_id", "", meaning], rows, |member| given.id(member.cluster));
    let leg = ["leg", "", "half turn of a looper, from 0"];
    table.coded(leg, codes(rows, |member| member.leg), u32::cast_signed);
    owners.add_events(&mut table, origin);
    table
}
