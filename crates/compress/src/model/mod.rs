//! From a block's clusters to its two lists of records, and back.
//!
//! A track is cut wherever it leaves its sector or block, or turns back. The innermost cluster of each piece is a
//! *head*, as is each cluster on no track. The others are *followers*.

pub mod geometry;
pub mod predictor;
pub mod record;
mod residuals;

use driftline_runtime::primitives::{compact, join, offsets, scan};
use driftline_runtime::{Buffer, Segments, Stream};
use driftline_tpc::Cluster;

use crate::error::{Error, Result};
use crate::fates::{count_followers, propose_links, settle_links};
use crate::precision::Precision;
use geometry::Geometry;
use predictor::{Gains, RowPlace};
use record::Record;
use residuals::*;

/// A file's geometry and precision, on a device.
pub struct Model {
    pub precision: Precision,
    pub rows: Buffer<RowPlace>,
    gains: Buffer<Gains>,
}

impl Model {
    /// Ready for any stream.
    pub fn new(stream: &Stream, geometry: &Geometry, precision: Precision) -> Result<Self> {
        let (rows, gains) = (stream.upload(&geometry.rows)?, stream.upload(&geometry.gains)?);
        stream.synchronize()?;
        Ok(Self { precision, rows, gains })
    }

    /// The records of the heads and of the followers.
    pub fn describe(
        &self,
        stream: &Stream,
        clusters: Buffer<Cluster>,
        fates: Buffer<u32>,
    ) -> Result<[Buffer<Record>; 2]> {
        let (count, Self { precision, rows, gains }) = (clusters.len(), self);
        let (mut links, mut predecessors) = (stream.buffer(count)?, stream.zeros(count)?);
        propose_links::launch(stream, count, rows.len(), &clusters, &fates, &mut links, &mut predecessors)?;
        let (mut is_head, mut is_leader) = (stream.buffer(count)?, stream.buffer(count)?);
        settle_links::launch(stream, count, &fates, &predecessors, &mut links, &mut is_head, &mut is_leader)?;
        let (heads, leaders) = (compact(stream, &is_head)?, compact(stream, &is_leader)?);
        drop((fates, predecessors, is_head, is_leader));

        let mut counts = stream.buffer(leaders.len())?;
        count_followers::launch(stream, leaders.len(), &leaders, &links, &mut counts)?;
        let (starts, total) = offsets(stream, &counts)?;
        let (mut of_heads, mut of_followers) = (stream.buffer(heads.len())?, stream.buffer(total)?);
        describe_heads::launch(stream, heads.len(), *precision, &clusters, &heads, &links, &mut of_heads)?;
        let (tracks, each) = (leaders.len(), Segments::at(&mut of_followers, &starts));
        describe_followers::launch(
            stream, tracks, *precision, rows, gains, &clusters, &leaders, &links, each,
        )?;
        Ok([of_heads, of_followers])
    }

    /// The clusters, in no order and not yet checked against the geometry.
    pub fn restore(&self, stream: &Stream, records: [Buffer<Record>; 2]) -> Result<Buffer<Cluster>> {
        let [of_heads, of_followers] = records;
        let (leaders, starts) = (linked(stream, &of_heads)?, linked(stream, &of_followers)?);
        if leaders.len() != starts.len() || starts.is_empty() != of_followers.is_empty() {
            return Err(Error::damaged("its tracks and their heads do not pair up"));
        }
        let heads = heads(stream, of_heads)?;
        let mut followers = stream.buffer(of_followers.len())?;
        restore_followers::launch(
            stream,
            leaders.len(),
            &self.rows,
            &self.gains,
            &heads,
            &leaders,
            &starts,
            &of_followers,
            &mut followers,
        )?;
        drop(of_followers);
        stream.synchronize()?;
        Ok(join(stream, vec![heads, followers])?)
    }
}

fn linked(stream: &Stream, records: &Buffer<Record>) -> Result<Buffer<u32>> {
    let mut links = stream.buffer(records.len())?;
    take_links::launch(stream, records.len(), records, &mut links)?;
    Ok(compact(stream, &links)?)
}

fn heads(stream: &Stream, records: Buffer<Record>) -> Result<Buffer<Cluster>> {
    let count = records.len();
    let (mut lines, mut times) = (stream.buffer(count)?, stream.buffer(count)?);
    take_differences::launch(stream, count, &records, &mut lines, &mut times)?;
    (lines, times) = (scan(stream, &lines)?, scan(stream, &times)?);
    let mut heads = stream.buffer(count)?;
    restore_heads::launch(stream, count, &records, &lines, &times, &mut heads)?;
    Ok(heads)
}
