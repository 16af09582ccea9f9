//! From hits to pieces of track, each of which crosses any row once at most.

mod choice;
mod follow;
mod lanes;
mod pieces;
pub mod rounds;
pub mod seed;
mod select;
pub mod walk;

use driftline_kernel::ItemSpan;
use driftline_runtime::primitives::{bits_for, offsets};
use driftline_runtime::{Buffer, Segments, Stream, primitives};

use crate::correct;
use crate::error::{Result, within};
use crate::fit::Runs;
use crate::fit::runs::{Run, fill_slots};
use crate::hits::Hits;
use crate::parts::joined;
use crate::setup::Setup;
use follow::{Candidate, QUALITY_STEPS, follow_seeds};
use lanes::{follow_seeds_in_lanes, seeds_per_item};
pub use pieces::Pieces;
use rounds::Round;
use seed::{
    Seed, choose_partners, count_partners, count_seeded_hits, find_partners, flag_seed_hits, try_pairs,
};
use select::{claim_hits, count_won_hits, describe_pieces, keep_won_hits, rank_candidates};

/// The followed seeds of one round.
struct Candidates {
    candidates: Buffer<Candidate>,
    qualities: Buffer<u32>,
    /// Room for one hit a row for each.
    lists: Buffer<u32>,
}

/// Finds the pieces among some hits.
pub fn find(stream: &Stream, setup: &Setup, mut hits: Hits, counters: &mut Buffer<u32>) -> Result<Pieces> {
    let (mut runs, mut lists) = (Vec::new(), Vec::new());
    let mut first_slot = 0;
    for (number, round) in (0..).zip(&setup.rounds) {
        let (seeds, confirmed) = seed(stream, setup, &hits, number, *round, counters)?;
        let candidates = follow(stream, setup, &hits, *round, &seeds, &confirmed)?;
        let (pieces, listed) = select(stream, setup, &mut hits, *round, candidates, first_slot)?;
        first_slot += listed.len();
        runs.push(pieces);
        lists.push(listed);
    }
    let listed = joined(stream, "hits", lists)?;
    let mut slots = stream.buffer(listed.len())?;
    fill_slots::launch(stream, listed.len(), &listed, &hits.hits, &hits.origins, &mut slots)?;
    Ok(Pieces { runs: Runs { runs: joined(stream, "pieces", runs)?, slots }, hits: hits.hits.len() })
}

/// A seed for each free hit of the round's rows, and those that were confirmed.
fn seed(
    stream: &Stream,
    setup: &Setup,
    hits: &Hits,
    number: u32,
    round: Round,
    counters: &mut Buffer<u32>,
) -> Result<(Buffer<Seed>, Buffer<u32>)> {
    let Setup { search, layout, rows, axes, .. } = setup;
    let Hits { cells, starts, hits, origins, .. } = hits;
    stream.stage("seeding");
    let mut counts = stream.buffer((starts.len() - 1) / cells.per_line)?;
    count_seeded_hits::launch(stream, counts.len(), number, *cells, &setup.row_rounds, starts, &mut counts)?;
    let (line_starts, count) = offsets(stream, &counts)?;
    let (mut seeded, mut flags) = (stream.buffer(count)?, stream.buffer(count)?);
    flag_seed_hits::launch(
        stream,
        ItemSpan::blocks(count),
        *cells,
        &line_starts,
        starts,
        hits,
        &mut seeded,
        &mut flags,
    )?;
    let free = primitives::compact(stream, &flags)?;
    let (count, seeding) = (free.len(), setup.seeding);
    let mut counts = stream.buffer(count)?;
    count_partners::launch(
        stream,
        count,
        seeding,
        round.gap,
        *layout,
        *cells,
        rows,
        axes,
        starts,
        hits,
        origins,
        &seeded,
        &free,
        &mut counts,
        counters,
    )?;
    let (pair_starts, total) = pair_offsets(stream, &counts, seeding.max_partners)?;
    let (mut pairs, mut scores) = (stream.buffer(total)?, stream.buffer(total)?);
    find_partners::launch(
        stream,
        count,
        seeding,
        round.gap,
        *layout,
        *cells,
        rows,
        axes,
        starts,
        hits,
        origins,
        &seeded,
        &free,
        Segments::at(&mut pairs, &pair_starts),
    )?;
    try_pairs::launch(
        stream,
        total,
        *search,
        correct::searched_particle(setup),
        seeding,
        *layout,
        *cells,
        rows,
        axes,
        setup.plane,
        &setup.maps.pads,
        starts,
        hits,
        origins,
        &pairs,
        &mut scores,
    )?;
    let (mut seeds, mut confirmed) = (stream.buffer(count)?, stream.buffer(count)?);
    choose_partners::launch(stream, count, &pair_starts, &pairs, &scores, &mut seeds, &mut confirmed)?;
    stream.keep(&crate::SOURCES, "tpc.seeds", &seeds)?;
    Ok((seeds, primitives::compact(stream, &confirmed)?))
}

