//! From fitted pieces to whole tracks.

pub mod assemble;
mod ends;
pub mod gap;
mod link;
mod road;

use driftline_runtime::{Buffer, Segments, Stream, primitives};

use crate::derived::Setup;
use crate::error::{Result, within};
use crate::fit::Runs;
use crate::fit::filter::Fit;

use crate::launch::{bits_for, offsets};
use crate::records::NONE;
use assemble::{Chain, assemble_chains, find_entries, size_chains};
use ends::{GROUPS_PER_VOLUME, find_group_starts, gather_ends, key_ends};
use link::{END_BITS, accept_links, bid_for_links, flag_bidders};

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
    volumes: u32,
    pieces: Runs,
    fits: &Buffer<Fit>,
) -> Result<Chains> {
    stream.stage("merging");
    let triggered = u32::from(triggered);
    let links = link(stream, setup, triggered, volumes, &pieces, fits)?;

    let mut counts = stream.buffer(links.len())?;
    find_entries::launch(stream, links.len(), triggered, &pieces.runs, fits, &links, &mut counts)?;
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
        setup.merging,
        triggered,
        &entries,
        &starts,
        &links,
        &pieces.runs,
        &pieces.slots,
        fits,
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
    triggered: u32,
    volumes: u32,
    pieces: &Runs,
    fits: &Buffer<Fit>,
) -> Result<Buffer<u32>> {
    let count = 2 * within("pieces of track in one window", fits.len().into(), 1 << (END_BITS - 1))?;
    let (mut groups, mut heights) = (stream.buffer(count)?, stream.buffer(count)?);
    key_ends::launch(stream, count, volumes, &pieces.runs, fits, &mut groups, &mut heights)?;
    let group_count = volumes * GROUPS_PER_VOLUME;
    let by_height = primitives::sort(stream, &heights, u32::BITS, None)?;
    let order = primitives::sort(stream, &groups, bits_for(group_count), Some(&by_height))?;
    let (mut ends, mut starts) = (stream.buffer(count)?, stream.buffer(group_count + 1)?);
    gather_ends::launch(stream, count, &order, fits, &mut ends)?;
    find_group_starts::launch(stream, group_count + 1, &order, &groups, &mut starts)?;

    let (mut links, mut hopeful) = (stream.filled(count, NONE)?, stream.filled(count, 1)?);
    for _ in 0..AUCTIONS {
        let mut bids = stream.filled(count, NONE)?;
        let mut flags = stream.buffer(count)?;
        flag_bidders::launch(stream, count, &ends, &starts, &links, &hopeful, &mut flags)?;
        let bidders = primitives::compact(stream, &flags)?;
        bid_for_links::launch(
            stream,
            bidders.len(),
            setup.merging,
            setup.particle,
            triggered,
            &setup.walls,
            &bidders,
            &ends,
            &groups,
            &starts,
            fits,
            &links,
            &mut bids,
        )?;
        accept_links::launch(stream, count, &bids, &mut links, &mut hopeful)?;
    }
    Ok(links)
}
