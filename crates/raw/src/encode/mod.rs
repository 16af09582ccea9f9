//! Turns digits into pages, on the host.

mod dense;
mod page;
mod rows;

use driftline_runtime::{Device, Tally};
use driftline_tpc::{Digit, Input};
use rayon::prelude::*;

use self::page::{Sample, blank_page, orbit_of, sign};
use crate::cabling::Address;
use crate::chamber::{Chamber, STREAMS, stream_rows};
use crate::error::{Error, Result};
use crate::files::dump::around_pages;
use crate::header::PAGE_BYTES;
use crate::{Cabling, Version};

const TALLIES: [Tally; 3] = [
    Tally::kind("digits_rounded", "digits were rounded to the format's step of charge", true),
    Tally::kind(
        "digits_saturated",
        "digits were above the format's largest charge, and were given that",
        true,
    ),
    Tally::kind(
        "digits_vanished",
        "digits had less than half the format's step of charge, and were left out",
        true,
    ),
];

/// A frame as pages.
pub struct Encoded {
    /// The used bytes of each page of each stream.
    streams: Vec<Vec<Vec<u8>>>,
    /// What a dump has before and after them.
    head: Vec<u8>,
    tail: Vec<u8>,
    /// Those in the pages.
    pub digits: u64,
    /// The last time bin with a digit.
    pub last_time: u32,
    /// What the format could not hold.
    pub tallies: Vec<Tally>,
}

/// Some digits, by stream.
struct Sorted {
    streams: Vec<Vec<Sample>>,
    /// Of [`TALLIES`].
    counts: [u64; TALLIES.len()],
}

struct Encoder<'a> {
    chamber: &'a Chamber,
    version: Version,
    /// For 256 × row + pad: its stream in the sector, and its place there.
    routes: Vec<Option<(u8, u16)>>,
}

/// Encodes the digits of one event, in any order, on all cores. `cabling` matters only to dense pages.
pub fn encode(
    input: &Input,
    device: &Device,
    chamber: &Chamber,
    version: Version,
    cabling: &Cabling,
) -> Result<Encoded> {
    let encoder = Encoder::new(chamber, version, cabling);
    let sort = |chunk| encoder.sort(&input.read_digits(chunk, &device.stream()?)?);
    let chunks: Vec<_> = (0..input.digit_chunks()).into_par_iter().with_max_len(1).map(sort).collect();
    let (mut tallies, mut streams) = (TALLIES.to_vec(), vec![Vec::new(); chamber.sectors as usize * STREAMS]);
    for chunk in chunks {
        let Sorted { streams: parts, counts } = chunk?;
        tallies.iter_mut().zip(counts).for_each(|(tally, count)| tally.count += count);
        streams.iter_mut().zip(parts).for_each(|(stream, part)| stream.push(part));
    }
    let digits = streams.iter().flatten().map(|part| part.len() as u64).sum();
    let last_time =
        streams.par_iter().flatten().filter_map(|part| part.iter().max()).max().map_or(0, |last| last.time());
    let write = |(stream, parts): (usize, Vec<Vec<Sample>>)| {
        let mut samples = parts.concat();
        drop(parts);
        samples.sort_unstable();
        encoder.pages(&samples, stream, orbit_of(last_time))
    };
    let written: Vec<Result<_>> = streams.into_par_iter().enumerate().with_max_len(1).map(write).collect();
    let streams: Vec<_> = written.into_iter().collect::<Result<_>>()?;
    let (head, tail) =
        around_pages(streams.iter().map(|pages| pages.len() as u32).collect(), orbit_of(last_time) + 1);
    Ok(Encoded { streams, head, tail, digits, last_time, tallies })
}

