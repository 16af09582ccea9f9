//! Other programs' files, and a telescope.

use std::fmt::Write;
use std::fs;

use crate::support::{Scratch, count, csv, gzip, warns};

const TRACKS: &str = "out/its_tracks.parquet";

/// With the `event, x, y, z` of two simulated events, and their tracks' `event, q_over_pt`.
fn with_hits() -> (Scratch, Vec<Vec<f64>>, Vec<Vec<f64>>) {
    let scratch = Scratch::new();
    scratch.succeed("simulate -o frame --detector trackml --collisions 2");
    let columns = ["event", "x", "y", "z"];
    let hits = scratch.rows("frame/its_hits.parquet", &columns);
    scratch.write("its_hits.csv", csv(&columns, &hits));
    scratch.run("its_hits.csv --detector trackml");
    let tracks = scratch.rows(TRACKS, &["event", "q_over_pt"]);
    assert!(tracks.len() > 10);
    (scratch, hits, tracks)
}

/// A file of one event, with a `line` for each hit's number from 1 and its "x,y,z" in mm.
fn event_file(hits: &[Vec<f64>], event: u32, header: &str, line: impl Fn(usize, String) -> String) -> String {
    let hits = hits.iter().filter(|hit| hit[0] == f64::from(event));
    let lines = (1..)
        .zip(hits)
        .map(|(id, hit)| line(id, format!("{},{},{}", 10.0 * hit[1], 10.0 * hit[2], 10.0 * hit[3])));
    lines.fold(format!("{header}\n"), |text, line| text + &line + "\n")
}

#[test]
fn trackml_events_give_the_same_tracks_and_a_submission() {
    let (scratch, hits, expected) = with_hits();
    let header = "hit_id,x,y,z,volume_id,layer_id,module_id";
    let file = |event| event_file(&hits, event, header, |id, position| format!("{id},{position},8,2,1"));
    scratch.write("in/event000000000-hits.csv", file(0));
    scratch.write("in/event000000001-hits.csv.gz", gzip(&file(1)));
    scratch.write("in/event000000001-truth.csv", "hit_id,particle_id,tx,ty,tz,tpx\n");
    scratch.fail("run in -o out --submission in/event000000000-hits.csv", "is the input");
    scratch.fail("run in -o out --submission mine.csv.gz", "plain text");
    let summary = scratch.run("in --submission mine.csv");
    assert_eq!(scratch.rows(TRACKS, &["event", "q_over_pt"]), expected);

    let submitted = scratch.rows("mine.csv", &["event_id", "hit_id", "track_id"]);
    let named: Vec<_> = submitted.iter().map(|row| row[..2].to_vec()).collect();
    assert_eq!(
        (named.len(), &named),
        (hits.len(), &scratch.rows("out/its_hits.parquet", &["event", "hit_id"]))
    );
    let members = scratch.rows("out/its_track_hits.parquet", &["event", "hit_id", "track_id"]);
    for row in submitted {
        let tracks: Vec<_> =
            members.iter().filter(|member| member[..2] == row[..2]).map(|member| member[2] + 1.0).collect();
        assert!(tracks.contains(&row[2]) || (tracks.is_empty() && row[2] == 0.0), "{row:?}");
    }
    // Their ids repeat between events, and still name the hits.
    scratch.succeed("refit out -o again");
    assert_eq!(scratch.rows("again/its_tracks.parquet", &["event", "q_over_pt"]), expected);

    let one = scratch.run("in/event000000001-hits.csv.gz");
    assert!(count(&one, "its_tracks") < count(&summary, "its_tracks"));
    assert!(scratch.column(TRACKS, "event").iter().all(|&event| event == 1.0));
    scratch.write("in/event000000001-hits.csv", file(1));
    scratch.fail("run in -o out", "holds event 1 too");
    fs::remove_file(scratch.path("in/event000000001-hits.csv.gz")).unwrap();
    scratch.write("in/event000000001-hits.csv", format!("{header}\n1,32,0,0,8,2,1\n1,72,0,0,8,4,1\n"));
    scratch.fail(
        "run in -o out",
        "event000000001-hits.csv, line 3, column `hit_id`: 1 is also the id of line 2",
    );
}

