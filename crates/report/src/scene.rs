//! What the event display draws.

use base64::prelude::{BASE64_STANDARD, Engine};
use driftline_detector::Detector;
use serde::Serialize;

use crate::outline::{Chamber, Outline, turned};
use crate::read::{Fit, Found, Hits, Point, Positions};
use crate::sample::{self, Candidate, Sampled, Shown};
use crate::score::{Verdict, Verdicts};
use crate::statistics::{Axis, Histogram, extremes};

const MOST_UNUSED: usize = 120_000;
const MOST_VERTICES: usize = 5_000;

#[derive(Serialize)]
pub(crate) struct Scene {
    pub sampled: Sampled,
    outline: Outline,
    bz: f32,
    /// Drift length and velocity, if the z of an unused cluster depends on the time assumed.
    drift: Option<[f32; 2]>,
    /// As text, since a page's numbers have only 53 bits. Elsewhere an event is its place here.
    events: Vec<String>,
    /// Of all tracks, or else of all clusters, if their times differ.
    timeline: Option<Histogram>,
    tracks: Vec<Track>,
    /// Of the tracks, one after the other.
    hits: Packed,
    unused: Packed,
    /// For each unused hit its event or time, as 32-bit floats. A drifting one comes first, with z at its pads.
    unused_moments: String,
    drifting: usize,
    /// x, y, z, event or time, and tracks.
    vertices: Vec<[f32; 5]>,
}

#[derive(Serialize)]
struct Track {
    table: &'static str,
    id: String,
    /// Its event or time.
    moment: f64,
    /// In the silicon, the TPC and the TRD.
    hits: [usize; 3],
    /// x, y, z, φ, tan λ, q/pT, dE/dx, χ² and ndf.
    fit: Option<[f32; 9]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    truth: Option<Verdict>,
}

/// Positions in 16 bits for each coordinate.
#[derive(Serialize)]
struct Packed {
    /// The cm of one step in x, y and z.
    steps: [f32; 3],
    base64: String,
}

impl Packed {
    fn new(points: &[[f32; 3]]) -> Self {
        let reach =
            |axis: usize| points.iter().map(|point| point[axis].abs()).fold(f32::MIN_POSITIVE, f32::max);
        let steps = [0, 1, 2].map(|axis| reach(axis) / f32::from(i16::MAX));
        let numbers =
            points.iter().flat_map(|point| [0, 1, 2].map(|axis| (point[axis] / steps[axis]).round() as i16));
        Self { steps, base64: BASE64_STANDARD.encode(Vec::from_iter(numbers.flat_map(i16::to_le_bytes))) }
    }
}

struct Placer<'a> {
    detector: Option<&'a Detector>,
    chamber: Option<Chamber<'a>>,
    events: &'a [i64],
}

impl Placer<'_> {
    fn position(&self, hits: &Hits, hit: usize, t0: f64) -> Option<[f32; 3]> {
        let position = match &hits.positions {
            Positions::Clusters(clusters) => self.chamber.as_ref()?.position(&clusters[hit], t0)?,
            Positions::Points(points) => points[hit].position,
        };
        position.iter().all(|coordinate| coordinate.is_finite()).then_some(position)
    }

    fn tracklet(&self, hits: &Hits, hit: usize) -> Option<[f32; 3]> {
        let Positions::Points(points) = &hits.positions else { return None };
        let trd = &self.detector.filter(|detector| detector.has_trd())?.trd;
        Some(turned(self.position(hits, hit, 0.0)?, trd.sector_angle(points[hit].sector as u32)))
    }

    /// The place of an event among those shown, or else the time.
    fn moment(&self, event: Option<i64>, time: f64) -> Option<f64> {
        match event {
            Some(event) => self.events.binary_search(&event).ok().map(|place| place as f64),
            None => Some(time),
        }
    }

    fn is_drifting(&self, hits: &Hits) -> bool {
        let is_continuous = self.chamber.as_ref().is_some_and(Chamber::is_continuous);
        is_continuous && !hits.ids.has_events() && matches!(hits.positions, Positions::Clusters(_))
    }

    /// When a hit was seen; NaN if that is unknown.
    fn time(&self, hits: &Hits, hit: usize) -> f64 {
        match (&hits.positions, self.chamber.as_ref(), self.detector) {
            (Positions::Clusters(all), Some(chamber), _) if self.is_drifting(hits) => {
                chamber.arrival(&all[hit])
            }
            (Positions::Points(all), _, Some(Detector { silicon, .. })) => {
                silicon.frame_offset + (f64::from(all[hit].readout_frame) + 0.5) * silicon.frame_length
            }
            _ => f64::NAN,
        }
    }

    /// Adds a track's hits to `points`, in flight order.
    fn track(
        &self,
        track: &Candidate,
        found: &Found,
        points: &mut Vec<[f32; 3]>,
        verdicts: &Verdicts,
    ) -> Track {
        let is_foreign = track.fit.is_none_or(|fit| fit.ndf.is_nan());
        let hits = [0, 1, 2].map(|part| {
            let (start, table) = (points.len(), [&found.its, &found.tpc, &found.trd][part].hits.as_ref());
            let place = |&hit: &u32| match part {
                2 => self.tracklet(table?, hit as usize),
                _ => self.position(table?, hit as usize, track.time),
            };
            points.extend(track.hits[part].iter().filter_map(place));
            // Another program's list may have any order.
            if is_foreign {
                let distance = |[x, y, z]: &[f32; 3]| x * x + y * y + if part == 0 { z * z } else { 0.0 };
                points[start..].sort_by(|a, b| distance(a).total_cmp(&distance(b)));
            }
            points.len() - start
        });
        let numbers = |&Fit { position: [x, y, z], phi, tan_lambda, q_over_pt, dedx, chi2, ndf, .. }| {
            [x, y, z, phi, tan_lambda, q_over_pt, dedx, chi2, ndf].map(|number| number as f32)
        };
        Track {
            table: track.table,
            id: track.key.id.to_string(),
            moment: self.moment(track.key.event, track.time).unwrap_or(0.0),
            hits,
            fit: track.fit.map(numbers),
            truth: verdict(track, verdicts),
        }
    }
}

