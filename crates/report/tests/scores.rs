//! Small cases, built by hand, whose scores are known.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array, RecordBatch};
use driftline_io::Tables;
use driftline_report::{Cuts, Report, Sources};
use serde_json::{Value, json};

/// Adds a table, in batches of `size` rows.
fn insert_cut<const N: usize>(
    tables: &mut Tables,
    name: &str,
    columns: [&str; N],
    rows: &[[f64; N]],
    size: usize,
) {
    let column =
        |at: usize| Arc::new(Float64Array::from_iter_values(rows.iter().map(|row| row[at]))) as ArrayRef;
    let all = RecordBatch::try_from_iter(columns.into_iter().zip((0..N).map(column))).unwrap();
    let starts = (0..rows.len().max(1)).step_by(size);
    tables.insert(name, starts.map(|start| all.slice(start, size.min(rows.len() - start))).collect());
}

fn insert<const N: usize>(tables: &mut Tables, name: &str, columns: [&str; N], rows: &[[f64; N]]) {
    insert_cut(tables, name, columns, rows, 1000);
}

fn each<const N: usize>(range: Range<u32>, row: impl Fn(f64) -> [f64; N]) -> Vec<[f64; N]> {
    range.map(f64::from).map(row).collect()
}

/// Each track is some particles' ranges of rows. Particle p's hit in row r has the id p × `rows` + r.
fn lists(rows: u32, tracks: &[&[(u32, Range<u32>)]]) -> Vec<[f64; 2]> {
    let pieces = (0..).zip(tracks).flat_map(|(track, pieces)| pieces.iter().map(move |piece| (track, piece)));
    pieces
        .flat_map(|(track, (particle, own))| {
            own.clone().map(move |row| [track, particle * rows + row].map(f64::from))
        })
        .collect()
}

/// Each particle has one hit in each row.
fn hits(particles: u32, rows: u32) -> Vec<[f64; 2]> {
    let rows = f64::from(rows);
    each(0..particles * rows as u32, |hit| [(hit / rows).floor(), hit % rows])
}

fn scores(result: &Tables, truth: &Tables) -> Value {
    serde_json::to_value(Cuts::default().evaluate(result, truth).unwrap()).unwrap()
}

fn stages(part: &Value) -> Value {
    part["lost"].as_array().unwrap().iter().map(|lost| json!([lost["particle_id"], lost["stage"]])).collect()
}

fn close(value: &Value, expected: f64) {
    assert!((value.as_f64().unwrap() - expected).abs() < 1e-6, "{value} is not {expected}");
}

#[test]
fn labels_and_lists_alone_give_efficiency_fakes_clones_and_stages() {
    let (mut result, mut truth) = (Tables::default(), Tables::default());
    insert(&mut truth, "tpc_points", ["particle_id", "row"], &hits(8, 100));
    let tracks: [&[_]; 9] = [
        &[(0, 0..80), (7, 0..20)],
        &[(1, 0..60)],
        &[(1, 60..100)],
        &[(2, 0..45)],
        &[(2, 45..90)],
        &[(3, 0..49)],
        &[(4, 0..70), (5, 0..60)],
        &[(6, 0..19)],
        &[(7, 50..100)],
    ];
    let mut rows = lists(100, &tracks);
    rows.reverse();
    rows.push([-1.0, 699.0]);
    insert(&mut result, "tpc_track_clusters", ["track_id", "cluster_id"], &rows);
    let all = scores(&result, &truth);
    let tpc = &all["tpc"];
    assert_eq!(tpc["criteria"], json!({"min_rows": 46, "min_hits": 20, "purity": 0.8, "coverage": 0.5}));
    assert_eq!([&tpc["tracks"], &tpc["findable_primaries"]], [8, 8]);
    close(&tpc["efficiency"], 3.0 / 8.0);
    close(&tpc["fake_rate"], 1.0 / 8.0);
    close(&tpc["clone_rate"], 1.0 / 3.0);
    close(&tpc["coverage"], (0.8 + 0.6 + 0.5) / 3.0);
    assert_eq!(
        stages(tpc),
        json!([[2, "split"], [3, "short"], [4, "impure"], [5, "absorbed"], [6, "not_found"]])
    );
    assert!(all["notes"][0].as_str().unwrap().starts_with("1 rows of tpc_track_clusters have a negative"));

    let mut strict = Cuts::default();
    strict.tpc_purity = Some(0.9);
    close(&json!(strict.evaluate(&result, &truth).unwrap())["tpc"]["fake_rate"], 2.0 / 8.0);
}