#[test]
fn acts_events_are_read_from_their_measurements_and_never_from_truth() {
    let (scratch, hits, expected) = with_hits();
    let measurements = |event, variances: &str| {
        let header = "measurement_id,geometry_id,local_key,local0,local1,time,var_local0,var_local1,global_x,global_y,global_z";
        event_file(&hits, event, header, |id, at| {
            format!("{id},1297036967560675329,\u{6},0.5,1,nan,{variances},{at}")
        })
    };
    for event in 0..2 {
        let name = |table| format!("in/event00000000{event}-{table}.csv");
        scratch.write(&name("hits"), "particle_id,geometry_id,tx,ty,tz,tt,tpx,tpy,tpz\n");
        let header = "measurement_id_1,measurement_id_2,x,y,z,t,var_r,var_z";
        let line = |id, at| format!("{id},18446744073709551615,{at},nan,0,0");
        scratch.write(&name("spacepoint"), event_file(&hits, event, header, line));
        scratch.write(&name("measurements"), measurements(event, "0,0"));
    }
    for table in ["measurements", "spacepoint"] {
        assert!(scratch.run("in")["input_rows"] == hits.len(), "{table}");
        assert_eq!(scratch.rows(TRACKS, &["event", "q_over_pt"]), expected, "{table}");
        assert_eq!(scratch.column("out/its_hits.parquet", "hit_id")[0], 1.0);
        (0..2).for_each(|event| {
            fs::remove_file(scratch.path(&format!("in/event00000000{event}-{table}.csv"))).unwrap()
        });
    }
    scratch.fail("run in -o out", "event000000000-hits.csv: this is a simulation's truth");

    scratch.write("wide.csv", measurements(0, "0.25,4"));
    scratch.run("wide.csv");
    assert_eq!(
        scratch.rows("out/its_hits.parquet", &["sigma_u", "sigma_v"])[0],
        [0.05f32, 0.2].map(f64::from)
    );
}

/// Twelve tracks from each of z = -20 mm and 35 mm, whose momenta have `per_gev` units to a GeV.
fn perigees(header: &str, per_gev: f64) -> String {
    let mut text = format!("{header}\n");
    for track in 0..24 {
        let (z, phi, theta) = ([-20, 35][track % 2], 0.26 * track as f64 - 3.0, 0.5 + 0.09 * track as f64);
        let (q_over_p, variance) = (0.5 / per_gev, 1e-5 / (per_gev * per_gev));
        writeln!(text, "0,{z},{phi},{theta},{q_over_p},1e-3,4e-3,1e-6,1e-6,{variance}{}", ",0".repeat(10))
            .unwrap();
    }
    text
}

