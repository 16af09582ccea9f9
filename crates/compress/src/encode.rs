//! The host's sequence from clusters and tracks to a file.

use std::ops::Range;

use driftline_detector::Tpc;
use driftline_runtime::primitives::scan;
use driftline_runtime::{Buffer, Device, HostBuffer, Stream, Tally};
use driftline_tpc::{Cluster, Output};

use crate::entropy::{self, Coded};
use crate::error::{Error, Result};
use crate::fates::{DropCuts, count_members, mark_fates};
use crate::header::{BlockEntry, Header, ListEntry};
use crate::model::Model;
use crate::model::geometry::Geometry;
use crate::model::record::{FIELD_KINDS, FIELDS, FOLLOWERS, HEADS};
use crate::order::ordered;
use crate::precision::Precision;
use crate::schedule::{block_bytes, each_block, in_flight};
use crate::survey::survey;
use crate::{Archive, Config, SOURCES};

const STAGE: &str = "compress";

/// The compression for one chamber on one device.
pub struct Compressor {
    device: Device,
    config: Config,
    geometry: Geometry,
    model: Model,
    overlap: bool,
}

/// A file, and where its bits went.
pub struct Compressed {
    /// The file.
    pub archive: Archive,
    /// By field. The rest of the file is its header, its tables and the ends of its streams.
    pub bits: [(&'static str, f64); FIELDS as usize],
    /// The clusters that were dropped this time.
    pub tallies: [Tally; 2],
}

/// A frame's clusters in canonical order.
struct Supply<'a> {
    count: u32,
    resident: Option<Buffer<Cluster>>,
    host: &'a [HostBuffer<Cluster>],
    /// The place of each given row; empty if members name clusters by their place.
    ranks: Buffer<u32>,
}

struct Encoded {
    entry: BlockEntry,
    lists: [Coded; 2],
    dropped: [u32; 2],
    bits: [f64; FIELDS as usize],
}

impl Compressor {
    /// Compiles the kernels. The chamber and the settings must be valid. Without `overlap`, blocks take turns.
    pub fn new(device: &Device, tpc: &Tpc, config: &Config, overlap: bool) -> Result<Self> {
        let (config, geometry) = (config.in_effect(), Geometry::new(tpc));
        let precision = Precision { charge_bits: config.charge_bits, width_bits: config.width_bits };
        let model = Model::new(&device.stream()?, &geometry, precision)?;
        device.prepare(&SOURCES)?;
        Ok(Self { device: device.clone(), config, geometry, model, overlap })
    }

    /// Compresses the clusters that the TPC's chain found or was given, with its tracks. It takes over their
    /// copy on the device. The file carries `events` and `settings` along, and adds to its own the counts of what
    /// was dropped from `source`, the file that the clusters came from.
    pub fn compress(
        &self,
        found: &mut Output,
        events: Option<Vec<i64>>,
        settings: String,
        source: Option<&Header>,
    ) -> Result<Compressed> {
        let (device, precision, geometry) = (&self.device, self.model.precision, self.geometry.clone());
        let mut header =
            Header { events, settings, precision, dropped: [0; 2], geometry, blocks: Vec::new() };
        let (stream, resident, end_line) = (device.stream()?, found.resident.take(), header.end_line());
        stream.stage(STAGE);
        let mut supply = match found.given.as_ref().filter(|given| !given.is_empty()) {
            Some(given) => self.sort(&stream, end_line, stream.upload_shared(given)?)?,
            None => {
                let count = found.clusters.iter().map(|part| part.len() as u32).sum();
                Supply { count, resident, host: &found.clusters, ranks: stream.buffer(0)? }
            }
        };
        let (block, span) = (self.config.block_clusters, self.make_room(&mut supply, found));

        let (mut blocks, mut bits) = (Vec::new(), FIELD_KINDS.map(|(name, _)| (name, 0.0)));
        for span in stretches(0..supply.count, span) {
            let fates = self.fates(&stream, span.clone(), found, &supply.ranks)?;
            let ranges: Vec<_> = stretches(span.clone(), block).collect();
            let in_flight = in_flight(device, self.overlap, device.free_bytes(), block.min(supply.count));
            let encoded = each_block(device, STAGE, ranges.len(), in_flight, |stream, index| {
                let Range { start, end } = ranges[index];
                let fates = excerpt(stream, &fates, start - span.start..end - span.start)?;
                self.encode(stream, end_line, supply.send(stream, start..end)?, fates)
            })?;
            for block in encoded {
                header.dropped = [0, 1].map(|cause| header.dropped[cause] + block.dropped[cause]);
                bits.iter_mut().zip(block.bits).for_each(|((_, sum), own)| *sum += own);
                if block.entry.clusters() > 0 {
                    header.blocks.push(block.entry);
                    blocks.push(block.lists);
                }
            }
        }
        let (tallies, earlier) = (header.tallies(), source.map_or([0; 2], |source| source.dropped));
        header.dropped = [0, 1].map(|cause| header.dropped[cause].saturating_add(earlier[cause]));
        Ok(Compressed { archive: Archive::new(header, blocks), bits, tallies })
    }

