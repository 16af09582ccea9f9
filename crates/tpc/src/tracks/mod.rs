//! From a window's chains to its share of the results.

pub mod dedx;
mod emit;
mod judge;
mod members;
mod slices;

use driftline_runtime::primitives::{bits_for, offsets};
use driftline_runtime::{Buffer, Segments, Stream, primitives};

use crate::error::Result;
use crate::setup::Setup;

use crate::hits::MAX_WINDOW_HITS;
use crate::hits::windows::Window;
use crate::merge::Chains;
use crate::{Member, Track};
pub use emit::{Placement, collision_shift};
use emit::{emit_tracks, size_tracks};
pub use judge::Extent;
use judge::{Core, judge_chains};
use members::list_members;

/// Tracks and their members.
pub struct Emitted {
    /// Each track's chain.
    pub order: Buffer<u32>,
    pub tracks: Buffer<Track>,
    pub members: Buffer<Member>,
}

impl Placement {
    pub fn new(setup: &Setup, first_event: u32, origin_bin: u32, triggered: bool) -> Self {
        let q_over_pt_per_curvature = setup.particle.q_over_pt_per_curvature;
        Self { first_event, origin_bin, triggered: triggered.into(), q_over_pt_per_curvature }
    }
}

fn core_of(setup: &Setup, window: &Window) -> Core {
    let Some(stretch) = &window.stretch else {
        return Core { margin: f32::MAX, start: f32::MAX, end: -f32::MAX };
    };
    let z = |bins| setup.drift.z(bins);
    Core {
        // Alignment can move a hit to before the frame's start.
        margin: if stretch.core.start == 0 {
            f32::MAX
        } else {
            z(-0.5 * (stretch.core.start - stretch.seen.start) as f32 - 1.0)
        },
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
) -> Result<Emitted> {
    stream.stage("tracks");
    let Chains { runs, fits, .. } = chains;
    let count = fits.len();
    let (mut counts, mut keys, mut extents) =
        (stream.buffer(count)?, stream.buffer(count)?, stream.buffer(count)?);
    judge_chains::launch(
        stream,
        count,
        core_of(setup, window),
        setup.min_clusters,
        &chains.chains,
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
    let placement = Placement::new(setup, window.events.start, window.origin_bin(), window.stretch.is_none());
    emit(stream, setup, placement, chains, order, &counts, &extents, reported)
}

/// The tracks of the chains in `order`. `counts` and `extents` are beside the chains.
pub fn emit(
    stream: &Stream,
    setup: &Setup,
    placement: Placement,
    chains: &Chains,
    order: Buffer<u32>,
    counts: &Buffer<u32>,
    extents: &Buffer<Extent>,
    reported: &mut Buffer<u32>,
) -> Result<Emitted> {
    let (Chains { chains, runs, fits }, count) = (chains, order.len());
    stream.keep(&crate::SOURCES, "tpc.fits", fits)?;
    stream.keep(&crate::SOURCES, "tpc.fit_slots", &runs.slots)?;
    let mut sizes = stream.buffer(count)?;
    size_tracks::launch(stream, count, &order, counts, &mut sizes)?;
    let (starts, total) = offsets(stream, &sizes)?;
    let (mut tracks, mut members, mut samples) =
        (stream.buffer(count)?, stream.buffer(total)?, stream.buffer(total)?);
    let mut sample_counts = stream.buffer(count)?;
    list_members::launch(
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
        extents,
        &runs.slots,
        Segments::at(&mut members, &starts),
        Segments::at(&mut samples, &starts),
        &mut sample_counts,
        reported,
    )?;
    emit_tracks::launch(
        stream,
        count,
        placement,
        setup.layout,
        setup.drift,
        setup.dedx,
        &order,
        chains,
        &runs.runs,
        fits,
        extents,
        &sample_counts,
        Segments::at(&mut samples, &starts),
        &mut tracks,
    )?;
    stream.keep(&crate::SOURCES, "tpc.tracks", &tracks)?;
    stream.keep(&crate::SOURCES, "tpc.track_clusters", &members)?;
    Ok(Emitted { order, tracks, members })
}
