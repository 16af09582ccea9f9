//! The host's sequence of kernels.

use driftline_detector::Detector;
use driftline_runtime::primitives::{offsets, slices};
use driftline_runtime::{Buffer, Device, Result, Segments, Stream, Tally};
use driftline_track::{Hypothesis, Measurement, Medium, Sheet, Timing, Trajectory};

use crate::attach::list_tracklets;
use crate::follow::{describe_matches, find_prospects, follow_tracks, join_contests};
use crate::geometry::{Plane, Sectors, survey};
use crate::index::Index;
use crate::search::{Contest, Rules};
use crate::{Config, Input, SOURCES, TrdMatch, tallies};

/// The tracklets of each track.
pub struct Attached {
    /// Where each track's list starts, and the total.
    pub starts: Buffer<u32>,
    /// Rows of the input, in flight order.
    pub rows: Buffer<u32>,
    /// Beside the rows: aligned, and freed of the pads' tilt.
    pub measurements: Buffer<Measurement>,
    /// One a track.
    pub matches: Buffer<TrdMatch>,
    /// One a track: its trigger's time if it has tracklets, else the timing that it came with.
    pub timings: Buffer<Timing>,
    /// What was dropped.
    pub tallies: Vec<Tally>,
}

/// The TRD tracker for one detector on one device.
pub struct Tracker {
    pub(crate) sectors: Sectors,
    pub(crate) planes: Buffer<Plane>,
    pub(crate) edges: Buffer<[f32; 2]>,
    pub(crate) trigger_width: f32,
    rules: Rules,
    medium: Medium,
    sheets: Buffer<Sheet>,
}

impl Tracker {
    /// Compiles the kernels. The detector and the settings must be valid.
    pub fn new(device: &Device, detector: &Detector, config: &Config, particle: Hypothesis) -> Result<Self> {
        device.prepare(&SOURCES)?;
        let (sectors, planes, edges) = survey(&detector.trd);
        let (medium, sheets) = Medium::survey(detector, particle);
        let rules = Rules {
            min_tracklets: config.min_tracklets.unwrap_or(planes.len().div_ceil(2).max(1) as u32),
            max_chi2: config.max_chi2,
            branches: config.hypotheses,
            ambiguity_chi2: config.ambiguity_chi2,
            max_triggers: config.max_triggers,
            time_margin: config.time_margin,
            position_variance: config.position_error * config.position_error,
        };
        let stream = device.stream()?;
        let (planes, edges, sheets) =
            (stream.upload(&planes)?, stream.upload(&edges)?, stream.upload(&sheets)?);
        stream.synchronize()?;
        Ok(Self { sectors, planes, edges, trigger_width: config.trigger_width, rules, medium, sheets })
    }

    /// Follows each track outward from its `outer` state. One whose z depends on its time moves with each
    /// trigger that is tried.
    pub fn follow(&self, stream: &Stream, input: &Input, tracks: &Buffer<Trajectory>) -> Result<Attached> {
        stream.stage("trd");
        let mut tallies = tallies::kinds();
        let mut counters = stream.zeros(tallies.len() as u32)?;
        let index = Index::new(stream, self, input, &mut counters)?;
        stream.keep(&SOURCES, "trd.stubs", &index.stubs)?;

        let count = tracks.len();
        let contests = self.search(stream, &index, tracks, &mut counters)?;
        let (mut counts, mut matches, mut timings) =
            (stream.buffer(count)?, stream.buffer(count)?, stream.buffer(count)?);
        describe_matches::launch(
            stream,
            count,
            self.rules,
            &self.planes,
            &index.triggers,
            tracks,
            &contests,
            &mut counts,
            &mut matches,
            &mut timings,
            &mut counters,
        )?;
        let (starts, total) = offsets(stream, &counts)?;
        Tally::add(&mut tallies, stream, &counters)?;

        let (mut rows, mut measurements) = (stream.buffer(total)?, stream.buffer(total)?);
        list_tracklets::launch(
            stream,
            count,
            self.rules,
            &index.stubs,
            tracks,
            &contests,
            &matches,
            Segments::at(&mut rows, &starts),
            Segments::at(&mut measurements, &starts),
        )?;
        stream.keep(&SOURCES, "trd.matches", &matches)?;
        stream.keep(&SOURCES, "trd.tracklets", &rows)?;
        Ok(Attached { starts, rows, measurements, matches, timings, tallies })
    }

    /// Each trigger of each track is a thread's work, as the few vague tracks would else keep a GPU waiting.
    fn search(
        &self,
        stream: &Stream,
        index: &Index,
        tracks: &Buffer<Trajectory>,
        counters: &mut Buffer<u32>,
    ) -> Result<Buffer<Contest>> {
        let (Self { sectors, medium, sheets, planes, .. }, count) = (self, tracks.len());
        let Index { triggers, starts, keys, stubs } = index;
        let rules =
            Rules { max_triggers: self.rules.max_triggers.min(u32::MAX / count.max(1)), ..self.rules };
        let (mut prospects, mut tries, mut contests) =
            (stream.buffer(count)?, stream.buffer(count)?, stream.buffer(count)?);
        find_prospects::launch(
            stream,
            count,
            rules,
            *sectors,
            *medium,
            sheets,
            planes,
            triggers,
            starts,
            keys,
            stubs,
            tracks,
            &mut prospects,
            &mut tries,
            &mut contests,
            counters,
        )?;
        let (try_starts, total) = offsets(stream, &tries)?;
        for slice in slices(stream, total, size_of::<Contest>() as u64) {
            let mut outcomes = stream.buffer(slice.len() as u32)?;
            follow_tracks::launch(
                stream,
                outcomes.len(),
                slice.start,
                rules,
                *sectors,
                *medium,
                sheets,
                planes,
                triggers,
                starts,
                keys,
                stubs,
                tracks,
                &prospects,
                &try_starts,
                &mut outcomes,
            )?;
            join_contests::launch(stream, count, slice.start, &try_starts, &outcomes, &mut contests)?;
        }
        Ok(contests)
    }
}
