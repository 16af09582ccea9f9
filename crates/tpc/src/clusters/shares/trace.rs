//! Keeps what the cluster finder sums and forgets: each cluster's share of each cell around its peak.

use bytemuck::{Pod, Zeroable};
use driftline_kernel::{Block, Faults, In, Scatter, kernel};

use crate::Cluster;
use crate::clusters::find::{COUNTERS, ClusterCuts, find_survivors};
use crate::clusters::image::{IMAGE_WORDS, MAP_WORDS, MAX_PEAKS, charge_at, shifted_cell};
use crate::clusters::moments::{Rivals, share_charges};
use crate::clusters::order::first_place_of;
use crate::clusters::peaks::SURVIVES;
use crate::clusters::summit::Summit;
use crate::clusters::tile::Tile;
use crate::clusters::tiles::{Columns, Tiling};
use crate::geometry::Row;
use crate::records::NONE;

/// The cells around a peak. They are numbered by time bin, and then by pad.
pub const PATCH_CELLS: u32 = 25;

/// The cells from which a cluster took charge.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(16))]
pub struct Footprint {
    /// Of its peak.
    pub peak_pad: u32,
    pub peak_time: u32,
    /// One bit each.
    pub cells: u32,
    /// The place of the first cluster that equals it: nearly always its own.
    pub first_equal: u32,
}

/// One block a tile that holds digits: finds its peaks again, and leaves each cluster's footprint, shares and
/// charges at its place among the `ordered`. Equal clusters take their places in any order.
#[kernel(block = 128)]
pub fn trace_clusters(
    block: Block,
    columns: Columns,
    tiling: Tiling,
    cuts: ClusterCuts,
    rows: In<Row>,
    tiles: In<u32>,
    offsets: In<u32>,
    entries: In<u32>,
    found: In<Cluster>,
    summits: In<Summit>,
    firsts: In<u32>,
    ordered: In<Cluster>,
    buckets: In<u32>,
    equals: Scatter<u32>,
    footprints: Scatter<Footprint>,
    shares: Scatter<f32>,
    charges: Scatter<u16>,
    faults: Faults,
) {
    let mut image = block.local::<u32, IMAGE_WORDS>();
    let mut peaks = block.local::<u32, MAP_WORDS>();
    let mut survivors = block.local::<u32, MAP_WORDS>();
    let mut list = block.local::<u16, MAX_PEAKS>();
    let mut counters = block.local::<u32, COUNTERS>();
    let tile = Tile::new(columns, tiling, rows, offsets, tiles.at(block.index()));
    find_survivors(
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
    let first = firsts.at(block.index());
    block.phase(counters.get(SURVIVES), |peak| {
        let (cluster, summit) = (found.at(first + peak), summits.at(first + peak));
        if cluster.line == NONE {
            return;
        }
        let (peak_pad, peak_time) = (u32::from(summit.pad), summit.time);
        let (cell, height) = (tile.cell_at(peak_pad, peak_time), summit.height);
        let first_equal = first_place_of(tiling, ordered, buckets, cluster);
        let place = first_equal + equals.fetch_add(first_equal, 1);
        let (claims, mut cells) = (Rivals::of(&survivors, cell).claims(&image, cell), 0_u32);
        for line in 0..5 {
            let mut own = [1.0; 5];
            share_charges(&mut own, claims[line], f32::from(height), line);
            for column in 0..5 {
                let number = (5 * line + column) as u32;
                let charge = charge_at(&image, shifted_cell(cell, column as i32 - 2, line as i32 - 2));
                if charge > 0 {
                    cells |= 1 << number;
                    shares.set(place * PATCH_CELLS + number, own[column]);
                    charges.set(place * PATCH_CELLS + number, charge as u16);
                }
            }
        }
        footprints.set(place, Footprint { peak_pad, peak_time, cells, first_equal });
    });
}

/// One thread a footprint: finds its cluster, where equal ones go by their peaks, and counts that one's digits.
#[kernel]
pub fn assign_footprints(
    index: u32,
    footprints: In<Footprint>,
    equals: In<u32>,
    owner: &mut u32,
    counts: Scatter<u32>,
) {
    let own = footprints.at(index);
    let mut place = own.first_equal;
    for equal in 0..equals.at(own.first_equal) {
        let other = footprints.at(own.first_equal + equal);
        let is_left = (other.peak_time == own.peak_time) & (other.peak_pad < own.peak_pad);
        place += u32::from((other.peak_time < own.peak_time) | is_left);
    }
    *owner = place;
    counts.set(place, own.cells.count_ones());
}
