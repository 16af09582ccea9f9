//! The presets, and what validation refuses.

use driftline_detector::{Detector, Pads, Shape, SiliconLayer, presets};

fn parse(text: &str) -> Detector {
    let mut table: toml::Table = text.parse().unwrap();
    assert_eq!(table.remove("version"), Some(1.into()));
    table.retain(|key, _| !["merging", "fit", "silicon_tracking", "calo"].contains(&key));
    table.try_into().unwrap()
}

fn preset(name: &str) -> Detector {
    parse(presets::text(name).unwrap())
}

fn plane() -> Detector {
    parse(include_str!("../examples/test-beam.toml"))
}

#[test]
fn presets_are_valid_and_have_their_rows() {
    let expected = [(152, 245.65), (159, 245.85), (48, 75.367), (53, 119.0), (45, 189.2)];
    for (name, (count, last)) in presets::WITH_TPC.iter().copied().zip(expected) {
        let detector = preset(name);
        assert_eq!((detector.name.as_str(), detector.validate()), (name, Ok(())));
        let rows = detector.tpc.pad_rows();
        assert_eq!(rows.len(), count);
        assert!((rows[count - 1].x - last).abs() < 1e-3, "{name}");
    }
    for name in presets::NAMES {
        assert_eq!(
            (preset(name).validate(), preset(name).has_tpc()),
            (Ok(()), presets::WITH_TPC.contains(&name))
        );
    }
    assert_eq!(plane().validate(), Ok(()));
    assert_eq!(presets::text("ALICE"), presets::text("alice"));
    assert_eq!(presets::text("atlas"), None);
}

#[test]
fn alice_has_its_524160_pads() {
    let tpc = preset("alice").tpc;
    assert_eq!(tpc.pad_rows().iter().map(|row| row.pads).sum::<u32>() * tpc.all_sectors(), 524_160);
    assert!((tpc.sector_angle(19).to_degrees() - 30.0).abs() < 1e-5);
}

#[test]
fn fitted_pads_leave_the_edge_gap_free() {
    for name in ["alice-run1", "sphenix", "mpd"] {
        let tpc = preset(name).tpc;
        for row in tpc.pad_rows() {
            let spare = 0.5 * tpc.sector_width(row.x) - row.half_length() - tpc.edge_gap;
            assert!((-1e-4..0.5 * row.pad_width + 1e-4).contains(&spare), "{name}: {row:?}");
        }
    }
}

#[test]
fn faults_are_named_by_key_and_cause() {
    type Fault = (fn(&mut Detector), &'static str, &'static str);
    let faults: [Fault; 18] = [
        (|d| d.field.bz = f32::NAN, "field.bz", "NaN is out of range"),
        (|d| d.tpc.sectors = 2, "tpc.sectors", "3 or more"),
        (|d| d.tpc.sectors = 1025, "tpc.sectors", "1024"),
        (|d| d.tpc.shape = Shape::Plane, "tpc.sectors", "a plane has 1"),
        (|d| d.tpc.sectors = 24, "tpc.rows.0.pads", "the sector is"),
        (|d| d.tpc.sides = 0, "tpc.sides", "from 1 to 2"),
        (|d| d.tpc.edge_gap = 20.0, "tpc.edge_gap", "no room"),
        (|d| d.tpc.time_bin = 200.0, "tpc.time_bin", "time bins"),
        (|d| d.tpc.rows.clear(), "tpc.rows", "no pad rows"),
        (|d| d.tpc.rows[1].count = u32::MAX, "tpc.rows", "4096"),
        (|d| d.tpc.rows[1].count = 14, "tpc.rows.1.pads", "15 numbers for 14 rows"),
        (|d| d.tpc.rows[1].x = 97.5, "tpc.rows.1.x", "overlap"),
        (|d| d.tpc.rows.swap(8, 9), "tpc.rows.9.x", "ascend"),
        (|d| d.tpc.rows[0].pad_height = Some(1.0), "tpc.rows.0.pitch", "overlap"),
        (|d| d.tpc.rows[2].pads = Some(Pads::Each(16_001)), "tpc.rows.2.pads", "16000"),
        (|d| d.tpc.gas.density = f32::INFINITY, "tpc.gas.density", "inf"),
        (|d| d.tpc.electronics.pedestal = 1023.0, "tpc.electronics.pedestal", "1022"),
        (|d| d.material[3].radius = 0.0, "material.3.radius", "out of range"),
    ];
    for (spoil, key, cause) in faults {
        let mut detector = preset("alice");
        spoil(&mut detector);
        let error = detector.validate().unwrap_err();
        assert!(error.key == key && error.reason.contains(cause), "{key}: got {error}");
    }
}

#[test]
fn a_plane_may_lie_anywhere_but_needs_its_pads() {
    let mut detector = plane();
    detector.tpc.rows[0].x = -10.0;
    assert_eq!(detector.validate(), Ok(()));
    detector.tpc.rows[0].pads = None;
    assert_eq!(detector.validate().unwrap_err().key, "tpc.rows.0.pads");
}

#[test]
fn silicon_needs_no_chamber_and_its_faults_are_named() {
    let layers = "[[silicon.layers]]\nradius = 4\n[[silicon.layers]]\nz = -30\nr_range = [2, 9]";
    let tracker = parse(&format!("version = 1\n{layers}"));
    assert_eq!((tracker.validate(), tracker.has_tpc(), tracker.has_silicon()), (Ok(()), false, true));
    type Fault = (fn(&mut Vec<SiliconLayer>), &'static str, &'static str);
    let faults: [Fault; 9] = [
        (|l| l[0].radius = None, ".0.radius", "is missing"),
        (|l| l[0].z = Some(1.0), ".0.z", "cannot go with a radius"),
        (|l| l[0].r_range = Some([1.0, 2.0]), ".0.r_range", "is for a disc"),
        (|l| l[1].z_range = Some([1.0, 2.0]), ".1.z_range", "is for a cylinder"),
        (|l| l[1].r_range = Some([9.0, 2.0]), ".1.r_range", "must rise"),
        (|l| l[0].depth = 3.0, ".0.depth", "from 0.0 to 2.0"),
        (|l| l[1].resolution[1] = 0.0, ".1.resolution.1", "out of range"),
        (|l| l[1].rotation[2] = f32::NAN, ".1.rotation.2", "NaN"),
        (|l| l.resize(256, l[0].clone()), "", "limit of 255"),
    ];
    for (spoil, key, cause) in faults {
        let mut detector = tracker.clone();
        spoil(&mut detector.silicon.layers);
        let error = detector.validate().unwrap_err();
        assert!(error.key == format!("silicon.layers{key}") && error.reason.contains(cause), "{error}");
    }
    assert_eq!(parse("version = 1\nbeam.sigma_z = 0").validate().unwrap_err().key, "beam.sigma_z");
}

#[test]
fn the_silicon_example_is_valid() {
    let detector = parse(include_str!("../examples/atlas-run1.toml"));
    assert_eq!((detector.validate().is_ok(), detector.silicon.layers.len()), (true, 31));
}
