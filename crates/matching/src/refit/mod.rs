//! Fits each combined track over all its hits, at its final time.

mod filter;
mod retime;
mod route;

use std::ops::Range;
use std::sync::Arc;

use driftline_calibration::{Calibration, Maps};
use driftline_detector::Detector;
use driftline_runtime::primitives::{bits_for, offsets, sort};
use driftline_runtime::{Buffer, Constants, Device, Error, HostBuffer, Result, Stream, Tally};
use driftline_track::{Hypothesis, Measurement, Medium, Sheet, State, Timing, Trajectory};

use crate::{Added, Combined, Direction, HitResidual, Hits, RefitConfig, SOURCES};
use filter::{RefitCuts, name_residuals, refit_routes};
use retime::retime_hits;
use route::{LONGEST_KEY, Route, plan_routes};

/// Device memory for each track of a launch, and for each of its hits if residuals are wanted.
const TRACK_BYTES: u64 = (size_of::<Trajectory>() + size_of::<Route>() + 32) as u64;
const RESIDUAL_BYTES: u64 = (size_of::<State>() + size_of::<HitResidual>()) as u64;
/// The most that one launch takes, and the least that is tried.
const LAUNCH_BYTES: (u64, u64) = (1 << 18, 1 << 29);

/// Refits the tracks of one detector on one device.
pub struct Refitter {
    cuts: RefitCuts,
    fits_trd: bool,
    medium: Medium,
    sheets: Buffer<Sheet>,
    maps: Arc<Maps>,
    no_indices: Buffer<u32>,
    no_measurements: Buffer<Measurement>,
    no_timings: Buffer<Timing>,
}

/// What the detectors besides the TPC give.
#[derive(Clone, Copy)]
pub struct Others<'a> {
    /// The silicon tracks, as given to [`crate::Matcher::combine`].
    pub silicon: &'a Buffer<Trajectory>,
    /// Their hits.
    pub silicon_hits: Option<Hits<'a>>,
    /// As given to [`crate::Matcher::combine`].
    pub extensions: Option<Added<'a>>,
    /// The TRD's tracklets. They give a time, but are fitted only if the settings say so.
    pub trd: Option<Added<'a>>,
}

/// A refit under way, which takes the TPC's hits batch by batch.
pub struct Refit<'a> {
    refitter: &'a Refitter,
    stream: &'a Stream,
    combined: &'a Combined,
    others: Others<'a>,
    /// Rows so far.
    done: u32,
    tracks: Buffer<Trajectory>,
    residuals: Option<Vec<HostBuffer<HitResidual>>>,
    failures: Buffer<u32>,
}

/// The results of a refit.
pub struct Refitted {
    /// One for each combined row. Where the refit failed, each end is that of its own detector's fit.
    pub tracks: Buffer<Trajectory>,
    /// If asked for: by track, in flight order, in the parts in which they left the device.
    pub residuals: Vec<HostBuffer<HitResidual>>,
    /// What failed.
    pub tallies: Vec<Tally>,
}

/// The rows of one launch.
struct Planned {
    routes: Buffer<Route>,
    tracks: Buffer<Trajectory>,
    counts: Buffer<u32>,
    /// Long routes first.
    order: Buffer<u32>,
}

impl Refitter {
    /// Compiles the kernels. The detector must be valid.
    pub fn new(
        device: &Device,
        detector: &Detector,
        config: &RefitConfig,
        particle: Hypothesis,
    ) -> Result<Self> {
        let maps = Arc::new(Maps::new(device, detector, &Calibration::default())?);
        Self::calibrated(device, detector, config, particle, &maps)
    }

    /// The same, with the calibration that the TPC's hits were corrected by.
    pub fn calibrated(
        device: &Device,
        detector: &Detector,
        config: &RefitConfig,
        particle: Hypothesis,
        maps: &Arc<Maps>,
    ) -> Result<Self> {
        // Without residuals, a GPU needs far fewer registers.
        let cuts = RefitCuts {
            outward: (config.direction == Direction::Outward).into(),
            residuals: 0,
            in_field: maps.has_field.into(),
        };
        device.specialise(&SOURCES, &[Constants::default().with(cuts)])?;
        let (stream, (medium, sheets)) = (device.stream()?, Medium::survey(detector, particle));
        Ok(Self {
            cuts,
            fits_trd: config.trd,
            medium,
            sheets: stream.upload(&sheets)?,
            maps: maps.clone(),
            no_indices: stream.buffer(0)?,
            no_measurements: stream.buffer(0)?,
            no_timings: stream.buffer(0)?,
        })
    }

    /// Starts a refit, which also gives each hit's unbiased residual if `residuals`.
    pub fn begin<'a>(
        &'a self,
        stream: &'a Stream,
        combined: &'a Combined,
        others: Others<'a>,
        residuals: bool,
    ) -> Result<Refit<'a>> {
        stream.stage("refit");
        Ok(Refit {
            refitter: self,
            stream,
            combined,
            others,
            done: 0,
            tracks: stream.buffer(combined.sources.len())?,
            residuals: residuals.then(Vec::new),
            failures: stream.zeros(1)?,
        })
    }

    /// The lists of the silicon tracks, the extensions, the TPC and the TRD.
    fn lists<'a>(&'a self, others: Others<'a>, tpc: Option<Hits<'a>>) -> [Hits<'a>; 4] {
        let none =
            Hits { starts: &self.no_indices, rows: &self.no_indices, measurements: &self.no_measurements };
        let added = |added: Option<_>| added.map(|Added { hits, .. }| hits);
        [others.silicon_hits, added(others.extensions), tpc, added(others.trd)]
            .map(|hits| hits.unwrap_or(none))
    }
}

