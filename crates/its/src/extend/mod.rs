//! Tracks of an outer detector that have no silicon track, followed into loose hits.

mod inward;

use driftline_runtime::primitives::{self, offsets};
use driftline_runtime::{Buffer, Segments, Stream, Tally};
use driftline_track::{Collision, Measurement, Timing, Trajectory};

use crate::error::Result;
use crate::finder::walk::SearchCuts;
use crate::finder::{self, Candidates, list_won_hits};
use crate::fit::{Described, Lists};
use crate::index::Hits;
use crate::setup::Setup;
use crate::tallies::CROWDED_SEARCHES;
use crate::{Found, Tracker};
use inward::{
    MAX_COLLISIONS, flag_leftovers, follow_leftovers, keep_best_tries, plan_approaches, size_extensions,
};

/// Loose silicon hits on the tracks of an outer detector.
pub struct Extensions {
    /// Where each track's list starts. Most are empty.
    pub starts: Buffer<u32>,
    /// The input's rows, in flight order.
    pub rows: Buffer<u32>,
    /// Their layers.
    pub layers: Buffer<u32>,
    /// Their aligned positions and errors.
    pub measurements: Buffer<Measurement>,
    /// For each track whose list is not empty, the time that the hits belong to.
    pub timings: Buffer<Timing>,
    /// What was dropped.
    pub tallies: Vec<Tally>,
}

impl Tracker {
    /// Follows each track whose partner is [`driftline_track::NONE`] inward, from each collision that it may
    /// belong to.
    pub fn extend(
        &self,
        stream: &Stream,
        found: &Found,
        tracks: &Buffer<Trajectory>,
        partners: &Buffer<u32>,
        collisions: &Buffer<Collision>,
    ) -> Result<Extensions> {
        stream.stage("its extension");
        let (mut counters, mut timings) = (stream.zeros(CROWDED_SEARCHES + 1)?, stream.zeros(tracks.len())?);
        let lists = if self.setup.extension_layers > 0 {
            Outer { tracks, partners, collisions }.follow(
                stream,
                &self.setup,
                found,
                &mut timings,
                &mut counters,
            )?
        } else {
            Lists { starts: stream.zeros(tracks.len() + 1)?, listed: stream.buffer(0)? }
        };
        let Described { rows, layers, measurements } = lists.describe(stream, &self.setup, &found.hits)?;
        stream.keep(&crate::SOURCES, "its.loose_starts", &lists.starts)?;
        stream.keep(&crate::SOURCES, "its.loose_hits", &rows)?;
        stream.keep(&crate::SOURCES, "its.loose_timings", &timings)?;
        let count = stream.read_at(&counters, CROWDED_SEARCHES)?.into();
        let meaning =
            "searches for a TPC track's loose silicon hits met more hits or collisions than were tried";
        let tallies = vec![Tally { count, ..Tally::kind("crowded_extensions", meaning, true) }];
        Ok(Extensions { starts: lists.starts, rows, layers, measurements, timings, tallies })
    }
}

struct Outer<'a> {
    tracks: &'a Buffer<Trajectory>,
    partners: &'a Buffer<u32>,
    collisions: &'a Buffer<Collision>,
}

impl Outer<'_> {
    fn follow(
        &self,
        stream: &Stream,
        setup: &Setup,
        found: &Found,
        timings: &mut Buffer<Timing>,
        counters: &mut Buffer<u32>,
    ) -> Result<Lists> {
        let (layout, hits, count) = (&setup.layout, &found.hits.hits, self.tracks.len());
        let mut flags = stream.buffer(count)?;
        flag_leftovers::launch(stream, count, setup.outer_radius, self.tracks, self.partners, &mut flags)?;
        let leftovers = primitives::compact(stream, &flags)?;
        let candidates = self.search(stream, setup, found, &leftovers, timings, counters)?;

        let mut marked = stream.buffer(hits.len())?;
        stream.copy(hits, 0, &mut marked, 0, hits.len())?;
        let won = finder::select(stream, setup, &mut marked, &candidates)?;
        let (mut sizes, mut sources) = (stream.zeros(count)?, stream.zeros(count)?);
        size_extensions::launch(
            stream,
            won.order.len(),
            &won.order,
            &won.sizes,
            &leftovers,
            &mut sizes,
            &mut sources,
        )?;
        let (starts, total) = offsets(stream, &sizes)?;
        let mut listed = stream.buffer(total)?;
        list_won_hits::launch(
            stream,
            count,
            layout.room,
            &sources,
            &candidates.lists,
            Segments::at(&mut listed, &starts),
        )?;
        Ok(Lists::new(stream, setup, &found.hits, starts, &listed)?)
    }

    /// Each collision of each track is a thread's work, as the few vague tracks would else keep a GPU waiting.
    fn search(
        &self,
        stream: &Stream,
        setup: &Setup,
        found: &Found,
        leftovers: &Buffer<u32>,
        timings: &mut Buffer<Timing>,
        counters: &mut Buffer<u32>,
    ) -> Result<Candidates> {
        let (&Self { tracks, collisions, .. }, Hits { hits, origins, groups }) = (self, &found.hits);
        let (Setup { layout, beam, medium, surfaces, sheets, .. }, count) = (setup, leftovers.len());
        let mut best = Candidates::new(stream, setup, count)?;
        let (mut approaches, mut tries) = (stream.buffer(count)?, stream.buffer(count)?);
        let most = MAX_COLLISIONS.min(u32::MAX / count.max(1));
        plan_approaches::launch(
            stream,
            count,
            *medium,
            setup.outer_radius,
            most,
            sheets,
            collisions,
            tracks,
            leftovers,
            &mut approaches,
            &mut tries,
            &mut best.hauls,
            &mut best.ranks,
            counters,
        )?;
        let (try_starts, total) = offsets(stream, &tries)?;
        for slice in primitives::slices(stream, total, 16 + 8 * u64::from(layout.room)) {
            let mut tried = Candidates::new(stream, setup, slice.len() as u32)?;
            let mut scratch = stream.buffer(tried.lists.len())?;
            follow_leftovers::launch(
                stream,
                tried.hauls.len(),
                slice.start,
                *layout,
                SearchCuts { min_layers: setup.extension_layers, ..setup.cuts },
                *beam,
                medium.particle,
                found.clock,
                setup.material_scale,
                surfaces,
                &found.grids.grids,
                &found.grids.loose.starts,
                &found.grids.loose.places,
                hits,
                origins,
                groups,
                collisions,
                tracks,
                leftovers,
                &approaches,
                &try_starts,
                &mut tried.hauls,
                Segments::fixed(&mut tried.lists, layout.room),
                Segments::fixed(&mut scratch, layout.room),
                counters,
            )?;
            keep_best_tries::launch(
                stream,
                count,
                slice.start,
                collisions,
                tracks,
                leftovers,
                &approaches,
                &try_starts,
                &tried.hauls,
                &tried.lists,
                &mut best.hauls,
                &mut best.ranks,
                Segments::fixed(&mut best.lists, layout.room),
                timings,
            )?;
        }
        Ok(best)
    }
}
