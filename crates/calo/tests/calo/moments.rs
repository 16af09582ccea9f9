//! Kinematics and moments against their definitions, in double precision.

use std::collections::BTreeSet;
use std::f64::consts::{PI, TAU};

use driftline_calo::{Cluster, Config, Geometry, NO_TIME, Row, Share};
use driftline_runtime::testing;

use crate::plain::Event;
use crate::toy::{Case, calorimeter};

type Vector = [f64; 3];

#[derive(Clone, Copy)]
struct Deposit {
    cell: u32,
    energy: f64,
    position: Vector,
}

fn dot(a: Vector, b: Vector) -> f64 {
    (0..3).map(|axis| a[axis] * b[axis]).sum()
}

fn unit(a: Vector) -> Vector {
    a.map(|x| x / dot(a, a).sqrt())
}

fn wrapped(angle: f64) -> f64 {
    (angle + PI).rem_euclid(TAU) - PI
}

fn eta([x, y, z]: Vector) -> f64 {
    (z / x.hypot(y)).asinh()
}

fn phi([x, y, _]: Vector) -> f64 {
    y.atan2(x)
}

fn sum(deposits: &[Deposit], value: impl Fn(&Deposit) -> f64) -> f64 {
    deposits.iter().map(value).sum()
}

/// Weighted by this power of the energy's size.
fn mean(deposits: &[Deposit], power: i32, value: impl Fn(&Deposit) -> f64) -> f64 {
    sum(deposits, |d| d.energy.abs().powi(power) * value(d)) / sum(deposits, |d| d.energy.abs().powi(power))
}

/// The eigenvalues, rising, from the characteristic cubic, and their vectors.
fn eigen(m: [Vector; 3]) -> [(f64, Vector); 3] {
    let cross = |a: Vector, b: Vector| [1, 2, 0].map(|i| a[i] * b[(i + 1) % 3] - a[(i + 1) % 3] * b[i]);
    let less = |value: f64| [0, 1, 2].map(|i| [0, 1, 2].map(|j| m[i][j] - if i == j { value } else { 0.0 }));
    let middle = (m[0][0] + m[1][1] + m[2][2]) / 3.0;
    let [a, b, c] = less(middle);
    let size = ((dot(a, a) + dot(b, b) + dot(c, c)) / 6.0).sqrt();
    let angle = (dot(a, cross(b, c)) / (2.0 * size.powi(3))).clamp(-1.0, 1.0).acos();
    [1.0, 2.0, 0.0].map(|turns| {
        let value = middle + 2.0 * size * ((angle + turns * TAU) / 3.0).cos();
        let [a, b, c] = less(value);
        let normals = [cross(a, b), cross(b, c), cross(c, a)].into_iter();
        (value, unit(normals.max_by(|u, v| dot(*u, *u).total_cmp(&dot(*v, *v))).unwrap()))
    })
}

macro_rules! check {
    ($found:expr, $expected:expr) => {
        let (found, expected): (f64, f64) = ($found.into(), $expected);
        let name = stringify!($found);
        assert!(
            (found - expected).abs() <= 1e-4 + 1e-3 * expected.abs(),
            "{name}: {found} against {expected}"
        );
    };
}

fn check_kinematics(event: &Event, cluster: &Cluster, all: &[Deposit], ahead: f64) {
    let (energy, noise) = (sum(all, |d| d.energy), |d: &Deposit| f64::from(event.about(d.cell).noise));
    check!(cluster.energy, energy);
    check!(cluster.eta, mean(all, 1, |d| eta(d.position)));
    check!(cluster.et, energy / f64::from(cluster.eta).cosh());
    check!(wrapped(f64::from(cluster.phi) - ahead - mean(all, 1, |d| wrapped(phi(d.position) - ahead))), 0.0);
    check!(cluster.eng_pos, sum(all, |d| d.energy.max(0.0)));
    check!(cluster.significance, energy / sum(all, |d| noise(d).powi(2)).sqrt());
    check!(
        cluster.cell_significance.abs(),
        all.iter().map(|d| d.energy.abs() / noise(d)).fold(0.0, f64::max)
    );
    check!(cluster.bad_cells, sum(all, |d| event.about(d.cell).is_bad.into()));
    let timed: Vec<_> =
        all.iter().copied().filter(|d| d.energy != 0.0 && event.time(d.cell).is_some()).collect();
    if !timed.is_empty() {
        let nanoseconds = |d: &Deposit| 1e3 * f64::from(event.time(d.cell).unwrap());
        let time = mean(&timed, 2, nanoseconds);
        check!(1e3 * cluster.time, time);
        check!(1e6 * cluster.second_time, mean(&timed, 2, |d| (nanoseconds(d) - time).powi(2)));
    }
}