#[test]
fn perigees_give_vertices_if_their_units_are_known() {
    const ACTS: &str = "d0,z0,phi,theta,qop,var_d0,var_z0,var_phi,var_theta,var_qop,cov_d0z0,cov_d0phi,cov_d0theta,\
                        cov_d0qop,cov_z0phi,cov_z0theta,cov_z0qop,cov_phitheta,cov_phiqop,cov_thetaqop";
    const ATLAS: &str = "d0,z0,phi,theta,q/p,covD0D0,covZ0Z0,covPhiPhi,covThetaTheta,covQovPQovP,covD0Z0,covD0Phi,\
                         covD0Theta,covD0QovP,covZ0Phi,covZ0Theta,covZ0QovP,covPhiTheta,covPhiQovP,covThetaQovP";
    let scratch = Scratch::new();
    scratch.write("acts/event000000007-track_parameters_ambi.csv", perigees(ACTS, 1.0));
    scratch.write("atlas/run_tracks.csv", perigees(ATLAS, 1e3));
    scratch.write("atlas/run_beamspot.csv", "posX,posY,posZ,covXX,covYY,covZZ\n-0.5,0.25,0,1e-4,1e-4,1764\n");
    scratch.write("field.toml", "field.bz = 2\n");
    let sum_pt2 =
        |first: u8| (0..12).map(|k| (2.0 * (0.5 + 0.09 * f64::from(first + 2 * k)).sin()).powi(2)).sum();
    for (input, [x, y]) in [("acts", [0.0, 0.0]), ("atlas --detector field.toml", [-0.05, 0.025])] {
        scratch.run(input);
        let found = scratch.rows("out/vertices.parquet", &["x", "y", "z", "tracks", "sum_pt2"]);
        assert_eq!(found.len(), 2);
        for (vertex, (z, sum)) in found.iter().zip([(-2.0, sum_pt2(0)), (3.5, sum_pt2(1))]) {
            assert!(
                vertex.iter().zip([x, y, z, 12.0]).all(|(a, b)| (a - b).abs() < 1e-4),
                "{input}: {vertex:?}"
            );
            let sum: f64 = sum;
            assert!((vertex[4] / sum - 1.0).abs() < 0.02, "{input}: {vertex:?}");
        }
        let error = scratch.column("out/vertices.parquet", "cov_z_z")[0].sqrt();
        assert!((error / (4e-5f64 / 12.0).sqrt() - 1.0).abs() < 0.2, "{input}: {error}");
    }
    scratch.fail("run atlas -o out", "no detector is named");
    scratch.write("in_gev.csv", perigees(ATLAS, 1.0));
    scratch.fail("run in_gev.csv -o out --detector field.toml", "0.5 is outside the range of q/p in 1/MeV");
    scratch.write("mine.csv", perigees(&ACTS.replace("qop", "q_over_p"), 1.0));
    scratch.fail("run mine.csv -o out --detector field.toml", "the units of these perigees are unknown");
}

#[test]
fn a_telescope_gives_lines_and_their_residuals() {
    let scratch = Scratch::new();
    let plane = |z| format!("[[silicon.layers]]\nz = {z}\nresolution = [5e-4, 5e-4]\nx_over_x0 = 1e-4\n");
    scratch.write("planes.toml", (0..6).map(|at| plane(10 * at)).collect::<String>());
    let lines = [[0.1, -0.2, 0.002, 0.001], [-0.4, 0.3, -0.001, 0.003]];
    let hit = |[x, y, slope_x, slope_y]: [f64; 4], z: f64| vec![x + slope_x * z, y + slope_y * z, z];
    let hits = lines.iter().flat_map(|&line| (0..6).map(move |at| hit(line, f64::from(10 * at))));
    scratch.write("hits.csv", csv(&["x", "y", "z"], &hits.collect::<Vec<_>>()));
    let summary = scratch.run("hits.csv --detector planes.toml --residuals");
    assert!(
        summary["counts"]["tracks"].is_null() && count(&summary, "residuals") == 12 && !warns(&summary, "")
    );

    let mut found =
        scratch.rows(TRACKS, &["x", "y", "slope_x", "slope_y", "z", "q_over_pt", "phi", "cov_x_x"]);
    found.sort_by(|a, b| b[0].total_cmp(&a[0]));
    assert_eq!(found.len(), 2);
    for (found, line) in found.iter().zip(lines) {
        assert!(
            found.iter().zip(line.into_iter().chain([0.0; 2])).all(|(a, b)| (a - b).abs() < 1e-5),
            "{found:?}"
        );
        assert!((found[6] - line[3].atan2(line[2])).abs() < 1e-2 && (2e-4..5e-4).contains(&found[7].sqrt()));
    }
    scratch.succeed("refit out -o shifted --set silicon.layers.2.shift=[0.003,-0.002,0]");
    let residual = &scratch.rows("shifted/residuals.parquet", &["u", "v"])[2];
    assert!((residual[0] - 0.003).abs() < 1e-4 && (residual[1] + 0.002).abs() < 1e-4, "{residual:?}");
    scratch.fail("run hits.csv -o out --detector planes.toml --steps vertices", "is a telescope");
}
