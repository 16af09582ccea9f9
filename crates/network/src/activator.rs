//! Activations, as kernels apply them.

use bytemuck::{Pod, Zeroable};
use driftline_kernel::math::{exp, ln, max};

use crate::Activation;

const RAMP: u32 = 0;
const ELU: u32 = 1;
const SIGMOID: u32 = 2;
const TANH: u32 = 3;
const SOFTPLUS: u32 = 4;

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Activator {
    kind: u32,
    factor: f32,
}

impl Activator {
    pub fn new(activation: Activation) -> Activator {
        let (kind, factor) = match activation {
            Activation::Ramp(slope) => (RAMP, slope),
            Activation::Elu(depth) => (ELU, depth),
            Activation::Sigmoid => (SIGMOID, 0.0),
            Activation::Tanh => (TANH, 0.0),
            Activation::Softplus => (SOFTPLUS, 0.0),
        };
        Activator { kind, factor }
    }

    /// Whether it is more than two straight lines.
    #[inline(always)]
    pub fn is_curved(&self) -> bool {
        self.kind != RAMP
    }

    /// As `apply`, but a curved one leaves `x` as it is.
    #[inline(always)]
    pub fn apply_if_straight(&self, x: f32) -> f32 {
        if (x < 0.0) & !self.is_curved() { self.factor * x } else { x }
    }

    /// A NaN stays one, so that whoever reads the outputs sees it.
    #[inline(always)]
    pub fn apply(&self, x: f32) -> f32 {
        if !self.is_curved() || x.is_nan() {
            return self.apply_if_straight(x);
        }
        let small = exp(if self.kind == TANH { -2.0 * x.abs() } else { -x.abs() });
        match self.kind {
            ELU if x < 0.0 => self.factor * (small - 1.0),
            ELU => x,
            SIGMOID => (if x < 0.0 { small } else { 1.0 }) / (1.0 + small),
            TANH => ((1.0 - small) / (1.0 + small)).copysign(x),
            _ => max(x, 0.0) + ln(1.0 + small),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_is_its_formula() {
        for x in [-1e30, -200.0, -9.0, -0.7, -1e-3, 0.0, 1e-3, 0.7, 9.0, 200.0_f64] {
            for (activation, expected) in [
                (Activation::Ramp(0.25), x.max(0.25 * x)),
                (Activation::Elu(2.0), if x < 0.0 { 2.0 * x.exp_m1() } else { x }),
                (Activation::Sigmoid, 1.0 / (1.0 + (-x).exp())),
                (Activation::Tanh, x.tanh()),
                (Activation::Softplus, x.exp().ln_1p()),
            ] {
                let activator = Activator::new(activation);
                let error = f64::from(activator.apply(x as f32)) - expected;
                assert!(error.abs() < 3e-7 * (1.0 + expected.abs()), "{activation:?} of {x}");
                assert!(activator.apply(f32::NAN).is_nan());
            }
        }
    }
}
