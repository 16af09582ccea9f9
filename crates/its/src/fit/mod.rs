//! From lists of hits to fitted tracks.

mod filter;
mod lists;

use driftline_runtime::primitives::{self, bits_for, offsets};
use driftline_runtime::{Buffer, Segments, Stream};
use driftline_track::{Measurement, Trajectory};

use crate::error::Result;
use crate::index::Hits;
use crate::index::groups::Clock;
use crate::setup::Setup;
use filter::fit_tracks;
use lists::{describe_hits, find_first_hits, reorder_lists, size_lists};

/// Lists of places among [`Hits`].
pub struct Lists {
    pub starts: Buffer<u32>,
    pub listed: Buffer<u32>,
}

/// The hits of lists, in flight order.
pub struct Described {
    pub rows: Buffer<u32>,
    pub layers: Buffer<u32>,
    pub measurements: Buffer<Measurement>,
}

impl Lists {
    /// The lists that are not empty, in the order of their first hits among `hits`, which no batch affects.
    pub fn ordered(stream: &Stream, sizes: &Buffer<u32>, found: &Buffer<u32>, hits: u32) -> Result<Self> {
        let found_starts = primitives::scan(stream, sizes)?;
        let mut keys = stream.buffer(sizes.len())?;
        find_first_hits::launch(stream, sizes.len(), &found_starts, found, &mut keys)?;
        let order =
            primitives::sort(stream, &keys, bits_for(hits), Some(&primitives::compact(stream, sizes)?))?;
        let mut sizes = stream.buffer(order.len())?;
        size_lists::launch(stream, order.len(), &order, &found_starts, &mut sizes)?;
        let (starts, total) = offsets(stream, &sizes)?;
        let mut listed = stream.buffer(total)?;
        reorder_lists::launch(
            stream,
            order.len(),
            &order,
            &found_starts,
            found,
            Segments::at(&mut listed, &starts),
        )?;
        Ok(Self { starts, listed })
    }

    pub fn describe(&self, stream: &Stream, setup: &Setup, hits: &Hits) -> Result<Described> {
        let (Self { starts, listed }, total) = (self, self.listed.len());
        let (mut rows, mut layers, mut measurements) =
            (stream.buffer(total)?, stream.buffer(total)?, stream.buffer(total)?);
        describe_hits::launch(
            stream,
            starts.len() - 1,
            setup.layout,
            &setup.surfaces,
            &hits.hits,
            &hits.origins,
            starts,
            listed,
            Segments::at(&mut rows, starts),
            Segments::at(&mut layers, starts),
            Segments::at(&mut measurements, starts),
        )?;
        Ok(Described { rows, layers, measurements })
    }

    pub fn fit(
        &self,
        stream: &Stream,
        setup: &Setup,
        clock: Clock,
        hits: &Hits,
        measurements: &Buffer<Measurement>,
        counters: &mut Buffer<u32>,
    ) -> Result<Buffer<Trajectory>> {
        let mut tracks = stream.buffer(self.starts.len() - 1)?;
        fit_tracks::launch(
            stream,
            tracks.len(),
            setup.medium,
            clock,
            setup.layout.surfaces,
            &setup.sheets,
            &hits.groups,
            &hits.origins,
            &self.starts,
            &self.listed,
            measurements,
            &mut tracks,
            counters,
        )?;
        Ok(tracks)
    }
}
