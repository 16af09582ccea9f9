//! Growing and splitting of one event, cell by cell, with lists and no kernels.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};

use driftline_calo::{Cell, NO_TIME, Row};

use crate::toy::Case;

/// A cluster's cells and their weights.
pub type Members = BTreeMap<u32, f64>;

pub struct Event<'a> {
    pub case: &'a Case,
    /// For each cell.
    pub rows: Vec<Option<Row>>,
}

impl<'a> Event<'a> {
    pub fn new(case: &'a Case, event: u32) -> Self {
        let mut rows = vec![None; case.geometry.cells().len()];
        case.rows
            .iter()
            .filter(|row| row.event == event)
            .for_each(|&row| rows[row.cell as usize] = Some(row));
        Self { case, rows }
    }

    pub fn time(&self, cell: u32) -> Option<f32> {
        self.rows[cell as usize].map(|row| row.time).filter(|&time| time != NO_TIME)
    }

    pub fn about(&self, cell: u32) -> Cell {
        self.case.geometry.cells()[cell as usize]
    }

    pub fn energy(&self, cell: u32) -> f32 {
        self.rows[cell as usize].map_or(0.0, |row| row.energy)
    }

    pub fn height(&self, cell: u32) -> f32 {
        if self.case.config.absolute_energies { self.energy(cell).abs() } else { self.energy(cell) }
    }

    pub fn is_in(&self, cell: u32, layers: &[u32]) -> bool {
        layers.contains(&self.about(cell).layer.into())
    }

    fn significance(&self, cell: u32) -> f32 {
        let is_listed_and_bad = self.about(cell).is_bad && self.rows[cell as usize].is_some();
        if is_listed_and_bad { 1e-5 } else { self.energy(cell) / self.about(cell).noise }
    }

    /// Each cluster's cells.
    pub fn grow(&self) -> Vec<BTreeSet<u32>> {
        let (config, count) = (&self.case.config, self.rows.len() as u32);
        let significances: Vec<_> = (0..count).map(|cell| self.significance(cell)).collect();
        let passes = |cell: u32, threshold, is_signed| {
            let significance: f32 = significances[cell as usize];
            threshold < if is_signed { significance } else { significance.abs() }
        };
        let may_seed = |cell| {
            passes(cell, config.seed_threshold, config.signed_seeds)
                && !self.is_in(cell, &config.seedless_layers)
        };
        let is_late = |cell: u32| {
            let is_spared = self.is_in(cell, &config.presampler_layers) || passes(cell, 20.0, true);
            config.time_cut
                && may_seed(cell)
                && !is_spared
                && self.time(cell).is_some_and(|time| time.abs() >= 0.0125)
        };
        let mut front: Vec<_> = (0..count).filter(|&cell| may_seed(cell) && !is_late(cell)).collect();
        front.sort_by(|&a, &b| {
            significances[b as usize].abs().total_cmp(&significances[a as usize].abs()).then(b.cmp(&a))
        });
        let mut owners: BTreeMap<u32, u32> = front.iter().map(|&seed| (seed, seed)).collect();
        while !front.is_empty() {
            for cell in std::mem::take(&mut front) {
                for other in self.case.geometry.neighbours(cell) {
                    let is_confined = self.is_in(cell, &config.deeper_only_layers);
                    if is_confined && self.about(other).layer <= self.about(cell).layer
                        || is_late(other) && config.bar_late_seeds
                    {
                        continue;
                    }
                    let (own, grows) =
                        (owners[&cell], passes(other, config.grow_threshold, config.signed_growing));
                    match owners.get(&other) {
                        Some(&theirs) if grows && theirs != own => {
                            owners
                                .values_mut()
                                .filter(|owner| **owner == theirs)
                                .for_each(|owner| *owner = own);
                        }
                        None if grows || passes(other, config.edge_threshold, config.signed_edges) => {
                            owners.insert(other, own);
                            front.extend(grows.then_some(other));
                        }
                        _ => {}
                    }
                }
            }
        }
        let mut clusters = BTreeMap::<_, BTreeSet<_>>::new();
        owners.into_iter().for_each(|(cell, owner)| clusters.entry(owner).or_default().extend([cell]));
        clusters.into_values().collect()
    }

    fn neighbours_in(&self, parent: &BTreeSet<u32>, cell: u32) -> Vec<u32> {
        self.case.geometry.neighbours(cell).filter(|other| parent.contains(other)).collect()
    }

