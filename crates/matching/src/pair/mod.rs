//! Finds each TPC track's silicon track.

mod choose;
mod index;
mod odds;
mod search;

use driftline_detector::Detector;
use driftline_kernel::math::{ln, square};
use driftline_runtime::primitives::{bits_for, sort, sort_by_words};
use driftline_runtime::{Buffer, Device, Result, Stream, Tally};
use driftline_track::{Hypothesis, Medium, NONE, Sheet, State, Trajectory};

use crate::{Match, MatchingConfig, SOURCES};
use choose::{accept_bids, bid_for_silicon, record_matches};
use index::{CELLS, Entry, carry_silicon_tracks, fill_entries, find_cell_starts};
use odds::MatchCuts;
use search::{Candidate, KEPT, REACH_BITS, find_candidates, find_reaches};

/// Times that tracks which were outbid may bid.
const ROUNDS: u32 = 6;

const TALLIES: [Tally; 2] = [
    Tally::kind(
        "crowded_matches",
        "TPC tracks had more silicon tracks near them than were tried (matching.max_candidates)",
        true,
    ),
    Tally::kind("unsettled_matches", "TPC tracks were left unmatched in a long row of rivals", true),
];

/// Pairs and combines the tracks of one detector on one device.
pub struct Matcher {
    cuts: MatchCuts,
    medium: Medium,
    sheets: Buffer<Sheet>,
}

/// Which tracks belong together.
pub struct Pairs {
    /// Each TPC track's silicon track, or `NONE`.
    pub partners: Buffer<u32>,
    /// Beside `partners`.
    pub matches: Buffer<Match>,
    /// Each silicon track's TPC track, or `NONE`.
    pub owners: Buffer<u32>,
    /// The silicon tracks, those with a TPC track at the time that it gives.
    pub timed: Buffer<Trajectory>,
    /// Where the work was cut short.
    pub tallies: Vec<Tally>,
}

/// The silicon tracks at the common radius.
struct Index {
    states: Buffer<State>,
    starts: Buffer<u32>,
    entries: Buffer<Entry>,
}

impl Matcher {
    /// Compiles the kernels. The detector and the settings must be valid.
    pub fn new(
        device: &Device,
        detector: &Detector,
        config: &MatchingConfig,
        particle: Hypothesis,
    ) -> Result<Self> {
        device.prepare(&SOURCES)?;
        let rows = detector.tpc.pad_rows();
        let cylinders = detector.silicon.layers.iter().filter_map(|layer| Some(layer.radius? + layer.depth));
        let outside = cylinders.reduce(f32::max).map(|radius| 1.02 * radius);
        let cuts = MatchCuts {
            radius: config.radius.or(outside).unwrap_or(rows.first().map_or(1.0, |row| row.x.max(1.0))),
            scale: square(config.error_scale),
            max_chi2: config.max_chi2,
            min_log_odds: ln(config.min_odds),
            min_hits: config.min_clusters.unwrap_or((rows.len() as u32).div_ceil(8).min(20)),
            max_candidates: config.max_candidates,
            time_tolerance: config.time_tolerance,
            frame_length: detector.silicon.frame_length as f32,
            beam_length: (2.5 * detector.beam.sigma_z).max(1.0),
        };
        let (medium, sheets) = Medium::survey(detector, particle);
        Ok(Self { cuts, medium, sheets: device.stream()?.upload(&sheets)? })
    }

    /// Pairs tracks that are each other's likeliest partner. Either list may be empty.
    pub fn pair(
        &self,
        stream: &Stream,
        tpc: &Buffer<Trajectory>,
        silicon: &Buffer<Trajectory>,
    ) -> Result<Pairs> {
        stream.stage("matching");
        let count = tpc.len();
        let mut pairs = Pairs {
            partners: stream.filled(count, NONE)?,
            matches: stream.zeros(count)?,
            owners: stream.filled(silicon.len(), NONE)?,
            timed: stream.buffer(silicon.len())?,
            tallies: TALLIES.to_vec(),
        };
        let Pairs { partners, matches, owners, timed, tallies } = &mut pairs;
        stream.copy(silicon, 0, timed, 0, silicon.len())?;
        if tpc.is_empty() || silicon.is_empty() {
            return Ok(pairs);
        }

        let mut counters = stream.zeros(TALLIES.len() as u32)?;
        let candidates = self.search(stream, tpc, silicon, &mut counters)?;
        stream.keep(&SOURCES, "match.candidates", &candidates)?;
        let mut bids = stream.buffer(2 * silicon.len())?;
        for _ in 0..ROUNDS {
            stream.fill(&mut bids, 0)?;
            for tie in 0..2 {
                bid_for_silicon::launch(stream, count, tie, &candidates, partners, owners, &mut bids)?;
            }
            accept_bids::launch(stream, count, &candidates, &bids, partners, owners)?;
        }
        record_matches::launch(stream, count, &candidates, partners, owners, matches, timed, &mut counters)?;
        stream.keep(&SOURCES, "match.partners", partners)?;
        stream.keep(&SOURCES, "match.matches", matches)?;
        Tally::add(tallies, stream, &counters)?;
        Ok(pairs)
    }

    fn search(
        &self,
        stream: &Stream,
        tpc: &Buffer<Trajectory>,
        silicon: &Buffer<Trajectory>,
        counters: &mut Buffer<u32>,
    ) -> Result<Buffer<Candidate>> {
        let Index { states, starts, entries } = self.index(stream, silicon)?;
        let (mut reaches, mut keys) = (stream.buffer(tpc.len())?, stream.buffer(tpc.len())?);
        find_reaches::launch(
            stream,
            tpc.len(),
            self.cuts,
            self.medium,
            &self.sheets,
            tpc,
            &mut reaches,
            &mut keys,
        )?;
        let mut candidates = stream.buffer(tpc.len() * KEPT)?;
        find_candidates::launch(
            stream,
            tpc.len(),
            self.cuts,
            self.medium.particle,
            &sort(stream, &keys, REACH_BITS, None)?,
            &reaches,
            tpc,
            silicon,
            &states,
            &starts,
            &entries,
            &mut candidates,
            counters,
        )?;
        Ok(candidates)
    }

    fn index(&self, stream: &Stream, silicon: &Buffer<Trajectory>) -> Result<Index> {
        let (count, MatchCuts { radius, scale, .. }) = (silicon.len(), self.cuts);
        let (mut states, mut entries) = (stream.buffer(count)?, stream.buffer(count)?);
        let (mut times, mut events, mut cells) =
            (stream.buffer(count)?, stream.buffer(count)?, stream.buffer(count)?);
        carry_silicon_tracks::launch(
            stream,
            count,
            radius,
            scale,
            self.medium,
            &self.sheets,
            silicon,
            &mut states,
            &mut times,
            &mut events,
            &mut cells,
        )?;
        let by_time = sort_by_words(stream, [(&times, u32::BITS), (&events, u32::BITS)])?;
        let order = sort(stream, &cells, bits_for(CELLS), Some(&by_time))?;
        fill_entries::launch(
            stream,
            count,
            &order,
            &by_time,
            &events,
            &times,
            &cells,
            &states,
            &mut entries,
        )?;
        let mut starts = stream.buffer(CELLS + 1)?;
        find_cell_starts::launch(stream, CELLS + 1, &entries, &mut starts)?;
        Ok(Index { states, starts, entries })
    }
}
