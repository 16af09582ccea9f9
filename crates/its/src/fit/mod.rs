//! From lists of hits to fitted tracks.

mod filter;
mod lists;
pub mod vet;

use driftline_runtime::primitives::{self, bits_for, offsets};
use driftline_runtime::{Buffer, Result, Segments, Stream};
use driftline_track::{Measurement, Trajectory};

use crate::index::groups::Clock;
use crate::index::{Grids, Hits};
use crate::setup::Setup;
use filter::{Expectation, fit_tracks};
use lists::{describe_hits, find_first_hits, gather_lists, order_by_flight, size_lists};
use vet::vet_tracks;

/// Lists of places among [`Hits`], each in flight order.
pub struct Lists {
    pub starts: Buffer<u32>,
    pub listed: Buffer<u32>,
}

/// What the results and the fit want of the hits of lists.
pub struct Described {
    pub rows: Buffer<u32>,
    pub layers: Buffer<u32>,
    pub measurements: Buffer<Measurement>,
}

impl Lists {
    /// From lists whose hits are in any order.
    pub fn new(
        stream: &Stream,
        setup: &Setup,
        hits: &Hits,
        starts: Buffer<u32>,
        unordered: &Buffer<u32>,
    ) -> Result<Self> {
        let mut listed = stream.buffer(unordered.len())?;
        order_by_flight::launch(
            stream,
            starts.len() - 1,
            setup.layout,
            &hits.hits,
            &starts,
            unordered,
            Segments::at(&mut listed, &starts),
        )?;
        Ok(Self { starts, listed })
    }

    /// From the finder's lists: those that are not empty, in the order of their first hits in the index,
    /// which batches do not affect.
    pub fn found(
        stream: &Stream,
        setup: &Setup,
        hits: &Hits,
        sizes: &Buffer<u32>,
        listed: Buffer<u32>,
    ) -> Result<Self> {
        let all = Self { starts: primitives::scan(stream, sizes)?, listed };
        let mut keys = stream.buffer(sizes.len())?;
        find_first_hits::launch(stream, sizes.len(), &all.starts, &all.listed, &mut keys)?;
        let order = primitives::sort(
            stream,
            &keys,
            bits_for(hits.hits.len()),
            Some(&primitives::compact(stream, sizes)?),
        )?;
        let Self { starts, listed } = all.gather(stream, &order, sizes)?;
        Self::new(stream, setup, hits, starts, &listed)
    }

    /// The lists in `order`, each cut to its size.
    fn gather(&self, stream: &Stream, order: &Buffer<u32>, sizes: &Buffer<u32>) -> Result<Self> {
        let mut chosen = stream.buffer(order.len())?;
        size_lists::launch(stream, order.len(), order, sizes, &mut chosen)?;
        let (starts, total) = offsets(stream, &chosen)?;
        let mut listed = stream.buffer(total)?;
        gather_lists::launch(
            stream,
            order.len(),
            order,
            &self.starts,
            &self.listed,
            Segments::at(&mut listed, &starts),
        )?;
        Ok(Self { starts, listed })
    }

    pub fn describe(&self, stream: &Stream, setup: &Setup, hits: &Hits) -> Result<Described> {
        let total = self.listed.len();
        let (mut rows, mut layers, mut measurements) =
            (stream.buffer(total)?, stream.buffer(total)?, stream.buffer(total)?);
        describe_hits::launch(
            stream,
            total,
            &setup.surfaces,
            &hits.hits,
            &hits.origins,
            &self.listed,
            &mut rows,
            &mut layers,
            &mut measurements,
        )?;
        Ok(Described { rows, layers, measurements })
    }

    /// The tracks and, if `smooth`, where each one's other hits expect each of its hits.
    pub fn fit(
        &self,
        stream: &Stream,
        setup: &Setup,
        clock: Clock,
        hits: &Hits,
        measurements: &Buffer<Measurement>,
        smooth: bool,
    ) -> Result<(Buffer<Trajectory>, Buffer<Expectation>)> {
        let (count, smoothed) = (self.starts.len() - 1, if smooth { self.listed.len() } else { 0 });
        let (mut tracks, mut states, mut expectations) =
            (stream.buffer(count)?, stream.buffer(smoothed)?, stream.buffer(smoothed)?);
        let field_doubt = if smooth { setup.cuts.field_doubt } else { 0.0 };
        fit_tracks::launch(
            stream,
            count,
            setup.medium,
            clock,
            field_doubt,
            setup.layout.surfaces,
            &setup.sheets,
            &hits.groups,
            &hits.origins,
            &self.starts,
            &self.listed,
            measurements,
            &mut tracks,
            &mut states,
            &mut expectations,
        )?;
        Ok((tracks, expectations))
    }

    /// Without the hits that are in doubt, and without the tracks that are then too short.
    pub fn vetted(
        self,
        stream: &Stream,
        setup: &Setup,
        hits: &Hits,
        grids: &Grids,
        counters: &mut Buffer<u32>,
    ) -> Result<Self> {
        let measurements = self.describe(stream, setup, hits)?.measurements;
        let (tracks, expectations) = self.fit(stream, setup, Clock::default(), hits, &measurements, true)?;
        let (mut sizes, mut kept) = (stream.buffer(tracks.len())?, stream.buffer(self.listed.len())?);
        vet_tracks::launch(
            stream,
            tracks.len(),
            setup.vetting,
            &setup.surfaces,
            &grids.grids,
            &grids.loose.starts,
            &grids.loose.places,
            &hits.hits,
            &hits.origins,
            &tracks,
            &self.starts,
            &self.listed,
            &expectations,
            &mut sizes,
            Segments::at(&mut kept, &self.starts),
            counters,
        )?;
        Self { listed: kept, ..self }.gather(stream, &primitives::compact(stream, &sizes)?, &sizes)
    }
}