    fn maxima(&self, parent: &BTreeSet<u32>) -> Vec<u32> {
        let config = &self.case.config;
        let may_peak = |cell| !self.about(cell).is_bad && !self.is_in(cell, &config.presampler_layers);
        let is_primary = |cell| may_peak(cell) && !self.is_in(cell, &config.secondary_layers);
        let is_candidate = |&cell: &u32| {
            let (around, height) = (self.neighbours_in(parent, cell), self.height(cell));
            let mut rivals =
                around.iter().filter(|&&other| is_primary(other) || may_peak(other) && !is_primary(cell));
            let is_eligible =
                may_peak(cell) && height >= 0.5 && around.len() as u32 >= config.maximum_neighbours;
            is_eligible && rivals.all(|&other| self.height(other) < height)
        };
        let candidates: Vec<_> = parent.iter().copied().filter(is_candidate).collect();
        let is_covered = |cell: u32, way: Ordering| {
            let (mut path, mut met) = (vec![cell], Vec::new());
            while let Some(at) = path.pop() {
                let mut onward = self.neighbours_in(parent, at);
                onward.retain(|&other| self.about(other).layer.cmp(&self.about(at).layer) == way);
                path.extend(&onward);
                met.extend(onward.into_iter().filter(|other| candidates.contains(other)));
            }
            met.into_iter().any(|other| is_primary(other) || self.height(other) > self.height(cell))
        };
        let stands = |&cell: &u32| {
            is_primary(cell) || !is_covered(cell, Ordering::Less) && !is_covered(cell, Ordering::Greater)
        };
        candidates.iter().copied().filter(stands).collect()
    }

    /// For each cell that is reached, the maxima that own it.
    fn owners(&self, parent: &BTreeSet<u32>) -> BTreeMap<u32, Vec<u32>> {
        let mut owners: BTreeMap<_, _> =
            self.maxima(parent).into_iter().map(|cell| (cell, vec![cell])).collect();
        for sharers in [1, 2] {
            let mut reached = owners.clone();
            while !reached.is_empty() {
                let mut front: Vec<_> = std::mem::take(&mut reached).into_iter().collect();
                front.retain(|(_, own)| own.len() == sharers);
                front.sort_by(|(a, _), (b, _)| {
                    self.height(*b).partial_cmp(&self.height(*a)).unwrap().then(b.cmp(a))
                });
                for (cell, own) in front {
                    for other in self
                        .neighbours_in(parent, cell)
                        .into_iter()
                        .filter(|other| !owners.contains_key(other))
                    {
                        let theirs: &mut Vec<_> = reached.entry(other).or_default();
                        if theirs.len() < 2 && *theirs != own {
                            theirs.extend(&own);
                        }
                    }
                }
                owners.extend(reached.clone());
            }
        }
        owners
    }

    pub fn split(&self, parent: &BTreeSet<u32>) -> Vec<Members> {
        let owners = self.owners(parent);
        let pull = |maximum: u32, on: u32| {
            let core = || owners.iter().filter(|(_, own)| **own == [maximum]).map(|(&cell, _)| cell);
            let size = |cell| f64::from(self.energy(cell).abs());
            let offset = |axis: usize| {
                let from_cell =
                    |cell| f64::from(self.about(cell).position[axis] - self.about(on).position[axis]);
                core().map(|cell| size(cell) * from_cell(cell)).sum::<f64>() / core().map(size).sum::<f64>()
            };
            let energy: f64 = core().map(|cell| f64::from(self.height(cell))).sum();
            (if energy > 0.0 { energy } else { 1e-3 }, offset(0).hypot(offset(1)).hypot(offset(2)))
        };
        let mut clusters = BTreeMap::<_, Members>::new();
        for &cell in parent {
            let mut add = |owner, weight| clusters.entry(owner).or_default().insert(cell, weight);
            if let Some(&[first, second]) = owners.get(&cell).map(Vec::as_slice) {
                let ((e1, d1), (e2, d2)) = (pull(first, cell), pull(second, cell));
                let weight = e1 / (e1 + e2 * ((d1 - d2) / 5.0).clamp(-10.0, 10.0).exp());
                add(Some(first), weight);
                add(Some(second), 1.0 - weight);
            } else {
                add(owners.get(&cell).map(|own| own[0]), 1.0);
            }
        }
        clusters.into_values().collect()
    }
}
