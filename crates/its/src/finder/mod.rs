//! From indexed hits to the lists of hits that make tracks.

mod choice;
pub mod follow;
pub mod links;
pub mod odds;
pub mod pair;
pub mod rounds;
pub mod seed;
mod select;
pub mod walk;

use std::ops::Range;

use driftline_runtime::primitives::{self, join, offsets};
use driftline_runtime::{Buffer, Segments, Stream};

use driftline_track::Trajectory;

use crate::error::{Result, at_most};
use crate::index::grid::Hit;
use crate::index::groups::Clock;
use crate::index::{Grids, Hits};
use crate::pointers;
use crate::setup::Setup;
use follow::{RANK_BITS, follow_seeds};
use seed::{KEPT_SEEDS, Seed, SeedRound, find_seeds, flag_middle_hits};
pub use select::list_won_hits;
use select::{bid_for_hits, take_won_hits};
use walk::Haul;

/// Turns of bidding in a round. A candidate that is still undecided is found again in a later one.
const TURNS: u32 = 3;
/// The most hits whose groups are searched together, unless one group has more.
const BATCH_HITS: u32 = 1 << 22;

/// Followed seeds.
pub struct Candidates {
    pub hauls: Buffer<Haul>,
    /// 0 for those that are too poor.
    pub ranks: Buffer<u32>,
    /// The same room for the hits of each.
    pub lists: Buffer<u32>,
}

/// The outcome of the bidding.
pub struct Selection {
    /// The candidates that bid, from the worst to the best.
    pub order: Buffer<u32>,
    /// The hits that each took, in that order.
    pub sizes: Buffer<u32>,
}

/// Each track's number of hits, where 0 is no track; the hits; and the first round's lines to the vertices.
pub fn find(
    stream: &Stream,
    setup: &Setup,
    clock: Clock,
    hits: &mut Hits,
    grids: &mut Grids,
    counters: &mut Buffer<u32>,
) -> Result<(Buffer<u32>, Buffer<u32>, Buffer<Trajectory>)> {
    let (mut sizes, mut lists, mut lines) = (Vec::new(), Vec::new(), Vec::new());
    stream.keep(&crate::SOURCES, "its.hits", &hits.hits)?;
    stream.keep(&crate::SOURCES, "its.hit_origins", &hits.origins)?;
    let batches = batches(stream, setup, &grids.group_starts);
    for (number, round) in setup.rounds.iter().enumerate() {
        for batch in &batches {
            let (seeds, chosen) = seed(stream, setup, hits, grids, batch.clone(), *round, counters)?;
            if number == 0 && setup.layout.telescope == 0 {
                lines.push(pointers::draw(stream, setup, clock, hits, &seeds)?);
            }
            let candidates = follow(stream, setup, hits, grids, (&seeds, &chosen), *round, counters)?;
            let selection = select(stream, setup, &mut hits.hits, &candidates)?;
            let (starts, total) = offsets(stream, &selection.sizes)?;
            let mut listed = stream.buffer(total)?;
            let (order, room) = (&selection.order, setup.layout.room);
            list_won_hits::launch(
                stream,
                order.len(),
                room,
                order,
                &candidates.lists,
                Segments::at(&mut listed, &starts),
            )?;
            stream.keep(&crate::SOURCES, "its.won_hits", &listed)?;
            sizes.push(selection.sizes);
            lists.push(listed);
        }
        grids.thin(stream, hits)?;
    }
    Ok((join(stream, sizes)?, join(stream, lists)?, join(stream, lines)?))
}

/// The hits of whole groups, as many at a time as memory holds if every seed is followed.
fn batches(stream: &Stream, setup: &Setup, group_starts: &[u32]) -> Vec<Range<u32>> {
    let device = stream.device();
    let bytes_per_hit = 100 + 8 * u64::from(setup.layout.room);
    let fitting = device.free_bytes() / 2 / bytes_per_hit;
    let most = fitting.min(BATCH_HITS.into()) as u32;
    let mut batches: Vec<Range<u32>> = Vec::new();
    for group in group_starts.windows(2) {
        match batches.last_mut() {
            Some(batch) if group[1] - batch.start <= most => batch.end = group[1],
            _ => batches.push(group[0]..group[1]),
        }
    }
    batches
}

