//! The host's sequence of kernels, for the events of one part.

mod growing;
mod measuring;
mod splitting;

use driftline_runtime::primitives::compact;
use driftline_runtime::{Buffer, Result, Stream};

use crate::groups::Groups;
use crate::grow::{place_all_cells, place_listed_cells};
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

/// The clusters before splitting.
struct Parents {
    /// The slots that are in any, rising.
    members: Buffer<u32>,
    /// Beside the members, their parents.
    keys: Buffer<u32>,
    /// Each parent's most significant.
    seeds: Buffer<u32>,
}

/// What is known of the cells that two clusters share; empty if none are split.
struct Sharing {
    partners: Buffer<u32>,
    cores: Buffer<Core>,
}

pub(crate) fn cluster(stream: &Stream, layout: &Layout, part: &Part) -> Result<(Option<Found>, Counts)> {
    stream.stage("calo_growing");
    let (mut pass, mut marks) = Pass::start(stream, layout, part)?;
    if !part.slots.is_empty() && stream.read_at(&pass.counters, REPEATED_CELLS)? > 0 {
        drop((pass, marks));
        let distinct = part.without_repeats(layout)?;
        let (found, mut counts) = cluster(stream, layout, &distinct)?;
        counts.tallies[REPEATED_CELLS as usize] = part.rows() - distinct.rows();
        return Ok((found, counts));
    }
    let seeds = compact(stream, &pass.labels)?;
    stream.keep(&SOURCES, "calo.seeds", &seeds)?;
    let mut found = None;
    if !seeds.is_empty() {
        let parents = pass.grow(&seeds, &mut marks)?;
        stream.keep(&SOURCES, "calo.grown_cells", &parents.members)?;
        stream.keep(&SOURCES, "calo.grown_clusters", &parents.keys)?;
        let (clusters, sharing) = if layout.splits {
            pass.split(&parents, marks)?
        } else {
            let whole = Groups::new(stream, &parents.members, &parents.keys, parents.seeds)?;
            (whole, Sharing { partners: stream.buffer(0)?, cores: stream.buffer(0)? })
        };
        found = Some(pass.measure(&parents.members, &clusters, &sharing)?);
    }
    Ok((found, Counts { seeds: seeds.len(), tallies: stream.read(&pass.counters)? }))
}

impl<'a> Pass<'a> {
    /// Uploads the rows and gives each slot its signal. Also returns the slots' marks.
    fn start(stream: &'a Stream, layout: &'a Layout, part: &'a Part) -> Result<(Self, Buffer<u32>)> {
        let Layout { rules, ref gauges, .. } = *layout;
        let (energies, times) = (&stream.upload_shared(&part.energies)?, &stream.upload_shared(&part.times)?);
        let slots = ((part.events.len() as u32 - 1) << rules.cell_bits) + gauges.len();
        let (mut signals, mut marks, mut labels) =
            (stream.buffer(slots)?, stream.buffer(slots)?, stream.buffer(slots)?);
        let mut counters = stream.zeros(tallies::kinds().len() as u32)?;
        if part.slots.is_empty() {
            place_all_cells::launch(
                stream,
                slots,
                rules,
                energies,
                times,
                gauges,
                &mut counters,
                &mut signals,
                &mut marks,
                &mut labels,
            )?;
        } else {
            let listed = &stream.upload_shared(&part.slots)?;
            stream.fill(&mut marks, 0)?;
            stream.fill(&mut labels, 0)?;
            place_listed_cells::launch(
                stream,
                part.rows(),
                rules,
                listed,
                energies,
                times,
                gauges,
                &mut signals,
                &mut marks,
                &mut labels,
                &mut counters,
            )?;
        }
        Ok((Self { stream, layout, part, signals, labels, counters }, marks))
    }
}
