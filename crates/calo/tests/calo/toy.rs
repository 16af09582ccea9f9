//! Random calorimeters, and running the kernels on them.

use std::sync::Arc;

use driftline_calo::{Cell, Cluster, Clusterer, Config, Geometry, Input, Layout, NO_TIME, Row, Share};
use driftline_detector::Calorimeter;
use driftline_runtime::Device;

pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, end: u32) -> u32 {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (((self.0 >> 32) * u64::from(end)) >> 32) as u32
    }

    pub fn between(&mut self, low: f32, high: f32) -> f32 {
        low + (high - low) * self.below(1 << 24) as f32 / (1 << 24) as f32
    }

    pub fn chance(&mut self, percent: u32) -> bool {
        self.below(100) < percent
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        (1..items.len()).for_each(|at| items.swap(at, self.below(at as u32 + 1) as usize));
    }
}

pub fn calorimeter(layers: &str) -> Calorimeter {
    toml::from_str(&format!("layers = [{layers}]")).unwrap()
}

/// A barrel with three granularities.
pub fn barrel() -> Calorimeter {
    calorimeter(
        "{ radius = 150, eta = [-0.6, 0.6], cells = [24, 16], noise = 0.0625 },
         { radius = 170, eta = [-0.6, 0.6], cells = [12, 48], noise = 0.125 },
         { radius = 200, eta = [-0.5, 0.7], cells = [5, 20], noise = 0.25 }",
    )
}

pub struct Case {
    pub geometry: Geometry,
    pub config: Config,
    pub rows: Vec<Row>,
}

#[derive(Debug, PartialEq)]
pub struct Outcome {
    /// With `first` at 0.
    pub clusters: Vec<(Cluster, Vec<Share>)>,
    pub tallies: Vec<u64>,
}

impl Case {
    /// Random settings and events, in the barrel or in cells that are linked at random.
    pub fn random(seed: u64) -> Self {
        let random = &mut Random(seed);
        random.below(1);
        let mut layers = |percent| (0..3).filter(|_| random.chance(percent)).collect();
        let config = Config {
            seedless_layers: layers(15),
            deeper_only_layers: layers(15),
            presampler_layers: layers(15),
            secondary_layers: layers(50),
            em_layers: layers(50),
            edge_threshold: [0.0, 0.0, 0.5, 2.0][random.below(4) as usize],
            signed_seeds: random.chance(25),
            signed_growing: random.chance(25),
            signed_edges: random.chance(25),
            time_cut: random.chance(50),
            bar_late_seeds: random.chance(50),
            absolute_energies: random.chance(25),
            maximum_neighbours: random.below(5),
            ..Config::default()
        };
        let geometry = match seed % 3 {
            0 => Geometry::regular(&barrel(), &config).unwrap(),
            kind => linked_at_random(random, kind == 1, &config),
        };
        // Coarse energies make many ties.
        let (step, mut rows) = (if random.chance(50) { 0.5 } else { 0.001 }, Vec::new());
        for event in [0, 1, 3] {
            let (present, hot) = (60 + random.below(60), 2 + random.below(25));
            for (cell, about) in geometry.cells().iter().enumerate() {
                let reach = if random.chance(hot) { 24.0 } else { 2.3 };
                let energy = about.noise * step * (random.between(-0.5 * reach, reach) / step).round();
                let time = if random.chance(10) { NO_TIME } else { random.between(-0.016, 0.016) };
                rows.extend(random.chance(present).then_some(Row { event, cell: cell as u32, energy, time }));
            }
        }
        Self { geometry, config, rows }
    }

    pub fn run(&self, device: &Device) -> Outcome {
        let layout = Arc::new(Layout::new(device, &self.geometry, &self.config).unwrap());
        let input = Input::new(layout, &Vec::from_iter(self.rows.chunks(1000).map(<[Row]>::to_vec))).unwrap();
        let output = Clusterer::new(device, true).unwrap().run(&input).unwrap();
        let clusters = output.parts.iter().flat_map(|found| {
            found
                .clusters
                .iter()
                .map(|cluster| (Cluster { first: 0, ..*cluster }, found.shares_of(cluster).to_vec()))
        });
        Outcome {
            clusters: clusters.collect(),
            tallies: output.tallies.iter().map(|tally| tally.count).collect(),
        }
    }
}

fn linked_at_random(random: &mut Random, is_mutual: bool, config: &Config) -> Geometry {
    let (count, mut pairs) = (2 + random.below(900), Vec::new());
    let cell = |at: u32| Cell {
        layer: random.below(3) as u8,
        position: [random.between(100.0, 130.0), 0.1 * at as f32, random.between(-10.0, 10.0)],
        noise: 0.0625 * (1 + random.below(4)) as f32,
        volume: Some(random.between(1.0, 100.0)),
        is_bad: random.chance(3),
    };
    let cells = (0..count).map(cell).collect();
    // More neighbours than one mask has bits.
    for _ in 0..3 {
        let hub = random.below(count);
        pairs.extend((0..70).map(|_| random.below(count)).flat_map(|other| [[hub, other], [other, hub]]));
    }
    for _ in 0..count * (2 + random.below(4)) {
        let from = random.below(count);
        let to = (from + random.below(12) + 6 * count - 6) % count;
        pairs.push([from, to]);
        pairs.extend((is_mutual || random.chance(40)).then_some([to, from]));
    }
    Geometry::new(cells, &pairs, config).unwrap()
}
