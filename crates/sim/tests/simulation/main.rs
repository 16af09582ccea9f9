//! The simulation against what its physics predicts.

mod layers;

use std::collections::BTreeMap;
use std::sync::Mutex;

use driftline_detector::{Detector, Readout, Shape, Shell, presets};
use driftline_sim::{
    Crossing, Digit, Launch, Options, Particle, Simulated, System, simulate, simulate_particles,
};

const PLANE: &str = include_str!("../../../detector/examples/test-beam.toml");

fn detector(name: &str) -> Detector {
    let mut table: toml::Table = presets::text(name).unwrap_or(PLANE).parse().unwrap();
    table.retain(|key, _| ["name", "field", "beam", "tpc", "silicon", "trd", "material"].contains(&key));
    table.try_into().unwrap()
}

/// With nothing that scatters or slows a particle.
fn empty(name: &str) -> Detector {
    let mut detector = detector(name);
    detector.material.clear();
    detector.silicon.layers.clear();
    detector.trd.layers.clear();
    (detector.tpc.gas.density, detector.tpc.gas.radiation_length) = (0.0, 1e30);
    detector
}

/// With every signal kept as it is, in fine counts.
fn noiseless(mut detector: Detector) -> Detector {
    let electronics = &mut detector.tpc.electronics;
    (electronics.noise, electronics.threshold, electronics.pedestal) = (0.0, 0.0, 0.0);
    (electronics.adc_per_electron, electronics.adc_max) = (100.0, 65_535.0);
    detector
}

fn shoot(detector: &Detector, launches: &[Launch], digits: bool) -> Simulated {
    simulate_particles(detector, launches, &Options { digits, ..Options::default() }, &|_| ()).unwrap()
}

fn pion(pt: f32, phi: f32, tan_lambda: f32) -> Launch {
    Launch { momentum: [pt * phi.cos(), pt * phi.sin(), pt * tan_lambda], ..Launch::default() }
}

/// Copies of a particle, one drift time apart.
fn repeated(launch: Launch, count: u32) -> Vec<Launch> {
    (0..count).map(|number| Launch { time: 101.37 * f64::from(number), ..launch }).collect()
}

fn mean_and_rms(values: impl IntoIterator<Item = f64>) -> (f64, f64) {
    let values: Vec<f64> = values.into_iter().collect();
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    (mean, (values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / values.len() as f64).sqrt())
}

#[track_caller]
fn assert_near(found: f64, expected: f64, tolerance: f64) {
    assert!((found - expected).abs() <= tolerance, "{found} is not within {tolerance} of {expected}");
}

fn norm(vector: [f32; 3]) -> f64 {
    vector.iter().map(|&x| f64::from(x).powi(2)).sum::<f64>().sqrt()
}

/// Local x and y of a position in a crossing's sector.
fn local(detector: &Detector, crossing: &Crossing, [x, y, _]: [f32; 3]) -> (f64, f64) {
    let (sin, cos) = detector.tpc.sector_angle(crossing.sector.into()).sin_cos();
    let (x, y) = (f64::from(x) * cos + f64::from(y) * sin, f64::from(y) * cos - f64::from(x) * sin);
    if detector.tpc.shape == Shape::Cylindrical { (x.hypot(y), x.hypot(y) * y.atan2(x)) } else { (x, y) }
}

/// A particle's digits in one row: their sum, and their centroid and variance along the row and in z.
struct Cluster {
    crossing: Crossing,
    charge: f64,
    y: (f64, f64),
    z: (f64, f64),
}