/// That of its TPC track, unless its silicon track is of another particle or fake.
fn verdict(track: &Candidate, verdicts: &Verdicts) -> Option<Verdict> {
    match [0, 1].map(|part| verdicts[part].get(&track.parts[part]?).cloned()) {
        [Some(tpc), Some(its)] if its.name == "fake" || its.particle_id != tpc.particle_id => {
            Some(Verdict { name: "fake", ..tpc })
        }
        [tpc, its] => tpc.or(its),
    }
}

fn distinct_events(found: &Found, tracks: &[Candidate]) -> Vec<i64> {
    let hits = [&found.tpc, &found.its].into_iter().filter_map(|part| part.hits.as_ref());
    let of_hits = hits.flat_map(|hits| (0..hits.ids.count).map_while(|hit| hits.ids.event(hit)));
    let of_vertices = found.vertices.iter().flatten().filter_map(|vertex| vertex.key.event);
    let events = of_hits.chain(of_vertices).chain(tracks.iter().filter_map(|track| track.key.event));
    Vec::from_iter(events.fold(std::collections::BTreeSet::new(), |mut distinct, event| {
        distinct.insert(event);
        distinct
    }))
}

impl Scene {
    pub fn new(found: &Found, detector: Option<&Detector>, verdicts: &Verdicts) -> Self {
        let all = sample::candidates(found);
        let mut events = distinct_events(found, &all);
        let (chosen, mut sampled) = sample::choose(&all, &mut events);
        let tpc = detector.filter(|detector| detector.has_tpc()).map(|detector| &detector.tpc);
        let placer = Placer { detector, chamber: tpc.map(Chamber::new), events: &events };
        let mut points = Vec::new();
        let tracks = chosen.iter().map(|track| placer.track(track, found, &mut points, verdicts)).collect();

        let mut used = [found.tpc.used(), found.its.used()];
        found.loose.iter().flat_map(|loose| loose.hits.all()).for_each(|&hit| used[1][hit as usize] = true);
        let tables = [&found.tpc, &found.its].into_iter().zip(&used);
        let tables = tables.filter_map(|(part, used)| Some((part.hits.as_ref()?, used)));
        let unused = tables
            .flat_map(|(hits, used)| (0..used.len()).filter(|&hit| !used[hit]).map(move |hit| (hits, hit)));
        let moment = |hits: &Hits, hit| placer.moment(hits.ids.event(hit), placer.time(hits, hit));
        let near = unused.clone().filter_map(|(hits, hit)| Some((hits, hit, moment(hits, hit)?)));
        let (mut spare, mut moments, mut drifting) = (Vec::new(), Vec::new(), 0);
        for (hits, hit, moment) in near.clone().step_by(near.count().div_ceil(MOST_UNUSED).max(1)) {
            let is_drifting = placer.is_drifting(hits);
            let Some(position) = placer.position(hits, hit, if is_drifting { moment } else { 0.0 }) else {
                continue;
            };
            spare.push(position);
            moments.extend((moment as f32).to_le_bytes());
            drifting += usize::from(is_drifting);
        }
        sampled.unused_hits = Shown { shown: spare.len(), of: unused.count() };

        let vertices = found.vertices.iter().flatten().filter_map(|vertex| {
            let ([x, y, z], moment) = (vertex.position, placer.moment(vertex.key.event, vertex.time)?);
            Some([x, y, z, moment, vertex.tracks].map(|number| number as f32))
        });
        let vertices =
            Vec::from_iter(vertices.clone().step_by(vertices.count().div_ceil(MOST_VERTICES).max(1)));
        sampled.vertices = Shown { shown: vertices.len(), of: found.vertices.as_ref().map_or(0, Vec::len) };

        let drifts = found.tpc.hits.as_ref().filter(|hits| placer.is_drifting(hits));
        let arrivals = drifts
            .filter(|_| all.is_empty())
            .into_iter()
            .flat_map(|hits| (0..hits.ids.count).map(move |hit| (hits, hit)));
        let times =
            all.iter().map(|track| track.time).chain(arrivals.map(|(hits, hit)| placer.time(hits, hit)));
        let (first, last) = extremes(times.clone());
        Self {
            sampled,
            outline: detector
                .map(|detector| Outline::new(detector, silicon_reach(found)))
                .unwrap_or_default(),
            bz: detector.map_or(0.0, |detector| detector.field.bz),
            drift: drifts.and(tpc).map(|tpc| [tpc.drift_length, tpc.drift_velocity]),
            timeline: (events.is_empty() && last > first)
                .then(|| Histogram::new(Axis::covering(times.clone(), 400), times)),
            events: events.iter().map(i64::to_string).collect(),
            tracks,
            hits: Packed::new(&points),
            unused: Packed::new(&spare),
            unused_moments: BASE64_STANDARD.encode(moments),
            drifting,
            vertices,
        }
    }
}

/// The greatest radius and |z| of the silicon hits.
fn silicon_reach(found: &Found) -> [f32; 2] {
    let Some(Hits { positions: Positions::Points(points), .. }) = &found.its.hits else { return [1.0; 2] };
    let grow = |[radius, length]: [f32; 2], &Point { position: [x, y, z], .. }| {
        [radius.max(x.hypot(y)), length.max(z.abs())]
    };
    points.iter().fold([0.0; 2], grow)
}
