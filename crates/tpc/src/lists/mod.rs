//! Fits lists of clusters or points that the user gives, and searches for nothing.

mod arrange;
pub mod guess;
mod order;
mod place;

use std::ops::Range;

use bytemuck::Pod;
use driftline_runtime::primitives::bits_for;
use driftline_runtime::primitives::sort;
use driftline_runtime::{Buffer, Segments, Stream};
use rayon::prelude::*;

use crate::error::Result;
use crate::fit::runs::Slot;
use crate::fit::{self, Runs};
use crate::harvest::Harvest;
use crate::input::{Lists, Rows};
use crate::merge::Chains;
use crate::pass::Pass;
use crate::records::POSITION_STEPS;
use crate::setup::Setup;
use crate::tally::Tallies;
use crate::tracks::{self, Placement};
use crate::{Member, Until, correct, plan};
use arrange::{arrange_lists, date_tracks, settle_fits};
use order::{BY_CONTENT, BY_DEPTH, BY_HEIGHT, BY_LEG, BY_LIST, MAX_LEG, key_slots, number_legs};
use place::{Head, place_listed_clusters, place_listed_points};

/// Consecutive lists on the device, each with its hits in the order given.
struct Batch {
    starts: Buffer<u32>,
    heads: Buffer<Head>,
    slots: Buffer<Slot>,
}

/// Fits each list, in batches that memory allows.
pub fn fit_lists(
    pass: &Pass,
    rows: &Rows,
    lists: &Lists,
    until: Until,
    progress: &dyn Fn(f32),
) -> Result<Harvest> {
    let (fits, hits_stay) = plan::for_lists(pass, until, lists.members.len() as u64);
    let mut harvest = Harvest::new(until, hits_stay, Tallies::default());
    let (count, mut first) = (lists.starts.len().saturating_sub(1), 0);
    for end in 1..=count {
        if end == count
            || !fits((end + 1 - first) as u64, (lists.starts[end + 1] - lists.starts[first]).into())
        {
            pass.stage("hits");
            let mut batch = send(pass, rows, lists, first..end)?;
            let order = flight_order(&pass.stream, pass.setup, &mut batch, lists.has_legs)?;
            fit_batch(pass, batch, order, &mut harvest)?;
            progress(end as f32 / count as f32);
            first = end;
        }
    }
    Ok(harvest)
}

fn gathered<T: Pod + Send + Sync>(stream: &Stream, rows: &[T], members: &[Member]) -> Result<Buffer<T>> {
    let mut listed = stream.device().host_buffer(members.len())?;
    listed.par_iter_mut().zip(members).for_each(|(row, member)| *row = rows[member.cluster as usize]);
    Ok(stream.upload_shared(&listed.into())?)
}

fn send(pass: &Pass, rows: &Rows, lists: &Lists, chosen: Range<usize>) -> Result<Batch> {
    let (stream, setup) = (&pass.stream, pass.setup);
    let Setup { layout, drift, resolution, rows: pad_rows, axes, poses, .. } = setup;
    let bounds = &lists.starts[chosen.start..=chosen.end];
    let members_of = |first: u32, end: u32| &lists.members[first as usize..end as usize];
    let head = |bounds: &[u32]| {
        let (mut listed, mut head) =
            (members_of(bounds[0], bounds[1]).iter().map(|m| m.cluster as usize), Head::default());
        match rows {
            Rows::Clusters { clusters, .. } => {
                head.event =
                    listed.clone().next().map_or(0, |row| clusters[row].line / setup.lines_per_event());
                let earliest = listed.map(|row| clusters[row].time_steps / POSITION_STEPS).min();
                head.origin_bin = earliest.filter(|_| pass.events.is_none()).unwrap_or(0);
            }
            Rows::Points(points) => head.event = listed.next().map_or(0, |row| points[row].event),
            Rows::Digits(_) => {}
        }
        head
    };
    let heads = stream.upload(&bounds.par_windows(2).map(head).collect::<Vec<_>>())?;
    let starts = stream.upload(&bounds.iter().map(|start| start - bounds[0]).collect::<Vec<_>>())?;
    let listed = members_of(bounds[0], bounds[chosen.len()]);
    let (members, count) = (stream.upload(listed)?, listed.len() as u32);
    let mut slots = stream.buffer(count)?;
    match rows {
        Rows::Clusters { clusters, .. } => place_listed_clusters::launch(
            stream,
            count,
            *layout,
            *drift,
            *resolution,
            setup.plane,
            &setup.maps.pads,
            pad_rows,
            axes,
            poses,
            &starts,
            &heads,
            &members,
            &gathered(stream, clusters, listed)?,
            &mut slots,
        ),
        Rows::Points(points) => {
            let points = &gathered(stream, points, listed)?;
            place_listed_points::launch(
                stream, count, *layout, *drift, pad_rows, axes, poses, &members, points, &mut slots,
            )
        }
        Rows::Digits(_) => unreachable!("digits take no lists"),
    }?;
    Ok(Batch { starts, heads, slots })
}

