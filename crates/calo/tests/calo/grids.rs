//! The cells and neighbours of regular calorimeters.

use driftline_calo::{Config, Geometry, GeometryError, Neighbours};
use driftline_detector::Detector;

use crate::toy::calorimeter;

fn neighbours(layers: &str, neighbours: Neighbours, cell: u32) -> Vec<u32> {
    let geometry =
        Geometry::regular(&calorimeter(layers), &Config { neighbours, ..Config::default() }).unwrap();
    assert_eq!(geometry.one_way_pairs(), 0);
    let mut found: Vec<_> = geometry.neighbours(cell).collect();
    found.sort_unstable();
    found
}

#[test]
fn neighbours_cross_pi_the_mirror_and_changes_of_granularity() {
    // Cells 0 to 15 and their image, 16 to 31; then a ring of 4, turned by half a cell of the first; then a ring of 2.
    let layers = "{ radius = 100, eta = [0, 1], cells = [2, 8], noise = 1, mirror = true },
                  { radius = 120, eta = [0, 0.5], phi = [-2.7489, 3.5343], cells = [1, 4], noise = 1 },
                  { radius = 140, eta = [0, 1], cells = [1, 2], noise = 1 }";
    assert_eq!(neighbours(layers, Neighbours::Faces, 0), [1, 7, 8, 24]);
    assert_eq!(neighbours(layers, Neighbours::Layer, 0), [1, 7, 8, 9, 15, 24, 25, 31]);
    assert_eq!(neighbours(layers, Neighbours::All, 0), [1, 7, 8, 9, 15, 24, 25, 31, 32, 35]);
    assert_eq!(neighbours(layers, Neighbours::All, 35), [0, 6, 7, 32, 34, 36, 37]);
    // The second layer ends short of this cell.
    assert_eq!(neighbours(layers, Neighbours::All, 8), [0, 1, 7, 9, 15, 36]);
    assert_eq!(neighbours(layers, Neighbours::Corners, 8), [0, 1, 7, 9, 15, 36, 37]);
}

#[test]
fn planes_meet_only_on_their_side_of_the_mirror() {
    let layers = "{ z = 100, x = [0, 4], y = [0, 4], cells = [2, 2], noise = 1, mirror = true },
                  { z = 110, x = [0, 4], y = [0, 2], cells = [1, 1], noise = 1, mirror = true }";
    assert_eq!(neighbours(layers, Neighbours::All, 8), [0, 2]);
    assert_eq!(neighbours(layers, Neighbours::All, 9), [4, 6]);
    let cell = Geometry::regular(&calorimeter(layers), &Config::default()).unwrap().cells()[5];
    assert_eq!((cell.position, cell.volume), ([1.0, 3.0, -100.0], Some(40.0)));
}

#[test]
fn opposite_end_caps_do_not_meet_but_a_stack_through_the_origin_does() {
    let planes = |keys: &[&str]| {
        let plane = |keys| format!("{{ {keys}, x = [0, 4], y = [0, 4], cells = [1, 1], noise = 1 }}");
        Vec::from_iter(keys.iter().map(plane)).join(",")
    };
    assert_eq!(neighbours(&planes(&["z = 300", "z = -300", "z = 310"]), Neighbours::All, 0), [2]);
    assert_eq!(neighbours(&planes(&["z = 300, mirror = true", "z = -310"]), Neighbours::All, 2), [1]);
    assert_eq!(neighbours(&planes(&["z = -15", "z = -5", "z = 5"]), Neighbours::All, 1), [0, 2]);
    let calorimeter = calorimeter(&planes(&["z = 300, layer = 0", "z = -300, layer = 0"]));
    let refusal = Detector { calorimeter, ..Detector::default() }.validate().err();
    assert_eq!(refusal.map(|refusal| refusal.to_string()), None);
}

#[test]
fn a_cell_over_too_many_others_is_refused() {
    let layers = "{ z = 1, x = [0, 4], y = [0, 4], cells = [100, 100], noise = 1 },
                  { z = 11, x = [0, 4], y = [0, 4], cells = [1, 1], noise = 1 }";
    let refusal = Geometry::regular(&calorimeter(layers), &Config::default()).err();
    assert_eq!(refusal, Some(GeometryError::Crowded(10_000)));
}

#[test]
fn senseless_layers_are_refused_by_key() {
    for (layer, expected) in [
        ("radius = 99, eta = [0, 1], cells = [2, 2]", "0.noise: is missing"),
        ("radius = 99, eta = [0, 1], cells = [2, 2], noise = -1", "0.noise: -1.0 is out of range"),
        ("radius = 99, eta = [1, 0], cells = [2, 2], noise = 1", "0.eta: must rise"),
        ("radius = 99, x = [0, 1], y = [0, 1], cells = [2, 2], noise = 1", "0.eta: give either"),
        ("z = -99, eta = [1, 2], cells = [2, 2], noise = 1", "0.eta: an end cap"),
        ("radius = 99, eta = [0, 1], phi = [0, 360], cells = [2, 2], noise = 1", "0.phi: 360.0 is out"),
        ("radius = 99, eta = [-1, 1], cells = [2, 2], noise = 1, mirror = true", "its own mirror image"),
        ("radius = 99, eta = [0, 1], cells = [60000, 60000], noise = 1", "cells exceed the limit"),
    ] {
        let detector =
            Detector { calorimeter: calorimeter(&format!("{{ {layer} }}")), ..Detector::default() };
        let message = detector.validate().unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}
