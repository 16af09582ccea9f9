//! What the chamber leaves for the other detectors: its tracks, and their hits ready for a refit.

mod describe;

use std::sync::Arc;

use bytemuck::Pod;
use driftline_runtime::primitives::offsets;
use driftline_runtime::primitives::scan;
use driftline_runtime::{Buffer, HostBuffer, Segments, Stream};
use driftline_track::{Measurement, Trajectory};

use crate::error::Result;
use crate::merge::Chains;
use crate::parts::joined;
use crate::pass::Pass;
use crate::plan::HANDED_HIT_BYTES;
use crate::setup::Setup;
use crate::tracks::Emitted;
use describe::{BIN_FRACTION_BITS, Clock, describe_hits, describe_tracks};

/// Hits at which a batch is closed, if memory allows so many.
const BATCH_HITS: u64 = 1 << 25;

/// A frame's tracks on the device.
pub struct Handover {
    /// In the order of the results. A looper's is its first leg.
    pub tracks: Buffer<Trajectory>,
    hits: Vec<PartHits>,
}

/// The hits of consecutive tracks, in flight order. Their z holds for each track's estimated time.
pub struct HitBatch {
    /// Where each track's hits start, and the last's end.
    pub starts: Buffer<u32>,
    /// As [`crate::Member::cluster`].
    pub rows: Buffer<u32>,
    /// Beside `rows`.
    pub measurements: Buffer<Measurement>,
}

/// One window's share.
pub struct Part {
    tracks: Buffer<Trajectory>,
    hits: PartHits,
}

struct PartHits {
    counts: Buffer<u32>,
    total: u32,
    rows: Waiting<u32>,
    measurements: Waiting<Measurement>,
}

enum Waiting<T> {
    Device(Buffer<T>),
    Host(Arc<HostBuffer<T>>),
}

impl<T: Pod + Send + Sync> Waiting<T> {
    fn new(stream: &Stream, buffer: Buffer<T>, stays: bool) -> Result<Self> {
        Ok(if stays { Self::Device(buffer) } else { Self::Host(stream.download(&buffer)?.wait()?.into()) })
    }

    fn copy_to(&self, stream: &Stream, to: &mut Buffer<T>, at: u32) -> driftline_runtime::Result<()> {
        match self {
            Self::Device(buffer) => stream.copy(buffer, 0, to, at, buffer.len()),
            Self::Host(host) => stream.copy(&stream.upload_shared(host)?, 0, to, at, host.len() as u32),
        }
    }
}

impl Handover {
    pub(crate) fn new(stream: &Stream, parts: Vec<Part>) -> Result<Self> {
        let (tracks, hits) = parts.into_iter().map(|part| (part.tracks, part.hits)).unzip();
        Ok(Self { tracks: joined(stream, "tracks", tracks)?, hits })
    }

    /// The hits of all tracks, in as few batches as the free memory allows.
    pub fn batches<'a>(
        &'a self,
        stream: &'a Stream,
    ) -> impl Iterator<Item = driftline_runtime::Result<HitBatch>> + 'a {
        let most = (stream.device().free_bytes() / 3 / HANDED_HIT_BYTES).min(BATCH_HITS);
        let mut rest = &self.hits[..];
        std::iter::from_fn(move || {
            let sums = rest.iter().scan(0, |sum, part| {
                *sum += u64::from(part.total);
                Some(*sum)
            });
            let fitting = sums.take_while(|&sum| sum <= most).count();
            rest.split_off(..fitting.max(1)).map(|parts| gather(stream, parts))
        })
    }
}

fn gather(stream: &Stream, parts: &[PartHits]) -> driftline_runtime::Result<HitBatch> {
    let total = parts.iter().map(|part| part.total).sum();
    let (mut rows, mut measurements) = (stream.buffer(total)?, stream.buffer(total)?);
    let mut counts = stream.buffer(parts.iter().map(|part| part.counts.len()).sum())?;
    let (mut track, mut hit) = (0, 0);
    for part in parts {
        stream.copy(&part.counts, 0, &mut counts, track, part.counts.len())?;
        part.rows.copy_to(stream, &mut rows, hit)?;
        part.measurements.copy_to(stream, &mut measurements, hit)?;
        (track, hit) = (track + part.counts.len(), hit + part.total);
    }
    Ok(HitBatch { starts: scan(stream, &counts)?, rows, measurements })
}

/// Describes the tracks that were just emitted. Unless their hits `stay`, those wait on the host.
pub fn describe(pass: &Pass, chains: &Chains, emitted: &Emitted, stay: bool) -> Result<Part> {
    let (stream, Setup { layout, drift, rows: pad_rows, axes, .. }) = (&pass.stream, pass.setup);
    let (Chains { runs, fits, .. }, count) = (chains, emitted.tracks.len());
    let clock = Clock {
        bin_ticks: (f64::from(drift.time_bin) * 1e6 * f64::from(1 << BIN_FRACTION_BITS)).round() as i64,
        velocity: drift.velocity,
        triggered: pass.events.is_some().into(),
    };
    let (mut tracks, mut counts) = (stream.buffer(count)?, stream.buffer(count)?);
    let Emitted { order, tracks: found, .. } = emitted;
    describe_tracks::launch(
        stream,
        count,
        clock,
        *layout,
        order,
        &runs.runs,
        fits,
        found,
        &mut tracks,
        &mut counts,
    )?;
    let (starts, total) = offsets(stream, &counts)?;
    let (mut rows, mut measurements) = (stream.buffer(total)?, stream.buffer(total)?);
    describe_hits::launch(
        stream,
        count,
        clock,
        *layout,
        pad_rows,
        axes,
        order,
        &runs.runs,
        found,
        &runs.slots,
        Segments::at(&mut rows, &starts),
        Segments::at(&mut measurements, &starts),
    )?;
    stream.keep(&crate::SOURCES, "tpc.trajectories", &tracks)?;
    stream.keep(&crate::SOURCES, "tpc.measurements", &measurements)?;
    let (rows, measurements) = (Waiting::new(stream, rows, stay)?, Waiting::new(stream, measurements, stay)?);
    Ok(Part { tracks, hits: PartHits { counts, total, rows, measurements } })
}
