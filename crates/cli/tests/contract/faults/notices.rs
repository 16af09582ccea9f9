//! Settings that cannot have the effect that they seem to ask for.

use crate::support::{Scratch, count, warns};

#[test]
fn a_tpc_of_under_three_rows_says_that_it_finds_no_tracks() {
    let scratch = Scratch::new();
    let plane = include_str!("../../../../detector/examples/test-beam.toml");
    for rows in 1..=3 {
        scratch.write("plane.toml", plane.replace("count = 32", &format!("count = {rows}")));
        scratch.succeed("simulate -o frame --detector plane.toml");
        let summary = scratch.run("frame");
        assert_eq!(count(&summary, "tpc_tracks") == 0, rows < 3);
        assert_eq!(warns(&summary, "no TPC tracks can be found: a track needs 3 pad rows"), rows < 3);
        assert!(!warns(&scratch.run("frame --steps clusters"), "no TPC tracks"));
    }
}

#[test]
fn a_network_says_that_it_is_not_used_on_clusters_unless_it_made_them() {
    let (scratch, network) = (Scratch::new(), "--set clusters.network=builtin");
    let is_idle = |input: &str| warns(&scratch.run(input), "is not used on tpc_");
    scratch.succeed("simulate -o frame --collisions 1");
    scratch.succeed("simulate -o points --collisions 1 --points");
    scratch.succeed("run frame -o plain --steps clusters");
    scratch.succeed(&format!("run frame -o judged --steps clusters {network}"));
    assert!(is_idle(&format!("plain {network}")) && is_idle(&format!("points {network}")));
    assert!(!is_idle("plain") && !is_idle("judged") && !is_idle(&format!("frame {network}")));
}