impl<'a> Encoder<'a> {
    fn new(chamber: &'a Chamber, version: Version, cabling: &Cabling) -> Self {
        let mut routes = vec![None; 1 << 16];
        if version.is_dense() {
            for (at, cell) in Address::all().filter_map(|at| Some((at, cabling.cell(at)?))) {
                routes[usize::from(cell)] = Some((at.stream() as u8, (at.card << 8 | at.channel) as u16));
            }
        } else {
            for (stream, rows) in (0..STREAMS).map(|stream| (stream as u8, stream_rows(stream))) {
                (rows.start << 8..rows.end << 8)
                    .for_each(|cell| routes[cell as usize] = Some((stream, cell as u16)));
            }
        }
        Self { chamber, version, routes }
    }

    fn sort(&self, digits: &[Digit]) -> Result<Sorted> {
        let Self { chamber, version, .. } = *self;
        let (mut streams, mut counts) = (vec![Vec::new(); chamber.sectors as usize * STREAMS], [0; 3]);
        let largest = (1 << version.bits()) - 1;
        for digit in digits {
            let (sector, row, pad) = (digit.line / chamber.rows, digit.line % chamber.rows, digit.pad);
            let Some((stream, place)) = self.routes[(row << 8) as usize | usize::from(pad)] else {
                return Err(Error::Unsuited(format!(
                    "pad {pad} of row {row} has a digit, but no channel in the pad map"
                )));
            };
            let exact = chamber.charges.counts(digit.charge) * version.samples_per_count();
            let value = (exact + 0.5) as u32;
            if value as f32 != exact || value > largest {
                counts[usize::from(value > largest) + 2 * usize::from(value == 0)] += 1;
            }
            if value > 0 {
                let sample = Sample::new(digit.time, place, value.min(largest) as u16);
                streams[sector as usize * STREAMS + usize::from(stream)].push(sample);
            }
        }
        streams.iter_mut().for_each(Vec::shrink_to_fit);
        Ok(Sorted { streams, counts })
    }

    /// The samples are in order.
    fn pages(&self, samples: &[Sample], stream: usize, last_orbit: u32) -> Result<Vec<Vec<u8>>> {
        let is_twice =
            |pair: &&[Sample]| (pair[0].time(), pair[0].place()) == (pair[1].time(), pair[1].place());
        if let Some(&[twice, _]) = samples.windows(2).find(is_twice) {
            let route = Some(((stream % STREAMS) as u8, twice.place()));
            let cell = self.routes.iter().position(|other| *other == route).unwrap_or(0);
            let (sector, row, pad, time) = (stream / STREAMS, cell >> 8, cell & 0xff, twice.time());
            let cause =
                format!("duplicate digit: sector {sector}, row {row}, pad {pad} has two at time {time}");
            return Err(Error::Unsuited(cause));
        }
        let mut pages = Vec::new();
        let mut add = |mut more: Vec<_>, orbit| {
            sign(&mut more, self.version, stream, orbit, pages.len());
            pages.append(&mut more);
        };
        // With a page in the frame's first and last orbit, a reader can tell if any is lost.
        let [first, last] =
            [samples.first(), samples.last()].map(|end| end.map(|sample| orbit_of(sample.time())));
        if first != Some(0) {
            add(vec![blank_page()], 0);
        }
        let write = if self.version.is_dense() { dense::dense_pages } else { rows::row_pages };
        for orbit in samples.chunk_by(|a, b| orbit_of(a.time()) == orbit_of(b.time())) {
            add(write(orbit, self.version, stream), orbit_of(orbit[0].time()));
        }
        if last.unwrap_or(0) < last_orbit {
            add(vec![blank_page()], last_orbit);
        }
        Ok(pages)
    }
}

impl Encoded {
    /// The number of pages.
    pub fn pages(&self) -> u64 {
        self.streams.iter().map(|pages| pages.len() as u64).sum()
    }

    /// An event dump of them, in pieces.
    pub fn dump(&self) -> Vec<&[u8]> {
        static ZEROS: [u8; PAGE_BYTES] = [0; PAGE_BYTES];
        let pages = self.streams.iter().flatten().flat_map(|page| [page, &ZEROS[page.len()..]]);
        [&self.head[..]].into_iter().chain(pages).chain([&self.tail[..]]).collect()
    }
}
