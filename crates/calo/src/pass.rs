//! The host's sequence of kernels, for the events of one part.

use driftline_runtime::primitives::{bits_for, compact, offsets, sort};
use driftline_runtime::{Backend, Buffer, Result, Segments, Stream};

use crate::groups::Groups;
use crate::grow::{key_seeds, place_cells, plant_seeds, spread_fronts};
use crate::input::Part;
use crate::isolation::{count_borders, isolate_clusters};
use crate::kinematics::{gather_clusters, key_clusters, sum_clusters};
use crate::maxima::{cover_maxima, find_maxima};
use crate::merge::{flatten_seeds, hook_seeds, label_members};
use crate::records::Signal;
use crate::rounds::until_settled;
use crate::shape::shape_clusters;
use crate::shares::{Core, count_shares, list_shares, measure_cores, weigh_shares};
use crate::split::{number_maxima, spread_maxima};
use crate::tallies::{self, REPEATED_CELLS};
use crate::{Found, Layout};

/// Rounds that usually suffice to grow, and to merge.
const GROWING_BATCH: u32 = 12;
const MERGING_BATCH: u32 = 5;
/// A front may be far wider than the seeds are many, and idle threads cost a GPU nothing.
const LEAST_GPU_WORKERS: u32 = 1 << 14;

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
    let mut pass = Pass { stream, layout, part, signals, labels, counters };
    let mut found = None;
    if !seeds.is_empty() {
        let parents = pass.grow(&seeds, &mut marks)?;
        let (clusters, sharing) = match layout.splits {
            true => pass.split(parents, marks)?,
            false => (parents, Sharing { owners: stream.buffer(0)?, cores: stream.buffer(0)? }),
        };
        found = Some(pass.measure(&clusters, &sharing)?);
    }
    Ok((found, Counts { seeds: seeds.len(), tallies: stream.read(&pass.counters)? }))
}

