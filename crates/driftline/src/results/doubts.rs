//! Results that point at a fault in the input or the detector file, and its likely cause.
//!
//! All this is done for the summary, after the timed run, on samples of the rows.

mod positions;
mod signals;
mod tracks;

use driftline_detector::Shape;
use driftline_io::Reader;
use driftline_track::NONE;

use self::tracks::Search;
use super::Results;
use crate::frame::Kind;
use crate::{Config, Step};

/// Of fewer tracks or tracklets, all may be strays.
const ENOUGH: usize = 50;
/// The same for hits.
const ENOUGH_HITS: usize = 200;
/// The pad rows that a search for tracks needs.
const LEAST_ROWS: usize = 3;
/// Rows in a sample.
const SAMPLE: usize = 1024;

/// The warnings, of which each detector gives only its most basic.
pub(super) fn of(results: &Results) -> Vec<String> {
    [
        of_gains(results),
        of_network(results),
        of_rows(results).or_else(|| of_tpc(results)),
        of_silicon(results),
    ]
    .into_iter()
    .flatten()
    .chain(of_pairs(results))
    .collect()
}

/// A refit has a note of its own, which knows the gains that its clusters were found with.
fn of_gains(Results { setup, origin, plan, .. }: &Results) -> Option<String> {
    let (config, kind) = (&setup.config, origin.tpc_table()?.source.kind);
    let is_idle = kind != Kind::Digits && plan.has(Step::Tpc) && config.refit_notes.is_none();
    let file = config.calibration.pads.as_deref().filter(|_| is_idle)?;
    Reader::open(file, &["sector", "row", "pad", "gain"]).ok()?.has("gain").then(|| {
        format!(
            "the `gain` of {} applies to digits, and rescales no {}; `residual_gain` rescales clusters",
            file.display(),
            kind.table()
        )
    })
}

/// A saved result or a compressed file names the network that its clusters were found with.
fn of_network(Results { setup, origin, .. }: &Results) -> Option<String> {
    let (network, source) = (setup.config.tpc.clusters.network.as_ref()?, &origin.tpc_table()?.source);
    let saved = || Config::for_refit(None, source.path().parent()?, &[]).ok()?.tpc.clusters.network;
    let is_idle = source.kind != Kind::Digits && !source.is_compressed() && saved().as_ref() != Some(network);
    is_idle.then(|| {
        format!("clusters.network judges the peaks of digits, and is not used on {}", source.kind.table())
    })
}

fn of_rows(Results { setup, origin, plan, .. }: &Results) -> Option<String> {
    let rows = setup.config.detector.tpc.pad_rows().len();
    let searches = plan.has(Step::Tpc) && origin.table(Kind::ClusterLists).is_none();
    (searches && rows < LEAST_ROWS).then(|| {
        format!("no TPC tracks can be found: a track needs {LEAST_ROWS} pad rows, and tpc.rows has {rows}")
    })
}

