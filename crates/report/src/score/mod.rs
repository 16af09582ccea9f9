//! Compares anyone's tracks with the truth.

mod barrel;
mod cuts;
mod digits;
mod labels;
mod part;
mod particles;
mod residuals;
mod tracker;

use std::collections::HashMap;
use std::path::Path;

use driftline_io::{Error, Tables};
use serde::Serialize;

use self::barrel::{Tracklets, Vertices};
use self::cuts::Acceptance;
pub use self::cuts::Cuts;
use self::labels::Labels;
use self::part::{Fate, Part};
use self::particles::{Particle, Roster};
use self::residuals::Reference;
use self::tracker::{Reach, Tracker};
use crate::read::{Fits, Key, Names, SILICON, TPC, TRD, Table, Tracks, Vertex};
use crate::statistics::Sorted;
use crate::{Format, Result};

const FORMAT: Format = Format { format: "driftline-scores", format_version: 1 };

/// Efficiency, fakes, clones, resolutions, pulls and losses. Serialise it to read them.
#[derive(Clone, Debug, Serialize)]
pub struct Scores {
    #[serde(flatten)]
    format: Format,
    acceptance: Acceptance,
    notes: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tpc: Option<Part>,
    #[serde(skip_serializing_if = "Option::is_none")]
    its: Option<Part>,
    #[serde(skip_serializing_if = "Option::is_none")]
    matching: Option<Part>,
    #[serde(skip_serializing_if = "Option::is_none")]
    vertices: Option<Vertices>,
    #[serde(skip_serializing_if = "Option::is_none")]
    trd: Option<Tracklets>,
}

impl Scores {
    /// With at most so many of each part's lost particles, primaries first.
    pub(crate) fn abridged(&self, most: usize) -> Self {
        let mut scores = self.clone();
        for part in [&mut scores.tpc, &mut scores.its, &mut scores.matching].into_iter().flatten() {
            part.lost.sort_by_key(|lost| !lost.primary);
            part.lost.truncate(most);
        }
        scores
    }
}

/// What the truth says of one track.
#[derive(Clone, Serialize)]
pub(crate) struct Verdict {
    pub name: &'static str,
    /// As text, since a page's numbers have only 53 bits.
    pub particle_id: Option<String>,
    pub true_pt: Option<f32>,
}

/// Of the TPC's tracks, and of the silicon tracker's.
pub(crate) type Verdicts = [HashMap<Key, Verdict>; 2];

struct Population {
    particles: Vec<Particle>,
    /// In order of event and id.
    accepted: Vec<usize>,
}

impl Population {
    fn new(particles: Vec<Particle>, acceptance: Acceptance) -> Self {
        let mut accepted =
            Vec::from_iter((0..particles.len()).filter(|&at| acceptance.holds(&particles[at])));
        accepted.sort_by_key(|&at| particles[at].key);
        Self { particles, accepted }
    }

    fn accepted_primaries(&self) -> impl Iterator<Item = usize> {
        self.accepted.iter().copied().filter(|&particle| self.particles[particle].is_primary)
    }

    fn fates<'a>(
        &self,
        can_find: impl Fn(usize) -> bool,
        fate: impl Fn(usize) -> Fate<'a>,
    ) -> Vec<(&Particle, Fate<'a>)> {
        let findable = self.accepted.iter().filter(|&&particle| can_find(particle));
        findable.map(|&particle| (&self.particles[particle], fate(particle))).collect()
    }
}

impl Cuts {
    /// Scores the tracks of `result`, which needs only their lists of hits, against the labels in `truth`.
    pub fn evaluate(&self, result: &Tables, truth: &Tables) -> Result<Scores> {
        Ok(self.judge(result, truth)?.0)
    }