fn clusters(detector: &Detector, frame: &Simulated) -> Vec<Cluster> {
    let (tpc, rows) = (&detector.tpc, detector.tpc.pad_rows());
    let mut groups: BTreeMap<_, Vec<&Digit>> = BTreeMap::new();
    for digit in &frame.digits {
        groups.entry((digit.particle_id, digit.sector, digit.row)).or_default().push(digit);
    }
    let cluster = |crossing: &Crossing| {
        let digits = groups.get(&(crossing.particle_id, crossing.sector, crossing.row))?;
        let weight = |digit: &Digit| f64::from(digit.adc) - f64::from(tpc.electronics.pedestal);
        let charge: f64 = digits.iter().map(|digit| weight(digit)).sum();
        let moments = |of: &dyn Fn(&Digit) -> f64| {
            let mean = digits.iter().map(|digit| weight(digit) * of(digit)).sum::<f64>() / charge;
            (
                mean,
                digits.iter().map(|digit| weight(digit) * (of(digit) - mean).powi(2)).sum::<f64>() / charge,
            )
        };
        let side = if u32::from(crossing.sector) < tpc.sectors { 1.0 } else { -1.0 };
        let row = rows[usize::from(crossing.row)];
        let pitch = f64::from(row.pad_width) * if tpc.mirror_pads { side } else { 1.0 };
        let start = frame.particles[crossing.particle_id as usize].time + f64::from(tpc.time_offset);
        let drift =
            |bin: u32| (f64::from(bin) * f64::from(tpc.time_bin) - start) * f64::from(tpc.drift_velocity);
        Some(Cluster {
            crossing: *crossing,
            charge,
            y: moments(&|digit| (f64::from(digit.pad) - 0.5 * f64::from(row.pads - 1)) * pitch),
            z: moments(&|digit| side * (f64::from(tpc.drift_length) - drift(digit.time))),
        })
    };
    frame.crossings.iter().filter_map(cluster).collect()
}

#[test]
fn paths_are_helices_that_bend_by_the_lorentz_force() {
    for (name, bz, charge) in [("alice", 0.5, 1), ("alice", -0.5, 1), ("sphenix", 1.4, -1)] {
        let mut detector = empty(name);
        detector.field.bz = bz;
        let rows = detector.tpc.pad_rows();
        let frame = shoot(&detector, &[Launch { charge, ..pion(0.5, 0.0, 0.5) }], false);
        assert!(frame.crossings.len() > rows.len() * 3 / 4);
        // Seen from +z, a positive particle turns clockwise in a positive field.
        let centre = -0.5 / (0.002_997_924_58 * f64::from(bz) * f64::from(charge));
        for crossing in &frame.crossings {
            let [x, y, z] = crossing.position.map(f64::from);
            assert_near(x.hypot(y - centre), centre.abs(), 1e-4);
            assert_near(z, 0.5 * centre * (x / centre).asin(), 1e-3);
            assert_near(crossing.momentum[1].into(), 0.5 * x / centre, 1e-6);
            assert_near(
                local(&detector, crossing, crossing.position).0,
                rows[usize::from(crossing.row)].x.into(),
                1e-4,
            );
        }
        assert_eq!(frame.particles[0].tpc_position, Some(frame.crossings[0].position));
    }
}

#[test]
fn gas_and_shells_scatter_and_slow() {
    let launches = vec![pion(0.5, 10f32.to_radians(), 0.0); 3000];
    let beta = 0.5 / 0.5f64.hypot(0.13957);
    let mut gas = detector("alice");
    gas.material.clear();
    gas.silicon.layers.clear();
    let mut shell = empty("alice");
    shell.material.push(Shell { radius: 150.0, x_over_x0: 0.02, areal_density: 0.5 });
    let core = 0.02 * (0.0136 / 0.0141 * (1.0 + 0.038 * 0.02f64.ln())).powi(2);
    // From the first row to the last: radiation lengths, g/cm², and the loss in GeV cm²/g.
    let cases = [(gas, 160.425 / 28_811.7f64, 160.425 * 1.025e-3, 1.74e-3), (shell, core, 0.5, 1.76e-3)];
    for (mut detector, thickness, areal_density, stopping) in cases {
        detector.field.bz = 0.0;
        let frame = shoot(&detector, &launches, false);
        let paths: Vec<_> = frame.crossings.chunk_by(|a, b| a.particle_id == b.particle_id).collect();
        assert!(paths.iter().all(|path| path.len() == 152));
        let change = |of: fn([f32; 3]) -> f64| {
            mean_and_rms(paths.iter().map(|path| of(path[151].momentum) - of(path[0].momentum)))
        };
        let expected = 0.0141 / (beta * 0.5) * thickness.sqrt();
        assert_near(change(|p| p[1].atan2(p[0]).into()).1 / expected, 1.0, 0.04);
        assert_near(change(|p| f64::from(p[2]) / norm(p)).1 / expected, 1.0, 0.04);
        assert_near(-change(norm).0 * beta / (areal_density * stopping), 1.0, 0.03);
    }
}