fn of_tpc(results: &Results) -> Option<String> {
    let Results { setup, origin, outcome, plan, .. } = results;
    let (table, output, tpc) = (origin.tpc_table()?, outcome.tpc.as_ref()?, &setup.config.detector.tpc);
    let (kind, rows) = (table.source.kind, table.rows() as usize);
    let points = sample(origin.points.iter().map(Vec::as_slice), |point| [point.x, point.y, point.z]);
    let off_rows = tally(results, "points_off_rows");
    let cause = match off_rows {
        off if is_too_many(off, rows) => Some(positions::off_rows(tpc, &points)),
        off if 10 * off > rows && rows >= ENOUGH_HITS => positions::onto_rows(tpc, &points),
        _ => None,
    };
    if let Some(cause) = cause {
        return Some(format!(
            "{} of the TPC's points lie on no pad row; {cause}",
            percent(off_rows as f32 / rows as f32)
        ));
    }
    let parts = output.clusters.iter().map(|part| &**part).chain(origin.clusters.iter().map(Vec::as_slice));
    let (found, clusters) = (parts.clone().map(<[_]>::len).sum(), sample(parts, |cluster| *cluster));
    if kind == Kind::Digits && rows >= 5 * ENOUGH_HITS {
        let [at_pedestal, on_noisy_pads, rejected] =
            ["digits_at_pedestal", "noisy_digits", "rejected_peaks"].map(|name| tally(results, name));
        // A sound network rejects up to a fifth.
        if 3 * rejected > rejected + found {
            return Some(format!(
                "the network rejected {} of the peaks; check clusters.network and clusters.network_threshold",
                percent(rejected as f32 / (rejected + found) as f32)
            ));
        }
        let digits = signals::Digits { given: rows, at_pedestal, on_noisy_pads, clusters: found };
        if let Some(doubt) = signals::charges(&tpc.electronics, &digits, &clusters) {
            return Some(doubt);
        }
    }
    let hits = if kind == Kind::Points { rows } else { found };
    if hits < ENOUGH_HITS || !plan.has(Step::Tpc) || origin.table(Kind::ClusterLists).is_some() {
        return None;
    }
    let on_tracks = output.members.iter().map(|part| part.len()).sum();
    let tracks = output.tracks.iter().map(|part| part.len()).sum();
    let search = Search {
        noun: if kind == Kind::Points { "TPC points" } else { "TPC clusters" },
        hits,
        on_tracks,
        tracks,
        least_share: 0.1,
        seems_bent: 2 * on_tracks < tracks * tpc.pad_rows().len(),
        q_over_pt: sample(output.tracks.iter().map(|part| &***part), |track| track.q_over_pt),
        is_barrel: tpc.shape != Shape::Plane,
        suspects: match kind {
            Kind::Points => "tpc.point_resolution_y and _z, and that separate events have an `event` column",
            _ => {
                "tpc.drift_velocity, the pads in [[tpc.rows]], and that separate events have an `event` column"
            }
        },
    };
    let misplaced = match kind {
        Kind::Points => positions::other_layout(tpc, &points, search.found_few() || 20 * off_rows > rows)
            .or_else(|| positions::beyond_drift(tpc, &points)),
        _ => signals::drift(tpc, &clusters, origin.events.is_some()),
    };
    misplaced.or_else(|| search.doubt(setup.config.detector.field))
}

fn of_silicon(results: &Results) -> Option<String> {
    let Results { setup, origin, outcome, .. } = results;
    let (table, found, detector) =
        (origin.table(Kind::Hits)?, outcome.silicon.as_ref()?, &setup.config.detector);
    let (hits, off_layers) = (table.rows() as usize, tally(results, "its_hits_off_layers"));
    let places = sample(origin.hits.iter().map(Vec::as_slice), |hit| [hit.x, hit.y, hit.z]);
    let is_barrel = detector.silicon.layers.iter().any(|layer| !layer.is_disc());
    let off_centre =
        positions::off_centre(&detector.beam, &places).filter(|_| is_barrel && hits >= ENOUGH_HITS);
    let cause = match off_layers {
        off if is_too_many(off, hits) => {
            positions::onto_layers(&detector.silicon, &places, table.source.reads("layer"))
                .or_else(|| off_centre.clone())
                .or_else(|| Some(positions::off_layers(&detector.silicon, &places)))
        }
        off if 20 * off > hits => off_centre.clone(),
        _ => None,
    };
    if let Some(cause) = cause {
        return Some(format!(
            "{} of the silicon hits lie on no layer; {cause}",
            percent(off_layers as f32 / hits as f32)
        ));
    }
    if hits < ENOUGH_HITS || origin.table(Kind::HitLists).is_some() {
        return None;
    }
    let per_curvature = setup.config.particle().q_over_pt_per_curvature;
    let search = Search {
        noun: "silicon hits",
        hits,
        on_tracks: found.hits.rows.len(),
        tracks: found.tracks.len(),
        // In a quiet frame, most hits are noise. So a TPC is the better judge of the field.
        least_share: 0.01,
        seems_bent: outcome.tpc.is_none() && 2 * found.hits.rows.len() < hits,
        q_over_pt: sample([&*found.tracks].into_iter(), |track| per_curvature * track.inner.helix.curvature),
        is_barrel,
        suspects: "[beam], the layers' resolution and alignment, and that separate events have an `event` column",
    };
    let misplaced = off_centre.filter(|_| 4 * search.on_tracks < hits);
    misplaced.map(|cause| format!("{}; {cause}", search.outcome())).or_else(|| search.doubt(detector.field))
}

