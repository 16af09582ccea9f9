//! The true particles, each with a number.

use std::collections::HashMap;
use std::sync::RwLock;

use driftline_io::Tables;

use crate::Result;
use crate::read::{Ids, Key, Table};

/// In place of a particle's number.
pub(super) const NOISE: u32 = u32::MAX;

/// What the truth lacks is NaN.
#[derive(Clone, Copy)]
pub(super) struct Particle {
    pub key: Key,
    /// False for a label that the table of particles lacks.
    pub is_known: bool,
    pub is_primary: bool,
    pub charge: f64,
    pub pdg: f64,
    pub collision: Option<i64>,
    pub birth: Passage,
    /// At its first pad row.
    pub entry: Passage,
}

#[derive(Clone, Copy)]
pub(super) struct Passage {
    pub position: [f64; 3],
    pub momentum: [f64; 3],
}

impl Passage {
    pub fn pt(&self) -> f64 {
        self.momentum[0].hypot(self.momentum[1])
    }

    /// pT, η and φ.
    pub fn kinematics(&self) -> [f64; 3] {
        let [px, py, pz] = self.momentum;
        [self.pt(), (pz / self.pt()).asinh(), py.atan2(px)]
    }
}

#[rustfmt::skip]
const COLUMNS: [&str; 20] = [
    "particle_id", "primary", "charge", "pdg", "collision_id", "pt", "eta", "phi", "vx", "vy", "vz", "px", "py", "pz",
    "tpc_x", "tpc_y", "tpc_z", "tpc_px", "tpc_py", "tpc_pz",
];

impl Particle {
    fn new(key: Key, numbers: [f64; 20]) -> Self {
        let [_, primary, charge, pdg, collision, pt, eta, phi, vx, vy, vz, px, py, pz, entry @ ..] = numbers;
        let momentum =
            if px.is_nan() { [phi.cos(), phi.sin(), eta.sinh()].map(|part| pt * part) } else { [px, py, pz] };
        let [x, y, z, px, py, pz] = entry;
        Self {
            key,
            is_known: true,
            is_primary: primary != 0.0,
            charge,
            pdg,
            collision: (!collision.is_nan()).then_some(collision as i64),
            birth: Passage { position: [vx, vy, vz], momentum },
            entry: Passage { position: [x, y, z], momentum: [px, py, pz] },
        }
    }
}

/// Numbers the particles of the table, and then any other labels as threads meet them.
pub(super) struct Roster {
    listed: Option<Ids>,
    state: RwLock<(HashMap<Key, u32>, Vec<Particle>)>,
}

const UNPOISONED: &str = "no holder panics";

impl Roster {
    pub fn open(truth: &Tables) -> Result<Self> {
        let Some(table) = Table::open(truth, "particles")? else {
            return Ok(Self { listed: None, state: RwLock::default() });
        };
        let rows = table.numbers(COLUMNS, |numbers| numbers)?;
        let ids = Ids::read(&table, "particle_id", rows.len())?;
        let particles =
            rows.into_iter().enumerate().map(|(row, numbers)| Particle::new(ids.key(row), numbers));
        let state = RwLock::new((HashMap::new(), particles.collect()));
        Ok(Self { listed: Some(ids), state })
    }

    /// The number of each label's particle. A negative label is noise.
    pub fn number(&self, labels: &[Key]) -> Vec<u32> {
        let (mut numbers, mut strangers) = (Vec::with_capacity(labels.len()), Vec::new());
        let state = self.state.read().expect(UNPOISONED);
        for run in labels.chunk_by(Key::eq) {
            let number = if run[0].id < 0 { Some(NOISE) } else { state.0.get(&run[0]).copied() };
            let places = numbers.len()..numbers.len() + run.len();
            numbers.resize(places.end, number.unwrap_or(NOISE));
            strangers.extend(number.is_none().then_some(places));
        }
        drop(state);
        if !strangers.is_empty() {
            let (known, particles) = &mut *self.state.write().expect(UNPOISONED);
            for places in strangers {
                let key = labels[places.start];
                numbers[places].fill(*known.entry(key).or_insert_with(|| self.admit(key, particles)));
            }
        }
        numbers
    }

    fn admit(&self, key: Key, particles: &mut Vec<Particle>) -> u32 {
        let row = self.listed.as_ref().and_then(|ids| ids.find(key).ok());
        row.unwrap_or_else(|| {
            particles
                .push(Particle { is_known: self.listed.is_none(), ..Particle::new(key, [f64::NAN; 20]) });
            particles.len() - 1
        }) as u32
    }

    /// The particles by their numbers, which for those without a table depend on the threads.
    pub fn finish(self) -> Vec<Particle> {
        self.state.into_inner().expect(UNPOISONED).1
    }
}