#[test]
fn points_are_smeared_along_their_row_by_the_resolution_and_their_angle() {
    for name in ["alice", "sphenix", "plane"] {
        let detector = detector(name);
        let options = Options { collisions: 10, primaries: Some(40), digits: false, ..Options::default() };
        let frame = simulate(&detector, &options, &|_| ()).unwrap();
        let rows = detector.tpc.pad_rows();
        let errors = frame.points.iter().zip(&frame.crossings).map(|(point, crossing)| {
            let (found, truth) = (
                local(&detector, crossing, [point.x, point.y, point.z]),
                local(&detector, crossing, crossing.position),
            );
            assert_near(found.0, truth.0, 1e-3);
            let next = local(
                &detector,
                crossing,
                std::array::from_fn(|k| crossing.position[k] + 0.1 * crossing.momentum[k]),
            );
            let lever = 0.17 * f64::from(rows[usize::from(crossing.row)].pad_height) / (next.0 - truth.0);
            let widening = if name == "sphenix" { next.0 / truth.0 } else { 1.0 };
            let error_y =
                f64::from(detector.tpc.point_resolution_y).hypot(lever * (next.1 / widening - truth.1));
            let error_z = f64::from(detector.tpc.point_resolution_z)
                .hypot(lever * 0.1 * f64::from(crossing.momentum[2]));
            ((found.1 - truth.1) / error_y, f64::from(point.z - crossing.position[2]) / error_z)
        });
        let (y, z): (Vec<f64>, Vec<f64>) = errors.unzip();
        assert_near(mean_and_rms(y).1, 1.0, 0.03);
        assert_near(mean_and_rms(z).1, 1.0, 0.03);
    }
}

#[test]
fn centroids_lie_on_the_track_on_both_sides() {
    for (name, phi, z) in
        [("alice", 0.25, 100.0), ("alice", 0.25, -100.0), ("sphenix", 0.1, -50.0), ("plane", 0.05, 20.0)]
    {
        let mut detector = noiseless(detector(name));
        detector.tpc.readout = Readout::Continuous;
        let frame =
            shoot(&detector, &repeated(Launch { vertex: [0.0, 0.0, z], ..pion(5.0, phi, 0.1) }, 60), true);
        let clusters = clusters(&detector, &frame);
        assert!(clusters.len() * 100 > frame.crossings.len() * 99 && clusters.len() > 1500);
        let y = clusters.iter().map(|c| c.y.0 - local(&detector, &c.crossing, c.crossing.position).1);
        assert_near(mean_and_rms(y).0, 0.0, 0.003);
        assert_near(
            mean_and_rms(clusters.iter().map(|c| c.z.0 - f64::from(c.crossing.position[2]))).0,
            0.0,
            0.003,
        );
    }
}

#[test]
fn charge_and_width_follow_from_gas_and_electronics() {
    let mut detector = noiseless(empty("plane"));
    detector.tpc.gas.attachment = 0.05;
    let launch = Launch { vertex: [-2.0, 0.07, 10.0], ..pion(3.6 * 0.13957, 0.0, 0.0) };
    let clusters = clusters(&detector, &shoot(&detector, &repeated(launch, 600), true));
    let expected = 100.0 * 95.0 * 0.7 * (-0.05 * 40.0 / 7.8f64).exp();
    assert_near(mean_and_rms(clusters.iter().map(|c| c.charge)).0 / expected, 1.0, 0.02);

    let mut charges: Vec<f64> = clusters.iter().map(|c| c.charge / expected).collect();
    charges.sort_by(f64::total_cmp);
    let quantile = |share: f64| charges[(share * charges.len() as f64) as usize];
    assert!(quantile(0.5) < 0.92 && quantile(0.99) - quantile(0.5) > 3.0 * (quantile(0.5) - quantile(0.01)));

    let variance = |of: fn(&Cluster) -> (f64, f64)| {
        mean_and_rms(clusters.iter().map(|c| of(c).1)).0
            + mean_and_rms(clusters.iter().map(|c| of(c).0)).1.powi(2)
    };
    // Diffusion over 40 cm, the response, and the size of a cell.
    assert_near(variance(|c| c.y) / (0.03f64.powi(2) * 40.0 + 0.08 * 0.08 + 0.3 * 0.3 / 12.0), 1.0, 0.02);
    let (shaper, bin) = (7.8 * 0.12f64, 7.8 * 0.04f64);
    assert_near(
        variance(|c| c.z) / (0.022f64.powi(2) * 40.0 + shaper * shaper * 5.0 / 16.0 + bin * bin / 12.0),
        1.0,
        0.02,
    );
}

