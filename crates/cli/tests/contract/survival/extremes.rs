//! Saturation, noise, heaps and the last values of each range give a result, or a refusal that names the limit.

use driftline_stress::Fuzz;

use super::{ALICE, CLUSTERS, DIGITS, HITS, POINTS, TRACKLETS, Table};
use crate::support::{Scratch, backends, count, csv, dropped, warns};

const MILLION: usize = 1_000_000;
/// Of ALICE's pad rows, all have so many pads or more.
const PADS: u32 = 66;

/// Every pad of the first rows of a sector, in each time bin.
fn flood(rows: u32, bins: u32, mut adc: impl FnMut() -> u32) -> Vec<Vec<f64>> {
    let digit = |n: u32| [0, n / PADS % rows, n % PADS, n / PADS / rows, adc()].map(f64::from).to_vec();
    (0..rows * PADS * bins).map(digit).collect()
}

/// Writes the table's rows, and a million more of its first.
fn heap(scratch: &Scratch, table @ (name, columns): Table) {
    let rows = scratch.table(table);
    let line = csv(&[], &rows[..1]).split_off(1);
    scratch.write(&format!("in/{name}.csv"), csv(columns, &rows) + &line.repeat(MILLION));
}

fn edited(mut rows: Vec<Vec<f64>>, column: usize, edit: impl Fn(f64) -> f64) -> Vec<Vec<f64>> {
    rows.iter_mut().for_each(|row| row[column] = edit(row[column]));
    rows
}

#[test]
fn saturated_pads_are_clipped_or_masked_in_tables_and_in_pages() {
    let scratch = Scratch::new();
    scratch.give(DIGITS, &flood(16, 10, || 5000));
    let brief = scratch.agreed(ALICE);
    assert_eq!((dropped(&brief, "digits_above_range"), count(&brief, "tpc_clusters")), (16 * 66 * 10, 16));

    scratch.give(DIGITS, &flood(16, 500, || 1023));
    let lasting = scratch.agreed(ALICE);
    assert_eq!(["noisy_pads", "noisy_digits"].map(|name| dropped(&lasting, name)), [16 * 66, 16 * 66 * 500]);
    assert!(
        count(&lasting, "tpc_clusters") == 0 && warns(&lasting, "100% of the digits are on pads that fire")
    );
    for format in ["rows", "dense"] {
        scratch.succeed(&format!("encode in -o {format} --format {format} {ALICE}"));
        for backend in backends() {
            let pages = scratch.run(&format!("{format} --backend {backend}"));
            assert_eq!(
                [dropped(&pages, "noisy_digits"), dropped(&pages, "corrupt_pages")],
                [16 * 66 * 500, 0]
            );
        }
    }
}

#[test]
fn noise_on_every_pad_fits_in_little_memory() {
    let (scratch, mut random) = (Scratch::new(), Fuzz::new(1));
    scratch.give(DIGITS, &flood(40, 40, || 1 + random.below(1023) as u32));
    let summary = scratch.agreed(&format!("{ALICE} --memory-limit 32MiB"));
    // Of random values, one in nine tops its eight neighbours.
    let peaks = count(&summary, "tpc_clusters") + dropped(&summary, "merged_peaks");
    assert!((40 * 66 * 40 / 10..40 * 66 * 40 / 8).contains(&peaks), "{peaks}");
}

#[test]
fn random_points_and_hits_give_no_track_and_a_warning() {
    let (scratch, mut random) = (Scratch::new(), Fuzz::new(2));
    let mut on_cylinder = |radius: f64| {
        let [phi, z] = [(); 2].map(|()| random.below(MILLION) as f64 / MILLION as f64);
        let (sin, cos) = (std::f64::consts::TAU * phi).sin_cos();
        vec![radius * cos, radius * sin, radius * (2.0 * z - 1.0)]
    };
    let radii = [2.34, 3.13, 3.92, 19.62, 24.56, 34.39, 39.33];
    scratch.give(POINTS, &Vec::from_iter((0..50_000).map(|n| on_cylinder(90.0 + 0.003 * f64::from(n)))));
    let hits = Vec::from_iter((0..3500).map(|n| on_cylinder(radii[n % 7])));
    scratch.give(("its_hits", POINTS.1), &hits);
    let summary = scratch.agreed(ALICE);
    assert_eq!(["tracks", "vertices"].map(|table| count(&summary, table)), [0, 0]);
    assert!(warns(&summary, "0% of the 50000 TPC points") && warns(&summary, "0% of the 3500 silicon hits"));
}

#[test]
fn a_million_hits_at_one_point_are_refused_by_their_limit() {
    let scratch = Scratch::with_hits();
    let in_a_row = "more than 1024 hits lie in this pad row";
    for (table, limit) in
        [(POINTS, in_a_row), (CLUSTERS, in_a_row), (HITS, "more than 4096 hits lie at this spot")]
    {
        heap(&scratch, table);
        for backend in backends() {
            scratch.fail(&format!("run in/{}.csv -o out {ALICE} --backend {backend}", table.0), limit);
        }
    }
}

