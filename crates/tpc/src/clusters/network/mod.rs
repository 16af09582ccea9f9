//! A neural network that keeps or rejects each peak, and may replace its moments.

pub mod order;
pub mod samples;
pub mod verdict;
pub mod window;

use std::ops::Range;

use driftline_kernel::math::ln;
use driftline_network::{Network, Program};
use driftline_runtime::{Buffer, Stream, primitives};

use super::summit::Summit;
use super::{Filled, Section, Unordered};
use crate::error::{Result, within};
use crate::records::NONE;
use order::order_entries;
use verdict::{Reading, apply_verdicts, flag_candidates, pick_summits};
use window::{PeakWindow, gather_windows, run_fused_network};

/// Values in a batch of a network that runs layer by layer: enough to fill a GPU.
const BATCH_VALUES: u64 = 1 << 24;

/// A network for the cluster finder.
#[derive(Clone, Debug, PartialEq)]
pub struct ClusterNetwork {
    /// What it sees.
    pub window: PeakWindow,
    /// It has the window's inputs.
    pub network: Network,
    /// Which output is the logit of keeping a peak, if any.
    pub logit_at: Option<u32>,
    /// The first of five outputs, if it has them: the offsets from the peak in pad and time, the two widths, and
    /// the total charge over the peak's.
    pub shape_at: Option<u32>,
}

/// The same on a device.
pub struct Judge {
    pub window: PeakWindow,
    program: Program,
    outputs: u32,
    reading: Reading,
}

impl Judge {
    /// It keeps peaks above the probability `threshold`.
    pub fn new(stream: &Stream, model: &ClusterNetwork, threshold: f32) -> Result<Self> {
        let reading = Reading {
            logit_at: model.logit_at.unwrap_or(NONE),
            shape_at: model.shape_at.unwrap_or(NONE),
            least_logit: if threshold > 0.0 { ln(threshold / (1.0 - threshold)) } else { f32::MIN },
            times: [0; 2],
        };
        let (program, outputs) = (Program::new(stream, &model.network)?, model.network.outputs.len() as u32);
        Ok(Self { window: model.window, program, outputs, reading })
    }

    pub fn moves_clusters(&self) -> bool {
        self.reading.shape_at != NONE
    }
}

impl Section<'_> {
    /// What `outputs` and `gather` need.
    fn order_by_pad(&self, filled: &mut Filled) -> Result<()> {
        let Filled { tiles, starts, entries } = filled;
        let mut ordered = self.stream.buffer(entries.len())?;
        order_entries::launch(self.stream, tiles.len(), self.tiling, tiles, starts, entries, &mut ordered)?;
        *entries = ordered;
        Ok(())
    }

    pub(super) fn judge(
        &self,
        judge: &Judge,
        filled: &mut Filled,
        found: &mut Unordered,
        counters: &mut Buffer<u32>,
    ) -> Result<()> {
        let (Self { stream, setup, digits, .. }, Unordered { clusters, summits, .. }) = (*self, found);
        self.order_by_pad(filled)?;
        let places = {
            let mut flags = stream.buffer(clusters.len())?;
            flag_candidates::launch(stream, clusters.len(), clusters, &mut flags)?;
            primitives::compact(stream, &flags)?
        };
        let mut picked = stream.buffer(places.len())?;
        pick_summits::launch(stream, places.len(), &places, summits, &mut picked)?;
        let outputs = self.outputs(judge, filled, &picked)?;
        let reading = Reading { times: [digits.times.start, digits.times.end - 1], ..judge.reading };
        let (count, cuts) = (places.len(), setup.clusters);
        Ok(apply_verdicts::launch(
            stream,
            count,
            reading,
            cuts,
            &setup.rows,
            &places,
            &picked,
            &outputs,
            clusters,
            counters,
        )?)
    }

    /// By output, and then by summit.
    fn outputs(&self, judge: &Judge, filled: &Filled, summits: &Buffer<Summit>) -> Result<Buffer<f32>> {
        let (Self { stream, setup, tiling, .. }, count) = (*self, summits.len());
        let mut outputs = stream.buffer(
            within("peaks judged at once", count.into(), u32::MAX / judge.outputs)? * judge.outputs,
        )?;
        match &judge.program {
            Program::Fused(fused) => run_fused_network::launch(
                stream,
                count.div_ceil(4 * fused.sample_fours),
                setup.columns,
                tiling,
                judge.window,
                setup.sectors(),
                fused.sample_fours,
                &setup.rows,
                &filled.starts,
                &filled.entries,
                summits,
                &fused.layers,
                &fused.weights,
                &fused.outputs,
                &mut outputs,
            )?,
            Program::Plain(plain) => {
                let room = BATCH_VALUES.min(stream.device().free_bytes() / 16) as u32;
                let size = (room / plain.values()).min(count).max(1);
                let mut values = stream.buffer(size * plain.values())?;
                for first in (0..count).step_by(size as usize) {
                    let batch = first..count.min(first + size);
                    self.gather(judge.window, filled, summits, &batch, &mut values)?;
                    plain.run(stream, batch, &mut values, &mut outputs)?;
                }
            }
        }
        Ok(outputs)
    }

    /// Writes the inputs of a batch, by input and then by summit.
    fn gather(
        &self,
        window: PeakWindow,
        filled: &Filled,
        summits: &Buffer<Summit>,
        batch: &Range<u32>,
        values: &mut Buffer<f32>,
    ) -> Result<()> {
        let (Self { stream, setup, tiling, .. }, samples) = (*self, batch.len() as u32);
        Ok(gather_windows::launch(
            stream,
            samples * window.rows,
            setup.columns,
            tiling,
            window,
            setup.sectors(),
            batch.start,
            samples,
            &setup.rows,
            &filled.starts,
            &filled.entries,
            summits,
            values,
        )?)
    }
}
