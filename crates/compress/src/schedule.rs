//! How many blocks are on a device at once. It changes no result.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{panic, thread};

use driftline_runtime::{Device, Stream};

use crate::error::Result;

/// One block has too few streams to fill a large GPU, and waits for the host now and then.
const MAX_IN_FLIGHT: u64 = 12;
/// What coding or decoding needs, with some to spare: for each cluster, and for any block.
const CLUSTER_BYTES: u64 = 90;
const BLOCK_BYTES: u64 = 2 << 20;

pub fn block_bytes(clusters: u32) -> u64 {
    BLOCK_BYTES + CLUSTER_BYTES * u64::from(clusters)
}

/// How many blocks of so many clusters to work on in `room` bytes. A CPU's cores are busy with one.
pub fn in_flight(device: &Device, overlap: bool, room: u64, clusters: u32) -> usize {
    let most = if overlap && !device.is_host() { MAX_IN_FLIGHT } else { 1 };
    (room / block_bytes(clusters)).clamp(1, most) as usize
}

/// The outcomes of `work` for each block, or the error of the first that fails.
pub fn each_block<T: Send>(
    device: &Device,
    stage: &str,
    blocks: usize,
    in_flight: usize,
    work: impl Fn(&Stream, usize) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let next = AtomicUsize::new(0);
    let lane = |stream: Stream| {
        stream.stage(stage);
        let mut outcomes = Vec::new();
        while let Some(block) = Some(next.fetch_add(1, Relaxed)).filter(|&block| block < blocks) {
            outcomes.push((block, work(&stream, block).inspect_err(|_| next.store(blocks, Relaxed))));
        }
        outcomes
    };
    let streams = (0..in_flight.min(blocks)).map(|_| Ok(device.stream()?)).collect::<Result<Vec<_>>>()?;
    let mut outcomes: Vec<_> = thread::scope(|scope| {
        let lanes: Vec<_> = streams.into_iter().map(|stream| scope.spawn(|| lane(stream))).collect();
        lanes
            .into_iter()
            .flat_map(|lane| lane.join().unwrap_or_else(|cause| panic::resume_unwind(cause)))
            .collect()
    });
    outcomes.sort_by_key(|&(block, _)| block);
    outcomes.into_iter().map(|(_, outcome)| outcome).collect()
}
