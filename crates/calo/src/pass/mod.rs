//! The host's sequence of kernels, for the events of one part.

mod growing;
mod measuring;
mod splitting;

use driftline_runtime::primitives::compact;
use driftline_runtime::{Buffer, Result, Stream};

use crate::grow::place_cells;
use crate::input::Part;
use crate::records::Signal;
use crate::shares::Core;
use crate::tallies::{self, REPEATED_CELLS};
use crate::{Found, Layout, SOURCES};

/// What one pass counted.
pub(crate) struct Counts {
    pub seeds: u32,
    /// In the order of [`tallies::kinds`].
    pub tallies: Vec<u32>,
}

/// One part on the device. Its buffers have an element for each slot.
struct Pass<'a> {
    stream: &'a Stream,
    layout: &'a Layout,
    part: &'a Part,
    signals: Buffer<Signal>,
    labels: Buffer<u32>,
    counters: Buffer<u32>,
}

/// What is known of the cells that two clusters share; empty if none are split.
struct Sharing {
    owners: Buffer<u32>,
    cores: Buffer<Core>,
}

pub(crate) fn cluster(stream: &Stream, layout: &Layout, part: &Part) -> Result<(Option<Found>, Counts)> {
    stream.stage("calo_growing");
    let (rules, readings) = (layout.rules, stream.upload_shared(&part.readings)?);
    let slots = ((part.events.len() as u32 - 1) << rules.cell_bits) + layout.gauges.len();
    let (mut signals, mut marks, mut labels) =
        (stream.buffer(slots)?, stream.zeros(slots)?, stream.zeros(slots)?);
    let mut counters = stream.zeros(tallies::kinds().len() as u32)?;
    let (count, gauges) = (readings.len(), &layout.gauges);
    place_cells::launch(
        stream,
        count,
        rules,
        &readings,
        gauges,
        &mut signals,
        &mut marks,
        &mut labels,
        &mut counters,
    )?;
    drop(readings);
    if stream.read_at(&counters, REPEATED_CELLS)? > 0 {
        drop((signals, marks, labels));
        let distinct = part.without_repeats(layout)?;
        let (found, mut counts) = cluster(stream, layout, &distinct)?;
        counts.tallies[REPEATED_CELLS as usize] = count - distinct.readings.len() as u32;
        return Ok((found, counts));
    }
    let seeds = compact(stream, &labels)?;
    stream.keep(&SOURCES, "calo.seeds", &seeds)?;
    let mut pass = Pass { stream, layout, part, signals, labels, counters };
    let mut found = None;
    if !seeds.is_empty() {
        let parents = pass.grow(&seeds, &mut marks)?;
        stream.keep(&SOURCES, "calo.grown_cells", &parents.slots)?;
        stream.keep(&SOURCES, "calo.grown_starts", &parents.starts)?;
        let (clusters, sharing) = match layout.splits {
            true => pass.split(parents, marks)?,
            false => (parents, Sharing { owners: stream.buffer(0)?, cores: stream.buffer(0)? }),
        };
        found = Some(pass.measure(&clusters, &sharing)?);
    }
    Ok((found, Counts { seeds: seeds.len(), tallies: stream.read(&pass.counters)? }))
}
