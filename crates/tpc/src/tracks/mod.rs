//! From a window's chains to its share of the results.

pub mod dedx;
mod emit;
mod judge;

use driftline_runtime::{Buffer, Segments, Stream, primitives};

use crate::derived::Setup;
use crate::error::Result;

use crate::hits::MAX_WINDOW_HITS;
use crate::hits::windows::Window;
use crate::launch::{bits_for, offsets};
use crate::merge::Chains;
use crate::{Member, Track};
use emit::{Placement, emit_tracks, size_tracks};
use judge::{Core, judge_chains};

fn core_of(setup: &Setup, window: &Window) -> Core {
    let Some(stretch) = &window.stretch else {
        return Core { margin: f32::MAX, start: f32::MAX, end: -f32::MAX };
    };
    let z = |bins| setup.drift.z(bins);
    Core {
        margin: z(-0.5 * (stretch.core.start - stretch.seen.start) as f32 - 1.0),
        start: z(0.0),
        end: z(stretch.core.len() as f32),
    }
}

/// The tracks that a window reports, in the order of their first clusters, and their members.
pub fn report(
    stream: &Stream,
    setup: &Setup,
    window: &Window,

    chains: &Chains,
    reported: &mut Buffer<u32>,
    counters: &mut Buffer<u32>,
) -> Result<(Buffer<Track>, Buffer<Member>)> {
    stream.stage("tracks");

    let Chains { chains, runs, fits } = chains;
    let count = chains.len();
    let (mut counts, mut keys, mut extents) =
        (stream.buffer(count)?, stream.buffer(count)?, stream.buffer(count)?);
    judge_chains::launch(
        stream,
        count,
        core_of(setup, window),
        setup.min_clusters,
        chains,
        &runs.runs,
        fits,
        &runs.slots,
        reported,
        &mut counts,
        &mut keys,
        &mut extents,
        counters,
    )?;
    let kept = primitives::compact(stream, &counts)?;
    let order = primitives::sort(stream, &keys, bits_for(MAX_WINDOW_HITS), Some(&kept))?;

    let count = order.len();
    let mut sizes = stream.buffer(count)?;
    size_tracks::launch(stream, count, &order, &counts, &mut sizes)?;
    let (starts, total) = offsets(stream, &sizes)?;
    let (mut tracks, mut members, mut samples) =
        (stream.buffer(count)?, stream.buffer(total)?, stream.buffer(total)?);
    let placement = Placement {
        first_event: window.events.start,
        origin_bin: window.origin_bin(),
        triggered: window.stretch.is_none().into(),
        q_over_pt_per_curvature: setup.particle.q_over_pt_per_curvature,
    };
    emit_tracks::launch(
        stream,
        count,
        placement,
        setup.layout,
        setup.drift,
        setup.dedx,
        &setup.rows,
        &setup.axes,
        &order,
        chains,
        &runs.runs,
        fits,
        &extents,
        &runs.slots,
        &mut tracks,
        Segments::at(&mut members, &starts),
        Segments::at(&mut samples, &starts),
        reported,
    )?;
    Ok((tracks, members))
}
