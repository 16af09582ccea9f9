//! Calibration tables, from the file to the results.

use std::fs;

use driftline::{Config, Engine, EngineOptions};

use crate::support::{Scratch, csv, has_opencl};

const ALL: &str = "--set calibration.pads=pads.csv --set calibration.dedx=dedx.csv \
                   --set calibration.distortions=map.csv --set calibration.field_map=field.csv";

/// Distortions of up to `size` cm at 50 kHz, in a chamber of ALICE's size.
fn distortions(size: f64) -> String {
    let mut rows = Vec::new();
    for (side, sign) in [(0.0, 1.0), (1.0, -1.0)] {
        for (r, z) in (2..14).flat_map(|r| (0..3).map(move |z| (20.0 * f64::from(r), 125.0 * f64::from(z)))) {
            let dr = size * (1.0 - z / 250.0) * (((260.0 - r) / 175.0).powi(3) - 0.1);
            rows.push(vec![50.0, side, r, sign * z, dr, 0.4 * sign * dr]);
        }
    }
    csv(&["rate", "side", "r", "z", "dr", "drphi"], &rows)
}

fn with_tables() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("map.csv", distortions(5.0));
    scratch.write("pads.csv", "sector,row,pad,gain,noisy\n0,3,4,0,0\n1,3,4,1,1\n20,30,40,1.2,0\n");
    scratch.write("dedx.csv", "Gain;Drift\n1.2;0\n0.9;250\n");
    let solenoid = |node: i32| {
        let (r, z) = (f64::from(node / 3 * 200), f64::from(node % 3 * 300 - 300));
        vec![r, z, -1e-6 * r * z, -0.5 - 1e-6 * (0.5 * r * r - z * z)]
    };
    scratch.write("field.csv", csv(&["r", "z", "br", "bz"], &Vec::from_iter((0..9).map(solenoid))));
    scratch
}

/// The median χ² for a degree of freedom of the tracks that have both TPC and silicon hits, and their number.
fn combined_chi2(scratch: &Scratch, result: &str) -> (f64, usize) {
    let rows = scratch
        .nullable_rows(&format!("{result}/tracks.parquet"), &["tpc_track_id", "its_track_id", "chi2", "ndf"]);
    let reduced = |row: &Vec<Option<f64>>| row[0].and(row[1]).and(Some(row[2]? / row[3]?));
    let mut all: Vec<_> = rows.iter().filter_map(reduced).collect();
    all.sort_by(f64::total_cmp);
    (all.get(all.len() / 2).copied().unwrap_or(f64::MAX), all.len())
}

#[test]
fn a_simulated_frame_names_its_tables_and_a_refit_takes_new_ones() {
    let scratch = with_tables();
    // Far from the centre, the time that a TPC track points to is wrong, and the barrel's refit must correct again.
    scratch.succeed(&format!("simulate -o frame --collisions 10 --set beam.z=9 {ALL}"));
    let summary = scratch.run("frame --backend cpu");
    let (chi2, matched) = combined_chi2(&scratch, "out");
    assert!(chi2 < 1.15 && matched > 50, "{chi2} {matched}");
    if has_opencl() {
        assert_eq!(scratch.run("frame --backend opencl")["checksum"], summary["checksum"]);
    }

    scratch.succeed("refit out -o weak --backend cpu --set calibration.interaction_rate=25");
    assert!(combined_chi2(&scratch, "weak").1 < matched / 2);
    scratch.write("double.csv", distortions(10.0));
    scratch.succeed("refit weak -o mended --backend cpu --set calibration.distortions=double.csv");
    let (again, rematched) = combined_chi2(&scratch, "mended");
    assert!((again - chi2).abs() < 0.05 && rematched + 5 > matched, "{again} {rematched}");
    let text = scratch.succeed("refit out -o bare --backend cpu --set calibration.pads=none");
    assert!(crate::support::warns(&scratch.json("bare/summary.json"), "residual_gain"), "{text}");

    scratch.succeed("compress frame -o small.dlc --backend cpu");
    fs::remove_file(scratch.path("map.csv")).unwrap();
    scratch.succeed("decompress small.dlc -o clusters --backend cpu");
}