impl Pass<'_> {
    fn grow(&mut self, seeds: &Buffer<u32>, marks: &mut Buffer<u32>) -> Result<Groups> {
        let Self { stream, layout, part, ref signals, ref mut labels, .. } = *self;
        let Layout { rules, ref gauges, ref link_starts, ref links, .. } = *layout;
        let (count, for_seeds) = (seeds.len(), || stream.buffer(seeds.len()));
        let (mut keys, mut ranked, mut roots, mut superiors) =
            (for_seeds()?, for_seeds()?, for_seeds()?, for_seeds()?);
        key_seeds::launch(stream, count, rules, seeds, gauges, signals, &mut keys)?;
        let order = sort(stream, &keys, 31, None)?;
        let mut queue = stream.buffer(part.readings.len() as u32)?;
        plant_seeds::launch(
            stream,
            count,
            seeds,
            &order,
            labels,
            &mut queue,
            &mut ranked,
            &mut roots,
            &mut superiors,
        )?;

        let mut claims = stream.zeros(marks.len())?;
        let workers =
            if layout.device.backend() == Backend::Cpu { count } else { count.max(LEAST_GPU_WORKERS) };
        let cores = until_settled(stream, count, GROWING_BATCH, |round, ledger| {
            let (queue, claims) = (&mut queue, &mut claims);
            spread_fronts::launch(
                stream,
                workers,
                rules,
                round,
                workers,
                link_starts,
                links,
                ledger,
                queue,
                marks,
                claims,
                labels,
            )
        })?;

        let (mut are_unsettled, mut are_roots) = (claims, keys);
        are_unsettled.truncate(cores);
        until_settled(stream, 1, MERGING_BATCH, |round, ledger| {
            let (superiors, are_unsettled) = (&mut superiors, &mut are_unsettled);
            hook_seeds::launch(
                stream,
                cores,
                rules,
                round,
                link_starts,
                links,
                &queue,
                marks,
                labels,
                &roots,
                superiors,
                ledger,
                are_unsettled,
            )?;
            flatten_seeds::launch(stream, count, superiors, &mut roots, &mut are_roots)
        })?;

        let ((numbers, parents), members) = (offsets(stream, &are_roots)?, compact(stream, labels)?);
        let (count, mut anchors, mut keys) =
            (members.len(), stream.buffer(parents)?, stream.buffer(members.len())?);
        label_members::launch(
            stream,
            count,
            &members,
            &ranked,
            &roots,
            &numbers,
            labels,
            &mut anchors,
            &mut keys,
        )?;
        Groups::new(stream, &members, &keys, anchors)
    }

    /// `states` is any buffer with an element for each slot.
    fn split(&mut self, parents: Groups, mut states: Buffer<u32>) -> Result<(Groups, Sharing)> {
        let Self { stream, layout, ref signals, ref mut labels, .. } = *self;
        let Layout { rules, ref gauges, ref places, ref link_starts, ref links, .. } = *layout;
        let Groups { slots: members, keys, starts, anchors: seeds } = &parents;
        stream.stage("calo_splitting");
        let (count, mut owners) = (members.len(), stream.buffer(2 * labels.len())?);
        let (mut layers, mut ranks, mut flags) =
            (stream.buffer(count)?, stream.buffer(count)?, stream.buffer(count)?);
        find_maxima::launch(
            stream,
            count,
            rules,
            link_starts,
            links,
            gauges,
            signals,
            labels,
            members,
            &mut owners,
            &mut layers,
            &mut ranks,
            &mut flags,
        )?;
        let blocks = if layout.has_secondary_layers { parents.count() } else { 0 };
        cover_maxima::launch(
            stream,
            blocks,
            rules,
            link_starts,
            links,
            labels,
            starts,
            members,
            &layers,
            &ranks,
            &mut owners,
            &mut flags,
        )?;
        let (numbers, maxima) = offsets(stream, &flags)?;

        let (states, mut queue, mut anchors) = (&mut states, ranks, stream.buffer(parents.count() + maxima)?);
        number_maxima::launch(
            stream,
            count,
            rules,
            starts,
            members,
            keys,
            seeds,
            &numbers,
            states,
            &mut owners,
            &mut anchors,
        )?;
        for of_shared in [0, 1] {
            spread_maxima::launch(
                stream,
                parents.count(),
                rules,
                of_shared,
                link_starts,
                links,
                signals,
                labels,
                starts,
                members,
                &numbers,
                &mut queue,
                states,
                &mut owners,
            )?;
        }

        let (mut counts, mut have_shared) = (flags, stream.zeros(anchors.len())?);
        count_shares::launch(stream, count, members, &owners, labels, &mut have_shared, &mut counts)?;
        let (firsts, shares) = offsets(stream, &counts)?;
        let (mut slots, mut keys) = (stream.buffer(shares)?, stream.buffer(shares)?);
        let lists = (Segments::at(&mut slots, &firsts), Segments::at(&mut keys, &firsts));
        list_shares::launch(stream, count, members, &owners, lists.0, lists.1)?;
        let clusters = Groups::new(stream, &slots, &keys, anchors)?;
        let (Groups { slots, starts, anchors, .. }, mut cores) =
            (&clusters, stream.buffer(clusters.count())?);
        let each = Segments::fixed(&mut cores, 1);
        measure_cores::launch(
            stream,
            clusters.count(),
            rules,
            places,
            signals,
            labels,
            starts,
            slots,
            anchors,
            &have_shared,
            each,
        )?;
        Ok((clusters, Sharing { owners, cores }))
    }

    fn measure(&mut self, groups: &Groups, Sharing { owners, cores }: &Sharing) -> Result<Found> {
        let Self { stream, layout, part, ref signals, ref labels, ref mut counters } = *self;
        let Layout { rules, ref gauges, ref places, ref link_starts, ref links, .. } = *layout;
        let (Groups { slots, keys, starts, anchors }, count, event) =
            (groups, groups.count(), part.events.start);
        stream.stage("calo_moments");
        let (mut shares, mut all) = (stream.buffer(slots.len())?, stream.buffer(count)?);
        weigh_shares::launch(
            stream,
            slots.len(),
            rules,
            places,
            labels,
            owners,
            cores,
            slots,
            keys,
            &mut shares,
        )?;
        sum_clusters::launch(
            stream,
            count,
            rules,
            event,
            places,
            signals,
            starts,
            &shares,
            anchors,
            Segments::fixed(&mut all, 1),
        )?;
        shape_clusters::launch(
            stream,
            count,
            rules,
            places,
            signals,
            starts,
            &shares,
            anchors,
            Segments::fixed(&mut all, 1),
        )?;
        if layout.measures_isolation {
            let (mut borders, each) = (stream.buffer(slots.len())?, Segments::fixed(&mut all, 1));
            count_borders::launch(
                stream,
                slots.len(),
                rules,
                link_starts,
                links,
                labels,
                owners,
                slots,
                keys,
                &mut borders,
            )?;
            isolate_clusters::launch(
                stream, count, rules, gauges, signals, starts, slots, &shares, &borders, each,
            )?;
        }

        let (mut are_kept, mut by_et, mut by_event) =
            (stream.buffer(count)?, stream.buffer(count)?, stream.buffer(count)?);
        key_clusters::launch(
            stream,
            count,
            rules,
            event,
            &all,
            counters,
            &mut are_kept,
            &mut by_et,
            &mut by_event,
        )?;
        let mut order = sort(stream, &by_et, 32, Some(&compact(stream, &are_kept)?))?;
        if part.events.len() > 1 {
            order = sort(stream, &by_event, bits_for(part.events.len() as u32 - 1), Some(&order))?;
        }
        let mut clusters = stream.buffer(order.len())?;
        gather_clusters::launch(stream, order.len(), &all, &order, &mut clusters)?;
        let (clusters, shares) = (stream.download(&clusters)?, stream.download(&shares)?);
        Ok(Found { clusters: clusters.wait()?, shares: shares.wait()? })
    }
}