    pub(crate) fn judge(&self, result: &Tables, truth: &Tables) -> Result<(Scores, Verdicts)> {
        if let Some(fault) = self.fault() {
            return Err(Error::new(Path::new("the cuts"), fault));
        }
        let truth = &crate::read::named(truth, result)?;
        let (roster, mut notes) = (Roster::open(truth)?, Vec::new());
        let mut read = |names, track_id, label: Labeller| {
            listed(result, truth, names, track_id, &mut notes, label, &roster)
        };
        let tpc = read(TPC, "track_id", Labels::of_tpc)?;
        let its = read(SILICON, "track_id", Labels::of_silicon)?;
        let trd = read(TRD, "tpc_track_id", Labels::of_trd)?;
        if tpc.is_none() && its.is_none() {
            let lacks = format!("has neither {} nor {}", TPC.lists, SILICON.lists);
            return Err(Error::new(
                result.label(),
                format!("cannot be scored: {}", notes.first().unwrap_or(&lacks)),
            ));
        }
        let particles = roster.finish();
        let strangers = particles.iter().filter(|particle| !particle.is_known).count();
        notes.extend(
            (strangers > 0)
                .then(|| format!("{strangers} labels name no row of `particles`, and are not findable")),
        );
        let acceptance = self.acceptance(&particles, labels::has_tpc(truth)?);
        let all = Population::new(particles, acceptance);

        let tpc = tpc.map(|(tracks, labels)| {
            let reach = Reach::new(&labels, all.particles.len());
            let rows = reach.extent.unwrap_or_else(|| reach.typical(&all));
            (Tracker::new(tracks, &labels, reach, self.of_tpc(rows), &all.particles), rows)
        });
        let its = its.map(|(tracks, labels)| {
            let reach = Reach::new(&labels, all.particles.len());
            let criteria = self.of_silicon(reach.typical(&all));
            Tracker::new(tracks, &labels, reach, criteria, &all.particles)
        });
        let (tpc, rows) = tpc.unzip();
        let (tpc, its, combined) = (tpc.as_ref(), its.as_ref(), Fits::open(result, "tracks")?);
        let vertices = Vertex::open(result, "vertices", "vertex_id")?.zip(Vertex::open(
            truth,
            "collisions",
            "collision_id",
        )?);
        let scores = Scores {
            format: FORMAT,
            acceptance,
            notes,
            tpc: tpc.zip(rows).map(|(tpc, rows)| of_tpc(tpc, rows, result, &all)).transpose()?,
            its: its.map(|its| of_silicon(its, combined.as_ref(), result, &all)).transpose()?,
            matching: combined
                .as_ref()
                .zip(tpc.zip(its))
                .map(|(fits, both)| barrel::matching(fits, both.into(), &all)),
            vertices: vertices
                .zip(its.or(tpc))
                .map(|((found, real), tracker)| Vertices::new(&found, real, tracker, &all)),
            trd: trd.zip(tpc).map(|((lists, labels), tpc)| Tracklets::new(&lists, &labels, tpc, &all)),
        };
        let verdicts = |tracker: Option<&Tracker>| tracker.map(|tracker| tracker.verdicts(&all.particles));
        Ok((scores, [tpc, its].map(|tracker| verdicts(tracker).unwrap_or_default())))
    }
}

type Labeller = fn(&Tables, &Tables, &Roster) -> Result<Option<Labels>>;

/// A tracker's lists and the labels of its hits, if there are both.
fn listed(
    result: &Tables,
    truth: &Tables,
    names: Names,
    track_id: &'static str,
    notes: &mut Vec<String>,
    label: Labeller,
    roster: &Roster,
) -> Result<Option<(Tracks, Labels)>> {
    let (Some(table), name) = (Table::open(result, names.lists)?, names.lists) else { return Ok(None) };
    let Some(labels) = label(result, truth, roster)? else {
        let truth = truth.label().display();
        notes.push(format!(
            "{truth} has no `particle_id` for what {name} lists, in a column or a table of truth"
        ));
        return Ok(None);
    };
    let tracks = Tracks::read(&table, [track_id, names.hit_id], &labels.ids)?;
    if tracks.unassigned > 0 {
        notes.push(format!(
            "{} rows of {name} have a negative {track_id}, and count as on no track",
            tracks.unassigned
        ));
    }
    let unlabelled =
        tracks.hits.all().iter().filter(|&&hit| labels.owners.of(hit as usize).is_empty()).count();
    if 2 * unlabelled > tracks.hits.all().len() {
        notes.push(format!(
            "most of what {name} lists belongs to no particle; is the truth of another frame?"
        ));
    }
    Ok(Some((tracks, labels)))
}

fn of_tpc(tpc: &Tracker, rows: u32, result: &Tables, all: &Population) -> Result<Part> {
    let fits = Fits::open(result, TPC.fits)?;
    let fit = |key| fits.as_ref()?.get(key);
    let fates = all.fates(|particle| tpc.can_find(particle), |particle| tpc.fate(particle, fit));
    // Pions at the minimum of ionisation, on long tracks.
    let dedx = fates.iter().filter_map(|(particle, fate)| {
        let (found, momentum) = (fate.as_ref().ok()?, particle.birth.pt().hypot(particle.birth.momentum[2]));
        let is_pion = particle.is_primary && particle.pdg.abs() == 211.0 && (0.4..=0.6).contains(&momentum);
        (is_pion && f64::from(found.rows) >= 0.785 * f64::from(rows)).then_some(found.fit?.dedx)
    });
    let dedx = Sorted::new(dedx);
    let mut part = Part::new(&fates, &tpc.judged(fit), Reference::FirstPadRow, all);
    (part.criteria, part.dedx_resolution) = (Some(tpc.criteria), Some(dedx.width() / dedx.median()));
    Ok(part)
}

fn of_silicon(its: &Tracker, combined: Option<&Fits>, result: &Tables, all: &Population) -> Result<Part> {
    let fits = Fits::open(result, SILICON.fits)?;
    // With no TPC, `tracks` has the same tracks at their vertices, where the truth is.
    let alone = combined.filter(|combined| combined.rows.iter().all(|fit| fit.tpc_track.is_none()));
    let at_vertex =
        alone.into_iter().flat_map(Fits::with_parts).filter_map(|(_, fit, [_, key])| Some((key?, fit)));
    let at_vertex = HashMap::<_, _>::from_iter(at_vertex);
    let fit = |key| at_vertex.get(&key).copied().or_else(|| fits.as_ref()?.get(key));
    let fates = all.fates(|particle| its.can_find(particle), |particle| its.fate(particle, fit));
    let mut part = Part::new(&fates, &its.judged(fit), Reference::Production, all);
    part.criteria = Some(its.criteria);
    Ok(part)
}
