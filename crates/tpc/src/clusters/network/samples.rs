//! Peaks and their windows for the host, to train a network on.

use driftline_runtime::{Buffer, Stream};

use super::window::PeakWindow;
use crate::Cluster;
use crate::clusters::summit::Summit;
use crate::clusters::{Wishes, each_section};
use crate::digits::PackedDigits;
use crate::error::{Result, within};
use crate::pass::Pass;
use crate::records::NONE;

/// The windows of some peaks, each as columns with one value a peak.
#[derive(Debug, Default, PartialEq)]
pub struct Samples {
    /// A column for each input.
    pub inputs: Vec<Vec<f32>>,
    /// A column for each output of the chain's network, if it has one.
    pub outputs: Vec<Vec<f32>>,
}

/// Every peak that a network would judge, with its moments, by line, time and pad.
pub fn peaks(pass: &Pass, digits: &PackedDigits) -> Result<Vec<(Summit, Cluster)>> {
    let mut peaks = Vec::new();
    each_section(pass, digits, Wishes::SUMMITS, |section, filled, mut counters, _| {
        let found = section.find_unordered(&filled, true, &mut counters)?;
        section.stream.synchronize()?;
        let both =
            section.stream.read(&found.summits)?.into_iter().zip(section.stream.read(&found.clusters)?);
        peaks.extend(both.filter(|(_, cluster)| cluster.line != NONE));
        Ok(())
    })?;
    peaks.sort_unstable_by_key(|(summit, _)| (summit.line, summit.time, summit.pad));
    Ok(peaks)
}

/// The windows of some of those, in that order.
pub fn samples(pass: &Pass, digits: &PackedDigits, window: PeakWindow, chosen: &[Summit]) -> Result<Samples> {
    within("windows", chosen.len() as u64, u32::MAX / window.inputs())?;
    let judge = pass.setup.judge.get();
    let columns = |count| vec![Vec::with_capacity(chosen.len()); count as usize];
    let mut samples = Samples {
        inputs: columns(window.inputs()),
        outputs: columns(judge.map_or(0, |judge| judge.outputs)),
    };
    let wishes = Wishes { whole_sectors: true, ..Wishes::SUMMITS };
    each_section(pass, digits, wishes, |section, mut filled, _, _| {
        section.order_by_pad(&mut filled)?;
        let (stream, tiling) = (section.stream, section.tiling);
        let before = |line| chosen.partition_point(|summit| summit.line < line);
        let own = &chosen[before(tiling.first_line)..before(tiling.first_line + tiling.lines)];
        for part in own.chunks(super::BATCH_VALUES as usize / window.inputs() as usize) {
            let (summits, count) = (stream.upload(part)?, part.len() as u32);
            let mut values = stream.buffer(count * window.inputs())?;
            section.gather(window, &filled, &summits, &(0..count), &mut values)?;
            append(stream, &mut samples.inputs, &values)?;
            if let Some(judge) = judge {
                append(stream, &mut samples.outputs, &section.outputs(judge, &filled, &summits)?)?;
            }
        }
        Ok(())
    })?;
    Ok(samples)
}

fn append(stream: &Stream, columns: &mut [Vec<f32>], values: &Buffer<f32>) -> Result<()> {
    let values = stream.read(values)?;
    let parts = values.chunks(values.len() / columns.len());
    columns.iter_mut().zip(parts).for_each(|(column, part)| column.extend_from_slice(part));
    Ok(())
}