#[test]
fn a_live_engine_and_a_batch_notice_new_tables() {
    let scratch = with_tables();
    scratch.succeed("simulate -o frame --detector star --collisions 2 --points");
    let (flags, map) = ("--backend cpu --set calibration.distortions=map.csv", scratch.path("map.csv"));
    let makes = || scratch.succeed(&format!("batch frame -o all {flags}")).contains("to reconstruct");
    let batch_checksum = || scratch.json("all/frame/summary.json")["checksum"].clone();

    let mut options = EngineOptions::default();
    options.backends = "cpu".parse().unwrap();
    let mut engine =
        Engine::new(Config::load(None, Some(&scratch.path("frame")), &[]).unwrap(), &options).unwrap();
    let frame = engine.load(&scratch.path("frame"), &|_| {}).unwrap();
    let checksum =
        |engine: &Engine| engine.reconstruct(&frame, &[], &|_| {}).unwrap().summary().checksum.clone();
    let plain = checksum(&engine);
    engine.recalibrate(&[format!("calibration.distortions={}", map.display())]).unwrap();
    assert!(makes() && !makes());
    let first = checksum(&engine);
    assert!(first != plain && batch_checksum() == first);

    scratch.write("map.csv", distortions(2.0));
    engine.recalibrate(&[]).unwrap();
    assert!(makes());
    let second = checksum(&engine);
    assert!(second != first && batch_checksum() == second);

    fs::remove_file(&map).unwrap();
    assert!(engine.recalibrate(&[]).unwrap_err().to_string().contains("map.csv"));
    assert!(engine.recalibrate(&["tpc.sectors=3".into()]).unwrap_err().to_string().contains("takes only"));
    assert_eq!(checksum(&engine), second);
    engine.recalibrate(&["calibration.distortions=none".into()]).unwrap();
    assert_eq!(checksum(&engine), plain);
}

#[test]
fn bad_tables_are_refused_by_file_row_and_cause() {
    let scratch = Scratch::with_frame("--points");
    let cases = [
        (
            "pads",
            "sector,row,pad,dead\n0,0,1,1\n0,0,500,1",
            "line 3, column `pad`: 500 is outside the pads of row 0",
        ),
        ("pads", "sector,row,pad,dead\n24,0,1,1", "line 2, column `sector`: 24 is outside"),
        ("pads", "sector,row,pad,gain\n0,0,1,1\n0,1,1,1\n0,0,1,2", "line 4: the pad is repeated: line 2"),
        ("pads", "sector,row,pad,gain\n0,0,1,-1", "line 2, column `gain`: -1.0 is outside"),
        ("pads", "sector,row,pad\n0,0,1", "it needs a column `gain`"),
        ("dedx", "row,gain\n0,1\n9,NaN", "line 3, column `gain`"),
        ("dedx", "row,gain\n0,1\n9,1\n0,1", "line 4: the node row = 0 is repeated: line 2"),
        ("pads", "sector,row,pad,gain,is_dead\n0,0,1,1,1", "`is_dead` is unknown, and `dead` is missing"),
        ("distortions", "r,dr,rdphi\n50,1,1", "`rdphi` is unknown, and `drphi` is missing"),
        ("distortions", "z,dr\n-2100,0\n0,1\n2100,0", "is it in mm?"),
        ("dedx", "row,gain", "no rows"),
        (
            "distortions",
            "r,phi,dr\n50,0,1\n50,3,1\n200,0,1",
            "line 4: the grid has a hole beside this node: no row has r = 200, phi = 3",
        ),
        ("distortions", "r,phi,dr\n50,0,1\n50,180,1", "phi runs from 0 to 180"),
        ("distortions", "r,dr\n0.5,1\n2,1", "r runs from 0.5 to 2"),
        ("distortions", "r,dr\n50,20\n60,0\n200,0", "line 2: charge from this node overtakes"),
        ("distortions", "z,dr\n0,1\n200,0", "no row is of side 1"),
        ("distortions", "rate,dr\n10,1\n20,2", "calibration.interaction_rate"),
        ("distortions", "r,dx,dr\n50,1,1", "not of both"),
        ("field_map", "z,bz\n-300,5000\n300,5000", "line 2, column `bz`: 5000.0 is outside"),
        ("field_map", "z,bz\n-300,-0.5\n300,-0.5", "its field at the origin is -0.5000 T"),
    ];
    for (key, text, cause) in cases {
        scratch.write("bad.csv", format!("{text}\n"));
        let command = format!("run frame -o out --backend cpu --set calibration.{key}=bad.csv");
        scratch.fail(&command, "bad.csv");
        scratch.fail(&command, cause);
    }
}
