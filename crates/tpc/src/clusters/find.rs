//! Finds the clusters of one tile in block memory, reading each digit from device memory once.

use bytemuck::{Pod, Zeroable};
use driftline_kernel::{Block, Faults, In, Local, Scatter, kernel, phases};

use super::image::{IMAGE_WORDS, MAP_WORDS, MAX_PEAKS, charge_at, is_inside, is_marked, mark_cell};
use super::moments::moments_of;
use super::peaks::{ABSORBED, SURVIVES, TOO_FAINT, fate_of, is_peak, words_beside};
use super::summit::{Summit, note_summit};
use super::tile::Tile;
use super::tiles::{Columns, Tiling};
use crate::Cluster;
use crate::geometry::Row;
use crate::records::NONE;
use crate::tally::kinds::{FAINT_PEAKS, MERGED_PEAKS, stripe_of};

/// Charges are in the steps of a digit's charge.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct ClusterCuts {
    pub min_peak: u32,
    pub min_total: f32,
    pub valley_depth: f32,
    pub valley_fraction: f32,
    pub adc_per_step: f32,
}

/// Places among a block's counters, after those of the tile's own peaks by their fate.
const LISTED: u32 = 3;
const NEXT_PLACE: u32 = 4;
pub const COUNTERS: usize = 5;

/// Draws a tile, lists its peaks, and marks those that survive. Returns how many are listed.
#[phases]
pub fn find_survivors(
    block: Block,
    tile: Tile,
    cuts: ClusterCuts,
    entries: In<u32>,
    image: &mut Local<u32, IMAGE_WORDS>,
    peaks: &mut Local<u32, MAP_WORDS>,
    survivors: &mut Local<u32, MAP_WORDS>,
    list: &mut Local<u16, MAX_PEAKS>,
    counters: &mut Local<u32, COUNTERS>,
    faults: Faults,
) -> u32 {
    block.phase(IMAGE_WORDS as u32 / 4, |quad| {
        for word in 0..4 {
            image.set(4 * quad + word, 0);
        }
    });
    block.phase(MAP_WORDS as u32, |word| {
        peaks.set(word, 0);
        survivors.set(word, 0);
        if word < COUNTERS as u32 {
            counters.set(word, 0);
        }
    });
    block.phase(tile.digits, |digit| tile.draw(image, entries.at(tile.first + digit), faults));
    // The image is complete.
    block.phase(tile.digits, |digit| {
        let (cell, charge) = tile.cell_and_charge(entries.at(tile.first + digit));
        if is_inside(cell, 1, 1) && is_peak(words_beside(image, cell), cell, charge) {
            mark_cell(peaks, cell);
            // Only duplicate digits, which end the pass, could pass the end.
            let place = counters.fetch_add(LISTED, 1).min(MAX_PEAKS as u32 - 1);
            list.set(place, cell as u16);
        }
    });
    // Every peak is marked.
    let listed = counters.get(LISTED).min(MAX_PEAKS as u32);
    block.phase(listed, |peak| {
        let cell = u32::from(list.get(peak));
        let fate = fate_of(image, peaks, cuts, cell);
        if fate == SURVIVES {
            mark_cell(survivors, cell);
        }
        counters.fetch_add(fate, u32::from(tile.owns(cell)));
    });
    listed
}

/// The first of `count` places for a tile's clusters.
#[inline(always)]
pub fn take_room(block: Block, found_count: Scatter<u32>, firsts: Scatter<u32>, count: u32) -> u32 {
    let first = found_count.fetch_add(0, count);
    if !firsts.is_empty() {
        firsts.set(block.index(), first);
    }
    first
}

/// One block a tile that holds digits. Appends clusters in any order, and leaves holes with no line
/// for those that prove too faint. `found` has room for one a digit. Unless they are empty, `summits`
/// gets the peak of each, and `firsts` the first of each tile.
#[kernel(block = 128)]
pub fn find_clusters(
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
    let mut image = block.local::<u32, IMAGE_WORDS>();
    let mut peaks = block.local::<u32, MAP_WORDS>();
    let mut survivors = block.local::<u32, MAP_WORDS>();
    let mut list = block.local::<u16, MAX_PEAKS>();
    let mut counters = block.local::<u32, COUNTERS>();
    let tile = Tile::new(columns, tiling, rows, offsets, tiles.at(block.index()));
    let listed = find_survivors(
        block,
        tile,
        cuts,
        entries,
        &mut image,
        &mut peaks,
        &mut survivors,
        &mut list,
        &mut counters,
        faults,
    );
    // Every survivor is marked.
    block.phase(1, |_| {
        counters.set(NEXT_PLACE, take_room(block, found_count, firsts, counters.get(SURVIVES)))
    });
    // The tile has its room.
    block.phase(listed, |peak| {
        let cell = u32::from(list.get(peak));
        if !(tile.owns(cell) & is_marked(&survivors, cell)) {
            return;
        }
        let cluster = tile.cluster(cuts, cell, charge_at(&image, cell), moments_of(&image, &survivors, cell));
        if cluster.line == NONE {
            counters.fetch_add(TOO_FAINT, 1);
        }
        let place = counters.fetch_add(NEXT_PLACE, 1);
        found.set(place, cluster);
        note_summit(summits, place, tile, &image, cell);
    });
    // The counters are final.
    block.phase(1, |_| {
        tallies.add(stripe_of(block.index()) + MERGED_PEAKS, counters.get(ABSORBED));
        tallies.add(stripe_of(block.index()) + FAINT_PEAKS, counters.get(TOO_FAINT));
    });
}
