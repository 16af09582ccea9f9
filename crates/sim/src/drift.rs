//! Frees electrons along each path, drifts them to the pads, and spreads their signals over pads
//! and time bins.

use driftline_detector::Shape;

use crate::Particle;
use crate::chamber::Segment;
use crate::flaws::Flaws;
use crate::layout::Layout;
use crate::random::{Quantiles, Random};
use crate::response::{PAD_REACH, Response};

/// Signals below this many ADC counts are left out.
const NEGLIGIBLE: f32 = 0.01;
/// Electrons within this many pads and time bins of a first one are summed in one dense patch.
const PATCH_REACH: u16 = 16;
/// The most electrons that wait in a row, which bounds the memory.
const MAX_WAITING: usize = 4096;

/// Charge that one particle left in one cell of a row.
#[derive(Clone, Copy)]
pub(crate) struct Deposit {
    /// Time bin times pads in the row, plus pad.
    pub cell: u64,
    pub particle_id: i32,
    pub adc: f32,
}

/// An electron at the pads. Here pad n, and likewise time bin n, spans n to n + 1.
#[derive(Clone, Copy)]
struct Electron {
    pad: f32,
    /// The time bin in which its pulse starts, and how far into it.
    bin: i32,
    fraction: f32,
    adc: f32,
}

/// The signal of one sector, summed particle by particle.
pub(crate) struct Signal<'a> {
    layout: &'a Layout<'a>,
    flaws: &'a Flaws<'a>,
    response: &'a Response,
    sector: u32,
    /// The sign of z on this side.
    side: f32,
    /// For each row, the present particle's electrons that are not yet in `deposits`.
    waiting: Vec<Vec<Electron>>,
    deposits: Vec<Vec<Deposit>>,
    patch: Vec<f32>,
}

impl<'a> Signal<'a> {
    pub fn new(layout: &'a Layout, flaws: &'a Flaws, response: &'a Response, sector: u32) -> Self {
        Self {
            layout,
            flaws,
            response,
            sector,
            side: if sector < layout.tpc.sectors { 1.0 } else { -1.0 },
            waiting: vec![Vec::new(); layout.rows.len()],
            deposits: vec![Vec::new(); layout.rows.len()],
            patch: Vec::new(),
        }
    }

    /// For each row, in no order.
    pub fn into_deposits(self) -> Vec<Vec<Deposit>> {
        self.deposits
    }

    pub fn add(&mut self, particle: &Particle, segments: &[Segment], random: &mut Random) {
        let mut row = 0;
        for segment in segments {
            self.ionise(particle, segment, &mut row, random);
        }
        for row in 0..self.waiting.len() {
            self.induce(particle.particle_id, row);
        }
    }

    /// Frees a segment's electrons in clusters, and drifts each to its row.
    fn ionise(&mut self, particle: &Particle, segment: &Segment, row: &mut usize, random: &mut Random) {
        let (layout, response, tpc) = (self.layout, self.response, self.layout.tpc);
        let (from, to) = (segment.from, segment.to);
        let drift = (tpc.drift_length - self.side * 0.5 * (from[2] + to[2])).max(0.0);
        let spread = tpc.gas.diffusion_transverse * drift.sqrt();
        let spread_z = tpc.gas.diffusion_longitudinal * drift.sqrt();
        let survival = libm::expf(-tpc.gas.attachment * drift / tpc.drift_velocity);
        let survivors = (survival * (1 << 16) as f32) as u64;
        let pad_sign = if tpc.mirror_pads { self.side } else { 1.0 };
        let bins_per_cm = 1.0 / f64::from(tpc.bin_length());
        let start =
            (particle.time + f64::from(tpc.time_offset)) / f64::from(tpc.time_bin) + 0.5 - response.lead;
        let mean_gap = 1.0 / f64::from(segment.ionisation * response.clusters_per_cm);

        let tan_lambda = (to[2] - from[2]) / libm::hypotf(to[0] - from[0], to[1] - from[1]).max(1e-6);
        let (mut gain_row, mut gain) = (usize::MAX, 0.0);

        let mut travelled = 0.0;
        loop {
            let bits = random.bits();
            travelled += mean_gap * f64::from(response.exponential.draw(bits));
            if travelled >= 1.0 {
                return;
            }
            let at = |axis: usize| from[axis] + travelled as f32 * (to[axis] - from[axis]);
            let (x, y, z) = (at(0), at(1), at(2));
            for _ in 0..response.cluster_size.draw(bits >> Quantiles::BITS) as u32 {
                // One number serves four tables, and its top 16 bits decide on attachment.
                let bits = random.bits();
                let field = |number: u32| bits >> (number * Quantiles::BITS);
                if field(4) >= survivors {
                    continue;
                }
                let Some(pads) = layout.row_at(x + spread * response.normal.draw(field(0)), row) else {
                    continue;
                };
                if gain_row != *row {
                    (gain_row, gain) = (*row, response.gain * self.flaws.dedx_gain(*row, drift, tan_lambda));
                }
                // On arcs a pad covers a range of azimuth.
                let y = if tpc.shape == Shape::Cylindrical && x > 0.0 { y * pads.x / x } else { y };
                let y = y + spread * response.normal.draw(field(1));
                let drift = tpc.drift_length - self.side * z + spread_z * response.normal.draw(field(2));
                let time = start + f64::from(drift) * bins_per_cm;
                // A cast is much quicker than `floor`, but rounds towards zero.
                let bin = (time as i32).saturating_sub(i32::from(time < 0.0));
                self.waiting[*row].push(Electron {
                    pad: pad_sign * y / pads.pad_width + 0.5 * pads.pads as f32,
                    bin,
                    fraction: (time - f64::from(bin)) as f32,
                    adc: gain * response.exponential.draw(field(3)),
                });
                if self.waiting[*row].len() == MAX_WAITING {
                    self.induce(particle.particle_id, *row);
                }
            }
        }
    }

