//! Chooses the tracks that a page has room for.

use serde::Serialize;

use crate::read::{Fit, Found, Key, Part, Tracks};

/// With these a page stays below 20 MB: a hit takes 8 bytes and a track at most 250.
const MOST_HITS: usize = 1_000_000;
const MOST_TRACKS: usize = 10_000;
const MOST_EVENTS: usize = 200;
/// Of the room, what the busiest stretch of a long frame may take.
const STRETCH_SHARE: f64 = 0.6;

/// A track of any kind, with its hits in the silicon, the TPC and the TRD.
pub(crate) struct Candidate<'a> {
    pub table: &'static str,
    pub key: Key,
    /// Its TPC and silicon tracks.
    pub parts: [Option<Key>; 2],
    pub fit: Option<&'a Fit>,
    pub hits: [&'a [u32]; 3],
    /// Of its collision, in µs.
    pub time: f64,
}

impl Candidate<'_> {
    fn size(&self) -> usize {
        self.hits.iter().map(|hits| hits.len()).sum()
    }
}

fn hits_of(tracks: &Option<Tracks>, key: Option<Key>) -> &[u32] {
    tracks.as_ref().zip(key).map_or(&[], |(tracks, key)| tracks.hits_of(key))
}

/// The combined tracks, or else those of each tracker, in order of event and time.
pub(crate) fn candidates(found: &Found) -> Vec<Candidate<'_>> {
    let candidate = |table, key, fit, parts @ [tpc, its]: [Option<Key>; 2]| {
        let inner = if its.is_some() { hits_of(&found.its.tracks, its) } else { hits_of(&found.loose, tpc) };
        let hits = [inner, hits_of(&found.tpc.tracks, tpc), hits_of(&found.trd.tracks, tpc)];
        Candidate { table, key, parts, fit, hits, time: time_of(fit, tpc.is_some(), found) }
    };
    let combined = found.combined().into_iter().flat_map(|fits| fits.with_parts());
    let mut all =
        Vec::from_iter(combined.map(|(key, fit, parts)| candidate("tracks", key, Some(fit), parts)));
    if found.combined().is_none() {
        all.extend(own(&found.tpc).map(|(key, fit)| candidate("tpc_tracks", key, fit, [Some(key), None])));
        all.extend(own(&found.its).map(|(key, fit)| candidate("its_tracks", key, fit, [None, Some(key)])));
    }
    all.sort_by(|a, b| a.key.event.cmp(&b.key.event).then(a.time.total_cmp(&b.time)));
    all
}

fn own(part: &Part) -> impl Iterator<Item = (Key, Option<&Fit>)> {
    let fits = part.fits.as_ref();
    let fitted = fits.filter(|_| part.tracks.is_none()).into_iter().flat_map(|fits| fits.with_parts());
    let listed = part.tracks.iter().flat_map(|tracks| &tracks.keys);
    listed
        .map(move |&key| (key, fits.and_then(|fits| fits.get(key))))
        .chain(fitted.map(|(key, fit, _)| (key, Some(fit))))
}

/// A silicon track knows only its readout frame, so its vertex's time is better.
fn time_of(fit: Option<&Fit>, has_tpc: bool, found: &Found) -> f64 {
    let vertex = fit.filter(|_| !has_tpc).and_then(|fit| found.vertices.as_ref()?.get(fit.vertex? as usize));
    let times = vertex.map(|vertex| vertex.time).into_iter().chain(fit.map(|fit| fit.t0));
    times.into_iter().find(|time| time.is_finite()).unwrap_or(0.0)
}

/// How many of how many.
#[derive(Clone, Copy, Default, Serialize)]
pub(crate) struct Shown {
    pub shown: usize,
    pub of: usize,
}

/// What the display holds. All other figures use everything.
#[derive(Clone, Default, Serialize)]
pub(crate) struct Sampled {
    pub tracks: Shown,
    pub events: Option<Shown>,
    /// If a long frame was thinned, the times between which it has every track, in µs.
    pub complete: Option<[f64; 2]>,
    pub unused_hits: Shown,
    pub vertices: Shown,
}

/// Whether so many tracks and hits fit into this share of the room.
fn fits(tracks: usize, hits: usize, share: f64) -> bool {
    tracks as f64 <= share * MOST_TRACKS as f64 && hits as f64 <= share * MOST_HITS as f64
}

/// The longest start of `tracks` that fits.
fn fitting<'a>(tracks: impl Iterator<Item = &'a Candidate<'a>>, share: f64) -> usize {
    let (mut count, mut hits) = (0, 0);
    tracks
        .take_while(|track| {
            (count, hits) = (count + 1, hits + track.size());
            fits(count, hits, share)
        })
        .count()
}

/// An even sample that fits.
fn thinned<'a>(tracks: Vec<&'a Candidate<'a>>, share: f64) -> Vec<&'a Candidate<'a>> {
    let hits: usize = tracks.iter().map(|track| track.size()).sum();
    let excess = (tracks.len() as f64 / MOST_TRACKS as f64).max(hits as f64 / MOST_HITS as f64) / share;
    // The margin keeps chance from cutting off the sample's end.
    let step = if excess > 1.0 { 1.05 * excess } else { 1.0 };
    let places = (0..).map(|at| (f64::from(at) * step) as usize);
    let mut kept = Vec::from_iter(places.map_while(|place| tracks.get(place).copied()));
    kept.truncate(fitting(kept.iter().copied(), share));
    kept
}

/// The first events whole, or of a long frame its busiest stretch whole and the rest thinned. `events` are
/// sorted, and are cut to those chosen.
pub(crate) fn choose<'a>(
    all: &'a [Candidate<'a>],
    events: &mut Vec<i64>,
) -> (Vec<&'a Candidate<'a>>, Sampled) {
    let mut sampled = Sampled::default();
    let room = fitting(all.iter(), 1.0);
    let chosen = if !events.is_empty() {
        let whole = all
            .get(room)
            .map_or(events.len(), |cut| events.partition_point(|&event| Some(event) < cut.key.event));
        let shown = whole.clamp(1, MOST_EVENTS);
        sampled.events = Some(Shown { shown, of: events.len() });
        events.truncate(shown);
        thinned(all.iter().take_while(|track| track.key.event <= events.last().copied()).collect(), 1.0)
    } else if room == all.len() || all[0].time == all[all.len() - 1].time {
        thinned(all.iter().collect(), 1.0)
    } else {
        let crowd = (room / 10).max(1);
        let span = |start: usize| all[start + crowd - 1].time - all[start].time;
        let densest = (0..=all.len() - crowd).min_by(|&a, &b| span(a).total_cmp(&span(b)));
        let centre = densest.unwrap_or(0) + crowd / 2;
        let start = centre - fitting(all[..centre].iter().rev(), 0.5 * STRETCH_SHARE);
        let end = start + fitting(all[start..].iter(), STRETCH_SHARE);
        // A collision that the stretch cuts through is not complete.
        let is_cut = |track: &&Candidate| {
            [start.wrapping_sub(1), end]
                .iter()
                .any(|&at| all.get(at).is_some_and(|out| out.time == track.time))
        };
        let mut times = all[start..end].iter().filter(|track| !is_cut(track)).map(|track| track.time);
        sampled.complete = times.next().map(|first| [first, times.next_back().unwrap_or(first)]);
        let mut chosen = thinned(all[..start].iter().chain(&all[end..]).collect(), 1.0 - STRETCH_SHARE);
        chosen.extend(&all[start..end]);
        chosen
    };
    sampled.tracks = Shown { shown: chosen.len(), of: all.len() };
    (chosen, sampled)
}