fn check_isolation(event: &Event, cluster: &Cluster, all: &[Deposit], clustered: &BTreeSet<u32>) {
    let (mut free, mut weights) = (0.0, 0.0);
    for layer in 0..3 {
        let is_here = |cell: &u32| event.about(*cell).layer == layer;
        let own: BTreeSet<_> = all.iter().map(|d| d.cell).filter(is_here).collect();
        let around = own.iter().flat_map(|&cell| event.case.geometry.neighbours(cell)).filter(is_here);
        let border = &around.collect::<BTreeSet<_>>() - &own;
        if !border.is_empty() {
            let energy = sum(all, |d| if is_here(&d.cell) { d.energy.max(0.0) } else { 0.0 });
            free += energy * (&border - clustered).len() as f64 / border.len() as f64;
            weights += energy;
        }
    }
    check!(cluster.isolation, if weights > 0.0 { free / weights } else { 0.0 });
}

/// `hot` has the cells that count, the hottest last. Returns whether the axis was tilted.
fn check_shape(event: &Event, Cluster { shape, .. }: &Cluster, hot: &[Deposit], ahead: f64) -> bool {
    let (energy, centre) = (sum(hot, |d| d.energy), [0, 1, 2].map(|axis| mean(hot, 1, |d| d.position[axis])));
    for axis in 0..3 {
        check!(f64::from(shape.center[axis]) - centre[axis], 0.0);
    }
    check!(shape.center_mag, dot(centre, centre).sqrt());
    check!(shape.first_eta, mean(hot, 1, |d| eta(d.position)));
    check!(
        wrapped(f64::from(shape.first_phi) - ahead - mean(hot, 1, |d| wrapped(phi(d.position) - ahead))),
        0.0
    );
    let density = |d: &Deposit| 1e3 * d.energy / f64::from(event.about(d.cell).volume.unwrap());
    check!(1e3 * shape.first_eng_dens, mean(hot, 1, density));
    check!(1e6 * shape.second_eng_dens, mean(hot, 1, |d| density(d).powi(2)));
    check!(shape.eng_frac_em, mean(hot, 1, |d| event.is_in(d.cell, &event.case.config.em_layers).into()));
    check!(shape.eng_frac_max, hot[hot.len() - 1].energy / energy);
    let peaks = (0..3).filter_map(|layer| hot.iter().rfind(|d| event.about(d.cell).layer == layer));
    check!(shape.eng_frac_core, peaks.map(|d| d.energy).sum::<f64>() / energy);
    check!(shape.ptd, sum(hot, |d| d.energy.powi(2)).sqrt() / energy);
    let momentum = [0, 1, 2].map(|axis| sum(hot, |d| d.energy * unit(d.position)[axis]));
    check!(shape.mass, (energy * energy - dot(momentum, momentum)).max(0.0).sqrt());

    let offset = |d: &Deposit| [0, 1, 2].map(|axis| d.position[axis] - centre[axis]);
    let axes = eigen([0, 1, 2].map(|i| [0, 1, 2].map(|j| mean(hot, 2, |d| offset(d)[i] * offset(d)[j]))));
    let ([least, middle, most], outward) = (axes.map(|(value, _)| value), unit(centre));
    let mut axis = outward;
    if hot.len() > 3 {
        // Rounding decides the axis of a cluster that is nearly flat, or round.
        if least < 1e-4 * most || (middle - least).min(most - middle) < 1e-2 * most {
            return false;
        }
        let nearest = axes.into_iter().map(|(_, vector)| vector.map(|x| x * dot(vector, outward).signum()));
        let nearest = nearest.max_by(|a, b| dot(*a, outward).total_cmp(&dot(*b, outward))).unwrap();
        let alpha = dot(nearest, outward).min(1.0).acos();
        check!(shape.delta_alpha, alpha);
        check!(shape.delta_phi, wrapped(phi(outward) - phi(nearest)));
        check!(shape.delta_theta, outward[2].acos() - nearest[2].acos());
        axis = if alpha < 20f64.to_radians() { nearest } else { outward };
    }
    let lambda = |d: &Deposit| dot(offset(d), axis);
    let r2 = |d: &Deposit| dot(offset(d), offset(d)) - lambda(d).powi(2);
    check!(shape.second_r, mean(hot, 1, r2));
    check!(shape.second_lambda, mean(hot, 1, |d| lambda(d).powi(2)));
    let (others, two) = hot.split_at(hot.len().saturating_sub(2));
    let (across, along) = (sum(others, |d| d.energy * r2(d)), sum(others, |d| d.energy * lambda(d).powi(2)));
    check!(shape.lateral, across / (across + sum(two, |d| d.energy * r2(d).max(16.0))));
    check!(shape.longitudinal, along / (along + sum(two, |d| d.energy * lambda(d).max(10.0).powi(2))));
    if event.case.geometry.cells()[0].volume > Some(100.0) && centre[0].hypot(centre[1]) > 145.0 {
        let [x, y] = [0, 1].map(|i| centre[i] - f64::from(shape.center_lambda) * axis[i]);
        check!(x.hypot(y), 145.0);
    }
    axis != outward
}

