//! Judges the tracks of one tracker by the labels of their hits.

use std::collections::HashMap;

use rayon::prelude::*;

use super::cuts::Criteria;
use super::labels::{Labels, RowSets};
use super::part::{Fate, Found, Judged, Stage};
use super::particles::Particle;
use super::{Population, Verdict};
use crate::read::{Fit, Key, Tracks};

/// How far each particle reaches in a tracker: in pad rows or layers, or in hits if those are unknown.
pub(super) struct Reach {
    /// By its signals.
    pub rows: Vec<u32>,
    /// By its hits or clusters.
    measured: Vec<u32>,
    hits: Vec<u32>,
    /// The rows of the detector, if known.
    pub extent: Option<u32>,
}

impl Reach {
    pub fn new(labels: &Labels, particles: usize) -> Self {
        let (mut hits, mut sets) = (vec![0; particles], RowSets::default());
        for hit in 0..labels.ids.count {
            for &particle in labels.owners.of(hit) {
                hits[particle as usize] += 1;
                labels.rows.iter().for_each(|rows| sets.insert(particle, rows[hit]));
            }
        }
        let sets = labels.rows.is_some().then_some(&sets);
        let sizes = |sets: Option<&RowSets>| sets.map_or_else(|| hits.clone(), |sets| sets.sizes(particles));
        let signals = labels.signals.as_ref().or(sets);
        Self { rows: sizes(signals), measured: sizes(sets), extent: signals.map(RowSets::extent), hits }
    }

    /// The median over accepted primaries, each weighted by its reach, so that stubs hardly count.
    pub fn typical(&self, population: &Population) -> u32 {
        let mut rows = Vec::from_iter(population.accepted_primaries().map(|particle| self.rows[particle]));
        rows.sort_unstable();
        let (all, mut sum) = (rows.iter().map(|&rows| u64::from(rows)).sum::<u64>(), 0);
        let is_median = |&rows: &u32| {
            sum += u64::from(rows);
            2 * sum > all
        };
        rows.into_iter().find(is_median).unwrap_or(0)
    }
}

/// What the labels say of one track.
struct Vote {
    /// The particle of most of its hits.
    leader: Option<usize>,
    is_counted: bool,
    is_pure: bool,
    rows: u32,
}

impl Vote {
    fn new(hits: &[u32], labels: &Labels, particles: &[Particle], criteria: Criteria) -> Self {
        fn distinct<T: Ord>(mut values: Vec<T>) -> Vec<T> {
            values.sort_unstable();
            values.dedup();
            values
        }
        let hits = distinct(hits.to_vec());
        let mut owners = Vec::from_iter(hits.iter().flat_map(|&hit| labels.owners.of(hit as usize)).copied());
        owners.sort_unstable();
        let votes = owners.chunk_by(u32::eq).map(|run| (run.len(), run[0] as usize));
        let best = votes.max_by_key(|&(votes, particle)| (votes, particles[particle].key));
        let rows = |rows: &Vec<u16>| distinct(hits.iter().map(|&hit| rows[hit as usize]).collect()).len();
        let is_counted = hits.len() >= criteria.min_hits as usize;
        let is_enough = |(votes, _)| votes as f64 >= criteria.purity * hits.len() as f64;
        Self {
            leader: best.map(|(_, particle)| particle),
            is_counted,
            is_pure: is_counted && best.is_some_and(is_enough),
            rows: labels.rows.as_ref().map_or(hits.len(), rows) as u32,
        }
    }
}

/// What the tracks have of one particle.
#[derive(Clone, Copy, Default)]
struct Haul {
    pure_tracks: u32,
    /// The pure track with most rows.
    best: Option<usize>,
    leads_impure: bool,
    hits_on_others: u32,
}

pub(super) struct Tracker {
    pub criteria: Criteria,
    pub reach: Reach,
    tracks: Tracks,
    votes: Vec<Vote>,
    hauls: Vec<Haul>,
}

