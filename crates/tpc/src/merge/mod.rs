//! From fitted pieces to whole tracks.

pub mod assemble;
mod ends;
pub mod gap;
mod link;
mod pairs;
mod road;

use driftline_runtime::primitives::{bits_for, offsets};
use driftline_runtime::{Buffer, Segments, Stream, primitives};

use crate::error::{Result, within};
use crate::fit::Runs;
use crate::fit::filter::Fit;
use crate::fit::runs::Run;
use crate::setup::Setup;

use crate::records::NONE;
use assemble::{Chain, assemble_chains, find_entries, move_pieces, size_chains};
use ends::{GROUPS_PER_VOLUME, find_group_starts, gather_ends, key_ends};
use link::{END_BITS, accept_links, bid_for_links, score_pairs};
use pairs::{Pair, SLICE, lay_roads, list_pairs, look_up_stretches, sift_slices};

/// Times that the ends which were outbid may bid.
const AUCTIONS: u32 = 3;
/// Their ends must fit in a bid, and the stretches of their roads in an index.
const MAX_PIECES: u32 = 1 << (END_BITS - 1);

/// The tracks of a window.
pub struct Chains {
    pub chains: Buffer<Chain>,
    /// Every chain's slots, and the first legs that need a new fit.
    pub runs: Runs,
    pub fits: Buffer<Fit>,
}

pub fn merge(
    stream: &Stream,
    setup: &Setup,
    triggered: bool,
    volumes: u32,
    pieces: Runs,
    fits: &Buffer<Fit>,
    counters: &mut Buffer<u32>,
) -> Result<Chains> {
    stream.stage("merging");
    let triggered = u32::from(triggered);
    within("pieces of track in one window", fits.len().into(), MAX_PIECES)?;
    let pairs = find_pairs(stream, setup, triggered, volumes, &pieces.runs, fits, counters)?;
    let links = link(stream, setup, triggered, pairs, &pieces.runs, fits)?;

    let mut counts = stream.buffer(links.len())?;
    find_entries::launch(stream, links.len(), triggered, &pieces.runs, fits, &links, &mut counts)?;
    let entries = primitives::compact(stream, &counts)?;
    let count = entries.len();
    let mut sizes = stream.buffer(count)?;
    size_chains::launch(stream, count, &entries, &counts, &mut sizes)?;
    let (starts, total) = offsets(stream, &sizes)?;
    let (mut chains, mut runs, mut chain_fits) =
        (stream.buffer(count)?, stream.buffer(count)?, stream.buffer(count)?);
    let (mut moves, mut slots) = (stream.buffer(fits.len())?, stream.buffer(total)?);
    assemble_chains::launch(
        stream,
        count,
        setup.merging,
        triggered,
        &entries,
        &starts,
        &links,
        &pieces.runs,
        fits,
        &mut chains,
        &mut runs,
        &mut chain_fits,
        &mut moves,
    )?;
    move_pieces::launch(stream, fits.len(), &pieces.runs, &moves, &pieces.slots, &mut slots)?;
    stream.keep(&crate::SOURCES, "tpc.chains", &chains)?;
    Ok(Chains { chains, runs: Runs { runs, slots }, fits: chain_fits })
}

/// The pairs of ends that may belong together.
fn find_pairs(
    stream: &Stream,
    setup: &Setup,
    triggered: u32,
    volumes: u32,
    pieces: &Buffer<Run>,
    fits: &Buffer<Fit>,
    counters: &mut Buffer<u32>,
) -> Result<Buffer<Pair>> {
    let (count, cuts) = (2 * fits.len(), setup.merging);
    let (mut groups, mut heights) = (stream.buffer(2 * count)?, stream.buffer(2 * count)?);
    key_ends::launch(stream, 2 * count, volumes, pieces, fits, &mut groups, &mut heights)?;
    let group_count = volumes * GROUPS_PER_VOLUME;
    let order = primitives::sort_by_words(stream, [(&heights, u32::BITS), (&groups, bits_for(group_count))])?;
    let (mut ends, mut starts) = (stream.buffer(2 * count)?, stream.buffer(group_count + 1)?);
    gather_ends::launch(stream, 2 * count, &order, fits, &mut ends)?;
    find_group_starts::launch(stream, group_count + 1, &order, &groups, &mut starts)?;

    let (mut roads, mut stretches) = (stream.buffer(count)?, stream.buffer(count)?);
    lay_roads::launch(
        stream,
        count,
        cuts,
        setup.particle,
        &setup.walls,
        pieces,
        fits,
        &ends,
        &starts,
        &mut roads,
        &mut stretches,
    )?;
    let (road_starts, items) = offsets(stream, &stretches)?;
    let (mut lookups, mut slices) = (stream.buffer(items)?, stream.buffer(items)?);
    look_up_stretches::launch(
        stream,
        items,
        cuts,
        &roads,
        &road_starts,
        &ends,
        &starts,
        &mut lookups,
        &mut slices,
        counters,
    )?;
    let (slice_starts, items) = offsets(stream, &slices)?;
    within("pairs of track pieces to compare", u64::from(items) * u64::from(SLICE), u32::MAX)?;
    let (mut chosen, mut counts) = (stream.buffer(items)?, stream.buffer(items)?);
    sift_slices::launch(
        stream,
        items,
        cuts,
        triggered,
        &roads,
        &lookups,
        &slice_starts,
        &ends,
        &mut chosen,
        &mut counts,
    )?;
    let (pair_starts, total) = offsets(stream, &counts)?;
    let mut pairs = stream.buffer(total)?;
    list_pairs::launch(
        stream,
        items,
        cuts,
        &roads,
        &lookups,
        &slice_starts,
        &ends,
        &chosen,
        Segments::at(&mut pairs, &pair_starts),
    )?;
    Ok(pairs)
}

/// For each end, the end that continues it.
fn link(
    stream: &Stream,
    setup: &Setup,
    triggered: u32,
    pairs: Buffer<Pair>,
    pieces: &Buffer<Run>,
    fits: &Buffer<Fit>,
) -> Result<Buffer<u32>> {
    let mut scores = stream.buffer(pairs.len())?;
    score_pairs::launch(
        stream,
        pairs.len(),
        setup.merging,
        setup.particle,
        triggered,
        &setup.walls,
        &pairs,
        pieces,
        fits,
        &mut scores,
    )?;
    stream.keep(&crate::SOURCES, "tpc.pairs", &pairs)?;
    stream.keep(&crate::SOURCES, "tpc.pair_scores", &scores)?;
    let mut links = stream.filled(2 * fits.len(), NONE)?;
    for _ in 0..AUCTIONS {
        let mut bids = stream.filled(links.len(), NONE)?;
        bid_for_links::launch(stream, pairs.len(), &pairs, &scores, &links, &mut bids)?;
        accept_links::launch(stream, bids.len(), &bids, &mut links)?;
    }
    stream.keep(&crate::SOURCES, "tpc.links", &links)?;
    Ok(links)
}
