//! Tracks from perigee parameters.

use driftline_vertex::Perigee;

const REFERENCE: [f32; 3] = [0.1, -0.2, 0.5];

fn perigee([d0, z0, phi, theta, q_over_p]: [f32; 5]) -> Perigee {
    Perigee { d0, z0, phi, theta, q_over_p, ..Perigee::default() }
}

#[test]
fn a_positive_track_passes_to_the_left_and_turns_clockwise() {
    let helix = perigee([0.3, 1.0, 0.0, 0.5, 0.25]).trajectory(REFERENCE, 2.0).inner.helix;
    assert!((helix.x - 0.1).abs() + (helix.y - 0.1).abs() + (helix.z - 1.5).abs() < 1e-6);
    assert!((helix.curvature * 4.0 * 0.5_f32.sin() / 2.0 + 0.002_998).abs() < 1e-6);
    assert!((helix.tan_lambda * 0.5_f32.tan() - 1.0).abs() < 1e-6);
}

/// A covariance that is one small change squared must become the square of what that change does.
#[test]
fn the_covariance_follows_a_changed_track() {
    let (values, change) = ([2.0, 1.0, 0.7, 0.6, -3.0], [0.004, -0.002, 0.003, 0.001, 0.02]);
    let products: Vec<_> =
        (0..5).flat_map(|row| (row..5).map(move |column| change[row] * change[column])).collect();
    let state = Perigee { covariance: products.try_into().unwrap(), ..perigee(values) }
        .trajectory(REFERENCE, 2.0)
        .inner;
    let other =
        perigee(std::array::from_fn(|at| values[at] + change[at])).trajectory(REFERENCE, 2.0).inner.helix;
    let (helix, found) = (state.helix, state.covariance);
    let other = other.advanced(other.step_towards(helix.x, helix.y));
    let (u, phi) = (helix.offset_of(other.x, other.y).1, helix.components_of(other.cos, other.sin).1);
    let (k, z, t) =
        (other.curvature - helix.curvature, other.z - helix.z, other.tan_lambda - helix.tan_lambda);
    let pairs = [
        (found.u_u, u * u),
        (found.u_phi, u * phi),
        (found.phi_k, phi * k),
        (found.z_bend.u, z * u),
        (found.z_t, z * t),
    ];
    assert!(pairs.iter().all(|(found, expected)| (found / expected - 1.0).abs() < 0.02), "{pairs:?}");
}

#[test]
fn nonsense_gives_a_track_with_no_fit() {
    let sound = perigee([0.0, 0.0, 0.0, 1.0, 1.0]);
    assert_eq!(sound.trajectory(REFERENCE, 0.0).ndf, 1);
    for spoilt in [
        Perigee { theta: 0.0, ..sound },
        Perigee { theta: -1.0, ..sound },
        Perigee { d0: f32::NAN, ..sound },
        Perigee { time: Some((0, -1.0)), ..sound },
    ] {
        let track = Perigee { event: 3, ..spoilt }.trajectory(REFERENCE, 2.0);
        assert_eq!((track.ndf, track.event, track.inner.helix.x), (0, 3, 0.0));
    }
}
