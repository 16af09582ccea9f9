//! Turns a map of distortions into one of corrections.

use driftline_kernel::math::square;
use driftline_kernel::{In, kernel};

use crate::charts::{Atlas, Chart, DISTORTION_CHART, Knot, Span};

/// In cm.
const INVERSE_TOLERANCE: f32 = 1e-4;
const INVERSE_ROUNDS: u32 = 64;

/// One thread a node, which holds its own coordinates: the displacement to where its charge came from.
#[kernel]
pub fn invert_distortions(
    _index: u32,
    side: u32,
    charts: In<Chart>,
    spans: In<Span>,
    knots: In<Knot>,
    node: &mut Knot,
) {
    let (atlas, chart) = (Atlas { charts, spans, knots }, charts.at(DISTORTION_CHART + side));
    let seen = [node.values[0], node.values[1], node.values[2]];
    let (mut best, mut best_miss, mut least, mut stride) = (seen, [0.0; 3], f32::MAX, 1.0);
    for _ in 0..INVERSE_ROUNDS {
        let (mut origin, mut miss) = (best, [0.0; 3]);
        for axis in 0..3 {
            origin[axis] += stride * best_miss[axis];
        }
        let reached = chart.stepped(origin, atlas.read(&chart, origin));
        for axis in 0..3 {
            miss[axis] = seen[axis] - reached[axis];
        }
        let distance2 = square(miss[0]) + square(miss[1] * chart.lever(seen)) + square(miss[2]);
        // Where the map is steep, a full step overshoots.
        if distance2 > 0.8 * least {
            stride = if stride > 0.2 { 0.5 * stride } else { 1.0 };
        }
        if distance2 < least {
            (best, best_miss, least) = (origin, miss, distance2);
        }
        if least < square(INVERSE_TOLERANCE) {
            break;
        }
    }
    node.values = [best[0] - seen[0], (best[1] - seen[1]) * chart.lever(seen), best[2] - seen[2], 0.0];
}
