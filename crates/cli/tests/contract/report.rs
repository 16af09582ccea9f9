//! `report` and `evaluate`. The page itself is tested in a browser, with the Python package.

use std::fs;

use driftline::{Config, Engine, EngineOptions, ReportOptions, Tables};
use serde_json::Value;

use crate::support::{Scratch, count, csv};

fn scores(scratch: &Scratch, arguments: &str) -> Value {
    serde_json::from_str(&scratch.succeed(&format!("evaluate --truth frame --json {arguments}"))).unwrap()
}

/// What the page's scripts draw.
fn data_of(scratch: &Scratch, page: &str) -> Value {
    let page = fs::read_to_string(scratch.path(page)).unwrap();
    let data = page.split_once(r#"id="data">"#).unwrap().1;
    serde_json::from_str(data.split_once("</script>").unwrap().0).unwrap()
}

#[test]
fn a_report_has_every_part_with_no_more_flags() {
    let scratch = Scratch::with_barrel("");
    let summary = scratch.run("frame --backend cpu");
    scratch.succeed("report out -o page.html --json figures.json --truth frame");
    let (mut page, figures) = (data_of(&scratch, "page.html"), scratch.json("figures.json"));
    let scene = page.as_object_mut().unwrap().remove("scene").unwrap();
    assert_eq!(scene["tracks"].as_array().unwrap().len() as u64, count(&summary, "tracks"));
    assert_eq!(page["figures"], figures["figures"]);
    assert_eq!(figures["scores"], scores(&scratch, "out"));
    assert_eq!(figures["summary"], summary);
    for (place, table) in [
        ("/tracks/tpc/count", "tpc_tracks"),
        ("/tracks/its/count", "its_tracks"),
        ("/occupancy/tpc/hits", "tpc_clusters"),
        ("/vertices/count", "vertices"),
    ] {
        assert_eq!(figures["figures"].pointer(place).unwrap(), count(&summary, table), "{place}");
    }
    for stage in ["tpc", "its", "match", "vertices", "trd", "refit"] {
        assert!(summary["stage_seconds"][stage].is_f64(), "{stage}");
    }
    for part in ["tpc", "its", "matching"] {
        assert!(figures["scores"][part]["efficiency"].as_f64() > Some(0.8), "{part}");
    }
    let text = scratch.succeed("evaluate out --truth frame");
    assert!(["Efficiency", "TPC", "Silicon", "Matched", "Vertices"].iter().all(|word| text.contains(word)));
}

#[test]
fn results_from_digits_clusters_and_points_are_drawn_without_their_frame() {
    let (digits, points) = (Scratch::with_frame(""), Scratch::with_frame("--points"));
    digits.succeed("run frame -o clusters --steps clusters --backend cpu");
    for (scratch, input) in
        [(&digits, "frame"), (&digits, "clusters/tpc_clusters.parquet --detector star"), (&points, "frame")]
    {
        let summary = scratch.run(&format!("{input} --backend cpu"));
        scratch.succeed("report out -o page.html");
        let page = data_of(scratch, "page.html");
        let tracks = page["scene"]["tracks"].as_array().unwrap();
        let hits: u64 = tracks.iter().map(|track| track["hits"][1].as_u64().unwrap()).sum();
        assert!(hits > 0 && hits == count(&summary, "tpc_track_clusters"), "{input}");
        assert_eq!(page["notes"], Value::Array(Vec::new()));
    }
}

#[test]
fn results_in_memory_give_the_figures_of_their_files() {
    let scratch = Scratch::with_frame("");
    let mut options = EngineOptions::default();
    options.backends = "cpu".parse().unwrap();
    let (path, quiet) = (scratch.path("frame"), &|_| {});
    let engine = Engine::new(Config::load(None, Some(&path), &[]).unwrap(), &options).unwrap();
    let results = engine.reconstruct(&engine.load(&path, quiet).unwrap(), &[], quiet).unwrap();
    results.write(&scratch.path("out"), quiet).unwrap();
    scratch.succeed("report out -o figures.json --truth frame");

    let (truth, mut options) = (Tables::at(&path).unwrap(), ReportOptions::default());
    options.truth = Some(&truth);
    let figures: Value = serde_json::from_str(&results.report(&options).unwrap().json()).unwrap();
    assert_eq!(figures, scratch.json("figures.json"));
    let scores = serde_json::to_string(&driftline::evaluate(&results.to_tables(), &truth).unwrap()).unwrap();
    assert_eq!(serde_json::from_str::<Value>(&scores).unwrap(), figures["scores"]);
}

#[test]
fn another_programs_lists_are_scored() {
    let scratch = Scratch::new();
    // Four particles of five hits. The third's track takes a hit of the fourth, which has none.
    let hits = Vec::from_iter((0..20).map(|hit| vec![f64::from(hit % 5), f64::from(hit / 5)]));
    scratch.write("frame/its_hit_truth.csv", csv(&["layer", "particle_id"], &hits));
    let lists = (0..14).chain([19]).map(|hit| vec![f64::from((hit / 5).min(2)), f64::from(hit)]);
    scratch.write("theirs/its_track_hits.csv", csv(&["track_id", "hit_id"], &Vec::from_iter(lists)));
    let strict = &scores(&scratch, "theirs")["its"];
    assert_eq!([&strict["efficiency"], &strict["fake_rate"]], [0.5, 1.0 / 3.0]);
    assert_eq!(strict["losses"], serde_json::json!({"impure": 1, "not_found": 1}));
    assert_eq!(scores(&scratch, "theirs --its-purity 0.75")["its"]["efficiency"], 0.75);
    scratch
        .fail("evaluate theirs --truth frame --its-purity 75", "its_purity is 75, but must be from 0 to 1");
}

#[test]
fn bad_input_is_named_and_no_other_file_is_replaced() {
    let scratch = Scratch::with_frame("--points");
    scratch.run("frame --backend cpu");
    scratch.write("empty/notes.txt", "mine");
    scratch.fail("report missing -o page.html", "missing");
    scratch.fail("report empty -o page.html", "holds no table of a result");
    scratch.fail("evaluate frame --truth frame", "has neither tpc_track_clusters nor its_track_hits");
    scratch.fail("evaluate out --truth empty", "has no `particle_id`");
    scratch.fail("report out -o out/summary.json", "would be replaced, but is not a report");
    scratch.fail("report out -o empty/notes.txt", "would be replaced, but is not a report");
    for file in ["page.html", "page.html", "figures.json", "figures.json"] {
        scratch.succeed(&format!("report out -o {file}"));
    }
}