/// The slots by list, leg and depth, after numbering the legs unless they are given.
fn flight_order(stream: &Stream, setup: &Setup, batch: &mut Batch, has_legs: bool) -> Result<Buffer<u32>> {
    let Batch { starts, heads, slots } = batch;
    let mut keys = stream.buffer(slots.len())?;
    let mut sorted = |slots: &Buffer<Slot>,
                      which,
                      bits,
                      order: Option<&Buffer<u32>>|
     -> Result<Buffer<u32>> {
        key_slots::launch(stream, slots.len(), which, setup.layout, &setup.axes, starts, slots, &mut keys)?;
        Ok(sort(stream, &keys, bits, order)?)
    };
    let by_content = sorted(slots, BY_CONTENT, u32::BITS, None)?;
    if !has_legs {
        let by_height = sorted(slots, BY_HEIGHT, u32::BITS, Some(&by_content))?;
        let order = sorted(slots, BY_LIST, bits_for(heads.len()), Some(&by_height))?;
        number_legs::launch(stream, heads.len(), setup.fit, starts, &order, slots)?;
    }
    let by_depth = sorted(slots, BY_DEPTH, u32::BITS, Some(&by_content))?;
    let by_leg = sorted(slots, BY_LEG, bits_for(MAX_LEG), Some(&by_depth))?;
    sorted(slots, BY_LIST, bits_for(heads.len()), Some(&by_leg))
}

fn fit_batch(pass: &Pass, batch: Batch, order: Buffer<u32>, harvest: &mut Harvest) -> Result<()> {
    let (stream, setup, Batch { starts, heads, slots: given }) = (&pass.stream, pass.setup, batch);
    let (count, triggered) = (heads.len(), u32::from(pass.events.is_some()));
    let (mut chains, mut runs, mut extents) =
        (stream.buffer(count)?, stream.buffer(count)?, stream.buffer(count)?);
    let mut slots = stream.buffer(given.len())?;
    arrange_lists::launch(
        stream,
        count,
        setup.fit,
        setup.layout,
        triggered,
        &starts,
        &heads,
        &order,
        &given,
        &mut chains,
        &mut runs,
        &mut extents,
        Segments::at(&mut slots, &starts),
    )?;
    drop((given, order));
    let mut listed = Runs { runs, slots };
    let fields = correct::lists(stream, setup, triggered == 1, &chains, &mut listed, &mut extents)?;
    let (Runs { runs, mut slots }, mut fits) = (listed, stream.zeros(count)?);
    fit::fit(stream, setup, setup.particle, &runs, &fields, &mut slots, &mut fits)?;

    stream.stage("tracks");
    let (mut order, mut sizes, mut counters) =
        (stream.buffer(count)?, stream.buffer(count)?, Tallies::counters(stream)?);
    settle_fits::launch(
        stream,
        count,
        &chains,
        &runs,
        &mut slots,
        &mut fits,
        &mut order,
        &mut sizes,
        &mut counters,
    )?;
    let chains = Chains { chains, runs: Runs { runs, slots }, fits };
    let placement = Placement::new(setup, 0, 0, pass.events.is_some());
    let mut emitted =
        tracks::emit(stream, setup, placement, &chains, order, &sizes, &extents, &mut stream.buffer(0)?)?;
    date_tracks::launch(stream, count, &heads, &mut emitted.tracks)?;
    harvest.add(pass, &chains, &emitted)?;
    harvest.tallies.add(stream, &counters)
}
