//! The host's sequence from a file to clusters.

use driftline_runtime::primitives::join;
use driftline_runtime::{Buffer, Device, HostBuffer, Stream};
use driftline_tpc::{Cluster, OrderedClusters};

use crate::archive::Archive;
use crate::error::{Error, Result};
use crate::model::Model;
use crate::model::record::{FOLLOWERS, HEADS};
use crate::order::ordered;
use crate::schedule::{block_bytes, each_block, in_flight};
use crate::survey::{Survey, survey};

const STAGE: &str = "decompress";

/// A file's clusters, in canonical order. If `keep`, they also stay on the device if it has room for them.
/// Without `overlap`, blocks take turns.
pub fn decompress(device: &Device, archive: &Archive, keep: bool, overlap: bool) -> Result<OrderedClusters> {
    let (header, stream) = (&archive.header, device.stream()?);
    stream.stage(STAGE);
    let model = Model::new(&stream, &header.geometry, header.precision)?;
    let largest = header.blocks.iter().map(|block| block.clusters()).max().unwrap_or(0);
    // Joining the blocks holds them twice.
    let whole = header.clusters() * size_of::<Cluster>() as u64;
    let keep = keep && 2 * whole + block_bytes(largest) <= device.free_bytes();
    let in_flight =
        in_flight(device, overlap, device.free_bytes().saturating_sub(u64::from(keep) * whole), largest);
    let blocks = each_block(device, STAGE, archive.blocks.len(), in_flight, |stream, block| {
        let (clusters, range) =
            decode(stream, &model, archive, block).map_err(|error| error.in_block(block))?;
        stream.keep(&crate::SOURCES, "clusters.found", &clusters)?;
        Ok((stream.download(&clusters)?.wait()?, keep.then_some(clusters), range.times))
    })?;

    let first_bin = blocks.iter().map(|(.., times)| times.start() / 64).min().unwrap_or(0);
    let end_bin = blocks.iter().map(|(.., times)| times.end() / 64 + 1).max().unwrap_or(0);
    let (host, kept): (Vec<_>, Vec<_>) = blocks.into_iter().map(|(host, kept, _)| (host, kept)).unzip();
    check_order(&host)?;
    let resident = keep.then(|| join(&stream, kept.into_iter().flatten().collect())).transpose()?;
    stream.synchronize()?;
    Ok(OrderedClusters { host, resident, times: first_bin..end_bin })
}

fn decode(
    stream: &Stream,
    model: &Model,
    archive: &Archive,
    block: usize,
) -> Result<(Buffer<Cluster>, Survey)> {
    let (entry, lists) = (&archive.header.blocks[block], &archive.blocks[block]);
    if lists.iter().zip(entry.lists).any(|(list, entry)| list.checksum() != { entry.checksum }) {
        return Err(Error::damaged("its checksum is wrong"));
    }
    let heads = lists[0].decode(stream, HEADS, model.precision)?;
    let followers = lists[1].decode(stream, FOLLOWERS, model.precision)?;
    stream.synchronize()?;
    let clusters = model.restore(stream, [heads, followers])?;
    let found = survey(stream, model, archive.header.end_line(), &clusters, &stream.buffer(0)?)?;
    if found.outside > 0 {
        return Err(Error::damaged("it has clusters outside the chamber"));
    }
    if found.checksum != entry.checksum {
        return Err(Error::damaged("it decodes to other clusters than were stored"));
    }
    Ok((ordered(stream, &clusters, &found)?.0, found))
}

fn check_order(blocks: &[HostBuffer<Cluster>]) -> Result<()> {
    let place = |cluster: &Cluster| (cluster.line, cluster.time_steps, cluster.pad_and_flags);
    match blocks.windows(2).position(|pair| pair[0].last().map(place) > pair[1].first().map(place)) {
        Some(before) => Err(Error::Block { block: before + 1, cause: "it starts before the last one ends" }),
        None => Ok(()),
    }
}