#[test]
fn a_million_tracklets_at_one_point_change_no_track() {
    let scratch = Scratch::with_hits();
    [POINTS, HITS, TRACKLETS].into_iter().for_each(|table| scratch.give(table, &scratch.table(table)));
    let clean = scratch.run(&format!("in {ALICE}"));
    heap(&scratch, TRACKLETS);
    let summary = scratch.agreed(ALICE);
    assert_eq!(dropped(&summary, "repeated_tracklets"), MILLION as u64);
    assert!(count(&clean, "trd_track_tracklets") > 20 && summary["checksum"] == clean["checksum"]);
}

#[test]
fn a_saturated_calorimeter_is_one_cluster_at_the_last_time_and_event() {
    let scratch = Scratch::new();
    let plane = "{ z = 300, thickness = 12, x = [-60, 60], y = [-60, 60], cells = [60, 60], noise = 0.01 }";
    scratch.write("plane.toml", format!("[calorimeter]\nlayers = [{plane}]"));
    let lines = String::from_iter((0..3600).map(|cell| format!("{},{cell},1e9,1e6\n", i64::MAX)));
    scratch.write("in/calo_cells.csv", format!("event,cell_id,energy,time\n{lines}{lines}"));
    assert_eq!(dropped(&scratch.agreed("--detector plane.toml"), "repeated_cells"), 3600);
    let [cluster] = &scratch.rows("out/calo_clusters.parquet", &["cells", "energy", "time"])[..] else {
        panic!()
    };
    let errors = cluster.iter().zip([3600.0, 3.6e12, 1e6]).map(|(found, right)| (found / right - 1.0).abs());
    assert!(errors.fold(0.0, f64::max) < 1e-4, "{cluster:?}");

    scratch.write("in/calo_cells.csv", "cell_id,energy,time\n0,1,1000001\n");
    scratch.fail("run in -o out --detector plane.toml", "1000001 is no time within ±1000000 µs");
}

#[test]
fn the_last_time_bin_readout_frame_and_trigger_give_the_tracks_of_the_first() {
    let scratch = Scratch::with_hits();
    let (clusters, hits, tracklets) =
        (scratch.table(CLUSTERS), scratch.table(HITS), scratch.table(TRACKLETS));
    let last =
        |rows: &[Vec<f64>], column: usize| rows.iter().map(|row| row[column]).fold(0.0, f64::max).ceil();
    scratch.give(CLUSTERS, &clusters);
    scratch.give(HITS, &hits);
    let early = scratch.run(&format!("in {ALICE}"));

    let (bins, frames) = (4_194_303.0 - last(&clusters, 3), f64::from(i32::MAX) - last(&hits, 4));
    scratch.give(CLUSTERS, &edited(clusters, 3, |time| time + bins));
    scratch.give(HITS, &edited(hits.clone(), 4, |rof| rof + frames));
    scratch.give(TRACKLETS, &[1e9, -1e9].map(|time| edited(tracklets.clone(), 2, |_| time)).concat());
    let late = scratch.agreed(ALICE);
    for table in ["tpc_tracks", "its_tracks", "vertices"] {
        assert!(count(&early, table) > 1 && count(&late, table) == count(&early, table), "{table}");
    }
    assert_eq!(count(&late, "trd_track_tracklets"), 0);
    let start = scratch.column("out/its_tracks.parquet", "t0_min").into_iter().fold(f64::MAX, f64::min);
    assert!((start / 14.820_766_038_988_097 - frames).abs() < last(&hits, 4), "{start}");

    scratch.give(HITS, &edited(hits, 4, |_| 2f64.powi(31)));
    scratch.fail(
        &format!("run in -o out {ALICE}"),
        "2147483648 is outside the readout frames (0 to 2147483647)",
    );
}

#[test]
fn the_first_and_last_event_are_kept_apart_in_every_table() {
    let scratch = Scratch::with_hits();
    for table @ (name, columns) in [POINTS, HITS, TRACKLETS] {
        let text = csv(&[], &scratch.table(table));
        let lines = [i64::MAX, i64::MIN].map(|event| text.trim_end().replace('\n', &format!("\n{event},")));
        scratch.write(&format!("in/{name}.csv"), format!("event,{}{}", columns.join(","), lines.concat()));
    }
    scratch.agreed(ALICE);
    let tracks = scratch.rows("out/tracks.parquet", &["event", "phi", "q_over_pt", "hits", "trd_tracklets"]);
    let of = |event: i64| Vec::from_iter(tracks.iter().filter(|it| it[0] == event as f64).map(|it| &it[1..]));
    assert!(of(i64::MAX).len() > 20 && of(i64::MAX) == of(i64::MIN));
}
