//! Empty, odd and crowded input.

use driftline_its::{Error, RawHit};

use crate::bench::{Bench, launch, pions, raw_hits, spread};

#[test]
fn a_few_hits_give_no_track() {
    let bench = Bench::new("alice");
    let hits = raw_hits(&bench.shoot(&pions(1, 1.0, 0.5)));
    for count in 0..4 {
        assert!(bench.track(&hits[..count]).tracks.is_empty());
    }
    assert_eq!(bench.track(&hits).lists, [(0..7).collect::<Vec<_>>()]);
}

#[test]
fn strays_and_repeats_are_counted_and_do_no_harm() {
    let bench = Bench::new("alice");
    let hits = raw_hits(&bench.shoot(&pions(30, 1.0, 0.8)));
    let far = RawHit { x: 1e5, y: -1e5, z: 1e5, ..hits[0] };
    let strays = [
        far,
        RawHit { x: 0.0, y: 0.0, ..hits[0] },
        RawHit { layer: 5, ..hits[0] },
        RawHit { layer: 99, ..hits[0] },
    ];
    let (clean, spoilt) = (bench.track(&hits), bench.track(&[&hits, &hits, &strays[..]].concat()));
    assert_eq!(spoilt.lists, clean.lists);
    assert_eq!(
        (spoilt.tallies["its_hits_off_layers"], spoilt.tallies["its_repeated_hits"]),
        (4, hits.len() as u64)
    );
}

#[test]
fn a_heap_of_hits_at_one_point_is_refused() {
    let bench = Bench::new("alice");
    let hits = raw_hits(&bench.shoot(&pions(1, 1.0, 0.5)));
    let outcome = bench.start(&bench.input(&vec![hits[0]; 100_000]));
    assert!(matches!(outcome, Err(Error::TooDense { limit: 4096, .. })));
}

#[test]
fn a_narrow_jet_ends_and_says_what_it_left() {
    let mut bench = Bench::new("alice");
    let pion = |n| launch(n, 6.0 + 5.0 * spread(n, 0), 1.0 + 0.007 * spread(n, 1), 0.007 * spread(n, 2));
    let hits = raw_hits(&bench.shoot(&(0..300).map(pion).collect::<Vec<_>>()));
    bench.config.max_trials = 2000;
    let outcome = bench.track(&hits);
    assert!(
        outcome.tallies["its_crowded_searches"] > 0 && outcome.tracks.len() > 50,
        "{}",
        outcome.tracks.len()
    );
    assert_eq!(outcome, bench.track(&hits));
}

#[test]
fn a_hit_that_another_could_replace_is_left_out() {
    let mut bench = Bench::new("alice");
    let mut hits = raw_hits(&bench.shoot(&pions(1, 0.5, 0.5)));
    hits.push(RawHit { z: hits[6].z + 1e-3, ..hits[6] });
    let outcome = bench.track(&hits);
    assert_eq!((outcome.lists[0].len(), outcome.tallies["its_ambiguous_hits"]), (6, 1));
    bench.config.max_doubt = 1.0;
    assert_eq!(bench.track(&hits).lists[0].len(), 7);
}