/// The best seeds of each middle hit, and which of them are worth following.
fn seed(
    stream: &Stream,
    setup: &Setup,
    hits: &Hits,
    grids: &Grids,
    batch: Range<u32>,
    round: SeedRound,
    counters: &mut Buffer<u32>,
) -> Result<(Buffer<Seed>, Buffer<u32>)> {
    let Setup { layout, cuts, beam, medium, surfaces, links, link_starts, .. } = setup;
    let (Hits { hits, origins, .. }, Grids { grids, loose, depths, .. }) = (hits, grids);
    stream.stage("its seeding");
    let mut flags = stream.buffer(batch.len() as u32)?;
    flag_middle_hits::launch(stream, flags.len(), batch.start, round, hits, depths, &mut flags)?;
    let middles = primitives::compact(stream, &flags)?;
    let kept = KEPT_SEEDS as u32;
    let (mut seeds, mut flags) = (stream.buffer(middles.len() * kept)?, stream.buffer(middles.len())?);
    find_seeds::launch(
        stream,
        middles.len(),
        batch.start,
        *layout,
        *cuts,
        round,
        *beam,
        medium.particle,
        surfaces,
        links,
        link_starts,
        grids,
        &loose.starts,
        &loose.places,
        hits,
        origins,
        &middles,
        Segments::fixed(&mut seeds, kept),
        &mut flags,
        counters,
    )?;
    stream.keep(&crate::SOURCES, "its.seeds", &seeds)?;
    Ok((seeds, primitives::compact(stream, &flags)?))
}

fn follow(
    stream: &Stream,
    setup: &Setup,
    hits: &Hits,
    grids: &Grids,
    (seeds, chosen): (&Buffer<Seed>, &Buffer<u32>),
    round: SeedRound,
    counters: &mut Buffer<u32>,
) -> Result<Candidates> {
    let Setup { layout, cuts, beam, medium, surfaces, .. } = setup;
    let (Hits { hits, origins, .. }, Grids { grids, loose, .. }) = (hits, grids);

    stream.stage("its following");
    let mut found = Candidates::new(stream, setup, chosen.len())?;
    let mut scratch = stream.buffer(found.lists.len())?;
    follow_seeds::launch(
        stream,
        chosen.len(),
        *layout,
        *cuts,
        round,
        *beam,
        medium.particle,
        surfaces,
        grids,
        &loose.starts,
        &loose.places,
        hits,
        origins,
        seeds,
        chosen,
        &mut found.hauls,
        &mut found.ranks,
        Segments::fixed(&mut found.lists, layout.room),
        Segments::fixed(&mut scratch, layout.room),
        counters,
    )?;
    stream.keep(&crate::SOURCES, "its.candidates", &found.hauls)?;
    stream.keep(&crate::SOURCES, "its.ranks", &found.ranks)?;
    stream.stage("its selection");
    Ok(found)
}

impl Candidates {
    pub fn new(stream: &Stream, setup: &Setup, count: u32) -> Result<Self> {
        let room = u64::from(count) * u64::from(setup.layout.room);
        let lists = stream.buffer(at_most("seeds times layers in one readout frame", room, u32::MAX)?)?;
        Ok(Self { hauls: stream.buffer(count)?, ranks: stream.buffer(count)?, lists })
    }
}

/// Lets the candidates bid, and marks the winners' hits as used.
pub fn select(
    stream: &Stream,
    setup: &Setup,
    hits: &mut Buffer<Hit>,
    candidates: &Candidates,
) -> Result<Selection> {
    let Candidates { hauls, ranks, lists } = candidates;
    let order = primitives::sort(stream, ranks, RANK_BITS, Some(&primitives::compact(stream, ranks)?))?;
    let (count, room) = (order.len(), setup.layout.room);
    let (mut fates, mut sizes, mut bids) =
        (stream.zeros(count)?, stream.zeros(count)?, stream.zeros(hits.len())?);
    for least_bid in (0..TURNS).map(|turn| 1 + turn * count) {
        bid_for_hits::launch(
            stream, count, least_bid, room, &order, hauls, lists, hits, &mut fates, &mut bids,
        )?;
        take_won_hits::launch(
            stream, count, least_bid, room, &order, hauls, lists, &bids, &mut fates, &mut sizes, hits,
        )?;
    }
    Ok(Selection { order, sizes })
}
