//! A hit's residual to the track that the hits before it and those after it give together.

use crate::{Measurement, Residual, Spread, State};

use crate::factors::{Factors, difference, row_of_u, row_of_z};

/// The residual to one state, and its covariance.
#[inline(always)]
fn residual_to(state: &State, hit: &Measurement) -> (Residual, Spread) {
    let (residual, error) = hit.seen_from(&state.helix);
    (residual, state.spread_with(error))
}

/// The residual and its covariance. Both states are at the hit, point along the flight, and do not hold it.
/// `first` and `last` say that `before` or `after` holds no hit at all.
#[inline(always)]
pub fn unbiased(
    before: &State,
    after: &State,
    hit: &Measurement,
    first: bool,
    last: bool,
) -> (Residual, Spread) {
    // Starting from the sharper one keeps the correction small.
    let from_after = first || (!last && after.covariance.u_u < before.covariance.u_u);
    let (base, other) = if from_after { (*after, *before) } else { (*before, *after) };
    let (residual, spread) = residual_to(&base, hit);
    let factors = Factors::new(&base.covariance.plus(1.0, &other.covariance));
    let gap = factors.parts(difference(&base, &other));
    let (with_u, with_z) =
        (factors.parts(row_of_u(&base.covariance)), factors.parts(row_of_z(&base.covariance)));
    let narrowed = Spread {
        u_u: spread.u_u - factors.product::<5>(with_u, with_u),
        z_z: spread.z_z - factors.product::<5>(with_z, with_z),
        ..spread
    };
    if first || last || !(factors.positive && narrowed.u_u > 0.0 && narrowed.z_z > 0.0) {
        return (residual, spread);
    }
    let (u, z) = (factors.product::<5>(with_u, gap), factors.product::<5>(with_z, gap));
    (Residual { u: residual.u - u, z: residual.z - z }, narrowed)
}
