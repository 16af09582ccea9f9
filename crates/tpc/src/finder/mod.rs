//! From hits to pieces of track, each of which crosses any row once at most.

mod follow;
pub mod rounds;
pub mod seed;
mod select;
pub mod walk;

use driftline_runtime::{Buffer, Segments, Stream, primitives};

use crate::derived::Setup;
use crate::error::{Result, within};
use crate::fit::Runs;
use crate::fit::runs::{Run, fill_slots};
use crate::hits::Hits;
use crate::launch::{bits_for, joined, offsets};
use follow::{Candidate, QUALITY_STEPS, follow_seeds};
use rounds::Round;
use seed::{find_partners, flag_seed_hits};
use select::{claim_hits, count_won_hits, describe_pieces, keep_won_hits, mark_used_hits};

/// The followed seeds of one round.
struct Candidates {
    candidates: Buffer<Candidate>,
    /// From the worst to the best.
    order: Buffer<u32>,
    /// Room for one hit a row for each.
    lists: Buffer<u32>,
}

/// Finds the pieces of a window.
pub fn find(stream: &Stream, setup: &Setup, mut hits: Hits, counters: &mut Buffer<u32>) -> Result<Runs> {
    let (mut runs, mut lists) = (Vec::new(), Vec::new());
    let mut owners = stream.zeros(hits.hits.len())?;
    let mut first_slot = 0;
    for (number, round) in (0..).zip(&setup.rounds) {
        let candidates = follow(stream, setup, &hits, number, *round, counters)?;
        let (pieces, listed) =
            select(stream, setup, &mut hits, *round, &candidates, &mut owners, first_slot)?;
        first_slot += listed.len();
        runs.push(pieces);
        lists.push(listed);
    }
    let listed = joined(stream, "hits", lists)?;
    let mut slots = stream.buffer(listed.len())?;
    fill_slots::launch(stream, listed.len(), &listed, &hits.hits, &hits.origins, &mut slots)?;
    Ok(Runs { runs: joined(stream, "pieces", runs)?, slots })
}

fn follow(
    stream: &Stream,
    setup: &Setup,
    hits: &Hits,
    number: u32,
    round: Round,
    counters: &mut Buffer<u32>,
) -> Result<Candidates> {
    let Setup { search, layout, rows, axes, .. } = setup;
    let Hits { cells, starts, hits, origins, .. } = hits;
    stream.stage("seeding");
    let mut flags = stream.buffer(hits.len())?;
    flag_seed_hits::launch(stream, hits.len(), number, &setup.row_rounds, hits, origins, &mut flags)?;
    let seed_hits = primitives::compact(stream, &flags)?;
    let (mut partners, mut confirmed) = (stream.buffer(seed_hits.len())?, stream.buffer(seed_hits.len())?);

    find_partners::launch(
        stream,
        seed_hits.len(),
        *search,
        setup.particle,
        setup.seeding,
        round.gap,
        *layout,
        *cells,
        rows,
        axes,
        starts,
        hits,
        origins,
        &seed_hits,
        &mut partners,
        &mut confirmed,
        counters,
    )?;
    let seeds = primitives::compact(stream, &confirmed)?;

    stream.stage("following");
    let count = seeds.len();
    let room = within("seeds times rows in one window", u64::from(count) * u64::from(layout.rows), u32::MAX)?;
    let (mut candidates, mut qualities, mut lists) =
        (stream.buffer(count)?, stream.buffer(count)?, stream.buffer(room)?);
    follow_seeds::launch(
        stream,
        count,
        *search,
        setup.particle,
        round.min_hits,
        *layout,
        *cells,
        rows,
        axes,
        starts,
        hits,
        origins,
        &seeds,
        &seed_hits,
        &partners,
        &mut candidates,
        &mut qualities,
        Segments::fixed(&mut lists, layout.rows),
    )?;
    stream.stage("selection");
    let order = primitives::sort(stream, &qualities, bits_for(layout.rows * QUALITY_STEPS), None)?;
    Ok(Candidates { candidates, order, lists })
}

/// The accepted pieces, and their hits.
fn select(
    stream: &Stream,
    setup: &Setup,
    hits: &mut Hits,
    round: Round,
    found: &Candidates,
    owners: &mut Buffer<u32>,
    first_slot: u32,
) -> Result<(Buffer<Run>, Buffer<u32>)> {
    let Candidates { candidates, order, lists } = found;
    let (count, rows) = (candidates.len(), setup.layout.rows);
    claim_hits::launch(stream, count, rows, order, candidates, lists, owners)?;
    let mut won = stream.buffer(count)?;
    count_won_hits::launch(stream, count, rows, round.min_hits, order, candidates, lists, owners, &mut won)?;
    let accepted = primitives::compact(stream, &won)?;
    let (starts, total) = offsets(stream, &won)?;
    let (mut runs, mut listed) = (stream.buffer(accepted.len())?, stream.buffer(total)?);
    keep_won_hits::launch(stream, count, rows, order, lists, owners, Segments::at(&mut listed, &starts))?;
    mark_used_hits::launch(stream, owners.len(), &won, owners, &mut hits.hits)?;
    describe_pieces::launch(
        stream,
        accepted.len(),
        first_slot,
        &accepted,
        order,
        candidates,
        &starts,
        &listed,
        &hits.origins,
        &mut runs,
    )?;
    Ok((runs, listed))
}
