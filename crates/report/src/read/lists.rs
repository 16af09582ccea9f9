//! Which hits each track has.

use driftline_io::Flaw;
use rayon::prelude::*;

use super::{ANY, Ids, Key, Table, events_of};
use crate::Result;

/// One list of numbers for each owner.
pub(crate) struct Lists {
    starts: Vec<usize>,
    members: Vec<u32>,
}

impl Lists {
    /// Each list keeps the order in which its members come.
    pub fn new(owners: usize, pairs: impl Iterator<Item = (u32, u32)> + Clone) -> Self {
        let mut starts = vec![0; owners + 2];
        pairs.clone().for_each(|(owner, _)| starts[owner as usize + 2] += 1);
        (2..starts.len()).for_each(|owner| starts[owner] += starts[owner - 1]);
        let mut members = vec![0; starts[owners + 1]];
        pairs.for_each(|(owner, member)| {
            let next = &mut starts[owner as usize + 1];
            members[*next] = member;
            *next += 1;
        });
        starts.pop();
        Self { starts, members }
    }

    pub fn of(&self, owner: usize) -> &[u32] {
        &self.members[self.starts[owner]..self.starts[owner + 1]]
    }

    /// The members of all.
    pub fn all(&self) -> &[u32] {
        &self.members
    }
}

/// The tracks of a table of lists, in order of id and event.
pub(crate) struct Tracks {
    pub keys: Vec<Key>,
    /// Rows of the table of hits.
    pub hits: Lists,
    /// Rows with a negative track id, as many programs mark the hits on no track.
    pub unassigned: usize,
}

impl Tracks {
    pub fn read(table: &Table, [track_id, hit_id]: [&'static str; 2], hits: &Ids) -> Result<Self> {
        // Neighbouring rows mostly belong to one track, so a batch is kept as runs.
        let batches = table.batches(&[track_id, hit_id], &["event"], |batch| {
            let (tracks, ids) = (batch.integers(track_id, ANY, "")?, batch.integers(hit_id, ANY, "")?);
            let (mut runs, mut rows) = (Vec::<(Key, u32)>::new(), Vec::with_capacity(ids.len()));
            for (at, event) in events_of(batch)?.into_iter().enumerate().filter(|&(at, _)| tracks[at] >= 0) {
                let event = batch.has("event").then_some(event);
                let found = hits.find(Key { event, id: ids[at] });
                let unknown = |cause| Flaw::new(at, hit_id, format!("{} {cause} {}", ids[at], hits.label));
                rows.push(found.map_err(unknown)? as u32);
                let key = Key { event, id: tracks[at] };
                match runs.last_mut() {
                    Some((last, length)) if *last == key => *length += 1,
                    _ => runs.push((key, 1)),
                }
            }
            Ok((runs, batch.rows() - rows.len(), rows))
        })?;
        let runs = || batches.iter().flat_map(|(runs, ..)| runs);
        let mut keys = Vec::from_iter(runs().map(|&(key, _)| key));
        keys.par_sort_unstable_by_key(order);
        keys.dedup();
        let number = |key: &Key| keys.partition_point(|other| order(other) < order(key)) as u32;
        let owners = runs().flat_map(|(key, length)| std::iter::repeat_n(number(key), *length as usize));
        let pairs = owners.zip(batches.iter().flat_map(|(.., rows)| rows).copied());
        let hits = Lists::new(keys.len(), pairs);
        Ok(Self { keys, hits, unassigned: batches.iter().map(|(_, unassigned, _)| unassigned).sum() })
    }

    /// The number of the track with this id. Events count if both tables tell them.
    pub fn find(&self, key: Key) -> Option<usize> {
        let key = Key { event: self.keys.first()?.event.and(key.event), ..key };
        let place = self.keys.partition_point(|other| order(other) < order(&key));
        let found = self.keys.get(place)?;
        (found.id == key.id && (key.event.is_none() || found.event == key.event)).then_some(place)
    }

    pub fn hits_of(&self, key: Key) -> &[u32] {
        self.find(key).map_or(&[], |track| self.hits.of(track))
    }
}

fn order(key: &Key) -> (i64, Option<i64>) {
    (key.id, key.event)
}
