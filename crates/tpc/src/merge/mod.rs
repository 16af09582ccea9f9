//! From fitted pieces to whole tracks.

pub mod assemble;
mod ends;
pub mod link;

use driftline_runtime::{Buffer, Segments, Stream, primitives};

use crate::derived::Setup;
use crate::error::{Result, within};
use crate::fit::Runs;
use crate::fit::filter::Fit;
use crate::hits::Hits;
use crate::launch::{bits_for, offsets};
use crate::records::NONE;
use assemble::{Chain, assemble_chains, find_entries, size_chains};
use ends::{DIP_BINS, find_group_starts, gather_ends, key_ends};
use link::{END_BITS, MergeCuts, accept_links, bid_for_links};

/// Times that the ends which were outbid may bid.
const AUCTIONS: u32 = 3;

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
    hits: &Hits,
    pieces: &Runs,
    fits: &Buffer<Fit>,
) -> Result<Chains> {
    stream.stage("merging");
    let cuts = MergeCuts { triggered: triggered.into(), ..setup.merging };
    let links = link(stream, setup, cuts, hits, pieces, fits)?;

    let mut counts = stream.buffer(links.len())?;
    find_entries::launch(stream, links.len(), cuts.triggered, &pieces.runs, fits, &links, &mut counts)?;
    let entries = primitives::compact(stream, &counts)?;
    let count = entries.len();
    let mut sizes = stream.buffer(count)?;
    size_chains::launch(stream, count, &entries, &counts, &mut sizes)?;
    let (starts, total) = offsets(stream, &sizes)?;
    let (mut chains, mut runs, mut chain_fits) =
        (stream.buffer(count)?, stream.buffer(count)?, stream.buffer(count)?);
    let mut slots = stream.buffer(total)?;
    assemble_chains::launch(
        stream,
        count,
        cuts,
        &entries,
        &starts,
        &links,
        &pieces.runs,
        &pieces.slots,
        fits,
        &hits.origins,
        &mut chains,
        &mut runs,
        &mut chain_fits,
        Segments::at(&mut slots, &starts),
    )?;
    Ok(Chains { chains, runs: Runs { runs, slots }, fits: chain_fits })
}

/// For each end, the end that continues it.
fn link(
    stream: &Stream,
    setup: &Setup,
    cuts: MergeCuts,
    hits: &Hits,
    pieces: &Runs,
    fits: &Buffer<Fit>,
) -> Result<Buffer<u32>> {
    let count = 2 * within("pieces of track in one window", fits.len().into(), 1 << (END_BITS - 1))?;
    let (mut groups, mut heights) = (stream.buffer(count)?, stream.buffer(count)?);
    key_ends::launch(
        stream,
        count,
        hits.volumes,
        &pieces.runs,
        &pieces.slots,
        &hits.origins,
        fits,
        &mut groups,
        &mut heights,
    )?;
    let group_count = hits.volumes * DIP_BINS;
    let by_height = primitives::sort(stream, &heights, u32::BITS, None)?;
    let order = primitives::sort(stream, &groups, bits_for(group_count), Some(&by_height))?;
    let (mut ends, mut starts) = (stream.buffer(count)?, stream.buffer(group_count + 1)?);
    gather_ends::launch(stream, count, &order, fits, &mut ends)?;
    find_group_starts::launch(stream, group_count + 1, &order, &groups, &mut starts)?;

    let (mut links, mut hopeful) = (stream.filled(count, NONE)?, stream.filled(count, 1)?);
    for _ in 0..AUCTIONS {
        let mut bids = stream.filled(count, NONE)?;
        bid_for_links::launch(
            stream,
            count,
            cuts,
            &setup.walls,
            &ends,
            &groups,
            &starts,
            fits,
            &links,
            &hopeful,
            &mut bids,
        )?;
        accept_links::launch(stream, count, &bids, &mut links, &mut hopeful)?;
    }
    Ok(links)
}
