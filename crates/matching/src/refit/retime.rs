//! Corrects the distortions of TPC hits again, for the z that their track's final time gives them.

use driftline_calibration::{Atlas, Chart, Knot, Span};
use driftline_kernel::{Block, In, Scatter, kernel};
use driftline_track::Measurement;

use super::route::Route;

/// One block a route. Like the hits given, those that it leaves still lack the route's rise.
#[kernel(block = 64)]
pub fn retime_hits(
    block: Block,
    charts: In<Chart>,
    spans: In<Span>,
    knots: In<Knot>,
    routes: In<Route>,
    given: In<Measurement>,
    retimed: Scatter<Measurement>,
) {
    let (atlas, route) = (Atlas { charts, spans, knots }, routes.at(block.index()));
    block.phase(route.trd_from - route.tpc_from, |passed| {
        let mut hit = given.at(route.tpc_first + passed);
        if route.rise != 0.0 {
            let seen = atlas.distorted(route.side, [hit.x, hit.y, hit.z]);
            let [x, y, z] = atlas.corrected(route.side, [seen[0], seen[1], seen[2] + route.rise]);
            hit = Measurement { x, y, z: z - route.rise, ..hit };
        }
        retimed.set(route.tpc_first + passed, hit);
    });
}
