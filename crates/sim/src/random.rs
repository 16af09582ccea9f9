//! Random numbers. Each task has its own stream, so no result depends on which thread runs when.

use std::f64::consts::SQRT_2;

/// The kinds of task that draw numbers.
#[derive(Clone, Copy)]
pub(crate) enum Stream {
    Times,
    Collision,
    Particle,
    Sector,
    SiliconNoise,
    Calorimeter,
}

/// Steele, Lea and Flood's SplitMix64 generator.
pub(crate) struct Random(u64);

impl Random {
    pub fn new(seed: u64, stream: Stream, task: u64) -> Self {
        let of_seed = Self(seed).bits();
        let of_stream = Self(of_seed ^ stream as u64).bits();
        Self(Self(of_stream ^ task).bits())
    }

    #[inline]
    pub fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let bits = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        bits ^ (bits >> 31)
    }

    /// Between 0 and 1, and neither.
    #[inline]
    pub fn uniform(&mut self) -> f64 {
        ((self.bits() >> 12) as f64 + 0.5) / (1u64 << 52) as f64
    }

    pub fn between(&mut self, low: f64, high: f64) -> f64 {
        low + (high - low) * self.uniform()
    }

    /// A whole number whose mean is `mean`.
    pub fn round(&mut self, mean: f64) -> u32 {
        (mean + self.uniform()) as u32
    }

    /// The sum of `shape` exponential numbers of mean 1.
    pub fn gamma(&mut self, shape: u32) -> f64 {
        -libm::log((0..shape).map(|_| self.uniform()).product())
    }

    /// Two independent standard normal numbers, by the polar method.
    pub fn normals(&mut self) -> [f64; 2] {
        loop {
            let (x, y) = (self.between(-1.0, 1.0), self.between(-1.0, 1.0));
            let square = x * x + y * y;
            if square < 1.0 {
                let scale = (-2.0 * libm::log(square) / square).sqrt();
                return [x * scale, y * scale];
            }
        }
    }

    /// A standard normal number, given that it exceeds `floor`, which is not negative.
    pub fn normal_above(&mut self, floor: f64) -> f64 {
        // Rejection from an exponential, with the rate that rejects least.
        let rate = 0.5 * (floor + (floor * floor + 4.0).sqrt());
        loop {
            let value = floor + self.gamma(1) / rate;
            if 2.0 * self.gamma(1) > (value - rate) * (value - rate) {
                return value;
            }
        }
    }
}

/// The chance that a standard normal number is below `x`.
pub(crate) fn normal_below(x: f64) -> f64 {
    0.5 * libm::erfc(-x / SQRT_2)
}

const QUANTILES: usize = 1 << Quantiles::BITS;

/// A distribution as equally likely values: one look-up a draw, for what is drawn for each electron.
pub(crate) struct Quantiles(Box<[f32; QUANTILES]>);

impl Quantiles {
    /// How many of the lowest bits a draw uses.
    pub const BITS: u32 = 12;

    /// `quantile` turns a probability into a value.
    pub fn new(quantile: impl Fn(f64) -> f64) -> Self {
        Self(Box::new(std::array::from_fn(|at| quantile((at as f64 + 0.5) / QUANTILES as f64) as f32)))
    }

    pub fn normal() -> Self {
        Self::new(|probability| {
            // Newton's method cannot overshoot from 0, where the slope is steepest.
            (0..12).fold(0.0, |x: f64, _| {
                x - (normal_below(x) - probability) * std::f64::consts::TAU.sqrt() * libm::exp(0.5 * x * x)
            })
        })
    }

    #[inline]
    pub fn draw(&self, bits: u64) -> f32 {
        self.0[bits as usize % QUANTILES]
    }

    pub fn mean(&self) -> f64 {
        self.0.iter().copied().map(f64::from).sum::<f64>() / QUANTILES as f64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_normal_table_has_unit_variance() {
        let table = Quantiles::normal();
        let variance = table.0.iter().map(|x| x * x).sum::<f32>() / QUANTILES as f32;
        assert!(table.mean().abs() < 1e-6 && (variance - 1.0).abs() < 1e-3, "{variance}");
    }

    #[test]
    fn the_normal_tail_has_its_mean() {
        let mut random = Random::new(1, Stream::Times, 0);
        for (floor, expected) in [(0.0, 0.7979), (3.0, 3.2831)] {
            let mean = (0..40_000).map(|_| random.normal_above(floor)).sum::<f64>() / 40_000.0;
            assert!((mean - expected).abs() < 0.01, "{floor}: {mean}");
        }
    }
}