    fn sort(&self, stream: &Stream, end_line: u32, given: Buffer<Cluster>) -> Result<Supply<'static>> {
        let range = survey(stream, &self.model, end_line, &given, &stream.buffer(0)?)?;
        if range.outside > 0 {
            return Err(Error::Outside(range.outside));
        }
        let (clusters, ranks) = ordered(stream, &given, &range)?;
        stream.synchronize()?;
        Ok(Supply { count: given.len(), resident: Some(clusters), host: &[], ranks })
    }

    /// Frees the clusters' copy on the device if that is needed and possible. Returns the number of clusters, in
    /// whole blocks, whose fates can be held at once.
    fn make_room(&self, supply: &mut Supply, found: &Output) -> u32 {
        let block = self.config.block_clusters;
        let parts = found.tracks.iter().zip(&found.members);
        let tracks = parts.map(|(tracks, members)| 2 * size_of_val(&tracks[..]) + size_of_val(&members[..]));
        let working = block_bytes(block.min(supply.count)).max(tracks.max().unwrap_or(0) as u64);
        let fates_that_fit = || self.device.free_bytes().saturating_sub(working) / size_of::<u32>() as u64;
        if fates_that_fit() < supply.count.into() && !supply.host.is_empty() {
            supply.resident = None;
        }
        match fates_that_fit() {
            fitting if fitting >= supply.count.into() => u32::MAX,
            fitting => (fitting as u32 / block).max(1) * block,
        }
    }

    /// Those of a stretch of the ordered clusters, ready for any stream.
    fn fates(
        &self,
        stream: &Stream,
        span: Range<u32>,
        found: &Output,
        ranks: &Buffer<u32>,
    ) -> Result<Buffer<u32>> {
        let Config { drop_loopers, looper_clusters, min_pt, .. } = self.config;
        let enough = looper_clusters.unwrap_or(self.model.rows.len().div_ceil(2));
        let cuts = DropCuts { min_pt, looper_clusters: if drop_loopers { enough } else { u32::MAX } };
        let mut fates = stream.zeros(span.len() as u32)?;
        for (tracks, members) in found.tracks.iter().zip(&found.members) {
            let (tracks, members) = (stream.upload_shared(tracks)?, stream.upload_shared(members)?);
            let mut counts = stream.buffer(tracks.len())?;
            count_members::launch(stream, tracks.len(), &tracks, &mut counts)?;
            let starts = scan(stream, &counts)?;
            mark_fates::launch(
                stream,
                tracks.len(),
                cuts,
                span.start,
                &tracks,
                &starts,
                &members,
                ranks,
                &mut fates,
            )?;
        }
        stream.synchronize()?;
        stream.keep(&SOURCES, "compress.fates", &fates)?;
        Ok(fates)
    }

    fn encode(
        &self,
        stream: &Stream,
        end_line: u32,
        clusters: Buffer<Cluster>,
        fates: Buffer<u32>,
    ) -> Result<Encoded> {
        let found = survey(stream, &self.model, end_line, &clusters, &fates)?;
        if found.outside > 0 {
            return Err(Error::Outside(found.outside));
        }
        let [heads, followers] = self.model.describe(stream, clusters, fates)?;
        let (heads, mut bits) = entropy::encode(stream, HEADS, self.model.precision, heads)?;
        let (followers, more) = entropy::encode(stream, FOLLOWERS, self.model.precision, followers)?;
        bits.iter_mut().zip(more).for_each(|(sum, own)| *sum += own);
        let lists = [heads, followers];
        let entries = lists.each_ref().map(|list| ListEntry {
            records: list.records,
            table_bytes: list.table.len() as u32,
            words: list.words.len() as u32,
            checksum: list.checksum(),
        });
        let entry = BlockEntry { checksum: found.checksum, lists: entries };
        Ok(Encoded { entry, lists, dropped: found.dropped, bits })
    }
}

impl Supply<'_> {
    /// Puts some of the clusters in a buffer of their own.
    fn send(&self, stream: &Stream, range: Range<u32>) -> Result<Buffer<Cluster>> {
        if let Some(resident) = &self.resident {
            return excerpt(stream, resident, range);
        }
        let mut staged = stream.device().host_buffer(range.len())?;
        let (mut to, mut skipped) = (&mut staged[..], range.start as usize);
        for part in self.host {
            let from = part.get(skipped..).unwrap_or_default();
            let (filled, rest) = to.split_at_mut(from.len().min(to.len()));
            filled.copy_from_slice(&from[..filled.len()]);
            (to, skipped) = (rest, skipped.saturating_sub(part.len()));
        }
        Ok(stream.upload_shared(&staged.into())?)
    }
}

fn stretches(all: Range<u32>, length: u32) -> impl Iterator<Item = Range<u32>> {
    all.clone().step_by(length as usize).map(move |start| start..start.saturating_add(length).min(all.end))
}

fn excerpt<T: bytemuck::Pod>(stream: &Stream, whole: &Buffer<T>, range: Range<u32>) -> Result<Buffer<T>> {
    let mut part = stream.buffer(range.len() as u32)?;
    stream.copy(whole, range.start, &mut part, 0, range.len() as u32)?;
    Ok(part)
}