#[test]
fn clusters_are_labelled_by_the_digits_around_them() {
    // Particles 0 and 1 lie two pads apart and share their clusters; 2 has clusters in a third of its rows.
    let pads = [10.0, 12.0, 30.0, 50.0];
    let digits = Vec::from_iter(
        hits(4, 30).into_iter().map(|[particle, row]| [3.0, row, pads[particle as usize], 7.0, particle]),
    );
    let clusters = [each(0..30, |row| [3.0, row, 11.2, 7.9]), each(0..10, |row| [3.0, row, 30.0, 7.0])];
    let far = [each(0..30, |row| [3.0, row, 50.0, 7.0]), each(0..30, |row| [3.0, row, 50.0, 8.6])];
    let mut result = Tables::default();
    insert(&mut result, "tpc_clusters", ["sector", "row", "pad", "time"], &[clusters, far].concat().concat());
    let tracks = lists(0, &[&[(0, 0..30)], &[(0, 30..40)], &[(0, 70..100)]]);
    insert(&mut result, "tpc_track_clusters", ["track_id", "cluster_id"], &tracks);

    let (mut beside, mut apart) = (Tables::default(), Tables::default());
    let columns = ["sector", "row", "pad", "time", "particle_id"];
    insert(&mut beside, "tpc_digits", columns, &digits);
    insert_cut(&mut apart, "tpc_digits", ["sector", "row", "pad", "time", "adc"], &digits, 7);
    insert_cut(&mut apart, "tpc_digit_truth", ["a", "b", "c", "d", "particle_id"], &digits, 11);
    let tpc = &scores(&result, &apart)["tpc"];
    assert_eq!(stages(tpc), json!([[0, "absorbed"], [2, "no_clusters"], [3, "not_found"]]));
    close(&tpc["fake_rate"], 1.0 / 3.0);
    assert_eq!(&scores(&result, &beside)["tpc"], tpc);

    insert(&mut apart, "tpc_digit_truth", columns, &digits[1..]);
    let error = Cuts::default().evaluate(&result, &apart).unwrap_err().to_string();
    assert!(error.contains("has 119 rows, but must go row for row with the 120"), "{error}");
}

#[test]
fn matches_are_lost_at_their_own_stages() {
    let (mut result, mut truth) = (Tables::default(), Tables::default());
    insert(&mut truth, "tpc_points", ["particle_id", "row"], &hits(6, 40));
    insert(&mut truth, "its_hit_truth", ["particle_id", "layer"], &hits(6, 5));
    let whole = |particles: [u32; 5], rows| {
        let tracks = particles.map(|particle| [(particle, 0..rows)]);
        lists(rows, &tracks.each_ref().map(|track| &track[..]))
    };
    insert(&mut result, "tpc_track_clusters", ["track_id", "cluster_id"], &whole([0, 1, 2, 3, 4], 40));
    insert(&mut result, "its_track_hits", ["track_id", "hit_id"], &whole([0, 1, 2, 3, 5], 5));
    insert(
        &mut result,
        "tracks",
        ["tpc_track_id", "its_track_id"],
        &[[0.0, 0.0], [1.0, 2.0], [3.0, f64::NAN]],
    );
    let all = scores(&result, &truth);
    assert_eq!(all["its"]["criteria"]["min_rows"], 5);
    close(&all["its"]["efficiency"], 5.0 / 6.0);
    close(&all["matching"]["fake_rate"], 0.5);
    let lost = json!([
        [1, "mismatched"],
        [2, "mismatched"],
        [3, "unmatched"],
        [4, "no_its_track"],
        [5, "no_tpc_track"]
    ]);
    assert_eq!(stages(&all["matching"]), lost);
}

