//! Which channel of which front-end card reads which pad. It is the same in all sectors.

use std::ops::Range;

use crate::chamber::{Chamber, REGIONS, region_rows};
use crate::decode::page::{CARD_NUMBERS, LINK_CHANNELS, NO_PAD};

pub const CARDS: u32 = 91;
pub const CHIPS: u32 = 5;
pub const CHIP_CHANNELS: u32 = 32;
/// A card's channels are shared between the two regions of its partition.
const PARTITION_STARTS: [u32; REGIONS / 2 + 1] = [0, 15, 33, 51, 71, CARDS];
/// A link takes turns among five groups of sixteen channels. Each group's chip and first channel, for a
/// partition's first region and then for its second:
const GROUPS: [(u32, u32); 10] =
    [(0, 0), (0, 16), (1, 0), (1, 16), (2, 0), (3, 0), (3, 16), (4, 0), (4, 16), (2, 16)];

/// A channel of a sector.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Channel {
    pub card: u32,
    pub chip: u32,
    pub channel: u32,
}

/// The same, as a page names it.
#[derive(Clone, Copy, Debug)]
pub struct Address {
    pub region: usize,
    /// In its partition.
    pub card: u32,
    /// In its link.
    pub channel: u32,
}

fn cards_of(region: usize) -> u32 {
    PARTITION_STARTS[region / 2 + 1] - PARTITION_STARTS[region / 2]
}

/// A bit for each card that is wired to a stream: the first half of the region's, or the rest.
pub fn home_cards(stream: usize) -> u32 {
    let first_half = (1 << cards_of(stream / 2).div_ceil(2)) - 1;
    if stream.is_multiple_of(2) { first_half } else { !first_half }
}

impl Address {
    pub fn all_of(region: usize) -> impl Iterator<Item = Self> {
        let of_card = move |card| (0..LINK_CHANNELS).map(move |channel| Self { region, card, channel });
        (0..cards_of(region)).flat_map(of_card)
    }

    pub fn all() -> impl Iterator<Item = Self> {
        (0..REGIONS).flat_map(Self::all_of)
    }

    pub fn wired_to(self) -> Channel {
        let (chip, first) = GROUPS[self.channel as usize % 10 / 2 + 5 * (self.region % 2)];
        let channel = first + self.channel % 2 + 2 * (self.channel / 10);
        Channel { card: PARTITION_STARTS[self.region / 2] + self.card, chip, channel }
    }

    pub fn stream(self) -> usize {
        2 * self.region + usize::from(home_cards(2 * self.region) >> self.card & 1 == 0)
    }

    fn index(self) -> usize {
        ((self.region as u32 * CARD_NUMBERS + self.card) * LINK_CHANNELS + self.channel) as usize
    }
}

/// The pad of each channel, which dense pages need.
#[derive(Clone, Debug, PartialEq)]
pub struct Cabling {
    /// By region, card and channel of the link: 256 × row + pad.
    pub(crate) cells: Vec<u16>,
}

impl Cabling {
    pub(crate) fn from_fn(cell: impl Fn(Channel) -> Option<u16>) -> Self {
        let mut cells = vec![NO_PAD; REGIONS * (CARD_NUMBERS * LINK_CHANNELS) as usize];
        Address::all().for_each(|at| cells[at.index()] = cell(at.wired_to()).unwrap_or(NO_PAD));
        Self { cells }
    }

    /// Not ALICE's, but of its kind: each card reads a strip across the rows of a region. Pads past a region's
    /// channels have none.
    pub fn invented(chamber: &Chamber) -> Self {
        let mut cabling = Self::from_fn(|_| None);
        for region in 0..REGIONS {
            let pads = |row: u32| chamber.pads[row as usize];
            let mut cells: Vec<_> =
                region_rows(region).flat_map(|row| (0..pads(row)).map(move |pad| (row, pad))).collect();
            cells.sort_by_key(|&(row, pad)| ((2 * pad + 1) << 16) / pads(row));
            cells.chunks_mut(LINK_CHANNELS as usize).for_each(<[_]>::sort_unstable);
            let mut addresses: Vec<_> = Address::all_of(region).collect();
            addresses.sort_by_key(|address| address.wired_to());
            for (address, (row, pad)) in addresses.into_iter().zip(cells) {
                cabling.cells[address.index()] = (row << 8 | pad) as u16;
            }
        }
        cabling
    }

    /// 256 × row + pad.
    pub(crate) fn cell(&self, address: Address) -> Option<u16> {
        Some(self.cells[address.index()]).filter(|&cell| cell != NO_PAD)
    }

    /// A range that holds the rows that a region's unit reads.
    pub(crate) fn rows_of(&self, region: usize) -> Range<u32> {
        let rows = || Address::all_of(region).filter_map(|at| self.cell(at)).map(|cell| u32::from(cell >> 8));
        rows().min().zip(rows().max()).map_or(region_rows(region), |(first, last)| first..last + 1)
    }
}