impl Refit<'_> {
    /// Fits the next TPC tracks, given their hits for their own estimates of the time.
    pub fn add_tpc(&mut self, hits: Hits) -> Result<()> {
        let end = self.done + hits.starts.len().saturating_sub(1);
        self.expect(end <= self.combined.tpc.len())?;
        self.fit_until(end, Some(hits), hits.measurements.len().into())
    }

    /// Fits the silicon tracks that have no TPC track, once all TPC tracks are added.
    pub fn finish(mut self) -> Result<Refitted> {
        self.expect(self.done == self.combined.tpc.len())?;
        self.fit_until(self.tracks.len(), None, 0)?;
        self.stream.keep(&SOURCES, "match.tracks", &self.tracks)?;
        let meaning = "tracks could not be refitted, and keep their detectors' own fits";
        let mut tallies = vec![Tally::kind("failed_refits", meaning, false)];
        Tally::add(&mut tallies, self.stream, &self.failures)?;
        Ok(Refitted { tracks: self.tracks, residuals: self.residuals.unwrap_or_default(), tallies })
    }

    fn expect(&self, agrees: bool) -> Result<()> {
        let reason = || format!("the {} TPC tracks need one list of hits each", self.combined.tpc.len());
        if agrees { Ok(()) } else { Err(Error::Argument { operation: "refit", reason: reason() }) }
    }

    /// Fits the rows before `end`, in as many launches as memory asks for.
    fn fit_until(&mut self, end: u32, tpc: Option<Hits>, tpc_hits: u64) -> Result<()> {
        let (first, device) = (self.done, self.stream.device());
        let rows = u64::from(end - first);
        // Few tracks have more hits outside the TPC.
        let hits = if self.residuals.is_some() { tpc_hits + 16 * rows } else { 0 };
        let room = device.free_bytes() / 3;
        let launches =
            (rows * TRACK_BYTES + hits * RESIDUAL_BYTES).div_ceil(room.clamp(LAUNCH_BYTES.0, LAUNCH_BYTES.1));
        let step = rows.div_ceil(launches.max(1)) as u32;
        while self.done < end {
            let rows = self.done..end.min(self.done + step);
            self.done = rows.end;
            self.fit(rows, first, self.refitter.lists(self.others, tpc))?;
        }
        Ok(())
    }

    fn plan(&self, rows: Range<u32>, first_list: u32, lists: [Hits; 4]) -> Result<Planned> {
        let (Self { refitter, stream, combined, others, .. }, [silicon, extensions, tpc, trd]) =
            (self, lists);
        let count = rows.len() as u32;
        let (mut routes, mut tracks) = (stream.buffer(count)?, stream.buffer(count)?);
        let (mut counts, mut keys) = (stream.buffer(count)?, stream.buffer(count)?);
        plan_routes::launch(
            stream,
            count,
            rows.start,
            first_list,
            refitter.fits_trd.into(),
            &combined.sources,
            &combined.tpc,
            &combined.first_timings,
            others.silicon,
            others.trd.map_or(&refitter.no_timings, |trd| trd.timings),
            silicon.starts,
            extensions.starts,
            tpc.starts,
            trd.starts,
            &mut routes,
            &mut tracks,
            &mut counts,
            &mut keys,
        )?;
        Ok(Planned { routes, tracks, counts, order: sort(stream, &keys, bits_for(LONGEST_KEY), None)? })
    }

    fn fit(&mut self, rows: Range<u32>, first_list: u32, lists: [Hits; 4]) -> Result<()> {
        let Planned { routes, mut tracks, counts, order } = self.plan(rows.clone(), first_list, lists)?;
        let (refitter, stream, count, [silicon, extensions, tpc, trd]) =
            (self.refitter, self.stream, routes.len(), lists);
        let wanted = self.residuals.is_some();
        let (places, total) = if wanted { offsets(stream, &counts)? } else { (stream.buffer(0)?, 0) };
        let (mut predictions, mut residuals) = (stream.buffer(total)?, stream.buffer(total)?);
        name_residuals::launch(
            stream,
            if wanted { count } else { 0 },
            rows.start,
            &routes,
            &places,
            silicon.rows,
            extensions.rows,
            tpc.rows,
            trd.rows,
            &mut residuals,
        )?;
        let Maps { charts, spans, knots, distorts, .. } = &*refitter.maps;
        let mut retimed = stream.buffer(if *distorts { tpc.measurements.len() } else { 0 })?;
        if !retimed.is_empty() {
            retime_hits::launch(
                stream,
                count,
                charts,
                spans,
                knots,
                &routes,
                tpc.measurements,
                &mut retimed,
            )?;
        }
        refit_routes::launch(
            stream,
            count,
            RefitCuts { residuals: wanted.into(), ..refitter.cuts },
            refitter.medium,
            &refitter.sheets,
            charts,
            spans,
            knots,
            &order,
            &routes,
            &places,
            silicon.measurements,
            extensions.measurements,
            if *distorts { &retimed } else { tpc.measurements },
            trd.measurements,
            &mut tracks,
            &mut predictions,
            &mut residuals,
            &mut self.failures,
        )?;
        if let Some(parts) = &mut self.residuals {
            parts.push(stream.download(&residuals)?.wait()?);
        }
        stream.copy(&tracks, 0, &mut self.tracks, rows.start, count)
    }
}
