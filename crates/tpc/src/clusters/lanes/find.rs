//! [`find_clusters`](crate::clusters::find::find_clusters) in lanes.

use driftline_kernel::{Block, Faults, In, LANES, Lanes, Local, Scatter, kernel, lanes_in};

use crate::Cluster;
use crate::clusters::find::{ClusterCuts, take_room};
use crate::clusters::image::{IMAGE_WORDS, MAP_WORDS, MAX_PEAKS, charge_at, is_inside, mark_cell};
use crate::clusters::moments::{Moments, Patch, Rivals, add_claims, charges_in, share_charges, words_around};
use crate::clusters::peaks::{ABSORBED, SURVIVES, TOO_FAINT, fate_of, is_peak, words_beside};
use crate::clusters::summit::{Summit, note_summit};
use crate::clusters::tile::Tile;
use crate::clusters::tiles::{Columns, TILE_BINS, TILE_PADS, Tiling};
use crate::geometry::Row;
use crate::records::NONE;
use crate::tally::kinds::{FAINT_PEAKS, MERGED_PEAKS, stripe_of};

/// A cell held so many lines and one pad from the image's ends, which spares its neighbours their bounds checks.
#[inline(always)]
fn held_inside(cell: u32, lines: u32, pads: u32) -> u32 {
    cell.clamp(lines * TILE_PADS + pads, (TILE_BINS - lines) * TILE_PADS - pads - 1)
}

/// Lists a tile's peaks, and counts them.
#[inline(always)]
fn list_peaks(tile: Tile, entries: In<u32>, image: &Local<u32, IMAGE_WORDS>, list: &mut [u16]) -> usize {
    let (mut words, mut listed) = (Lanes::zeroed(), 0);
    for first in (0..tile.digits).step_by(LANES) {
        let batch: [u32; LANES] = entries.batch(tile.first + first);
        let (mut cells, mut peaks) = ([0; LANES], 0_u32);
        for lane in 0..LANES {
            cells[lane] = tile.cell_and_charge(batch[lane]).0;
        }
        for lane in 0..LANES {
            words.set(lane, words_beside(image, held_inside(cells[lane], 1, 1)));
        }
        for lane in 0..LANES {
            let (cell, charge) = tile.cell_and_charge(batch[lane]);
            let own = (first + (lane as u32) < tile.digits) & is_inside(cell, 1, 1);
            peaks |= u32::from(own & is_peak(words.get(lane), cell, charge)) << lane;
        }
        // Only duplicate digits, which end the pass, could pass the end.
        listed = listed.min(MAX_PEAKS);
        for lane in 0..LANES {
            list[listed] = cells[lane] as u16;
            listed += (peaks >> lane & 1) as usize;
        }
    }
    listed.min(MAX_PEAKS)
}

/// A [`Patch`] in each lane, line by line.
type Patches = [Lanes<[f32; 5]>; 5];

#[inline(always)]
fn patch_in(patches: &Patches, lane: usize) -> Patch {
    let [a, b, c, d, e] = patches;
    [a.get(lane), b.get(lane), c.get(lane), d.get(lane), e.get(lane)]
}

/// What other survivors claim of the cells around each of the first `count` peaks.
#[inline(always)]
fn claims_in_lanes(
    image: &Local<u32, IMAGE_WORDS>,
    survivors: &Local<u32, MAP_WORDS>,
    cells: &[u32; LANES],
    count: usize,
) -> Patches {
    let (mut rivals, mut contested) = ([Rivals::default(); LANES], 0_u32);
    for lane in 0..count {
        rivals[lane] = Rivals::of(survivors, held_inside(cells[lane], 5, 0));
        contested |= u32::from(rivals[lane].any()) << lane;
    }
    let mut claims = [Lanes::zeroed(); 5];
    while contested != 0 {
        // A rival of no height claims nothing.
        let mut next = Lanes::zeroed();
        for lane in lanes_in(contested) {
            next.set(lane, rivals[lane].take(image, cells[lane]));
            contested ^= u32::from(!rivals[lane].any()) << lane;
        }
        for lane in 0..LANES {
            let mut patch = patch_in(&claims, lane);
            add_claims(&mut patch, next.get(lane));
            for line in 0..5 {
                claims[line].set(lane, patch[line]);
            }
        }
    }
    claims
}