#[test]
fn particles_and_fits_give_acceptance_resolution_and_pulls() {
    let (mut result, mut truth) = (Tables::default(), Tables::default());
    insert(&mut truth, "its_hits", ["particle_id", "layer"], &hits(104, 4));
    let mut particles = each(0..104, |id| [id, 1.0, -1.0, 2.0, 0.0, 0.0, 0.0, 0.0, 0.0]);
    // A secondary, a neutral and a soft one.
    (particles[101][1], particles[102][2], particles[103][3]) = (0.0, 0.0, 0.1);
    insert(
        &mut truth,
        "particles",
        ["particle_id", "primary", "charge", "px", "py", "pz", "vx", "vy", "vz"],
        &particles,
    );
    insert(
        &mut result,
        "its_track_hits",
        ["track_id", "hit_id"],
        &each(0..404, |hit| [(hit / 4.0).floor(), hit]),
    );
    // Residuals spread evenly: of q/pT from -4% to 6%, and of u over ±0.005 cm.
    let fit = |id: f64| [id, -0.5 * (0.96 + 0.001 * id), 0.017f64.powi(2), 0.1, 1e-4 * (id - 50.0), 0.0];
    let columns = ["track_id", "q_over_pt", "cov_q_over_pt_q_over_pt", "x", "y", "z"];
    insert(&mut result, "its_tracks", columns, &each(0..101, fit));
    let its = &scores(&result, &truth)["its"];
    assert_eq!([&its["findable_primaries"], &its["findable_secondaries"]], [101, 1]);
    close(&its["efficiency"], 1.0);
    close(&its["efficiency_secondaries"], 0.0);
    close(&its["pt_resolution"], 0.034);
    close(&its["pt_bias"], 0.01);
    close(&its["parameters"]["q_over_pt"]["pull_width"], 1.0);
    close(&its["parameters"]["u"]["resolution"], 0.0034);
    assert!(its["parameters"].get("phi").is_none());
    let bins = its["against"]["pt"]["bins"].as_array().unwrap();
    assert_eq!(bins.iter().map(|bin| bin["found"].as_u64().unwrap()).max(), Some(101));
}

#[test]
fn ids_may_repeat_between_events_and_wrong_ones_are_named() {
    let (mut result, mut truth) = (Tables::default(), Tables::default());
    let rows = each(0..8, |hit| [(hit / 4.0).floor(), 10.0 + hit % 4.0, 1.0]);
    insert(&mut truth, "its_hits", ["event", "hit_id", "particle_id"], &rows);
    insert(&mut result, "its_track_hits", ["event", "hit_id", "track_id"], &rows[..4]);
    let its = &scores(&result, &truth)["its"];
    close(&its["efficiency"], 0.5);
    assert_eq!(its["lost"][0]["event"], 1);

    let error = |result: &Tables| Cuts::default().evaluate(result, &truth).unwrap_err().to_string();
    insert(&mut result, "its_track_hits", ["other", "hit_id", "track_id"], &rows);
    assert!(error(&result).contains("10 needs an `event`"));
    insert(
        &mut result,
        "its_track_hits",
        ["event", "hit_id", "track_id"],
        &[[0.0, 10.0, 0.0], [0.0, 99.0, 0.0]],
    );
    assert!(error(&result).contains("row 1, column `hit_id`: 99 names no row of this event in <its_hits>"));
    assert!(error(&Tables::default()).contains("has neither tpc_track_clusters nor its_track_hits"));
}

#[test]
fn a_page_stays_small_and_says_what_it_sampled() {
    const TRACKS: u32 = 30_000;
    let mut result = Tables::default();
    insert(
        &mut result,
        "tpc_points",
        ["x", "y", "z"],
        &each(0..50 * TRACKS, |hit| [hit % 97.0, hit % 89.0, hit % 83.0]),
    );
    let listed = each(0..45 * TRACKS, |hit| [(hit / 45.0).floor(), hit]);
    insert(&mut result, "tpc_track_clusters", ["track_id", "cluster_id"], &listed);
    insert(
        &mut result,
        "tpc_tracks",
        ["t0", "phi"],
        &each(0..TRACKS, |track| [(track / 100.0).floor(), 1.0]),
    );
    let summary = json!({"detector": "</script><b>"});
    let sources =
        Sources { result: &result, frame: None, truth: None, cuts: Cuts::default(), detector: None, summary };
    let report = Report::new(sources).unwrap();
    let (page, json) = (report.html(), serde_json::from_str::<Value>(&report.json()).unwrap());
    assert!(page.len() < 20_000_000 && !page.contains("</script><b>"));
    assert_eq!(json["format_version"], 1);
    let sampled = &json["sampled"];
    assert!((9000..=10_000).contains(&sampled["tracks"]["shown"].as_u64().unwrap()), "{sampled}");
    assert_eq!([&sampled["tracks"]["of"], &sampled["unused_hits"]["of"]], [TRACKS, 5 * TRACKS]);
    assert_eq!(sampled["complete"], json!([0.0, 59.0]));
    let counts = json["figures"]["tracks"]["tpc"]["phi"]["counts"].as_array().unwrap();
    assert_eq!(counts.iter().filter_map(Value::as_u64).sum::<u64>(), u64::from(TRACKS));
}
