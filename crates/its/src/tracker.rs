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
    /// None if the lists were given.
    pub(crate) grids: Option<Grids>,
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
        let (hits, grids, lists, seeds) = if let Some((starts, rows)) = &input.lists {
            let lists = Lists::new(stream, setup, &placed, stream.upload(starts)?, &stream.upload(rows)?)?;
            (placed, None, lists, stream.buffer(0)?)
        } else {
            let (mut hits, mut grids) = index::sort(stream, setup, placed, surveys, &mut counters)?;
            let (sizes, listed, seeds) =
                finder::find(stream, setup, clock, &mut hits, &mut grids, &mut counters)?;
            stream.stage("its fit");
            let lists = Lists::found(stream, setup, &hits, &sizes, listed)?;
            let lists = lists.vetted(stream, setup, &hits, &grids, &mut counters)?;
            (hits, Some(grids), lists, seeds)
        };
        stream.stage("its fit");
        let Described { rows, layers, measurements } = lists.describe(stream, setup, &hits)?;
        let (tracks, _) = lists.fit(stream, setup, clock, &hits, &measurements, false)?;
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
