//! Runs the stages on a frame.

use driftline_detector::Detector;
use driftline_runtime::{Buffer, Constants, Device, Stream, Tally};
use driftline_track::{Hypothesis, Measurement, Trajectory};

use crate::error::Result;
use crate::fit::{Described, Lists};
use crate::index::groups::Clock;
use crate::index::{self, Grids, Hits};
use crate::setup::Setup;
use crate::{Config, SOURCES, Upload, finder, tallies};

/// The silicon tracks of a frame. A telescope's are in its turned frame: see [`crate::Line`].
pub struct Found {
    /// Found ones are ordered by event and readout frame; given ones keep their order.
    pub tracks: Buffer<Trajectory>,
    /// Where each track's hits start.
    pub starts: Buffer<u32>,
    /// The input's rows, in flight order.
    pub rows: Buffer<u32>,
    /// Their layers.
    pub layers: Buffer<u32>,
    /// Their aligned positions and errors.
    pub measurements: Buffer<Measurement>,
    /// Rough lines through the three inner layers, which point at the vertices.
    pub seeds: Buffer<Trajectory>,
    /// What was dropped.
    pub tallies: Vec<Tally>,
    pub(crate) hits: Hits,
    pub(crate) grids: Grids,
    pub(crate) clock: Clock,
}

/// The silicon tracker for one detector on one device.
pub struct Tracker {
    pub(crate) setup: Setup,
}

impl Tracker {
    /// Derives the cuts and compiles the kernels. The detector, which has silicon, and the settings are valid.
    pub fn new(device: &Device, detector: &Detector, config: &Config, particle: Hypothesis) -> Result<Self> {
        let stream = device.stream()?;
        let setup = Setup::new(&stream, detector, config, particle)?;
        stream.synchronize()?;
        device.specialise(&SOURCES, &[Constants::default().with(setup.layout)])?;
        Ok(Self { setup })
    }

    /// Finds and fits the tracks; or, if the input has lists of hits, only fits those.
    pub fn find(&self, stream: &Stream, upload: Upload) -> Result<Found> {
        let (setup, input, mut tallies) = (&self.setup, upload.input, tallies::kinds());
        let clock = if input.framed { setup.clock } else { Clock::default() };
        let mut counters = stream.zeros(tallies.len() as u32)?;
        let (placed, surveys) = index::place(stream, setup, upload, &mut counters)?;
        let fit = |lists: &Lists, hits: &Hits| -> Result<_> {
            stream.stage("its fit");
            let described = lists.describe(stream, setup, hits)?;
            Ok((lists.fit(stream, setup, clock, hits, &described.measurements, false)?.0, described))
        };
        let (hits, grids, lists, seeds, fitted) = if let Some((starts, rows)) = &input.lists {
            let (rows, count) = (stream.upload(rows)?, placed.hits.len());
            let lists = Lists::new(stream, setup, &placed, stream.upload(starts)?, &rows)?;
            let fitted = fit(&lists, &placed)?;
            // The rest are indexed for the tracks from outside. No listed hit is dropped, so none is counted.
            let (mut hits, mut grids) =
                index::sort(stream, setup, placed, surveys, &mut stream.zeros(counters.len())?)?;
            hits.mark_used(stream, &rows, count)?;
            grids.thin(stream, &hits)?;
            (hits, grids, lists, stream.buffer(0)?, fitted)
        } else {
            let (mut hits, mut grids) = index::sort(stream, setup, placed, surveys, &mut counters)?;
            let (sizes, listed, seeds) =
                finder::find(stream, setup, clock, &mut hits, &mut grids, &mut counters)?;
            stream.stage("its fit");
            let lists = Lists::found(stream, setup, &hits, &sizes, listed)?;
            let lists = lists.vetted(stream, setup, &hits, &grids, &mut counters)?;
            let fitted = fit(&lists, &hits)?;
            (hits, grids, lists, seeds, fitted)
        };
        let (tracks, Described { rows, layers, measurements }) = fitted;
        stream.keep(&SOURCES, "its.vertex_seeds", &seeds)?;
        stream.keep(&SOURCES, "its.track_hits", &rows)?;
        stream.keep(&SOURCES, "its.measurements", &measurements)?;
        stream.keep(&SOURCES, "its.tracks", &tracks)?;
        tallies::count_failed_fits::launch(stream, tracks.len(), &tracks, &mut counters)?;
        Tally::add(&mut tallies, stream, &counters)?;
        Ok(Found {
            tracks,
            starts: lists.starts,
            rows,
            layers,
            measurements,
            seeds,
            tallies,
            hits,
            grids,
            clock,
        })
    }
}
