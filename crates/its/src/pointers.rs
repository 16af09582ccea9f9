//! Quick lines through the three inner layers, which point at the vertices before any track is found.

use bytemuck::Zeroable;
use driftline_kernel::math::{max, square};
use driftline_kernel::{In, kernel};
use driftline_runtime::{Buffer, Result, Stream, primitives};
use driftline_track::{Bend, Covariance, Hypothesis, NONE, State, Trajectory};

use crate::finder::pair::Pair;
use crate::finder::seed::{KEPT_SEEDS, Seed};
use crate::index::Hits;
use crate::index::grid::{Hit, Origin};
use crate::index::groups::{Clock, Group};
use crate::setup::Setup;
use crate::surfaces::{Luminous, Surface};

/// A triplet makes a line if its odds are above this, and this many times those of the next.
const LEAST_ODDS: f32 = 3.0;

/// One thread a middle hit of the first round: flags it if its best triplet is beyond doubt.
#[kernel]
pub fn flag_pointers(index: u32, seeds: In<Seed>, flag: &mut u32) {
    let first = index * KEPT_SEEDS as u32;
    *flag = u32::from(
        seeds.at(first).hits[0] != NONE
            && seeds.at(first).odds > LEAST_ODDS * max(seeds.at(first + 1).odds, 1.0),
    );
}

/// One thread a flagged hit: the line of its triplet's inner pair, at the first hit.
#[kernel]
pub fn draw_pointers(
    index: u32,
    beam: Luminous,
    particle: Hypothesis,
    clock: Clock,
    surfaces: In<Surface>,
    groups: In<Group>,
    hits: In<Hit>,
    origins: In<Origin>,
    seeds: In<Seed>,
    flagged: In<u32>,
    line: &mut Trajectory,
) {
    let [inner, middle, _] = seeds.at(flagged.at(index) * KEPT_SEEDS as u32).hits;
    let Pair { helix, between, .. } = Pair::new(beam, particle.has_field(), hits.at(inner), hits.at(middle));
    let origin = origins.at(inner);
    let (surface, group) =
        (surfaces.at(origin.grid % surfaces.len()), groups.at(origin.grid / surfaces.len()));
    let error = surface.error(origin.variances).spread(1.0, 0.0, helix.tan_lambda);
    let angle = 2.0 / square(max(between, 0.01));
    let bend = Bend {
        u: error.u_u,
        phi: angle * error.u_u,
        k: if particle.has_field() { square(0.2 * helix.curvature) + 1e-12 } else { 0.0 },
    };
    let mut state = State { helix, covariance: Covariance::diagonal(bend, error.z_z, angle * error.z_z) };
    state.scatter(particle.response(&helix), surface.matter);
    let timing = clock.timing(group.frame, group.frame);
    *line = Trajectory {
        inner: state,
        outer: state,
        timing,
        event: group.event,
        hits: 3,
        ndf: 1,
        ..Trajectory::zeroed()
    };
}

/// The lines of a round's seeds.
pub fn draw(
    stream: &Stream,
    setup: &Setup,
    clock: Clock,
    hits: &Hits,
    seeds: &Buffer<Seed>,
) -> Result<Buffer<Trajectory>> {
    let mut flags = stream.buffer(seeds.len() / KEPT_SEEDS as u32)?;
    flag_pointers::launch(stream, flags.len(), seeds, &mut flags)?;
    let flagged = primitives::compact(stream, &flags)?;
    let mut lines = stream.buffer(flagged.len())?;
    let (Setup { beam, medium, surfaces, .. }, Hits { hits, origins, groups }) = (setup, hits);
    draw_pointers::launch(
        stream,
        lines.len(),
        *beam,
        medium.particle,
        clock,
        surfaces,
        groups,
        hits,
        origins,
        seeds,
        &flagged,
        &mut lines,
    )?;
    Ok(lines)
}