impl Tracker {
    pub fn new(
        tracks: Tracks,
        labels: &Labels,
        reach: Reach,
        criteria: Criteria,
        particles: &[Particle],
    ) -> Self {
        let vote = |track| Vote::new(tracks.hits.of(track), labels, particles, criteria);
        let votes: Vec<_> = (0..tracks.keys.len()).into_par_iter().map(vote).collect();
        let mut hauls = vec![Haul::default(); particles.len()];
        for (track, vote) in votes.iter().enumerate().filter(|(_, vote)| vote.is_counted) {
            let Some(leader) = vote.leader else { continue };
            let haul = &mut hauls[leader];
            haul.leads_impure |= !vote.is_pure;
            haul.pure_tracks += u32::from(vote.is_pure);
            if vote.is_pure && haul.best.is_none_or(|best| votes[best].rows <= vote.rows) {
                haul.best = Some(track);
            }
            let owners = tracks.hits.of(track).iter().flat_map(|&hit| labels.owners.of(hit as usize));
            for other in owners.map(|&owner| owner as usize).filter(|&owner| owner != leader) {
                hauls[other].hits_on_others += 1;
            }
        }
        Self { criteria, reach, tracks, votes, hauls }
    }

    pub fn can_find(&self, particle: usize) -> bool {
        self.reach.rows[particle] >= self.criteria.min_rows
    }

    pub fn has_pure_track(&self, particle: usize) -> bool {
        self.hauls[particle].best.is_some()
    }

    /// The particle that most hits of a track are of, and whether the track is pure.
    pub fn leader(&self, key: Key) -> Option<(usize, bool)> {
        let vote = &self.votes[self.tracks.find(key)?];
        Some((vote.leader?, vote.is_pure))
    }

    /// The particle of a pure track.
    pub fn owner(&self, key: Key) -> Option<usize> {
        self.leader(key).and_then(|(particle, is_pure)| is_pure.then_some(particle))
    }

    pub fn judged<'a>(&self, fit: impl Fn(Key) -> Option<&'a Fit>) -> Vec<Judged<'a>> {
        let counted = self.tracks.keys.iter().zip(&self.votes).filter(|(_, vote)| vote.is_counted);
        counted
            .map(|(&key, vote)| Judged { fit: fit(key), leader: vote.leader, is_fake: !vote.is_pure })
            .collect()
    }

    pub fn fate<'a>(&self, particle: usize, fit: impl Fn(Key) -> Option<&'a Fit>) -> Fate<'a> {
        let (haul, all_rows) = (self.hauls[particle], f64::from(self.reach.rows[particle]));
        let covers = |rows: u32| f64::from(rows) >= self.criteria.coverage * all_rows;
        if let Some(best) = haul.best.filter(|&best| covers(self.votes[best].rows)) {
            let (fit, rows) = (fit(self.tracks.keys[best]), self.votes[best].rows);
            let coverage = (f64::from(rows) / all_rows).min(1.0);
            return Ok(Found { fit, is_cloned: haul.pure_tracks > 1, rows, coverage });
        }
        Err(match haul.pure_tracks {
            _ if !covers(self.reach.measured[particle]) => Stage::NoClusters,
            2.. => Stage::Split,
            _ if haul.leads_impure => Stage::Impure,
            _ if 2 * haul.hits_on_others >= self.reach.hits[particle] => Stage::Absorbed,
            1 => Stage::Short,
            0 => Stage::NotFound,
        })
    }

    /// For each track that counts.
    pub fn verdicts(&self, particles: &[Particle]) -> HashMap<Key, Verdict> {
        let verdict = |track: usize, vote: &Vote| Verdict {
            name: match vote.leader {
                Some(leader) if self.hauls[leader].best == Some(track) => "good",
                _ if vote.is_pure => "clone",
                _ => "fake",
            },
            particle_id: vote.leader.map(|leader| particles[leader].key.id.to_string()),
            true_pt: vote.leader.map(|leader| particles[leader].birth.pt() as f32),
        };
        let counted = self.votes.iter().enumerate().filter(|(_, vote)| vote.is_counted);
        counted.map(|(track, vote)| (self.tracks.keys[track], verdict(track, vote))).collect()
    }
}
