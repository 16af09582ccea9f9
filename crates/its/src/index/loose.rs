//! The hits that no track has taken, by cell, so that a search does not wade through the rest.

use driftline_kernel::{In, Scatter, kernel};
use driftline_runtime::primitives::scan;
use driftline_runtime::{Buffer, Result, Stream};

use super::Hits;
use super::grid::{Hit, Origin};

pub struct Loose {
    /// Where each cell starts among `places`.
    pub starts: Buffer<u32>,
    /// Among all hits. Those after the last cell's end are undefined.
    pub places: Buffer<u32>,
}

/// One thread a hit.
#[kernel]
fn flag_loose_hits(at: u32, hits: In<Hit>, flag: &mut u32) {
    *flag = u32::from(hits.at(at).room > 0.0);
}

/// One thread a hit.
#[kernel]
fn list_loose_hits(at: u32, before: In<u32>, places: Scatter<u32>) {
    if before.at(at + 1) > before.at(at) {
        places.set(before.at(at), at);
    }
}

/// One thread a cell.
#[kernel]
fn find_loose_starts(cell: u32, cell_starts: In<u32>, before: In<u32>, start: &mut u32) {
    *start = before.at(cell_starts.at(cell));
}

/// One thread a listed hit.
#[kernel]
fn flag_listed_rows(at: u32, rows: In<u32>, listed: Scatter<u32>) {
    listed.or(rows.at(at), 1);
}

/// One thread a hit.
#[kernel]
fn mark_listed_hits(at: u32, origins: In<Origin>, listed: In<u32>, hit: &mut Hit) {
    if listed.at(origins.at(at).row) == 1 {
        hit.room = 0.0;
    }
}

impl Hits {
    /// Marks some `rows` of an input that has `count` as used.
    pub fn mark_used(&mut self, stream: &Stream, rows: &Buffer<u32>, count: u32) -> Result<()> {
        let mut listed = stream.zeros(count)?;
        flag_listed_rows::launch(stream, rows.len(), rows, &mut listed)?;
        mark_listed_hits::launch(stream, self.hits.len(), &self.origins, &listed, &mut self.hits)
    }
}

impl Loose {
    pub fn among(stream: &Stream, hits: &Buffer<Hit>, cell_starts: &Buffer<u32>) -> Result<Self> {
        let mut flags = stream.buffer(hits.len())?;
        flag_loose_hits::launch(stream, hits.len(), hits, &mut flags)?;
        let before = scan(stream, &flags)?;
        let (mut starts, mut places) = (stream.buffer(cell_starts.len())?, flags);
        list_loose_hits::launch(stream, hits.len(), &before, &mut places)?;
        find_loose_starts::launch(stream, starts.len(), cell_starts, &before, &mut starts)?;
        Ok(Self { starts, places })
    }
}