#[test]
fn moments_follow_their_definitions() {
    let mut tilted = 0;
    for seed in 400..430 {
        let case = Case::random(seed);
        for clusters in case.run(&testing::devices()[0]).clusters.chunk_by(|a, b| a.0.event == b.0.event) {
            let event = &Event::new(&case, clusters[0].0.event);
            let clustered = clusters.iter().flat_map(|(_, shares)| shares).map(|share| share.cell).collect();
            let position = |cell| event.about(cell).position.map(f64::from);
            let deposit = |&Share { cell, weight }: &Share, energy: f32| Deposit {
                cell,
                energy: (weight * energy).into(),
                position: position(cell),
            };
            for (cluster, shares) in clusters {
                let all: Vec<_> =
                    shares.iter().map(|share| deposit(share, event.energy(share.cell))).collect();
                if all.iter().all(|d| d.energy == 0.0) {
                    continue;
                }
                let ahead = phi(position(cluster.anchor));
                // A cell opposite the anchor may be turned either way.
                if all.iter().any(|d| wrapped(phi(d.position) - ahead).abs() > PI - 1e-4) {
                    continue;
                }
                check_kinematics(event, cluster, &all, ahead);
                check_isolation(event, cluster, &all, &clustered);
                let mut hot: Vec<_> =
                    shares.iter().map(|share| deposit(share, event.height(share.cell))).collect();
                hot.retain(|d| d.energy > 0.0);
                hot.sort_by(|a, b| a.energy.total_cmp(&b.energy));
                match hot.is_empty() {
                    true => assert_eq!(cluster.shape, Default::default()),
                    false => tilted += u32::from(check_shape(event, cluster, &hot, ahead)),
                }
            }
        }
    }
    assert!(tilted > 100, "{tilted}");
}

#[test]
fn a_border_counts_once_however_far_apart_its_ids_are() {
    // Two seeds with an edge cell between them, in rows that reach past the bits that a block has for cells.
    let plane = calorimeter("{ z = 100, x = [0, 500], y = [0, 500], cells = [500, 500], noise = 0.1 }");
    let rows = [(391, 2.0), (392, 0.1), (393, 1.0)].map(|(row, energy)| Row {
        event: 0,
        cell: 500 * row + 108,
        energy,
        time: NO_TIME,
    });
    let config = Config::default();
    let case = Case { geometry: Geometry::regular(&plane, &config).unwrap(), config, rows: rows.into() };
    for device in testing::devices() {
        let isolations =
            Vec::from_iter(case.run(device).clusters.iter().map(|(cluster, _)| cluster.isolation));
        assert_eq!(isolations, [9.0 / 10.0, 7.0 / 8.0]);
    }
}

#[test]
fn a_cell_on_the_beam_axis_has_the_mean_eta_of_its_area() {
    let steps = || (0..200).map(|step| (f64::from(step) + 0.5) / 100.0 - 1.0);
    let on_axis = steps().flat_map(|x| steps().map(move |y| eta([x, y, 300.0]))).sum::<f64>() / 4e4;
    let expected = 0.5 * (on_axis + eta([2.0, 0.0, 300.0]));
    for x in ["[-3, 3]", "[-2.999, 3.001]"] {
        let plane = calorimeter(&format!("{{ z = 300, x = {x}, y = [-3, 3], cells = [3, 3], noise = 0.1 }}"));
        let rows = [4, 7].map(|cell| Row { event: 0, cell, energy: 50.0, time: NO_TIME });
        let config = Config::default();
        let case = Case { geometry: Geometry::regular(&plane, &config).unwrap(), config, rows: rows.into() };
        let (cluster, _) = case.run(&testing::devices()[0]).clusters[0];
        check!(cluster.eta, expected);
        check!(cluster.shape.first_eta, expected);
        check!(cluster.et, 100.0 / expected.cosh());
    }
}