#[test]
fn ionisation_depends_on_speed_and_charge() {
    let detector = noiseless(detector("plane"));
    let mean_charge = |mass: f32, charge: i8| {
        let launch = Launch { vertex: [-2.0, 0.0, 25.0], mass, charge, ..pion(0.5, 0.0, 0.0) };
        shoot(&detector, &repeated(launch, 200), true)
            .digits
            .iter()
            .map(|digit| f64::from(digit.adc))
            .sum::<f64>()
    };
    let pion = mean_charge(0.13957, 1);
    assert_near(mean_charge(0.000_511, 1) / pion, 1.47, 0.06);
    assert_near(mean_charge(0.938, 1) / pion, 3.2, 0.15);
    assert_near(mean_charge(0.13957, 2) / pion, 4.0, 0.15);
}

#[test]
fn noise_fires_its_share_of_cells_and_signals_saturate() {
    let mut detector = detector("alice");
    (detector.tpc.electronics.pedestal, detector.tpc.electronics.adc_max) = (50.0, 90.0);
    let frame = shoot(&detector, &[], true);
    assert_near(frame.digits.len() as f64 / (524_160.0 * f64::from(frame.time_bins)), 1.35e-3, 1.5e-5);
    assert!(frame.digits.iter().all(|digit| digit.particle_id == -1 && (53..=57).contains(&digit.adc)));

    let frame = shoot(&detector, &[Launch { mass: 0.938, ..pion(0.4, 0.2, 0.3) }], true);
    assert_eq!(frame.digits.iter().map(|digit| digit.adc).max(), Some(90));
}

#[test]
fn loopers_turn_until_the_cap_and_tracks_cross_the_cathode() {
    let detector = empty("alice");
    let looper = [Launch { vertex: [160.0, 0.0, 10.0], ..pion(0.03, 0.0, 0.1) }];
    let options = Options { max_path: Some(500.0), digits: false, ..Options::default() };
    let frame = simulate_particles(&detector, &looper, &options, &|_| ()).unwrap();
    // A turn is 126 cm long, and crosses each row twice.
    assert_eq!(frame.crossings.iter().filter(|crossing| crossing.row == 100).count(), 8);
    assert_near(frame.crossings.last().unwrap().position[2].into(), 10.0 + 49.75, 0.5);

    let frame =
        shoot(&noiseless(detector), &[Launch { vertex: [0.0, 0.0, -16.0], ..pion(20.0, 0.17, 0.1) }], true);
    assert!(frame.crossings.iter().all(|c| c.sector == if c.position[2] < 0.0 { 18 } else { 0 }));
    assert!(frame.digits.iter().all(|digit| if digit.sector == 18 {
        digit.row < 91
    } else {
        digit.row > 83
    }));
    assert_eq!((frame.crossings[0].sector, frame.crossings[151].sector), (18, 0));
}

