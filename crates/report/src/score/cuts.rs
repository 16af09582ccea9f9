//! What counts as findable, found and fake.

use serde::{Deserialize, Serialize};

use super::particles::Particle;

/// What counts as findable and as pure. Each that is `None` follows from the truth.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Cuts {
    /// The least pT of a findable particle, in GeV. Default: 0.15, or 0 if no particle has that much.
    pub min_pt: Option<f64>,
    /// The limit of its |η|. Default: 0.9 with a TPC, else none.
    pub max_eta: Option<f64>,
    /// The pad rows in which it must leave a signal. Default: 46% of all.
    pub tpc_rows: Option<u32>,
    /// The share of a pure TPC track's clusters that are of one particle. Default: 0.8.
    pub tpc_purity: Option<f64>,
    /// The silicon layers in which it must leave a hit. Default: 7, or as many as a typical particle crosses.
    pub its_layers: Option<u32>,
    /// The share of a pure silicon track's hits that are of one particle. Default: 1.
    pub its_purity: Option<f64>,
}

/// The particles that are asked for, if they leave enough hits.
#[derive(Clone, Copy, Debug, Serialize)]
pub(super) struct Acceptance {
    min_pt: f64,
    max_eta: f64,
}

impl Acceptance {
    /// A particle passes what the truth does not tell of it.
    pub fn holds(&self, particle: &Particle) -> bool {
        let [pt, eta, _] = particle.birth.kinematics();
        let is_out = pt < self.min_pt || (self.max_eta.is_finite() && eta.abs() >= self.max_eta);
        particle.is_known && particle.charge != 0.0 && !is_out
    }
}

/// The cuts of one tracker.
#[derive(Clone, Copy, Debug, Serialize)]
pub(super) struct Criteria {
    /// Pad rows or layers of a findable particle.
    pub min_rows: u32,
    /// A shorter track is neither found nor fake.
    pub min_hits: u32,
    pub purity: f64,
    /// The share of a particle's rows that one pure track must cover.
    pub coverage: f64,
}

impl Cuts {
    /// Why they make no sense, if so.
    pub(super) fn fault(&self) -> Option<String> {
        let reals = [
            ("min_pt", self.min_pt, f64::MAX),
            ("max_eta", self.max_eta, f64::INFINITY),
            ("tpc_purity", self.tpc_purity, 1.0),
            ("its_purity", self.its_purity, 1.0),
        ];
        reals.into_iter().find_map(|(name, value, most)| {
            let value = value.filter(|value| !(0.0..=most).contains(value))?;
            Some(format!(
                "{name} is {value}, but must be {}",
                if most == 1.0 { "from 0 to 1" } else { "0 or more" }
            ))
        })
    }

    pub(super) fn acceptance(&self, particles: &[Particle], has_tpc: bool) -> Acceptance {
        const MIN_PT: f64 = 0.15;
        // A beam along z has next to none.
        let has_pt = particles.iter().any(|particle| particle.birth.pt() >= MIN_PT);
        Acceptance {
            min_pt: self.min_pt.unwrap_or(if has_pt { MIN_PT } else { 0.0 }),
            max_eta: self.max_eta.unwrap_or(if has_tpc { 0.9 } else { f64::INFINITY }),
        }
    }

    pub(super) fn of_tpc(&self, rows: u32) -> Criteria {
        let min_rows = self.tpc_rows.unwrap_or((46 * u64::from(rows)).div_ceil(100) as u32).max(1);
        let min_hits = rows.div_ceil(5).min(20).min(min_rows);
        Criteria { min_rows, min_hits, purity: self.tpc_purity.unwrap_or(0.8), coverage: 0.5 }
    }

    pub(super) fn of_silicon(&self, typical_layers: u32) -> Criteria {
        let min_rows = self.its_layers.unwrap_or(typical_layers.min(7)).max(1);
        Criteria {
            min_rows,
            min_hits: min_rows.min(4),
            purity: self.its_purity.unwrap_or(1.0),
            coverage: 0.0,
        }
    }
}
