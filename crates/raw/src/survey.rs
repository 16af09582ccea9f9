//! What kind of pages a frame has. A few from each stream vote, so that no damaged page decides.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use driftline_tpc::MAX_TIME_BINS;

use crate::chamber::{ORBIT, STREAMS, TIME_BIN};
use crate::error::{Error, Result};
use crate::header::{HEADER_BYTES, HEADER_VERSIONS, Header};
use crate::version::{DENSE_LINK, ROW_LINK, SPARSE_LINK, Version};

/// Pages of each stream that vote on the version.
const VOTERS: usize = 4;
/// The longest frame that O2 makes.
const USUAL_ORBITS: u32 = 256;

/// What a file says of its frame, beside the pages.
#[derive(Clone, Copy, Debug, Default)]
pub struct Stated {
    pub first_orbit: Option<u32>,
    pub orbits: Option<u32>,
}

/// Which signs of a missing page a frame's writer gives. Simulated pages lack some.
#[derive(Clone, Copy, Debug)]
pub struct Habits {
    pub counts_packets: bool,
    pub closes_orbits: bool,
    pub fills_streams: bool,
    /// The orbits in which nearly all streams start and end, if the writer closes orbits.
    pub first_orbit: Option<u32>,
    pub last_orbit: Option<u32>,
}

#[derive(Clone, Copy, Debug)]
pub struct Survey {
    pub version: Version,
    pub first_orbit: u32,
    pub orbits: u32,
    pub habits: Habits,
}

/// A page's vote. Of equally common ones, the first wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Vote {
    Known(Version),
    Payload { link: u8, number: u8 },
    Header(u8),
    Damaged,
}

fn commonest<T: Ord + Copy>(votes: impl Iterator<Item = T>) -> Option<T> {
    let mut counts = BTreeMap::new();
    votes.for_each(|vote| *counts.entry(vote).or_insert(0_usize) += 1);
    counts.into_iter().min_by_key(|&(_, count)| Reverse(count)).map(|(vote, _)| vote)
}

fn mostly(votes: impl Iterator<Item = bool>) -> bool {
    commonest(votes) == Some(true)
}

/// What nine in ten agree on.
fn usual<T: Ord + Copy>(votes: impl Iterator<Item = T> + Clone) -> Option<T> {
    let others = |winner: T| votes.clone().filter(|&vote| vote != winner).count();
    commonest(votes.clone()).filter(|&winner| 10 * others(winner) <= votes.clone().count())
}

fn vote(page: &[u8]) -> Option<Vote> {
    let header = Header::read(page);
    if !header.is_sound(page.len()) {
        let is_other = usize::from(page[1]) == HEADER_BYTES && !HEADER_VERSIONS.contains(&header.version);
        return Some(if is_other { Vote::Header(header.version) } else { Vote::Damaged });
    }
    let of_payload = |number| {
        Version::of(header.link, number).map_or(Vote::Payload { link: header.link, number }, Vote::Known)
    };
    let vote = header.payload(page).map_or(Vote::Damaged, |payload| of_payload(payload.version));
    (!header.is_empty() && !header.is_monitor()).then_some(vote)
}

pub fn refusal_of_header(version: u8) -> Error {
    Error::Unsuited(format!("the raw data headers are of version {version}; only versions 6 and 7 are read"))
}

fn elect(votes: Vec<Vote>) -> Result<Version> {
    const READ: &str = "only versions 1 and 2 (row-based, link 15) and 4 and 5 (dense, link 22) are read";
    let refuse = |what: String| Err(Error::Unsuited(format!("the pages are {what}; {READ}")));
    match commonest(votes.iter().copied().filter(|&vote| vote != Vote::Damaged)) {
        Some(Vote::Known(version)) => Ok(version),
        Some(Vote::Payload { link: SPARSE_LINK, .. } | Vote::Payload { number: 3, .. }) => {
            refuse("of version 3 (link-based, not dense)".into())
        }
        Some(Vote::Payload { link: link @ (ROW_LINK | DENSE_LINK), number }) => {
            refuse(format!("of version {number}, on link {link}"))
        }
        Some(Vote::Payload { link, .. }) => refuse(format!("straight from a front-end link ({link})")),
        Some(Vote::Header(version)) => Err(refusal_of_header(version)),
        // Whichever it is, every page will be found empty or be dropped.
        Some(Vote::Damaged) | None => Ok(Version::Rows),
    }
}

impl Survey {
    /// `streams` has the pages of each stream of each sector.
    pub fn new(streams: &[Vec<&[u8]>], stated: Stated) -> Result<Self> {
        let votes = streams.iter().flat_map(|pages| pages.iter().filter_map(|page| vote(page)).take(VOTERS));
        let version = elect(votes.collect())?;

        let sound = |page: &&[u8]| {
            Some(Header::read(page)).filter(|header| header.is_sound(page.len()) && !header.is_monitor())
        };
        let start = |pages: &Vec<&[u8]>| pages.iter().find_map(sound).map(|header| header.orbit);
        let first_orbit = (stated.first_orbit)
            .or_else(|| commonest(streams.iter().step_by(STREAMS).filter_map(start)))
            .or_else(|| streams.iter().filter_map(start).min());
        let orbits = stated.orbits.filter(|&orbits| orbits > 0).unwrap_or(USUAL_ORBITS);

        let counts_packets = |pages: &Vec<&[u8]>| {
            let mut packets = pages.iter().filter_map(sound).map(|header| header.packet);
            Some(packets.next()?.wrapping_add(1) == packets.next()?)
        };
        let closes = |pages: &Vec<&[u8]>| {
            (!pages.is_empty()).then(|| pages.iter().filter_map(sound).any(|header| header.closes_orbit))
        };
        let end = |pages: &Vec<&[u8]>| pages.iter().rev().find_map(sound).map(|header| header.orbit);
        let closes_orbits = mostly(streams.iter().filter_map(closes));
        let habits = Habits {
            counts_packets: mostly(streams.iter().filter_map(counts_packets)),
            closes_orbits,
            fills_streams: usual(streams.iter().map(Vec::is_empty)) == Some(false),
            first_orbit: usual(streams.iter().filter_map(start)).filter(|_| closes_orbits),
            last_orbit: usual(streams.iter().filter_map(end)).filter(|_| closes_orbits),
        };
        let orbits = orbits.min((MAX_TIME_BINS * TIME_BIN).div_ceil(ORBIT));
        Ok(Self { version, first_orbit: first_orbit.unwrap_or(0), orbits, habits })
    }
}