/// The moments of up to [`LANES`] peaks.
#[inline(always)]
fn moments_in_lanes(
    image: &Local<u32, IMAGE_WORDS>,
    survivors: &Local<u32, MAP_WORDS>,
    peaks: &[u16],
) -> Lanes<Moments> {
    let (mut cells, mut words, count) = ([0; LANES], [Lanes::zeroed(); 5], peaks.len().min(LANES));
    for lane in 0..count {
        cells[lane] = held_inside(peaks[lane].into(), 5, 0);
        for line in 0..5 {
            words[line].set(lane, words_around(image, cells[lane], line));
        }
    }
    let claims = claims_in_lanes(image, survivors, &cells, count);
    let (mut charges, mut flags, mut moments) = ([Lanes::zeroed(); 5], [0; LANES], Lanes::zeroed());
    for line in 0..5 {
        for lane in 0..LANES {
            let height = charges_in(words[2].get(lane), cells[lane])[2];
            let mut five = charges_in(words[line].get(lane), cells[lane]);
            flags[lane] |= share_charges(&mut five, claims[line].get(lane), height, line);
            charges[line].set(lane, five);
        }
    }
    for lane in 0..LANES {
        moments.set(lane, Moments::new(&patch_in(&charges, lane), flags[lane]));
    }
    moments
}

/// One block a tile that holds digits.
#[kernel]
pub fn find_clusters_in_lanes(
    block: Block,
    columns: Columns,
    tiling: Tiling,
    cuts: ClusterCuts,
    rows: In<Row>,
    tiles: In<u32>,
    offsets: In<u32>,
    entries: In<u32>,
    found: Scatter<Cluster>,
    summits: Scatter<Summit>,
    firsts: Scatter<u32>,
    found_count: Scatter<u32>,
    tallies: Scatter<u32>,
    faults: Faults,
) {
    let tile = Tile::new(columns, tiling, rows, offsets, tiles.at(block.index()));
    let mut image = block.local::<u32, IMAGE_WORDS>();
    let (mut peaks, mut survivors) = (block.local::<u32, MAP_WORDS>(), block.local::<u32, MAP_WORDS>());
    for word in 0..IMAGE_WORDS as u32 {
        image.set(word, 0);
    }
    for word in 0..MAP_WORDS as u32 {
        peaks.set(word, 0);
        survivors.set(word, 0);
    }
    for digit in 0..tile.digits {
        tile.draw(&mut image, entries.at(tile.first + digit), faults);
    }

    let mut list = [0; MAX_PEAKS + LANES];
    let listed = list_peaks(tile, entries, &image, &mut list);
    for &cell in &list[..listed] {
        mark_cell(&mut peaks, cell.into());
    }
    // The tile's own survivors move to the front of the list.
    let mut counts = [0; 3];
    for peak in 0..listed {
        let cell = u32::from(list[peak]);
        let fate = fate_of(&image, &peaks, cuts, cell);
        if fate == SURVIVES {
            mark_cell(&mut survivors, cell);
        }
        list[counts[SURVIVES as usize] as usize] = cell as u16;
        counts[fate as usize] += u32::from(tile.owns(cell));
    }

    let owned = counts[SURVIVES as usize];
    let mut place = take_room(block, found_count, firsts, owned);
    for batch in list[..owned as usize].chunks(LANES) {
        let moments = moments_in_lanes(&image, &survivors, batch);
        for (lane, &cell) in batch.iter().enumerate() {
            let cluster = tile.cluster(cuts, cell.into(), charge_at(&image, cell.into()), moments.get(lane));
            counts[TOO_FAINT as usize] += u32::from(cluster.line == NONE);
            found.set(place, cluster);
            note_summit(summits, place, tile, &image, cell.into());
            place += 1;
        }
    }
    tallies.add(stripe_of(block.index()) + MERGED_PEAKS, counts[ABSORBED as usize]);
    tallies.add(stripe_of(block.index()) + FAINT_PEAKS, counts[TOO_FAINT as usize]);
}
