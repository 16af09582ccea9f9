//! The scores of what joins tracks: matches, vertices and TRD tracklets.

use std::collections::{HashMap, HashSet};

use serde::Serialize;

use super::Population;
use super::labels::Labels;
use super::part::{Found, Judged, Part, Stage};
use super::residuals::Reference;
use super::tracker::Tracker;
use crate::read::{Fit, Fits, Key, Tracks, Vertex};
use crate::statistics::{Sorted, share};

/// Findable primaries of a findable collision.
const VERTEX_TRACKS: usize = 5;
/// How far a vertex may lie from its collision, in cm and µs.
const VERTEX_WINDOW: (f64, f64) = (0.05, 15.0);
/// In GeV. Softer particles scatter too much to be followed into a TRD.
const TRD_MIN_PT: f64 = 1.0;

/// A match is right if its two tracks are pure and of one particle.
pub(super) fn matching(combined: &Fits, [tpc, its]: [&Tracker; 2], population: &Population) -> Part {
    let (mut right, mut wrong, mut judged) = (HashMap::<_, Vec<&Fit>>::new(), HashSet::new(), Vec::new());
    for (_, fit, parts) in combined.with_parts() {
        let [Some(outer), Some(inner)] = parts else { continue };
        let owners = [tpc.owner(outer), its.owner(inner)];
        let owner = owners[0].filter(|_| owners[0] == owners[1]);
        match owner {
            Some(particle) => right.entry(particle).or_default().push(fit),
            None => wrong.extend(owners.into_iter().flatten()),
        }
        let leader = tpc.leader(outer).map(|(particle, _)| particle);
        judged.push(Judged { fit: Some(fit), leader, is_fake: owner.is_none() });
    }
    let fate = |particle| match right.get(&particle) {
        Some(fits) => {
            Ok(Found { fit: Some(fits[0]), is_cloned: fits.len() > 1, rows: 0, coverage: f64::NAN })
        }
        None if !tpc.has_pure_track(particle) => Err(Stage::NoTpcTrack),
        None if !its.has_pure_track(particle) => Err(Stage::NoItsTrack),
        None if wrong.contains(&particle) => Err(Stage::Mismatched),
        None => Err(Stage::Unmatched),
    };
    let fates = population.fates(|particle| tpc.can_find(particle) && its.can_find(particle), fate);
    Part::new(&fates, &judged, Reference::Production, population)
}

#[derive(Clone, Debug, Serialize)]
pub(super) struct Vertices {
    findable: usize,
    efficiency: f64,
    fake_rate: f64,
    z_resolution: f64,
}

impl Vertices {
    /// Each vertex goes to the collision nearest in z, and a collision keeps its nearest vertex.
    pub fn new(
        vertices: &[Vertex],
        mut collisions: Vec<Vertex>,
        tracker: &Tracker,
        all: &Population,
    ) -> Self {
        let by_event = vertices.iter().chain(&collisions).all(|vertex| vertex.key.event.is_some());
        let event = |key: Key| key.event.filter(|_| by_event);
        let mut tracks = HashMap::<_, usize>::new();
        for particle in all.accepted_primaries().filter(|&particle| tracker.can_find(particle)) {
            let particle = &all.particles[particle];
            *tracks.entry((event(particle.key), particle.collision)).or_default() += 1;
        }
        let is_findable = |key: Key| tracks.get(&(event(key), Some(key.id))) >= Some(&VERTEX_TRACKS);
        collisions.retain(|collision| !collision.position[2].is_nan());
        collisions
            .sort_by(|a, b| event(a.key).cmp(&event(b.key)).then(a.position[2].total_cmp(&b.position[2])));

        let (window, patience) = VERTEX_WINDOW;
        let mut nearest = HashMap::<Key, f64>::new();
        for vertex in vertices {
            let place =
                |collision: &Vertex| (event(collision.key), collision.position[2] - vertex.position[2]);
            let from =
                collisions.partition_point(|collision| place(collision) <= (event(vertex.key), -window));
            let close = collisions[from..]
                .iter()
                .take_while(|collision| place(collision) < (event(vertex.key), window));
            let is_apart = |collision: &Vertex| (collision.time - vertex.time).abs() >= patience;
            let offsets = close
                .filter(|collision| !is_apart(collision))
                .map(|true_one| (true_one.key, -place(true_one).1));
            if let Some((key, offset)) = offsets.min_by(|a, b| a.1.abs().total_cmp(&b.1.abs())) {
                let kept = nearest.entry(key).or_insert(offset);
                *kept = if offset.abs() < kept.abs() { offset } else { *kept };
            }
        }
        let findable = collisions.iter().filter(|collision| is_findable(collision.key)).count();
        let found = nearest.iter().filter(|(key, _)| is_findable(**key)).map(|(_, &offset)| offset);
        Self {
            findable,
            efficiency: share(found.clone().count(), findable),
            fake_rate: share(vertices.len() - nearest.len(), vertices.len()),
            z_resolution: Sorted::new(found).width(),
        }
    }
}

/// Of the tracklets of stiff primaries that have a pure TPC track.
#[derive(Clone, Debug, Serialize)]
pub(super) struct Tracklets {
    efficiency: f64,
    purity: f64,
}

impl Tracklets {
    pub fn new(lists: &Tracks, labels: &Labels, tpc: &Tracker, all: &Population) -> Self {
        let is_wanted = |&particle: &usize| {
            all.particles[particle].birth.pt() > TRD_MIN_PT && tpc.has_pure_track(particle)
        };
        let wanted = HashSet::<usize>::from_iter(all.accepted_primaries().filter(is_wanted));
        let (mut attached, mut right) = (0, Vec::new());
        for (track, &key) in lists.keys.iter().enumerate() {
            let Some(owner) = tpc.owner(key).filter(|owner| wanted.contains(owner)) else { continue };
            let tracklets = lists.hits.of(track);
            attached += tracklets.len();
            right.extend(
                tracklets.iter().filter(|&&tracklet| labels.owners.of(tracklet as usize) == [owner as u32]),
            );
        }
        let findable =
            labels.owners.all().iter().filter(|&&owner| wanted.contains(&(owner as usize))).count();
        let distinct = HashSet::<&u32>::from_iter(right.iter().copied()).len();
        Self { efficiency: share(distinct, findable), purity: share(right.len(), attached) }
    }
}
