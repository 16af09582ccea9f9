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
use crate::hits::Hits;
use crate::launch::{bits_for, joined, offsets};
use follow::{Candidate, QUALITY_STEPS, follow_seeds};
use rounds::Round;
use seed::{SeedCuts, find_partners, flag_seed_hits};
use select::{claim_hits, count_won_hits, describe_pieces, keep_won_hits};

/// The followed seeds of one round.
struct Candidates {
    candidates: Buffer<Candidate>,
    /// From the worst to the best.
    order: Buffer<u32>,
    /// Room for one hit a row for each.
    lists: Buffer<u32>,
}

/// Finds the pieces of a window, and marks their hits as used.
pub fn find(stream: &Stream, setup: &Setup, hits: &mut Hits, counters: &mut Buffer<u32>) -> Result<Runs> {
    let (mut runs, mut slots) = (Vec::new(), Vec::new());
    let mut first_slot = 0;
    for (number, round) in (0..).zip(&setup.rounds) {
        let candidates = follow(stream, setup, hits, number, *round, counters)?;
        let pieces = select(stream, setup, hits, *round, &candidates, first_slot)?;
        first_slot += pieces.slots.len();
        runs.push(pieces.runs);
        slots.push(pieces.slots);
    }
    Ok(Runs { runs: joined(stream, "pieces", &runs)?, slots: joined(stream, "hits", &slots)? })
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
    let seeding = SeedCuts { gap: round.gap, ..setup.seeding };
    find_partners::launch(
        stream,
        seed_hits.len(),
        *search,
        seeding,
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

fn select(
    stream: &Stream,
    setup: &Setup,
    hits: &mut Hits,
    round: Round,
    found: &Candidates,
    first_slot: u32,
) -> Result<Runs> {
    let Candidates { candidates, order, lists } = found;
    let (count, rows) = (candidates.len(), setup.layout.rows);
    let mut owners = stream.zeros(hits.hits.len())?;
    claim_hits::launch(stream, count, rows, order, candidates, lists, &mut owners)?;
    let mut won = stream.buffer(count)?;
    count_won_hits::launch(stream, count, rows, round.min_hits, order, candidates, lists, &owners, &mut won)?;
    let accepted = primitives::compact(stream, &won)?;
    let (starts, total) = offsets(stream, &won)?;
    let (mut runs, mut slots) = (stream.buffer(accepted.len())?, stream.buffer(total)?);
    keep_won_hits::launch(
        stream,
        count,
        rows,
        order,
        lists,
        &owners,
        Segments::at(&mut slots, &starts),
        &mut hits.hits,
    )?;
    describe_pieces::launch(
        stream,
        accepted.len(),
        first_slot,
        &accepted,
        order,
        candidates,
        &starts,
        &mut runs,
    )?;
    Ok(Runs { runs, slots })
}
