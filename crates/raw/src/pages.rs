//! A frame's pages in pinned memory.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use driftline_runtime::Device;
use driftline_tpc::{CodedDigits, Digit, Input};
use rayon::prelude::*;

use crate::chamber::{Chamber, REGIONS, STREAMS, region_rows};
use crate::decode::page::Job;
use crate::decode::{Batch, Tables};
use crate::error::{Error, Result};
use crate::header::{Header, PAGE_BYTES};
use crate::report::{Losses, Report};
use crate::scan::{Scan, scan};
use crate::survey::{Stated, Survey};
use crate::words::{Slot, Words};
use crate::{Cabling, SOURCES, Version};

/// Bytes of pages in one transfer, and the part of the device's memory that they may be. Their digits take about
/// three times as much.
const USUAL_BYTES: u64 = 32 << 20;
const BUDGET_PER_PART: u64 = 160;
/// The most that one region may have, which keeps its digits' places within 32 bits.
const MOST_REGION_PAGES: usize = 1 << 17;

/// Whole regions of one sector.
pub struct Part {
    pub sector: u32,
    regions: Range<usize>,
    words: Words,
    /// For each of its streams.
    slots: Vec<Vec<Slot>>,
}

impl Part {
    fn streams(&self) -> Range<usize> {
        2 * self.regions.start..2 * self.regions.end
    }

    pub fn slots(&self, stream: usize) -> &[Slot] {
        &self.slots[stream - self.streams().start]
    }

    pub fn page(&self, slot: Slot) -> &[u8] {
        self.words.page(slot)
    }
}

/// The pages of a file, before they are read.
pub(crate) trait Shelved: Sync {
    /// The size of each page of a stream, which counts over all sectors. Each is whole words, and holds a header.
    fn sizes(&self, stream: usize) -> impl ExactSizeIterator<Item = u32>;

    /// Fills `bytes` with the pages of these streams.
    fn read(&self, streams: Range<usize>, bytes: &mut [u8]) -> Result<()>;

    /// The pages of these streams and their slots, if the device can read them where they lie.
    fn lend(&self, _streams: Range<usize>) -> Option<(Words, Vec<Vec<Slot>>)> {
        None
    }
}

/// A frame's pages, as they came, in the memory that a device reads fastest.
pub struct Pages {
    device: Device,
    chamber: Chamber,
    parts: Vec<Part>,
    survey: Survey,
    tables: Arc<Tables>,
    /// Of each region.
    rows: [Range<u32>; REGIONS],
    /// What never reached a stream.
    losses: Losses,
}

/// One run through a frame's pages.
pub struct Decoding {
    /// For the TPC's chain.
    pub input: Input,
    /// The samples that the pages with sound headers announce.
    pub samples: u64,
    batches: Vec<Arc<Batch>>,
    losses: Losses,
}

/// Each part's sector and regions.
fn plan(shelved: &impl Shelved, sectors: u32, usual_bytes: u64) -> Result<Vec<(u32, Range<usize>)>> {
    let mut parts: Vec<(u32, Range<usize>)> = Vec::new();
    let mut filled = 0;
    for (sector, region) in (0..sectors).flat_map(|sector| (0..REGIONS).map(move |region| (sector, region))) {
        let sizes = [0, 1].map(|end| shelved.sizes(sector as usize * STREAMS + 2 * region + end));
        let pages: usize = sizes.iter().map(ExactSizeIterator::len).sum();
        if pages > MOST_REGION_PAGES {
            return Err(Error::Unsuited(format!(
                "region {region} of sector {sector} has {pages} pages, more than the limit of {MOST_REGION_PAGES}; \
                 split the frame"
            )));
        }
        let bytes: u64 = sizes.into_iter().flatten().map(u64::from).sum();
        filled += bytes;
        match parts.last_mut() {
            Some((_, regions)) if region > 0 && filled <= usual_bytes => regions.end += 1,
            _ => {
                parts.push((sector, region..region + 1));
                filled = bytes;
            }
        }
    }
    Ok(parts)
}

fn read_part(device: &Device, shelved: &impl Shelved, sector: u32, regions: Range<usize>) -> Result<Part> {
    let first = sector as usize * STREAMS;
    let (streams, mut words) = (first + 2 * regions.start..first + 2 * regions.end, 0);
    if let Some((words, slots)) = shelved.lend(streams.clone()) {
        return Ok(Part { sector, regions, words, slots });
    }
    let mut slot = |bytes: u32| {
        debug_assert!(bytes as usize <= PAGE_BYTES && bytes.is_multiple_of(4));
        words += bytes / 4;
        Slot { word: words - bytes / 4, bytes }
    };
    let slots = streams.clone().map(|stream| shelved.sizes(stream).map(&mut slot).collect()).collect();
    let mut words = device.host_buffer(words as usize)?;
    shelved.read(streams, bytemuck::cast_slice_mut(&mut words))?;
    Ok(Part { sector, regions, words: Words::Copied(words.into()), slots })
}

