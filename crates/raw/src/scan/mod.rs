//! Reads the headers of a part's pages, and lists those that the device is to decode.

mod gaps;
mod order;

use driftline_tpc::MAX_TIME_BINS;

use self::gaps::Gaps;
use self::order::{longest_sequence, worth_decoding};
use crate::cabling::home_cards;
use crate::chamber::{ORBIT, STREAMS, TIME_BIN, stream_rows};
use crate::decode::page::{Job, MOST_SPILL};
use crate::header::{HEADER_BYTES, Header, Payload};
use crate::pages::Part;
use crate::report::{Flaw, Losses, Spot};
use crate::survey::Survey;
use crate::words::Slot;

/// The earlier pages that may hold some of a page's first time bin. One is usual.
const MOST_SHARERS: usize = 15;

/// What the headers of one stream tell.
#[derive(Default)]
pub struct Scan {
    /// Their places are still to be given.
    pub jobs: Vec<Job>,
    /// Of each job.
    pub spots: Vec<Spot>,
    pub losses: Losses,
}

/// A page whose headers are sound.
#[derive(Clone, Copy)]
struct Page {
    spot: Spot,
    slot: Slot,
    header: Header,
    /// None if it is empty.
    payload: Option<Payload>,
}

/// `stream` counts within the part's sector.
pub fn scan(part: &Part, stream: usize, survey: &Survey, neighbour: Option<Header>) -> Scan {
    let mut scan = Scan::default();
    let pages = scan.sound_pages(part, stream, survey, neighbour);
    let mut jobs = Vec::with_capacity(pages.len());
    for (at, page) in pages.iter().enumerate() {
        match job(page, pages.get(at + 1), survey) {
            Ok(job) => jobs.extend(job.map(|job| (page.spot, job))),
            Err(flaw) => scan.losses.drop_page(page.spot, flaw),
        }
    }
    let times: Vec<_> = jobs.iter().map(|(_, job)| (job.first_time, job.last_time)).collect();
    // The device notes a dense page's content only in its first and last bin, which cannot settle an overlap.
    let in_order = if survey.version.is_dense() { longest_sequence(&times) } else { worth_decoding(&times) };
    for ((spot, job), is_in_order) in jobs.into_iter().zip(in_order) {
        let latest = scan.jobs.iter().rev().take(MOST_SHARERS + 1);
        let sharers = latest.take_while(|other| other.last_time >= job.first_time).count();
        if is_in_order && sharers <= MOST_SHARERS {
            scan.jobs.push(Job { sharers: sharers as u8, ..job });
            scan.spots.push(spot);
        } else {
            scan.losses.drop_page(spot, Flaw::Order);
        }
    }
    scan
}

impl Scan {
    fn sound_pages(
        &mut self,
        part: &Part,
        stream: usize,
        survey: &Survey,
        neighbour: Option<Header>,
    ) -> Vec<Page> {
        let (slots, mut gaps) = (part.slots(stream), Gaps::new(survey.habits, neighbour));
        let spot = |page: usize| Spot { sector: part.sector, stream: stream as u32, page: page as u32 };
        // Each header is a cache miss. In a loop of their own, they are fetched side by side.
        let headers: Vec<_> = slots.iter().map(|&slot| Header::read(part.page(slot))).collect();
        let mut pages = Vec::with_capacity(slots.len());
        for (number, (&slot, header)) in slots.iter().zip(headers).enumerate() {
            let (spot, bytes) = (spot(number), part.page(slot));
            if header.is_sound(bytes.len()) && header.is_monitor() {
                self.losses.monitor_pages += 1;
                continue;
            }
            match checked(header, bytes, part.sector as usize * STREAMS + stream, survey) {
                Ok(payload) => {
                    self.losses.miss_pages(spot, gaps.before(header));
                    pages.push(Page { spot, slot, header, payload });
                }
                Err(flaw) => {
                    gaps.pass_damaged();
                    self.losses.drop_page(spot, flaw);
                }
            }
        }
        self.losses.miss_pages(spot(slots.len()), gaps.at_end());
        pages
    }
}

/// `stream` counts over all sectors.
fn checked(header: Header, bytes: &[u8], stream: usize, survey: &Survey) -> Result<Option<Payload>, Flaw> {
    let require = |holds: bool, flaw| if holds { Ok(()) } else { Err(flaw) };
    require(header.is_sound(bytes.len()), Flaw::Header)?;
    let is_in_frame = header.orbit.wrapping_sub(survey.first_orbit) < survey.orbits;
    if header.is_empty() {
        return Ok(None);
    }
    require(header.stream == stream, Flaw::Source)?;
    require(header.link == survey.version.link(), Flaw::Version)?;
    let payload = header.payload(bytes).ok_or(Flaw::Header)?;
    require(payload.version == survey.version as u8, Flaw::Version)?;
    require(payload.unit == stream / 2, Flaw::Source)?;
    require(is_in_frame, Flaw::Orbit)?;
    Ok(Some(payload))
}

/// None for a page in which no data start.
fn job(page: &Page, next: Option<&Page>, survey: &Survey) -> Result<Option<Job>, Flaw> {
    let Page { spot, slot, header, payload: Some(payload) } = *page else { return Ok(None) };
    if payload.records == 0 {
        return if payload.samples == 0 { Ok(None) } else { Err(Flaw::Count) };
    }
    let crossing = header.orbit.wrapping_sub(survey.first_orbit) * ORBIT;
    let first_time = (crossing + payload.offset) / TIME_BIN;
    if payload.offset >= 2 * ORBIT || first_time + payload.span >= MAX_TIME_BINS {
        return Err(Flaw::Time);
    }
    let follows = |next: &&Page| {
        payload.continues
            && (next.header.orbit, next.header.counter) == (header.orbit, header.counter.wrapping_add(1))
    };
    let spill = next.filter(follows).and_then(|next| Some((next.slot, next.payload?.first - HEADER_BYTES)));
    let is_cut = payload.continues && spill.is_none();
    let (spill_start, spill) = spill.map_or((0, 0), |(slot, bytes)| {
        (slot.word + HEADER_BYTES as u32 / 4, (bytes as u32).min(MOST_SPILL))
    });
    // The count sizes the output, so it must not pass what the bytes can hold.
    let most_samples = ((payload.end - payload.first) as u32 + spill) * 8 / 10;
    if payload.samples > most_samples && !is_cut {
        return Err(Flaw::Count);
    }
    let rows = stream_rows(spot.stream as usize);
    Ok(Some(Job {
        start: slot.word,
        spill_start,
        place: 0,
        crossing,
        first_time,
        last_time: first_time + payload.span,
        home_cards: home_cards(spot.stream as usize),
        first: payload.first as u16,
        end: payload.end as u16,
        spill: spill as u16,
        records: payload.records as u16 - u16::from(is_cut),
        samples: payload.samples.min(most_samples) as u16,
        is_cut: is_cut.into(),
        stream: spot.stream as u8,
        first_row: rows.start as u8,
        rows: rows.len() as u8,
        sharers: 0,
    }))
}