/// As [`offsets`], for counts of up to `most` whose sum could pass an index.
fn pair_offsets(stream: &Stream, counts: &Buffer<u32>, most: u32) -> Result<(Buffer<u32>, u32)> {
    if counts.len().checked_mul(most).is_none() {
        let sum = stream.read(counts)?.into_iter().map(u64::from).sum();
        within("pairs of hits to try in one window", sum, u32::MAX - 1)?;
    }
    Ok(offsets(stream, counts)?)
}

fn follow(
    stream: &Stream,
    setup: &Setup,
    hits: &Hits,
    round: Round,
    seeds: &Buffer<Seed>,
    confirmed: &Buffer<u32>,
) -> Result<Candidates> {
    let Setup { search, layout, rows, axes, .. } = setup;
    let Hits { cells, starts, hits, origins, .. } = hits;
    stream.stage("following");
    let count = confirmed.len();
    let room = within("seeds times rows in one window", u64::from(count) * u64::from(layout.rows), u32::MAX)?;
    let (mut candidates, mut qualities, mut lists) =
        (stream.buffer(count)?, stream.buffer(count)?, stream.buffer(room)?);
    let in_lanes = stream.device().has_lanes();
    let launch = if in_lanes { follow_seeds_in_lanes::launch } else { follow_seeds::launch };
    launch(
        stream,
        if in_lanes { count.div_ceil(seeds_per_item(count)) } else { count },
        *search,
        correct::searched_particle(setup),
        round.min_hits,
        *layout,
        *cells,
        rows,
        axes,
        setup.plane,
        &setup.maps.pads,
        starts,
        hits,
        origins,
        confirmed,
        seeds,
        &mut candidates,
        &mut qualities,
        &mut lists,
    )?;
    stream.keep(&crate::SOURCES, "tpc.candidates", &candidates)?;
    stream.keep(&crate::SOURCES, "tpc.qualities", &qualities)?;
    Ok(Candidates { candidates, qualities, lists })
}

/// The accepted pieces, and their hits.
fn select(
    stream: &Stream,
    setup: &Setup,
    hits: &mut Hits,
    round: Round,
    found: Candidates,
    first_slot: u32,
) -> Result<(Buffer<Run>, Buffer<u32>)> {
    stream.stage("selection");
    let Candidates { candidates, qualities, mut lists } = found;
    let (count, rows) = (candidates.len(), setup.layout.rows);
    let order = primitives::sort(stream, &qualities, bits_for(rows * QUALITY_STEPS), None)?;
    let (mut bids, mut owners) = (stream.buffer(count)?, stream.zeros(hits.hits.len())?);
    rank_candidates::launch(stream, count, &order, &mut bids)?;
    claim_hits::launch(stream, count, rows, &candidates, &bids, &lists, &mut owners)?;
    let (mut won, mut won_by_rank) = (stream.buffer(count)?, stream.buffer(count)?);
    count_won_hits::launch(
        stream,
        count,
        round.min_hits,
        &candidates,
        &bids,
        &owners,
        Segments::fixed(&mut lists, rows),
        &mut won,
        &mut won_by_rank,
    )?;
    let accepted = primitives::compact(stream, &won_by_rank)?;
    let (starts, total) = offsets(stream, &won)?;
    let (mut runs, mut listed) = (stream.buffer(accepted.len())?, stream.buffer(total)?);
    keep_won_hits::launch(stream, count, rows, &lists, Segments::at(&mut listed, &starts), &mut hits.hits)?;
    describe_pieces::launch(
        stream,
        accepted.len(),
        first_slot,
        &accepted,
        &order,
        &candidates,
        &starts,
        &listed,
        &hits.origins,
        &mut runs,
    )?;
    stream.keep(&crate::SOURCES, "tpc.pieces", &runs)?;
    stream.keep(&crate::SOURCES, "tpc.piece_hits", &listed)?;
    Ok((runs, listed))
}
