//! From each detector's own tracks to combined tracks at their vertices.

use driftline_its::{Extensions, Found};
use driftline_matching::{Combined, Others, Pairs, Refitted};
use driftline_runtime::Buffer;
use driftline_tpc::Handover;
use driftline_track::{NONE, Trajectory};
use driftline_trd::Attached;
use driftline_vertex::Vertices;

use super::detectors::Tracked;
use super::streams::{NearAdded, NearHits};
use super::{CombinedTracks, FoundVertices, LooseHits, Pipeline, TrdTracklets};
use crate::{Error, Step};

impl Pipeline<'_> {
    pub(super) fn combine(&mut self, Tracked { tpc, silicon }: Tracked) -> Result<(), Error> {
        let Self { stages, streams, plan, .. } = *self;
        let (stream, of_vertices) = (streams.of(Step::Match), streams.of(Step::Vertices));
        let (none, found) = (&of_vertices.buffer(0)?, silicon.as_ref());
        let tpc_tracks =
            &*streams.near(Step::Match, tpc.as_ref().map_or(none, |handover| &handover.tracks))?;
        let silicon_tracks = &*streams.near(Step::Match, found.map_or(none, |found| &found.tracks))?;

        let timer = plan.has(Step::Match).then(|| self.clock.start("match"));
        let pairs = stages.matcher.pair(stream, tpc_tracks, silicon_tracks)?;
        drop(timer);
        self.outcome.tallies.extend(pairs.tallies.iter().filter(|_| plan.has(Step::Match)).cloned());
        let vertices = match found {
            _ if !plan.has(Step::Vertices) => stages.vertices.find(of_vertices, none, none)?,
            Some(found) => self.find_vertices(&pairs.timed, &found.seeds)?,
            None => self.find_vertices(tpc_tracks, none)?,
        };
        let both = found.filter(|_| plan.has(Step::Match));
        let extensions = both.map(|found| self.extend(found, tpc_tracks, &pairs, &vertices)).transpose()?;
        let extensions =
            extensions.as_ref().map(|Extensions { starts, rows, measurements, timings, .. }| {
                streams.near_refit(starts, rows, measurements)?.timed(streams, timings)
            });
        let extensions = extensions.transpose()?;
        let extensions = extensions.as_ref().map(NearAdded::added);
        let combined = stages.matcher.combine(stream, tpc_tracks, silicon_tracks, &pairs, extensions)?;
        let tracklets = self.follow_into_trd(&combined.tpc)?;

        let silicon_hits =
            found.map(|found| streams.near_refit(&found.starts, &found.rows, &found.measurements));
        let trd = tracklets.as_ref().map(|Attached { starts, rows, measurements, timings, .. }| {
            streams.near_refit(starts, rows, measurements)?.timed(streams, timings)
        });
        let (silicon_hits, trd) = (silicon_hits.transpose()?, trd.transpose()?);
        let others = Others {
            silicon: silicon_tracks,
            silicon_hits: silicon_hits.as_ref().map(NearHits::hits),
            extensions,
            trd: trd.as_ref().map(NearAdded::added),
        };
        let refitted = self.refit(&combined, tpc.as_ref(), others)?;
        self.attach(&vertices, &combined, refitted, found.is_some())
    }

    pub(super) fn find_vertices(
        &mut self,
        tracks: &Buffer<Trajectory>,
        seeds: &Buffer<Trajectory>,
    ) -> Result<Vertices, Error> {
        let _timer = self.clock.start("vertices");
        let (streams, step) = (self.streams, Step::Vertices);
        let (tracks, seeds) = (streams.near(step, tracks)?, streams.near(step, seeds)?);
        let vertices = self.stages.vertices.find(streams.of(step), &tracks, &seeds)?;
        self.outcome.vertices = Some(FoundVertices {
            vertices: self.send(&vertices.vertices)?,
            owners: self.send(&vertices.owners)?,
            weights: self.send(&vertices.weights)?,
        });
        self.outcome.tallies.extend_from_slice(&vertices.tallies);
        Ok(vertices)
    }

    fn extend(
        &mut self,
        found: &Found,
        tpc: &Buffer<Trajectory>,
        pairs: &Pairs,
        vertices: &Vertices,
    ) -> Result<Extensions, Error> {
        let _timer = self.clock.start("match");
        let (streams, step) = (self.streams, Step::Its);
        let (tpc, partners) = (streams.near(step, tpc)?, streams.near(step, &pairs.partners)?);
        let collisions = streams.near(step, &vertices.collisions)?;
        let added = self.stages.silicon.extend(streams.of(step), found, &tpc, &partners, &collisions)?;
        let hits = self.send_lists(&added.starts, &added.rows)?;
        self.outcome.loose_hits = Some(LooseHits { hits, layers: self.send(&added.layers)? });
        self.outcome.tallies.extend_from_slice(&added.tallies);
        Ok(added)
    }

    fn follow_into_trd(&mut self, tracks: &Buffer<Trajectory>) -> Result<Option<Attached>, Error> {
        let Some(input) = self.frame.inputs.trd.as_ref().filter(|_| self.plan.has(Step::Trd)) else {
            return Ok(None);
        };
        let _timer = self.clock.start("trd");
        let tracks = self.streams.near(Step::Trd, tracks)?;
        let attached = self.stages.trd.follow(self.streams.of(Step::Trd), input, &tracks)?;
        let tracklets = self.send_lists(&attached.starts, &attached.rows)?;
        self.outcome.trd = Some(TrdTracklets { tracklets, matches: self.send(&attached.matches)? });
        self.outcome.tallies.extend_from_slice(&attached.tallies);
        Ok(Some(attached))
    }

    fn refit(&self, combined: &Combined, tpc: Option<&Handover>, others: Others) -> Result<Refitted, Error> {
        let _timer = self.clock.start("refit");
        let (streams, residuals) = (self.streams, self.frame.setup.config.tables.residuals);
        let mut refit = self.stages.refitter.begin(streams.of(Step::Match), combined, others, residuals)?;
        for batch in tpc.iter().flat_map(|handover| handover.batches(streams.of(Step::Tpc))) {
            let batch = batch?;
            refit.add_tpc(streams.near_refit(&batch.starts, &batch.rows, &batch.measurements)?.hits())?;
        }
        Ok(refit.finish()?)
    }

    /// The vertices were fitted to silicon tracks if `has_silicon`, and else to the TPC's.
    fn attach(
        &mut self,
        vertices: &Vertices,
        combined: &Combined,
        Refitted { tracks, residuals, tallies }: Refitted,
        has_silicon: bool,
    ) -> Result<(), Error> {
        let (stream, count) = (self.streams.of(Step::Vertices), tracks.len());
        let (sources, fits) = (self.send(&combined.sources)?, self.send(&tracks)?);
        let places = match (self.plan.has(Step::Vertices), has_silicon) {
            (true, true) => &combined.silicon_ids,
            (true, false) => &stream.upload(&Vec::from_iter(0..count))?,
            (false, _) => &stream.filled(count, NONE)?,
        };
        let (tracks, places) =
            (self.streams.near(Step::Vertices, &tracks)?, self.streams.near(Step::Vertices, places)?);
        let at_vertices = self.send(&self.stages.vertices.attach(stream, vertices, &tracks, &places)?)?;
        self.outcome.combined = Some(CombinedTracks { sources, fits, at_vertices, residuals });
        self.outcome.tallies.extend(tallies);
        Ok(())
    }
}
