//! Reads all tables of a frame, and checks them against each other.

use std::time::Instant;

use driftline_io::{Batch, Flaw};
use driftline_runtime::Tally;

use super::cells::Description;
use super::digits::{self, Store};
use super::ids::Index;
use super::kind::{CLUSTER_DETAILS, Dialect};
use super::lists::{self, Lists};
use super::pack::{Packed, distinct, events_of, into_rows, rank};
use super::pin::Decoded;
use super::tpc::{self, Packer};
use super::{Contents, Given, Kind, Origin, Source, compressed, hits, o2, perigees, tracklets, tracks};
use crate::{Config, Error, Progress};

/// The most clusters in a list.
const LONGEST_TPC_LIST: u32 = 65_535;

/// Moves tables from `sources` to `origin` as it reads them.
struct Decoder<'a> {
    sources: Vec<Source>,
    origin: Origin,
    /// Those of the tables so far.
    events: Vec<i64>,
    progress: Progress<'a>,
}

impl Contents {
    pub(crate) fn decode(self, config: &Config, progress: Progress) -> Result<Decoded, Error> {
        let (start, detector, particle) = (Instant::now(), &config.detector, config.particle());
        let origin = Origin { warnings: [self.notes(config), self.warnings].concat(), ..Origin::default() };
        let mut decoder = Decoder { sources: self.sources, origin, events: Vec::new(), progress };
        let packer = Packer::new(&detector.tpc);

        let has_digits = |source: &Source| source.kind == Kind::Digits && !source.dialect.is_pages();
        let store = decoder.sources.iter().any(has_digits).then(Store::new).transpose()?;
        let (mut digits, mut native_clusters) = (Vec::new(), Vec::new());
        for source in decoder.sources.extract_if(.., |source| source.dialect.is_o2()) {
            let loaded = o2::read(source, config, &packer, store.as_ref())?;
            (digits, native_clusters) = (loaded.digits, loaded.clusters);
            decoder.origin.tables.push(loaded.table);
            decoder.origin.warnings.extend(loaded.warnings);
        }
        if let Some(store) = &store {
            digits.extend(decoder.read(Kind::Digits, digits::TALLIES, |_, batch| store.add(&packer, batch))?);
        }
        for source in decoder.sources.extract_if(.., |source| source.is_compressed()) {
            let (table, events) = compressed::survey(source, detector)?;
            decoder.origin.tables.push(table);
            decoder.events.extend(events);
        }
        let clusters = decoder.read(Kind::Clusters, tpc::TALLIES, |_, batch| packer.clusters(batch))?;
        let points = decoder.read(Kind::Points, &[], |_, batch| tpc::points(batch))?;
        let hits = decoder.read(Kind::Hits, &[], |form, batch| hits::pack(&detector.silicon, form, batch))?;
        let tracklets =
            decoder.read(Kind::Tracklets, &[], |_, batch| tracklets::pack(&detector.trd, batch))?;
        let tracks = decoder.read(Kind::Tracks, tracks::TALLIES, |form, batch| match form {
            Dialect::Own => tracks::pack(particle, batch),
            _ => perigees::pack(detector, form, batch),
        })?;
        let calorimeter = Description::read(&mut decoder.sources, config)?;
        let cells = decoder.read(Kind::Cells, &[], |_, batch| calorimeter.pack(batch))?;

        let events = &decoder.agree_on_events(&packer)?;
        rank(&mut digits, events);
        let origin = &mut decoder.origin;
        origin.name_digits(config, &digits)?;
        origin.clusters = into_rows(clusters, events, |cluster, event| packer.move_to_event(cluster, event));
        origin.clusters.append(&mut native_clusters);
        origin.points = into_rows(points, events, |point, event| point.event = event);
        origin.hits = into_rows(hits, events, |hit, event| hit.event = event);
        origin.tracklets = into_rows(tracklets, events, |tracklet, event| tracklet.event = event);
        origin.count_repeated_tracklets();
        let tracks = into_rows(tracks, events, |track, event| track.event = event);
        let cells = into_rows(cells, events, |cell, event| cell.event = event);
        let doubts = origin.table(Kind::Cells).map(|table| calorimeter.doubts(config, table, &cells));
        origin.warnings.extend(doubts.into_iter().flatten());
        origin.tables.extend(calorimeter.tables);
        origin.warnings.extend(calorimeter.warnings);
        origin.cell_ids = calorimeter.ids;
        check_ids(origin.table(Kind::Tracklets), &origin.tracklets, |tracklet| tracklet.event)?;
        check_ids(origin.table(Kind::Tracks), &tracks, |track| track.event)?;

        let (cluster_lists, hit_lists) = (decoder.cluster_lists(&packer)?, decoder.hit_lists()?);
        let mut origin = decoder.origin;
        origin.load_seconds = self.seconds + start.elapsed().as_secs_f64();
        Ok(Decoded {
            origin,
            packer,
            digits: store.map(|store| (store, digits)),
            tracks,
            cells,
            cell_geometry: calorimeter.geometry,
            cluster_lists,
            hit_lists,
        })
    }

