//! Lists the combined tracks: every TPC track, and then the silicon tracks that have none.

use driftline_kernel::{In, kernel};
use driftline_runtime::{Buffer, Result, Stream, primitives};
use driftline_track::{NONE, Timing, Trajectory, to_microseconds};

use crate::{Added, Match, Matcher, Pairs, Source};

/// One row for each TPC track, in their order, and then one for each silicon track that has none.
pub struct Combined {
    /// What each row is made of.
    pub sources: Buffer<Source>,
    /// Each row's silicon track, or `NONE`.
    pub silicon_ids: Buffer<u32>,
    /// The TPC tracks, those with silicon hits moved to the time that these give.
    pub tpc: Buffer<Trajectory>,
    /// The times for which the TPC's hits hold.
    pub(crate) first_timings: Buffer<Timing>,
}

impl Matcher {
    /// `extensions` are the silicon hits that unmatched TPC tracks were followed into.
    pub fn combine(
        &self,
        stream: &Stream,
        tpc: &Buffer<Trajectory>,
        silicon: &Buffer<Trajectory>,
        pairs: &Pairs,
        extensions: Option<Added>,
    ) -> Result<Combined> {
        stream.stage("matching");
        let mut flags = stream.buffer(silicon.len())?;
        flag_lone_silicon::launch(stream, silicon.len(), &pairs.owners, &mut flags)?;
        let lone = primitives::compact(stream, &flags)?;
        let (count, rows) = (tpc.len(), tpc.len() + lone.len());
        let (no_starts, no_timings) = (stream.buffer(0)?, stream.buffer(0)?);
        let (starts, timings) =
            extensions.map_or((&no_starts, &no_timings), |added| (added.hits.starts, added.timings));

        let (mut sources, mut silicon_ids) = (stream.buffer(rows)?, stream.buffer(rows)?);
        let Pairs { partners, matches, .. } = pairs;
        list_sources::launch(stream, rows, partners, matches, starts, &lone, &mut sources, &mut silicon_ids)?;
        let (mut timed, mut first_timings) = (stream.buffer(count)?, stream.buffer(count)?);
        time_tpc_tracks::launch(
            stream,
            count,
            tpc,
            &sources,
            matches,
            timings,
            &mut timed,
            &mut first_timings,
        )?;
        Ok(Combined { sources, silicon_ids, tpc: timed, first_timings })
    }
}

/// How far a track that was placed for one time moves along z for another, in cm.
#[inline(always)]
pub fn rise_between(placed: Timing, timing: Timing) -> f32 {
    placed.drift * to_microseconds(timing.estimate - placed.estimate)
}

/// A track at another time.
#[inline(always)]
pub fn retimed(track: &Trajectory, timing: Timing) -> Trajectory {
    let rise = rise_between(track.timing, timing);
    let mut moved = Trajectory { timing, ..*track };
    moved.inner.helix.z += rise;
    moved.outer.helix.z += rise;
    moved
}

/// One thread a silicon track.
#[kernel]
pub fn flag_lone_silicon(index: u32, owners: In<u32>, flag: &mut u32) {
    *flag = u32::from(owners.at(index) == NONE);
}

/// One thread a row. `extension_starts` is empty if no track was extended.
#[kernel]
pub fn list_sources(
    row: u32,
    partners: In<u32>,
    matches: In<Match>,
    extension_starts: In<u32>,
    lone: In<u32>,
    source: &mut Source,
    silicon_id: &mut u32,
) {
    if row < partners.len() {
        let (silicon, found) = (partners.at(row), matches.at(row));
        let extended = silicon == NONE && !extension_starts.is_empty();
        let extension_hits =
            if extended { extension_starts.at(row + 1) - extension_starts.at(row) } else { 0 };
        *source = Source { tpc: row, silicon, extension_hits, chi2: found.chi2, log_odds: found.log_odds };
    } else {
        let silicon = lone.at(row - partners.len());
        *source = Source { tpc: NONE, silicon, extension_hits: 0, chi2: 0.0, log_odds: 0.0 };
    }
    *silicon_id = source.silicon;
}

/// One thread a TPC track.
#[kernel]
pub fn time_tpc_tracks(
    index: u32,
    tracks: In<Trajectory>,
    sources: In<Source>,
    matches: In<Match>,
    extension_timings: In<Timing>,
    timed: &mut Trajectory,
    first_timing: &mut Timing,
) {
    let (track, source) = (tracks.at(index), sources.at(index));
    *first_timing = track.timing;
    *timed = if source.silicon != NONE {
        retimed(&track, matches.at(index).timing)
    } else if source.extension_hits > 0 {
        retimed(&track, extension_timings.at(index))
    } else {
        track
    };
}
