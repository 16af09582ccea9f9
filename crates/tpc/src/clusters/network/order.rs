//! Orders each bucket's entries by pad, so that a window need not read a whole row to find its few.

use driftline_kernel::{Bisection, Block, In, Scatter, kernel};

use crate::clusters::tiles::{CORE_BINS, CORE_BUCKETS, HALO, TILE_PADS, Tiling, pad_of_entry};

/// Entries within such a group of pads stay in any order.
const GROUP_PADS: u32 = 4;
const PAD_GROUPS: u32 = TILE_PADS / GROUP_PADS;
const TILE_GROUPS: usize = (CORE_BUCKETS * PAD_GROUPS) as usize;

/// An entry's bucket within its tile, and then its group.
#[inline(always)]
fn group_in_tile(tiling: Tiling, entry: u32) -> u32 {
    let bucket = (entry >> 24).wrapping_sub(tiling.first_time) % CORE_BINS / HALO;
    bucket * PAD_GROUPS + pad_of_entry(entry) / GROUP_PADS
}

/// One block a tile that holds digits: a counting sort of the entries in its core.
#[kernel(block = 64)]
pub fn order_entries(
    block: Block,
    tiling: Tiling,
    tiles: In<u32>,
    offsets: In<u32>,
    entries: In<u32>,
    ordered: Scatter<u32>,
) {
    let mut cursors = block.local::<u32, TILE_GROUPS>();
    let first_bucket = tiles.at(block.index()) * CORE_BUCKETS;
    let first = offsets.at(first_bucket);
    let count = offsets.at(first_bucket + CORE_BUCKETS) - first;
    block.phase(TILE_GROUPS as u32, |group| cursors.set(group, 0));
    block.phase(count, |at| {
        cursors.fetch_add(group_in_tile(tiling, entries.at(first + at)), 1);
    });
    block.phase(CORE_BUCKETS, |bucket| {
        let mut place = offsets.at(first_bucket + bucket);
        for group in 0..PAD_GROUPS {
            let size = cursors.get(bucket * PAD_GROUPS + group);
            cursors.set(bucket * PAD_GROUPS + group, place);
            place += size;
        }
    });
    block.phase(count, |at| {
        let entry = entries.at(first + at);
        ordered.set(cursors.fetch_add(group_in_tile(tiling, entry), 1), entry);
    });
}

/// Of the ordered entries from `low` to `high`, the first that is not in a group before that of `pad`.
#[inline(always)]
pub fn first_near(ordered: In<u32>, low: u32, high: u32, pad: u32) -> u32 {
    let mut search = Bisection::new(low, high);
    while search.is_open() {
        search.narrow(pad_of_entry(ordered.at(search.middle())) / GROUP_PADS < pad / GROUP_PADS);
    }
    search.place()
}

/// Whether an entry, and so each later one of its bucket, is in a group after that of `pad`.
#[inline(always)]
pub fn is_beyond(entry: u32, pad: u32) -> bool {
    pad_of_entry(entry) / GROUP_PADS > pad / GROUP_PADS
}