impl Pages {
    /// `cabling` is asked only for dense pages.
    pub(crate) fn new(
        device: &Device,
        chamber: &Chamber,
        shelved: &impl Shelved,
        stated: Stated,
        losses: Losses,
        cabling: impl FnOnce() -> Result<Cabling>,
    ) -> Result<Self> {
        let plan = plan(shelved, chamber.sectors, USUAL_BYTES.min(device.memory_budget() / BUDGET_PER_PART))?;
        let read = |(sector, regions)| read_part(device, shelved, sector, regions);
        let parts: Vec<_> = plan.into_par_iter().with_max_len(1).map(read).collect::<Result<_>>()?;
        let streams = parts.iter().flat_map(|part| {
            part.slots.iter().map(|slots| slots.iter().map(|&slot| part.page(slot)).collect())
        });
        let survey = Survey::new(&streams.collect::<Vec<_>>(), stated)?;
        let cabling = survey.version.is_dense().then(cabling).transpose()?;
        device.prepare(&SOURCES)?;
        let tables = Tables::new(&device.stream()?, chamber, survey.version, cabling.as_ref())?.into();
        let rows = std::array::from_fn(|region| {
            cabling.as_ref().map_or(region_rows(region), |cabling| cabling.rows_of(region))
        });
        Ok(Self { device: device.clone(), chamber: chamber.clone(), parts, survey, tables, rows, losses })
    }

    /// That of most of its pages; any other is dropped.
    pub fn version(&self) -> Version {
        self.survey.version
    }

    /// The sectors with no page at all, as after the end of a file that was cut.
    pub fn silent_sectors(&self) -> Vec<u32> {
        let is_heard = |part: &&Part| part.slots.iter().any(|slots| !slots.is_empty());
        let heard: Vec<_> = self.parts.iter().filter(is_heard).map(|part| part.sector).collect();
        (0..self.chamber.sectors).filter(|sector| !heard.contains(sector)).collect()
    }

    /// Reads all headers, on all cores.
    pub fn scan(&self) -> Result<Decoding> {
        let streams: Vec<_> =
            self.parts.iter().flat_map(|part| part.streams().map(move |stream| (part, stream))).collect();
        let scan_one = |(at, &(part, stream)): (usize, &(&Part, usize))| {
            let before = streams[at - stream..at].iter().rev();
            let last_pages =
                before.filter_map(|(part, stream)| Some(part.page(*part.slots(*stream).last()?)));
            scan(part, stream, &self.survey, last_pages.map(Header::read).find(|last| !last.is_empty()))
        };
        let scans: Vec<_> = streams.par_iter().enumerate().map(scan_one).collect();

        let (mut losses, mut rest) = (self.losses.clone(), &scans[..]);
        scans.iter().for_each(|scan| losses.add(&scan.losses));
        let of_parts: Vec<_> =
            self.parts.iter().filter_map(|part| rest.split_off(..part.slots.len())).collect();
        let batches = self
            .parts
            .par_iter()
            .zip(of_parts)
            .filter_map(|(part, scans)| self.batch(part, scans).transpose());
        let batches: Vec<_> = batches.collect::<Result<_>>()?;

        // A sequence in time starts with its first page, and ends with its last.
        let first_time = scans.iter().filter_map(|scan| Some(scan.jobs.first()?.first_time)).min();
        let last = Digit {
            line: self.chamber.line(self.chamber.sectors, 0) - 1,
            time: scans.iter().filter_map(|scan| Some(scan.jobs.last()?.last_time)).max().unwrap_or(0),
            pad: self.chamber.pads.iter().max().map_or(0, |&pads| pads as u16 - 1),
            charge: self.tables.charge_bits,
        };
        let parts = batches.iter().map(|batch| batch.clone() as Arc<dyn CodedDigits>).collect();
        let input = Input::coded_digits(parts, first_time.unwrap_or(0), last)?;
        let samples = batches.iter().map(|batch| u64::from(batch.places)).sum();
        Ok(Decoding { input, samples, batches, losses })
    }

    /// None if the part has no page to decode.
    fn batch(&self, part: &Part, scans: &[Scan]) -> Result<Option<Arc<Batch>>> {
        let spots: Vec<_> = scans.iter().flat_map(|scan| &scan.spots).copied().collect();
        if spots.is_empty() {
            return Ok(None);
        }
        let (mut jobs, mut places) = (self.device.host_buffer(spots.len())?, 0);
        for (to, job) in jobs.iter_mut().zip(scans.iter().flat_map(|scan| &scan.jobs)) {
            *to = Job { place: places, ..*job };
            places += u32::from(job.samples);
        }
        let (rows, last_row) = (&self.rows[part.regions.clone()], self.chamber.rows - 1);
        let first = rows.iter().fold(last_row, |first, rows| first.min(rows.start));
        let last = rows.iter().fold(first, |last, rows| last.max(rows.end - 1)).min(last_row);
        let first_line = self.chamber.line(part.sector, 0);
        Ok(Some(Arc::new(Batch {
            tables: self.tables.clone(),
            words: part.words.clone(),
            jobs: jobs.into(),
            spots,
            places,
            first_line,
            lines: first_line + first..first_line + last + 1,
            verdicts: Mutex::default(),
        })))
    }
}

impl Decoding {
    /// What was dropped, once all of the input has been used.
    pub fn report(mut self) -> Result<Report> {
        self.batches.iter().try_for_each(|batch| batch.add_losses(&mut self.losses))?;
        Ok(self.losses.report())
    }
}