#[test]
fn collisions_have_their_rate_multiplicity_and_spectrum() {
    let options = Options { collisions: 3000, max_path: Some(0.0), digits: false, ..Options::default() };
    let frame = simulate(&detector("alice"), &options, &|_| ()).unwrap();
    assert_near(frame.collisions[2999].time / 3000.0, 2.0, 0.12);
    assert_near(mean_and_rms(frame.collisions.iter().map(|c| c.position[2].into())).1, 6.0, 0.2);
    let (primaries, secondaries): (Vec<&Particle>, Vec<_>) =
        frame.particles.iter().partition(|particle| particle.primary);
    assert_near(primaries.len() as f64 / 3000.0, 18.0, 1.0);
    assert_near(secondaries.len() as f64 / primaries.len() as f64, 0.25, 0.01);
    assert!(secondaries.iter().all(|particle| particle.vertex[0].hypot(particle.vertex[1]) > 3.0));
    let pions = primaries.iter().filter(|particle| particle.pdg == 211 * i32::from(particle.charge));
    assert_near(pions.clone().count() as f64 / primaries.len() as f64, 0.81, 0.01);
    assert_near(mean_and_rms(pions.map(|pion| pion.momentum[0].hypot(pion.momentum[1]).into())).0, 0.5, 0.01);
}

#[test]
fn every_kind_of_detector_gives_ordered_digits_on_its_pads() {
    let mut detectors: Vec<_> =
        presets::WITH_TPC.iter().chain(&["plane"]).map(|name| detector(name)).collect();
    let mut ring = detector("sphenix");
    (ring.tpc.sectors, ring.tpc.sides, ring.tpc.edge_gap, ring.field.bz) = (1, 1, 0.0, 0.0);
    detectors.push(ring);
    for detector in detectors.into_iter().filter(Detector::has_tpc) {
        let options = Options { collisions: 2, primaries: Some(8), ..Options::default() };
        let frame = simulate(&detector, &options, &|_| ()).unwrap();
        let (tpc, rows) = (&detector.tpc, detector.tpc.pad_rows());
        assert_eq!(frame.events, (tpc.readout == Readout::Triggered).then_some(2));
        let key = |digit: &Digit| (digit.event, digit.sector, digit.row, digit.time, digit.pad);
        assert!(frame.digits.is_sorted_by(|a, b| key(a) < key(b)));
        for digit in &frame.digits {
            assert!(u32::from(digit.sector) < tpc.all_sectors() && digit.time < frame.time_bins);
            assert!(u32::from(digit.pad) < rows[usize::from(digit.row)].pads);
            assert!(
                digit.particle_id < 0 || frame.particles[digit.particle_id as usize].event == digit.event
            );
        }
        let seen = clusters(&detector, &frame).len();
        assert!(seen > 200 && seen * 100 > frame.crossings.len() * 95, "{}: {seen}", detector.name);
    }
}

#[test]
fn the_seed_alone_fixes_the_frame() {
    let run = |threads, seed| {
        let shares = Mutex::new(Vec::new());
        let options = Options { collisions: 3, seed, ..Options::default() };
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let frame = pool.install(|| {
            simulate(&detector("sphenix"), &options, &|share| shares.lock().unwrap().push(share))
        });
        let shares = shares.into_inner().unwrap();
        assert!(shares.is_sorted() && shares.last() == Some(&1.0));
        frame.unwrap()
    };
    assert!(run(1, 7) == run(3, 7));
    assert!(run(1, 7).digits != run(1, 8).digits);
}

#[test]
fn absurd_requests_are_refused() {
    let alice = detector("alice");
    let default = Options::default;
    for (options, message) in [
        (Options { collisions: u32::MAX, ..default() }, "from 0 to 1000000"),
        (Options { rate_khz: Some(f64::NAN), ..default() }, "rate_khz: NaN"),
        (Options { rate_khz: Some(0.001), ..default() }, "time bins, past the limit of 4194304"),
        (Options { collisions: 10_000, system: System::PbPb, ..default() }, "row crossings"),
        (Options { collisions: 500, rate_khz: Some(1.0), ..default() }, "noise digits"),
    ] {
        let error = simulate(&alice, &options, &|_| ()).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
    let error = simulate_particles(&alice, &[Launch::default(), pion(0.0, 0.0, 0.0)], &default(), &|_| ());
    assert!(error.unwrap_err().to_string().starts_with("particle 1, momentum"));
    assert!(simulate(&Detector::default(), &default(), &|_| ()).is_err());
}
