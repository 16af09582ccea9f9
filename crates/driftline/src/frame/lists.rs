//! The user's own lists of the hits on each track.

use driftline_io::{Batch, Error, Flaw};
use rayon::prelude::*;

use super::ids::Index;
use super::pack::{Packed, ids};
use super::source::Given;

/// One row of a table of lists.
pub(super) struct Entry {
    track: i64,
    hit: i64,
    leg: u32,
}

/// The lists, by event and then by their track's id.
pub(super) struct Lists {
    pub(super) track_ids: Vec<i64>,
    pub(super) starts: Vec<u32>,
    /// Each list in the order of its file.
    pub(super) members: Vec<Member>,
}

#[derive(Clone, Copy)]
pub(super) struct Member {
    track: i64,
    /// The row of the table of lists.
    entry: u32,
    /// The row of the table of hits.
    pub(super) row: u32,
    pub(super) leg: u32,
}

/// The table that lists refer to.
pub(super) struct Hits<'a> {
    pub(super) table: &'a Given,
    pub(super) index: &'a Index,
    /// The rank of each row's event.
    pub(super) ranks: &'a [u32],
    /// The value of each rank; empty if the frame has no events.
    pub(super) events: &'a [i64],
}

pub(super) fn pack(batch: &Batch) -> Result<(Vec<Entry>, Vec<u64>), Flaw> {
    let hit_column = if batch.has("hit_id") { "hit_id" } else { "cluster_id" };
    let (tracks, hits) = (ids(batch, "track_id")?, ids(batch, hit_column)?);
    let legs = match batch.has("leg") {
        true => batch.integers("leg", 0..=u16::MAX.into(), "the range of a leg")?,
        false => vec![0; batch.rows()],
    };
    let entry = |i: usize| Entry { track: tracks[i], hit: hits[i], leg: legs[i] as u32 };
    Ok(((0..batch.rows()).map(entry).collect(), Vec::new()))
}

impl Hits<'_> {
    /// The row that an id names. `event` is the one that its list gives.
    fn find(&self, id: i64, event: Option<i64>) -> Result<u32, String> {
        let file = self.table.source.path().display();
        let event = event.filter(|_| !self.events.is_empty());
        let rank = event.and_then(|event| self.events.binary_search(&event).ok());
        let found = match self.table.ids {
            Some(_) => self.index.find(id, rank.map(|rank| rank as u32)),
            None => [u32::try_from(id).ok().filter(|&row| u64::from(row) < self.table.rows()), None],
        };
        match (found, event) {
            ([None, _], _) if self.table.ids.is_some() => Err(format!("{file} has no id {id}")),
            ([None, _], _) => {
                Err(format!("{id} is none of the {} rows of {file}, from 0", self.table.rows()))
            }
            ([Some(row), _], Some(event)) if self.event_of(row) != event => {
                Err(format!("{id} is in event {} of {file}, not in event {event}", self.event_of(row)))
            }
            ([Some(_), Some(_)], _) => {
                Err(format!("{id} is an id in several events of {file}; add an `event` column"))
            }
            ([Some(row), None], _) => Ok(row),
        }
    }

    fn event_of(&self, row: u32) -> i64 {
        self.events[self.ranks[row as usize] as usize]
    }

    /// Why a list is refused, and for which of its entries.
    fn fault(&self, list: &[Member], longest: u32, lists: &Given) -> Option<(u32, String)> {
        let (first, track) = (list[0], list[0].track);
        if let Some(extra) = list.get(longest as usize) {
            return Some((
                extra.entry,
                format!("track {track} has {} hits; the limit is {longest}", list.len()),
            ));
        }
        let rank = |member: &Member| self.ranks[member.row as usize];
        if let Some(stray) = list.iter().find(|member| rank(member) != rank(&first)) {
            let (one, other) = (self.event_of(first.row), self.event_of(stray.row));
            let rule = "a track lies in one event, and its id must differ over the whole table";
            return Some((
                stray.entry,
                format!("track {track} has hits in events {one} and {other}; {rule}"),
            ));
        }
        let mut rows: Vec<_> = list.iter().map(|member| (member.row, member.entry)).collect();
        rows.sort_unstable();
        let pair = rows.windows(2).find(|pair| pair[0].0 == pair[1].0)?;
        let (id, earlier) = (self.table.id(pair[0].0), lists.place(pair[0].1.into()));
        Some((pair[1].1, format!("track {track} has {id} twice: also at {earlier}")))
    }
}

impl Lists {
    /// Finds the hits that `batches`, the rows of `table`, name. No list may be longer than `longest`.
    pub(super) fn resolve(
        table: &Given,
        batches: Vec<Packed<Vec<Entry>>>,
        hits: &Hits,
        longest: u32,
    ) -> Result<Self, Error> {
        let column = Some(table.source.kind.columns(table.source.dialect).needed[1]);
        let refuse = |(entry, cause): (u32, String)| table.error_at(entry.into(), column, cause);
        let mut members = members(batches, hits).map_err(refuse)?;
        members.par_sort_by_key(|member| member.track);
        let mut lists: Vec<_> = members.chunk_by(|a, b| a.track == b.track).collect();
        if let Some(fault) = lists.par_iter().find_map_first(|list| hits.fault(list, longest, table)) {
            return Err(refuse(fault));
        }
        lists.sort_by_key(|list| hits.ranks[list[0].row as usize]);
        let ends = lists.iter().scan(0, |end, list| {
            *end += list.len() as u32;
            Some(*end)
        });
        Ok(Self {
            track_ids: lists.iter().map(|list| list[0].track).collect(),
            starts: [0].into_iter().chain(ends).collect(),
            members: lists.concat(),
        })
    }
}

/// In the order of the file; or else the first entry that names no hit, and why.
fn members(batches: Vec<Packed<Vec<Entry>>>, hits: &Hits) -> Result<Vec<Member>, (u32, String)> {
    let firsts = batches.iter().scan(0, |end, batch| Some(std::mem::replace(end, *end + batch.count)));
    let firsts: Vec<_> = firsts.collect();
    let resolve = |(batch, first): (Packed<Vec<Entry>>, usize)| {
        let member = |(i, &Entry { track, hit, leg }): (usize, &Entry)| {
            let run = batch.events.get(batch.events.partition_point(|run| run.end <= i));
            let entry = (first + i) as u32;
            let row = hits.find(hit, run.map(|run| run.event)).map_err(|cause| (entry, cause))?;
            Ok(Member { track, entry, row, leg })
        };
        batch.rows.iter().enumerate().map(member).collect::<Result<Vec<_>, _>>()
    };
    let parts: Vec<_> = batches.into_par_iter().zip(firsts).map(resolve).collect();
    Ok(parts.into_iter().collect::<Result<Vec<_>, _>>()?.concat())
}
