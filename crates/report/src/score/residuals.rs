//! How far fitted parameters lie from the truth.

use serde::Serialize;

use super::particles::Particle;
use crate::read::Fit;
use crate::statistics::{Axis, Histogram, Sorted, wrapped};

/// In the order of a fit's errors.
pub(super) const PARAMETERS: [&str; 5] = ["u", "z", "phi", "tan_lambda", "q_over_pt"];

/// How far along the track, in cm, a state may lie from the true one. Over that the track counts as straight.
const NEAR: f64 = 0.5;

#[derive(Clone, Copy)]
pub(super) struct Residual {
    /// Fit less truth; for q/pT, over the truth. NaN if the fit lacks it.
    pub value: f64,
    pub pull: f64,
}

/// The true state with which a fit is compared.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reference {
    FirstPadRow,
    Production,
}

impl Reference {
    /// None for what the truth does not tell at the fit's place.
    pub fn residuals(self, fit: Option<&Fit>, particle: &Particle) -> [Option<Residual>; 5] {
        let has_entry = self == Self::FirstPadRow && !particle.entry.pt().is_nan();
        let truth = if has_entry { particle.entry } else { particle.birth };
        let ([px, py, pz], pt) = (truth.momentum, truth.pt());
        let Some(fit) = fit else {
            return [None, None, None, None, Some(Residual { value: f64::NAN, pull: f64::NAN })];
        };
        let [dx, dy, dz] = std::array::from_fn(|axis| fit.position[axis] - truth.position[axis]);
        let along = (dx * px + dy * py) / pt;
        let is_near = along.abs() < NEAR;
        let residual = |at: usize, value: f64| Residual { value, pull: value / fit.errors[at] };
        let charge = if particle.charge.is_nan() { fit.q_over_pt.signum() } else { particle.charge };
        // Without a field, a fit says 0.
        let curvature =
            residual(4, if fit.q_over_pt == 0.0 { f64::NAN } else { fit.q_over_pt - charge / pt });
        // A drifting track's z moves with the time that is assumed for it.
        let has_z = !(self == Self::FirstPadRow && fit.is_untimed);
        [
            is_near.then(|| residual(0, (dy * px - dx * py) / pt)),
            (is_near && has_z).then(|| residual(1, dz - along * pz / pt)),
            is_near.then(|| residual(2, wrapped(fit.phi - py.atan2(px)))),
            (is_near || has_entry).then(|| residual(3, fit.tan_lambda - pz / pt)),
            Some(Residual { value: curvature.value * pt / charge, ..curvature }),
        ]
    }
}

#[derive(Clone, Debug, Serialize)]
pub(super) struct Spread {
    count: usize,
    bias: f64,
    resolution: f64,
    pull_median: f64,
    pull_width: f64,
}

impl Spread {
    pub fn new(residuals: impl Iterator<Item = Residual> + Clone) -> Self {
        let values = Sorted::new(residuals.clone().map(|residual| residual.value));
        let pulls = Sorted::new(residuals.clone().map(|residual| residual.pull));
        Self {
            count: residuals.count(),
            bias: values.median(),
            resolution: values.width(),
            pull_median: pulls.median(),
            pull_width: pulls.width(),
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub(super) struct Residuals {
    #[serde(flatten)]
    spread: Spread,
    pulls: Histogram,
}

impl Residuals {
    pub fn new(residuals: impl Iterator<Item = Residual> + Clone) -> Self {
        let pulls =
            Histogram::new(Axis::linear(-5.0, 5.0, 40), residuals.clone().map(|residual| residual.pull));
        Self { spread: Spread::new(residuals), pulls }
    }
}
