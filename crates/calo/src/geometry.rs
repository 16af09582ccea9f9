//! A calorimeter's cells and who their neighbours are, on the host.

use std::collections::HashMap;

use rayon::prelude::*;

use crate::records::{DEEPER, INWARD, LINKED_CELL, OUTWARD, RimPart, SHALLOWER, SPREADS};
use crate::{Config, Neighbours};

/// The most neighbours of a cell, counting those that list it.
pub const MAX_NEIGHBOURS: u32 = 4096;
/// The smallest volume of a cell, in cm³.
pub const MIN_VOLUME: f32 = 1e-12;
/// The most pairs of neighbours, counting each direction.
pub(crate) const MAX_PAIRS: usize = 1 << 29;

/// One cell.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cell {
    /// Rises with depth.
    pub layer: u8,
    /// Of its centre, in cm.
    pub position: [f32; 3],
    /// Rms, in GeV; positive, or 0 if it is bad.
    pub noise: f32,
    /// In cm³.
    pub volume: Option<f32>,
    /// Whether it may only lie on a cluster's edge.
    pub is_bad: bool,
}

/// Why neighbours are refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum GeometryError {
    /// This cell has too many.
    #[error("a cell has more than the limit of {MAX_NEIGHBOURS} neighbours")]
    Crowded(u32),
    /// All cells together have.
    #[error("there are more than the limit of {MAX_PAIRS} pairs of neighbours")]
    TooManyPairs,
}

/// Cells and their neighbours. A cell is known by its place, and of two that are otherwise equal the later wins.
pub struct Geometry {
    pub(crate) cells: Vec<Cell>,
    /// Of each cell's links, and last their total.
    pub(crate) link_starts: Vec<u32>,
    /// One for each cell that a cell lists or is listed by: first those of its own layer, by rising place.
    pub(crate) links: Vec<u32>,
    /// The radius and the |z| of the front face, as far as they are known.
    pub(crate) front: [Option<f32>; 2],
}

impl Geometry {
    /// Each of `pairs` is a cell and one of its neighbours. A pair may be repeated, or be a cell and itself.
    pub fn new(cells: Vec<Cell>, pairs: &[[u32; 2]], config: &Config) -> Result<Self, GeometryError> {
        if pairs.len() > MAX_PAIRS {
            return Err(GeometryError::TooManyPairs);
        }
        let layer = |cell: u32| cells[cell as usize].layer;
        let is_used = |&&[from, to]: &&[u32; 2]| {
            from != to && (config.neighbours >= Neighbours::All || layer(from) == layer(to))
        };
        let mut ends = vec![0; cells.len()];
        pairs.iter().filter(is_used).flatten().for_each(|&cell| ends[cell as usize] += 1);
        let total = ends.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
        let mut halves = vec![0; total];
        for &[from, to] in pairs.iter().filter(is_used) {
            for (cell, half) in [(from, to | OUTWARD), (to, from | INWARD)] {
                halves[ends[cell as usize]] = half;
                ends[cell as usize] += 1;
            }
        }

        let (mut rest, mut start) = (&mut halves[..], 0);
        let of_cell = |&end: &usize| rest.split_off_mut(..end - std::mem::replace(&mut start, end));
        let mut lists: Vec<_> = ends.iter().map_while(of_cell).collect();
        lists.par_iter_mut().enumerate().for_each(|(cell, list)| {
            let own = layer(cell as u32);
            let is_confined = config.deeper_only_layers.contains(&own.into());
            for half in list.iter_mut() {
                let other = layer(*half & LINKED_CELL);
                let spreads = *half & OUTWARD != 0 && (other > own || !is_confined);
                *half |= flag(other > own, DEEPER) | flag(other < own, SHALLOWER) | flag(spreads, SPREADS);
            }
            list.sort_unstable_by_key(|half| half & (DEEPER | SHALLOWER | LINKED_CELL));
        });

        let (mut link_starts, mut links) = (vec![0], Vec::with_capacity(total / 2));
        for (cell, list) in lists.iter().enumerate() {
            let same = list.chunk_by(|a, b| (a ^ b) & LINKED_CELL == 0);
            links.extend(same.map(|halves| halves.iter().fold(0, |link, half| link | half)));
            if links.len() as u32 - link_starts[cell] > MAX_NEIGHBOURS {
                return Err(GeometryError::Crowded(cell as u32));
            }
            link_starts.push(links.len() as u32);
        }
        Ok(Self { cells, link_starts, links, front: [config.front_radius, config.front_z] })
    }

    /// Its cells.
    pub fn cells(&self) -> &[Cell] {
        &self.cells
    }

    /// Those that a cell lists.
    pub fn neighbours(&self, cell: u32) -> impl Iterator<Item = u32> {
        let [first, end] = [cell, cell + 1].map(|cell| self.link_starts[cell as usize] as usize);
        self.links[first..end].iter().filter(|&link| link & OUTWARD != 0).map(|link| link & LINKED_CELL)
    }

    /// For each cell, where its rim starts in the second list: its neighbours in its layer, ended by an empty part.
    /// Cells with equal rims share one, so those of a regular calorimeter stay in the cache.
    pub(crate) fn rims(&self) -> (Vec<u32>, Vec<RimPart>) {
        let (mut known, mut parts, mut rim) = (HashMap::new(), Vec::new(), Vec::<RimPart>::new());
        let start = |cell: u32| {
            let is_beside =
                |&other: &u32| self.cells[other as usize].layer == self.cells[cell as usize].layer;
            rim.clear();
            for other in self.neighbours(cell).filter(is_beside) {
                let (step, bits) = ((other / 32).wrapping_sub(cell / 32), 1 << (other % 32));
                match rim.last_mut() {
                    Some(last) if last.step == step => last.bits |= bits,
                    _ => rim.push(RimPart { step, bits }),
                }
            }
            rim.push(RimPart { step: 0, bits: 0 });
            known.get(&rim).copied().unwrap_or_else(|| {
                let start = parts.len() as u32;
                known.insert(rim.clone(), start);
                parts.extend(&rim);
                start
            })
        };
        ((0..self.cells.len() as u32).map(start).collect(), parts)
    }

    /// How many neighbours all cells list, each counted once for a cell.
    pub fn pairs(&self) -> usize {
        self.links.iter().filter(|&link| link & OUTWARD != 0).count()
    }

    /// How many cells are not their neighbour's neighbour, counted for each neighbour.
    pub fn one_way_pairs(&self) -> usize {
        self.links.iter().filter(|&link| link & INWARD == 0).count()
    }
}

pub(crate) fn flag(is_set: bool, flag: u32) -> u32 {
    if is_set { flag } else { 0 }
}
