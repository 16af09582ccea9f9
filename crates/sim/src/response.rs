//! The distributions and pulse shapes that turn electrons into signals, as tables.

use driftline_detector::Tpc;

use crate::layout::Layout;
use crate::matter::LARGEST_TRANSFER;
use crate::random::{Quantiles, normal_below};

/// The least energy that frees an electron, in GeV.
const FIRST_IONISATION: f64 = 20.77e-9;
/// The energy spent on each further electron, in GeV.
const ENERGY_PER_ELECTRON: f64 = 37.3e-9;
/// The chance of a transfer above E falls as E to the minus this.
const TRANSFER_SLOPE: f64 = 1.2;
/// In a denser medium one simulated electron stands for several, which bounds the work.
const MAX_ELECTRONS_PER_CM: f64 = 500.0;
/// The pad response is cut at this many standard deviations.
pub(crate) const PAD_REACH: f32 = 4.0;
/// Steps of the pad response's table in one standard deviation.
const PAD_STEPS: f32 = 256.0;
/// Arrival times within a time bin that have their own pulse.
const PHASES: usize = 64;
/// The pulse's mean delay, in peaking times.
const PULSE_MEAN: f64 = 1.25;
/// The pulse is cut after this many peaking times, which leaves out 0.04% of it.
const PULSE_LENGTH: f64 = 4.0;

pub(crate) struct Response {
    pub normal: Quantiles,
    /// Mean 1: the gaps between ionising collisions, and an electron's gain.
    pub exponential: Quantiles,
    /// Electrons freed in one collision.
    pub cluster_size: Quantiles,
    /// Collisions of a minimum-ionising particle, per cm.
    pub clusters_per_cm: f32,
    /// Mean signal of one simulated electron, in ADC counts.
    pub gain: f32,
    /// How long before an electron's arrival its pulse starts, in time bins, to centre it there.
    pub lead: f64,
    /// Time bins that a pulse touches.
    pub pulse_bins: usize,
    /// Length of the frame.
    pub time_bins: u32,
    pulses: Vec<f32>,
    pad_shares: Vec<f32>,
}

/// Time bins that one electron's pulse touches.
pub(crate) fn pulse_bins(tpc: &Tpc) -> usize {
    (PULSE_LENGTH * peaking_bins(tpc)).ceil() as usize + 1
}

fn peaking_bins(tpc: &Tpc) -> f64 {
    f64::from(tpc.electronics.peaking_time / tpc.time_bin).max(1e-6)
}

/// The share of the pulse t⁴ exp(-4 t) that lies before `t`, in peaking times.
fn pulse_before(t: f64) -> f64 {
    let x = 4.0 * t.max(0.0);
    1.0 - libm::exp(-x) * (1.0 + x * (1.0 + x / 2.0 * (1.0 + x / 3.0 * (1.0 + x / 4.0))))
}

impl Response {
    pub fn new(layout: &Layout, time_bins: u32) -> Self {
        let tpc = layout.tpc;
        let beyond_cut = libm::pow(LARGEST_TRANSFER / FIRST_IONISATION, -TRANSFER_SLOPE);
        let cluster_size = Quantiles::new(|probability| {
            let transfer = libm::pow(1.0 - probability * (1.0 - beyond_cut), -1.0 / TRANSFER_SLOPE);
            1.0 + ((transfer - 1.0) * FIRST_IONISATION / ENERGY_PER_ELECTRON).floor()
        });
        let electrons_per_cm = f64::from(tpc.gas.electrons_per_cm);
        let simulated_per_cm = electrons_per_cm.min(MAX_ELECTRONS_PER_CM);

        let (peaking, pulse_bins) = (peaking_bins(tpc), pulse_bins(tpc));
        let pulse_share = |at: usize| {
            let since_start = (at % pulse_bins) as f64 - ((at / pulse_bins) as f64 + 0.5) / PHASES as f64;
            (pulse_before((since_start + 1.0) / peaking) - pulse_before(since_start / peaking)) as f32
        };
        let pad_share = |at: usize| normal_below(f64::from((at as f32 + 0.5) / PAD_STEPS - PAD_REACH)) as f32;
        Self {
            normal: Quantiles::normal(),
            exponential: Quantiles::new(|probability| -libm::log(probability)),
            clusters_per_cm: (simulated_per_cm / cluster_size.mean()) as f32,
            cluster_size,
            gain: tpc.electronics.adc_per_electron * (electrons_per_cm / simulated_per_cm) as f32,
            lead: PULSE_MEAN * peaking,
            pulse_bins,
            time_bins,
            pulses: (0..PHASES * pulse_bins).map(pulse_share).collect(),
            pad_shares: (0..(2.0 * PAD_REACH * PAD_STEPS) as usize).map(pad_share).collect(),
        }
    }

    /// The share in each time bin of a pulse that starts a `fraction` of the way into the first.
    #[inline]
    pub fn pulse(&self, fraction: f32) -> &[f32] {
        let phase = ((fraction * PHASES as f32) as usize).min(PHASES - 1);
        &self.pulses[phase * self.pulse_bins..][..self.pulse_bins]
    }

    /// The share of an electron's signal that lies below so many standard deviations from it.
    #[inline]
    pub fn pad_share_below(&self, deviations: f32) -> f32 {
        self.pad_shares.get(((deviations + PAD_REACH) * PAD_STEPS) as usize).copied().unwrap_or(1.0)
    }
}