    /// Turns a row's waiting electrons into deposits.
    fn induce(&mut self, particle_id: i32, row: usize) {
        let mut electrons = std::mem::take(&mut self.waiting[row]);
        let mut rest = electrons.as_slice();
        while let Some(first) = rest.first() {
            let near = |other: &&Electron| {
                (other.pad - first.pad).abs() <= PATCH_REACH.into()
                    && other.bin.abs_diff(first.bin) <= PATCH_REACH.into()
            };
            let (patch, others) = rest.split_at(1 + rest[1..].iter().take_while(near).count());
            self.induce_patch(particle_id, row, patch);
            rest = others;
        }
        electrons.clear();
        self.waiting[row] = electrons;
    }

    fn induce_patch(&mut self, particle_id: i32, row: usize, electrons: &[Electron]) {
        let (response, pads) = (self.response, self.layout.rows[row].pads as usize);
        let sigma = (self.layout.tpc.electronics.pad_response / self.layout.rows[row].pad_width).max(1e-3);
        // The casts saturate at 0, so an electron beside the row reaches no pad.
        let reached =
            |pad: f32| (pad - PAD_REACH * sigma) as usize..pads.min((pad + PAD_REACH * sigma + 1.0) as usize);

        let (mut low, mut high, mut early, mut late) = (f32::MAX, f32::MIN, i32::MAX, i32::MIN);
        for electron in electrons {
            (low, high) = (low.min(electron.pad), high.max(electron.pad));
            (early, late) = (early.min(electron.bin), late.max(electron.bin));
        }
        let patch_pads = reached(low).start..reached(high).end;
        let bins = (late - early) as usize + response.pulse_bins;
        self.patch.clear();
        self.patch.resize(patch_pads.len() * bins, 0.0);

        for electron in electrons {
            let pulse = response.pulse(electron.fraction);
            let reached = reached(electron.pad);
            let share_below = |edge: usize| response.pad_share_below((edge as f32 - electron.pad) / sigma);
            let mut below = share_below(reached.start);
            for pad in reached {
                let above = share_below(pad + 1);
                let adc = electron.adc * (above - below);
                below = above;
                let first = (pad - patch_pads.start) * bins + (electron.bin - early) as usize;
                for (cell, share) in self.patch[first..first + pulse.len()].iter_mut().zip(pulse) {
                    *cell += adc * share;
                }
            }
        }

        for (pad, samples) in patch_pads.zip(self.patch.chunks(bins)) {
            let status = self.flaws.pad(self.sector, row, pad);
            for (time, adc) in
                (i64::from(early)..).zip(samples.iter().map(|adc| adc * status.gain * status.residual_gain))
            {
                if adc >= NEGLIGIBLE && (0..response.time_bins.into()).contains(&time) {
                    self.deposits[row].push(Deposit {
                        cell: time as u64 * pads as u64 + pad as u64,
                        particle_id,
                        adc,
                    });
                }
            }
        }
    }
}
