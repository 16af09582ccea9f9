//! The charge of a digit.

use driftline_detector::Electronics;

/// A charge resolves at best 1/16 of an ADC count.
const FINEST_STEPS: f32 = 16.0;

/// Turns ADC counts into the 16-bit charge of a [`Digit`](crate::Digit).
#[derive(Clone, Copy, Debug)]
pub struct ChargeScale {
    pedestal: f32,
    adc_max: f32,
    /// Charge steps to an ADC count; a power of two.
    pub(crate) steps: f32,
}

impl ChargeScale {
    /// The finest scale that holds the electronics' range.
    pub fn new(electronics: &Electronics) -> Self {
        let mut steps = FINEST_STEPS;
        while (electronics.adc_max - electronics.pedestal) * steps > f32::from(u16::MAX) {
            steps /= 2.0;
        }
        Self { pedestal: electronics.pedestal, adc_max: electronics.adc_max, steps }
    }

    /// The charge above the pedestal: 0 at or below it, and saturating with the electronics.
    #[inline]
    pub fn quantise(&self, adc: f32) -> u16 {
        // From 2²³ on, a float's low bits are its whole part. Unlike a cast, this is vectorised.
        const WHOLE: f32 = (1 << 23) as f32;
        let steps = ((adc.min(self.adc_max) - self.pedestal) * self.steps + 0.5).clamp(0.0, u16::MAX.into());
        let nearest = steps + WHOLE;
        (nearest.to_bits() - u32::from(nearest - WHOLE > steps)) as u16
    }

    /// The ADC counts above the pedestal that a charge stands for.
    #[inline]
    pub fn counts(&self, charge: u16) -> f32 {
        f32::from(charge) / self.steps
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_charge_is_rounded_half_up() {
        let scale = ChargeScale::new(&Electronics { adc_max: 4095.0, ..Electronics::default() });
        for adc in (-100..4095 * 64).map(|steps| steps as f32 / 64.0) {
            assert_eq!(scale.quantise(adc), (adc * 16.0 + 0.5) as u16, "{adc}");
        }
    }

    #[test]
    fn the_scale_holds_the_range_of_the_electronics() {
        let scale = ChargeScale::new(&Electronics { pedestal: 70.0, ..Electronics::default() });
        assert_eq!([60.0, 73.5, 5000.0].map(|adc| scale.quantise(adc)), [0, 56, 953 * 16]);
        let wide = ChargeScale::new(&Electronics { adc_max: 16_383.0, ..Electronics::default() });
        assert_eq!(wide.quantise(16_383.0), 16_383 * 4);
    }
}
