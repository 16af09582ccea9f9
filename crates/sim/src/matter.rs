//! What matter does to a charged particle, and the particle to it.

const ELECTRON_MASS: f64 = 0.510_999e-3;
/// Bethe's K Z/A for Z/A = 1/2, in GeV cm²/g.
const BETHE_FACTOR: f64 = 0.307_075e-3 * 0.5;
/// The plasma energy at Z/A = 1/2 and 1 g/cm³, in GeV.
const PLASMA_ENERGY: f64 = 20.376e-9;
/// Scattering angle times momentum in one radiation length, in GeV.
const SCATTERING_ENERGY: f64 = 0.0141;
/// Electrons knocked out with more energy than this, in GeV, leave the track's signal.
pub(crate) const LARGEST_TRANSFER: f64 = 10e-6;
/// Below this βγ a particle has no range to speak of, and Bethe's formula fails.
pub(crate) const SLOWEST: f64 = 0.05;
const BETA_GAMMA_OF_MINIMUM: f64 = 3.6;

/// A material, as Bethe's formula sees it.
#[derive(Clone, Copy)]
pub(crate) struct Medium {
    /// Mean excitation energy, in GeV.
    excitation: f64,
    /// In GeV.
    plasma_energy: f64,
}

impl Medium {
    /// Between plastics and silicon.
    pub fn solid() -> Self {
        Self { excitation: 120e-9, plasma_energy: PLASMA_ENERGY * 2f64.sqrt() }
    }

    /// With the excitation energy of neon.
    pub fn gas(density: f64) -> Self {
        Self { excitation: 137e-9, plasma_energy: PLASMA_ENERGY * density.sqrt() }
    }

    /// Mean energy loss of a unit charge, in GeV cm²/g.
    pub fn stopping_power(&self, beta_gamma: f64, mass: f64) -> f64 {
        let (square, ratio) = (beta_gamma * beta_gamma, ELECTRON_MASS / mass);
        let largest =
            2.0 * ELECTRON_MASS * square / (1.0 + 2.0 * (1.0 + square).sqrt() * ratio + ratio * ratio);
        self.bethe(square, largest, 1.0)
    }

    /// Ionisation along the track, which is the loss in transfers below [`LARGEST_TRANSFER`].
    pub fn ionisation(&self, beta_gamma: f64) -> f64 {
        let square = beta_gamma * beta_gamma;
        let largest = 2.0 * ELECTRON_MASS * square;
        let cut = largest.min(LARGEST_TRANSFER);
        self.bethe(square, cut, cut / largest)
    }

    /// That of a minimum-ionising particle.
    pub fn least_ionisation(&self) -> f64 {
        self.ionisation(BETA_GAMMA_OF_MINIMUM)
    }

    /// The loss at (βγ)² = `square` in transfers up to `cut`, which is a `share` of the largest possible.
    fn bethe(&self, square: f64, cut: f64, share: f64) -> f64 {
        let beta_squared = square / (1.0 + square);
        // The density effect in its high-energy form: polarisation ends the rise of the first factor.
        let reach = (square / (self.excitation * self.excitation))
            .min(std::f64::consts::E / (self.plasma_energy * self.plasma_energy));
        let logarithm = libm::log(2.0 * ELECTRON_MASS * cut * reach);
        BETHE_FACTOR * 0.5 * (logarithm - beta_squared * (1.0 + share)).max(0.0) / beta_squared
    }
}

/// Rms deflection of a unit charge in each projection, in radians.
pub(crate) fn scattering_angle(momentum: f64, mass: f64, radiation_lengths: f64) -> f64 {
    let energy = (momentum * momentum + mass * mass).sqrt();
    SCATTERING_ENERGY * energy / (momentum * momentum) * radiation_lengths.sqrt()
}

/// The radiation lengths that give, in [`scattering_angle`], Highland's narrower angle for a lone thin layer.
pub(crate) fn scattering_core(x_over_x0: f64) -> f64 {
    let ratio = 0.0136 / SCATTERING_ENERGY * (1.0 + 0.038 * libm::log(x_over_x0.max(1e-5)));
    x_over_x0 * ratio * ratio
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neon_stops_a_minimum_ionising_muon_as_tabulated() {
        let loss = Medium::gas(0.84e-3).stopping_power(3.3, 0.1057);
        assert!((loss / 1.724e-3 - 1.0).abs() < 0.02, "{loss}");
    }

    #[test]
    fn ionisation_falls_to_a_minimum_and_rises_to_a_plateau() {
        let gas = Medium::gas(1e-3);
        let relative = |beta_gamma| gas.ionisation(beta_gamma) / gas.least_ionisation();
        assert!((3.0..3.8).contains(&relative(0.5)));
        assert!((20..60).all(|tenths| relative(0.1 * f64::from(tenths)) > 0.999));
        assert!((1.45..1.55).contains(&relative(1e3)) && (relative(1e5) - relative(1e3)).abs() < 1e-3);
    }
}