fn tally(results: &Results, name: &str) -> usize {
    let tallies = results.inputs().flat_map(|table| &table.tallies).chain(&results.outcome.tallies);
    tallies.filter(|tally| tally.name == name).map(|tally| tally.count as usize).sum()
}

/// Rows from all over `parts`. Steps of the golden ratio fall in with no period of a table.
fn sample<'a, T: 'a, V>(parts: impl Iterator<Item = &'a [T]> + Clone, value: impl Fn(&T) -> V) -> Vec<V> {
    const GOLDEN: f64 = 0.618_033_988_749_895;
    let count: usize = parts.clone().map(<[T]>::len).sum();
    let place =
        |step| if count <= SAMPLE { step } else { ((step as f64 * GOLDEN).fract() * count as f64) as usize };
    let mut places: Vec<_> = (0..count.min(SAMPLE)).map(place).collect();
    places.sort_unstable();
    let (mut rows, mut next) = (parts.flatten(), 0);
    places.dedup();
    let row = |place: usize| rows.nth(place - std::mem::replace(&mut next, place + 1)).map(&value);
    places.into_iter().filter_map(row).collect()
}

fn share<T>(sample: &[T], holds: impl Fn(&T) -> bool) -> f32 {
    sample.iter().filter(|row| holds(row)).count() as f32 / sample.len().max(1) as f32
}

/// The value that this part of the others lies below; 0 if there are none.
fn quantile(values: impl Iterator<Item = f32>, part: f32) -> f32 {
    let mut values: Vec<_> = values.collect();
    values.sort_unstable_by(f32::total_cmp);
    values.get((part * values.len() as f32) as usize).copied().unwrap_or_default()
}

fn percent(share: f32) -> String {
    format!("{:.0}%", 100.0 * share)
}

/// Whether more hits are off the detector than strays can explain.
fn is_too_many(off: usize, hits: usize) -> bool {
    2 * off > hits || (4 * off > hits && hits >= ENOUGH_HITS)
}

fn is_hardly_any(used: usize, offered: usize) -> bool {
    offered >= ENOUGH && ENOUGH * used <= offered
}

/// A warning for each pair of detectors that hardly ever agree.
fn of_pairs(Results { origin, outcome, plan, .. }: &Results) -> Vec<String> {
    let Some(combined) = &outcome.combined else { return Vec::new() };
    let tpc = combined.sources.iter().filter(|source| source.tpc != NONE).count();
    let silicon = combined.sources.iter().filter(|source| source.silicon != NONE).count();
    let matched = tpc + silicon - combined.sources.len();
    let mut warnings = Vec::new();
    if plan.has(Step::Match) && is_hardly_any(matched, tpc.min(silicon)) {
        warnings.push(format!(
            "only {matched} of {silicon} silicon tracks match a TPC track; check `rof`, silicon.frame_length, \
             tpc.drift_velocity, the TPC's times and the alignment"
        ));
    }
    if let (Some(trd), Some(given)) = (&outcome.trd, origin.table(Kind::Tracklets))
        && is_hardly_any(trd.tracklets.rows.len(), tpc.min(given.rows() as usize))
    {
        warnings.push(format!(
            "only {} of {} tracklets are on a track; check that their `time` is in µs, and their frame",
            trd.tracklets.rows.len(),
            given.rows()
        ));
    }
    warnings
}
