//! The digits behind each cluster.

use std::collections::HashMap;

use crate::support::{DIGIT_COLUMNS, Scratch, count, csv, has_opencl, warns};

const ASK: &str = "--steps clusters --cluster-digits";
const TABLE: &str = "out/tpc_cluster_digits.parquet";
/// Of rows so long that they are cut into several tiles.
const CHAMBER: &str = "--detector star --set tpc.electronics.pedestal=0";

/// Checks `out` against the digits, whose `adc` is what the cluster finder saw. Returns how many are shared.
fn check_sums(scratch: &Scratch, digits: &[Vec<f64>]) -> usize {
    let columns = ["event", "sector", "row", "pad", "time", "q_tot"];
    let clusters = scratch.rows("out/tpc_clusters.parquet", &columns);
    let (mut sums, mut taken) = (vec![[0.0; 3]; clusters.len()], vec![(0, 0.0); digits.len()]);
    for row in scratch.rows(TABLE, &["cluster_id", "digit_id", "share", "charge", "event"]) {
        let (cluster, digit, share) = (row[0] as usize, &digits[row[1] as usize], row[2]);
        assert!(digit[..3] == clusters[cluster][..3] && row[4] == digit[0], "{row:?}");
        assert!(share > 0.0 && (row[3] - share * digit[5]).abs() < 1e-3, "{row:?} {digit:?}");
        for (sum, weight) in sums[cluster].iter_mut().zip([digit[3], digit[4], 1.0]) {
            *sum += share * digit[5] * weight;
        }
        let (owners, total) = &mut taken[row[1] as usize];
        (*owners, *total) = (*owners + 1, *total + share);
    }
    for (cluster, [pad, time, charge]) in clusters.iter().zip(sums) {
        assert!((charge - cluster[5]).abs() <= 0.501, "{cluster:?} {charge}");
        let off = (pad / charge - cluster[3]).abs().max((time / charge - cluster[4]).abs());
        assert!(off <= 0.501 / 64.0, "{cluster:?} {off}");
    }
    assert!(taken.iter().all(|&(_, total)| total < 1.00001));
    taken.iter().filter(|&&(owners, total)| owners > 1 && total > 0.99999).count()
}

/// Crowded patches in two events, across the borders of tiles, in no order.
fn crowd() -> Vec<Vec<f64>> {
    let hash = |cell: u32| cell.wrapping_mul(cell + 7).wrapping_mul(0x9e37_79b1);
    let mut cells: Vec<_> = (0..4 * 176 * 90).filter(|&cell| hash(cell) >> 24 > 150).collect();
    cells.sort_by_key(|&cell| hash(cell).rotate_left(13));
    let digit = |cell: u32| {
        let (image, time, pad) = (cell / (176 * 90), cell / 176 % 90, cell % 176);
        [image % 2 * 5, image / 2 * 20, 12, pad, time, hash(cell) >> 16 & 0xfe].map(f64::from).to_vec()
    };
    cells.into_iter().map(digit).collect()
}

#[test]
fn shares_add_up_to_each_cluster_on_every_device() {
    let (scratch, mut digits) = (Scratch::new(), crowd());
    // A row with no charge may repeat a cell.
    digits.extend(digits.clone().into_iter().take(500).map(|digit| [&digit[..5], &[0.0]].concat()));
    scratch.write("digits.csv", csv(&DIGIT_COLUMNS, &digits));
    scratch.write("pads.csv", "sector,row,pad,gain\n0,12,3,0.5\n0,12,127,2\n20,12,130,0\n");
    let run = |flags| scratch.run(&format!("digits.csv {CHAMBER} --set calibration.pads=pads.csv {flags}"));
    let plain = run("--steps clusters".to_owned());
    let clusters = std::fs::read(scratch.path("out/tpc_clusters.parquet")).unwrap();
    let summary = run(format!("{ASK} --backend cpu"));
    assert!(plain["counts"].get("tpc_cluster_digits").is_none() && summary["dropped"] == plain["dropped"]);
    assert!(std::fs::read(scratch.path("out/tpc_clusters.parquet")).unwrap() == clusters);

    let factors = [([0.0, 3.0], 2.0), ([0.0, 127.0], 0.5), ([20.0, 130.0], 0.0)];
    for digit in &mut digits {
        digit[5] *= factors.iter().find(|(pad, _)| *pad == [digit[1], digit[3]]).map_or(1.0, |pad| pad.1);
    }
    assert!(check_sums(&scratch, &digits) > 5000);
    for way in
        ["--backend cpu --memory-limit 4MiB"].into_iter().chain(has_opencl().then_some("--backend opencl"))
    {
        assert_eq!(run(format!("{ASK} {way}"))["checksum"], summary["checksum"], "{way}");
    }
}

#[test]
fn ids_make_the_table_independent_of_the_order_of_rows() {
    let (scratch, mut digits) = (Scratch::new(), crowd());
    let mut next = HashMap::new();
    for digit in &mut digits {
        digit.push(*next.entry(digit[0] as u32).and_modify(|id| *id += 3.0).or_insert(-7.0));
    }
    let columns = [&DIGIT_COLUMNS[..], &["digit_id"]].concat();
    let run = |digits: &[Vec<f64>], flags: &str| {
        scratch.write("digits.csv", csv(&columns, digits));
        scratch.run(&format!("digits.csv {CHAMBER} {flags}"))
    };
    let (first, ids) = (run(&digits, ASK), scratch.column(TABLE, "digit_id"));
    assert!(ids.contains(&-4.0) && ids.iter().all(|id| (id + 7.0) % 3.0 == 0.0));
    digits.reverse();
    assert_eq!(run(&digits, ASK)["checksum"], first["checksum"]);

    // Ids are checked only if they are used.
    digits.iter_mut().for_each(|digit| digit[6] = 1.0);
    run(&digits, "--steps clusters");
    assert!(!scratch.path(TABLE).exists());
    scratch.fail(
        &format!("run digits.csv -o none {CHAMBER} {ASK}"),
        "column `digit_id`: 1 is also the id of line",
    );
    scratch.write("twice.csv", "sector,row,pad,time,adc\n0,0,5,5,50\n0,0,5,5,60\n");
    scratch.run(&format!("twice.csv {CHAMBER} {ASK}"));
    assert_eq!(scratch.rows(TABLE, &["digit_id", "charge"]), [[1.0, 110.0]]);
    scratch.copy("out/tpc_clusters.parquet", "clusters.parquet");
    assert!(warns(&scratch.run("clusters.parquet --detector star --cluster-digits"), "no digits were read"));
}

#[test]
fn the_digits_of_raw_pages_are_named_by_pad_and_time() {
    let scratch = Scratch::new();
    scratch.succeed("simulate -o frame --collisions 2");
    scratch.succeed("encode frame -o pages --format dense");
    let summary = scratch.run("frame --cluster-digits");
    assert!(count(&summary, "tpc_cluster_digits") > 3 * count(&summary, "tpc_clusters"));
    let cells = scratch.rows("frame/tpc_digits.parquet", &["pad", "time"]);
    let named = |row: Vec<f64>| [&cells[row[0] as usize][..], &row[1..]].concat();
    let rows = scratch.rows(TABLE, &["digit_id", "cluster_id", "share", "charge"]);
    let expected: Vec<_> = rows.into_iter().map(named).collect();
    for limit in ["1GiB", "4MiB"] {
        scratch.run(&format!("pages {ASK} --memory-limit {limit}"));
        assert!(
            scratch.rows(TABLE, &["pad", "time", "cluster_id", "share", "charge"]) == expected,
            "{limit}"
        );
    }
}