    /// What a user should know of how the tables are taken.
    fn notes(&self, config: &Config) -> Vec<String> {
        let note = |source: &Source| {
            let file = source.path().display();
            let absent: Vec<_> = CLUSTER_DETAILS.into_iter().filter(|column| !source.has(column)).collect();
            let is_framed = config.detector.silicon.frame_length > 0.0;
            match source.kind {
                Kind::Clusters if !absent.is_empty() && source.binary.is_none() => {
                    Some(format!("{file} has no {}: taken as 0", absent.join(", ")))
                }
                Kind::Hits if is_framed && !source.has("rof") && !source.has_events() => Some(format!(
                    "{file} has no rof or event column: all hits are taken as one event at time 0"
                )),
                Kind::Hits if !is_framed && source.reads("rof") && !source.has_events() => {
                    Some(format!("{file} has a rof column, but silicon.frame_length is 0: all times are 0"))
                }
                Kind::ClusterLists | Kind::HitLists if config.refit_notes.is_none() => {
                    Some(format!("only the tracks listed in {file} were fitted; --afresh searches instead"))
                }
                Kind::Tracks if !config.particle().has_field() => {
                    Some(format!("field.bz is 0, so the tracks of {file} are taken as straight"))
                }
                _ => None,
            }
        };
        self.sources.iter().filter_map(note).collect()
    }
}

fn ranks<R>(batches: &[Vec<R>], event: impl Fn(&R) -> u32) -> Vec<u32> {
    batches.iter().flatten().map(event).collect()
}

fn check_ids<R>(table: Option<&Given>, batches: &[Vec<R>], event: fn(&R) -> u32) -> Result<(), Error> {
    let Some(table) = table.filter(|table| table.ids.is_some()) else { return Ok(()) };
    Ok(Index::new(table, Some(&ranks(batches, event))).map(drop)?)
}

impl Decoder<'_> {
    /// No batches if the frame has no such table.
    fn read<B: Send + Sync>(
        &mut self,
        kind: Kind,
        tallies: &[Tally],
        pack: impl Fn(Dialect, &Batch) -> Result<(B, Vec<u64>), Flaw> + Sync,
    ) -> Result<Vec<Packed<B>>, Error> {
        let Some(source) = self.sources.extract_if(.., |source| source.kind == kind).next() else {
            return Ok(Vec::new());
        };
        // The first table is by far the largest.
        let progress = if self.origin.tables.is_empty() { self.progress } else { &|_| {} };
        let dialect = source.dialect;
        let (table, batches) = source.read(tallies, progress, |batch| pack(dialect, batch))?;
        if kind != Kind::Digits && table.rows() >= u32::MAX.into() {
            let cause =
                format!("{} rows are more than the limit of {}; split the frame", table.rows(), u32::MAX - 1);
            return Err(driftline_io::Error::new(table.source.path(), cause).into());
        }
        self.events.extend(events_of(&batches));
        self.origin.tables.push(table);
        Ok(batches)
    }

    /// The events of all tables; empty if they have none.
    fn agree_on_events(&mut self, packer: &Packer) -> Result<Vec<i64>, driftline_io::Error> {
        let (tables, events) = (&self.origin.tables, distinct(std::mem::take(&mut self.events)));
        let Some(with) = tables.iter().find(|table| table.source.has_events()) else { return Ok(events) };
        if let Some(without) = tables
            .iter()
            .find(|table| !table.source.has_events() && (table.rows() > 0 || table.source.dialect.is_pages()))
        {
            let cause = format!("has no `event` column, but {} has one", with.source.path().display());
            return Err(driftline_io::Error::new(without.source.path(), cause));
        }
        if let Some(table) = self.origin.tpc_table()
            && let limit = packer.lines.max_events()
            && events.len() > limit as usize
        {
            let count = events.len();
            let cause =
                format!("{count} events are more than the {limit} that a frame of this detector can hold");
            return Err(driftline_io::Error::new(table.source.path(), cause));
        }
        self.origin.events = Some(events.clone());
        Ok(events)
    }

    /// Checks the ids of the clusters or points, and reads their lists if there are any.
    fn cluster_lists(&mut self, packer: &Packer) -> Result<Option<Lists>, Error> {
        let batches = self.read(Kind::ClusterLists, &[], |_, batch| lists::pack(batch))?;
        let origin = &self.origin;
        let Some(table) = origin.tpc_table() else { return Ok(None) };
        let index = &Index::new(table, None)?;
        let Some(listing) = origin.table(Kind::ClusterLists) else { return Ok(None) };
        let ranks = &match table.source.kind {
            Kind::Points => ranks(&origin.points, |point| point.event),
            _ => ranks(&origin.clusters, |cluster| packer.lines.split(cluster.line).0),
        };
        let hits = lists::Hits { table, index, ranks, events: origin.events.as_deref().unwrap_or(&[]) };
        Ok(Some(Lists::resolve(listing, batches, &hits, LONGEST_TPC_LIST)?))
    }

    /// The same for silicon hits.
    fn hit_lists(&mut self) -> Result<Option<Lists>, Error> {
        let batches = self.read(Kind::HitLists, &[], |_, batch| lists::pack(batch))?;
        let origin = &mut self.origin;
        let is_hits = |table: &&mut Given| table.source.kind == Kind::Hits;
        let Some(table) = origin.tables.iter_mut().find(is_hits) else { return Ok(None) };
        let ranks = &ranks(&origin.hits, |hit| hit.event);
        let mut index = Index::new(table, Some(ranks));
        // A strip's measurement can be part of several space points.
        if index.is_err() && table.source.dialect == Dialect::ActsSpacePoints {
            let file = table.source.path().display();
            origin
                .warnings
                .push(format!("space points of {file} share measurements, so hit_id is the row number"));
            table.ids = None;
            index = Index::new(table, None);
        }
        let (index, origin) = (&index?, &self.origin);
        let (Some(table), Some(listing)) = (origin.table(Kind::Hits), origin.table(Kind::HitLists)) else {
            return Ok(None);
        };
        let hits = lists::Hits { table, index, ranks, events: origin.events.as_deref().unwrap_or(&[]) };
        Ok(Some(Lists::resolve(listing, batches, &hits, driftline_its::MAX_LIST_HITS)?))
    }
}
