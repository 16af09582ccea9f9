//! An `event.N.dump` of O2's standalone benchmark.

use std::ops::Range;
use std::path::{Path, PathBuf};

use driftline_runtime::Device;
use driftline_tpc::Cluster;
use rayon::prelude::*;

use super::cursor::{Cursor, Section};
use super::flat::COUNTS;
use super::records::{DigitColumns, RECORD_BYTES, read_clusters};
use super::{bytes_at, length_of, read_at, total};
use crate::chamber::{Chamber, SECTORS, STREAMS};
use crate::error::{Result, in_file};
use crate::header::PAGE_BYTES;
use crate::pages::Shelved;
use crate::report::Losses;
use crate::survey::Stated;
use crate::{Cabling, Pages};

const MAGIC: &[u8; 4] = b"CAv1";
const RUN_3: u32 = 2;

const CLUSTERS: u32 = 10;
const CLUSTER_LABELS: u32 = 15;
const DIGITS: u32 = 13;
const DIGIT_LABELS: u32 = 16;
const PAGES: u32 = 14;
const COMPRESSED: u32 = 12;
const FRAME: u32 = 19;
/// The sections whose length can be known, in their order.
const KNOWN: [u32; 7] = [CLUSTERS, CLUSTER_LABELS, DIGITS, DIGIT_LABELS, PAGES, COMPRESSED, FRAME];
/// Those of O2's own objects.
const INTERNAL: [u32; 12] = [0, 9, 1, 2, 3, 4, 5, 6, 7, 8, 17, 18];

const DIGITS_IN_BATCH: u64 = 1 << 16;

/// What a frame can start from; the rawest comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    /// See [`Dump::pages`].
    Pages,
    /// See [`Dump::digits`].
    Digits,
    /// See [`Dump::clusters`].
    Clusters,
}

/// Where the sections of a file are.
pub struct Dump {
    path: PathBuf,
    clusters: Option<Section>,
    /// Each sector's first byte and count.
    digits: Vec<(u64, u64)>,
    pages: Option<Section>,
    stated: Stated,
    /// What a user should know of the parts that are not read.
    pub notes: Vec<String>,
}

impl Dump {
    /// Finds the sections, and checks that the file holds them.
    pub fn open(path: &Path) -> Result<Self> {
        let mut cursor = Cursor { path, at: 0, length: length_of(path)? };
        match cursor
            .words(2, "a header")
            .ok()
            .filter(|head| head[0].to_le_bytes() == *MAGIC)
            .map(|head| head[1])
        {
            Some(RUN_3) => {}
            Some(1) => {
                return Err(in_file(
                    path,
                    "is of ALICE's Run 2, with 159 pad rows; only Run 3's dumps are read",
                ));
            }
            Some(other) => return Err(in_file(path, format!("is of the unknown geometry {other}"))),
            None => return Err(in_file(path, "is not an event dump of O2, which starts with CAv1")),
        }
        let (stated, notes) = (Stated::default(), Vec::new());
        let mut dump =
            Self { path: path.into(), clusters: None, digits: Vec::new(), pages: None, stated, notes };
        let (mut allowed, mut stop) = (KNOWN.into_iter(), None);
        while cursor.at < cursor.length && stop.is_none() {
            match cursor.words(1, "a tag")?[0] {
                tag if allowed.any(|known| known == tag) => dump.add(tag, &mut cursor)?,
                tag if INTERNAL.contains(&tag) => {
                    stop = Some(format!("byte {}, where O2's own objects start (tag {tag})", cursor.at - 4));
                }
                tag => {
                    return Err(cursor.error(format!("the tag {tag} before it is unknown or out of order")));
                }
            }
        }
        if dump.contents().next().is_none() && (stop.is_some() || cursor.length > 8) {
            let before = stop.map_or(String::new(), |stop| format!(" before {stop}"));
            return Err(in_file(path, format!("has no pages, digits or uncompressed clusters{before}")));
        }
        let file = path.display();
        let unused = dump.contents().skip(1).map(|content| format!("{content:?}").to_lowercase());
        dump.notes =
            unused.map(|what| format!("the {what} of {file} were not used, as it has rawer data")).collect();
        dump.notes.extend(stop.map(|stop| format!("{file} was read up to {stop}")));
        Ok(dump)
    }

    fn add(&mut self, tag: u32, cursor: &mut Cursor) -> Result<()> {
        match tag {
            CLUSTERS => {
                let (start, count) = cursor.block(1, RECORD_BYTES, "clusters")?;
                self.clusters = Some(cursor.section(start, count, COUNTS, "clusters")?);
            }
            DIGITS => {
                self.digits =
                    (0..SECTORS).map(|_| cursor.block(2, RECORD_BYTES, "digits")).collect::<Result<_>>()?;
            }
            PAGES => {
                let (start, bytes) = cursor.block(2, 1, "pages")?;
                if !bytes.is_multiple_of(PAGE_BYTES as u64) {
                    return Err(cursor.error(format!("the {bytes} bytes that end here are not whole pages")));
                }
                self.pages =
                    Some(cursor.section(start, bytes / PAGE_BYTES as u64, SECTORS * STREAMS, "pages")?);
            }
            FRAME => {
                let fields = cursor.words(9, "the frame's settings")?;
                if fields[0] != 1 {
                    return Err(cursor.error(format!("the frame has {} sets of settings", fields[0])));
                }
                let given = |pair: usize| (fields[1 + 2 * pair] != 0).then_some(fields[2 + 2 * pair]);
                self.stated = Stated { first_orbit: given(0), orbits: given(3) };
            }
            DIGIT_LABELS => (0..SECTORS).try_for_each(|_| cursor.block(2, 1, "labels").map(drop))?,
            _ => drop(cursor.block(2, 1, "labels or compressed clusters")?),
        }
        Ok(())
    }

    fn contents(&self) -> impl Iterator<Item = Content> + use<> {
        let has = [self.pages.is_some(), !self.digits.is_empty(), self.clusters.is_some()];
        has.into_iter()
            .zip([Content::Pages, Content::Digits, Content::Clusters])
            .filter_map(|(has, it)| has.then_some(it))
    }

    /// The rawest that it has. An empty event has no section at all, and counts as digits.
    pub fn content(&self) -> Content {
        self.contents().next().unwrap_or(Content::Digits)
    }

    /// Reads its pages into the pinned memory of `device`. `cabling` is asked only for dense ones.
    pub fn pages(
        &self,
        device: &Device,
        chamber: &Chamber,
        cabling: impl FnOnce() -> Result<Cabling>,
    ) -> Result<Pages> {
        let Some(section) = &self.pages else { return Err(in_file(&self.path, "has no pages")) };
        let beyond = total(&section.counts[chamber.sectors as usize * STREAMS..]);
        if beyond > 0 {
            let cause = format!("has {beyond} pages of sectors past the detector's {}", chamber.sectors);
            return Err(in_file(&self.path, cause));
        }
        Pages::new(device, chamber, &(&*self.path, section), self.stated, Losses::default(), cabling)
    }

    /// Reads its digits on all cores, and returns what `keep` makes of each batch, in the file's order.
    pub fn digits<T: Send>(
        &self,
        chamber: &Chamber,
        keep: impl Fn(DigitColumns) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let batches = (0..).zip(&self.digits).flat_map(|(sector, &(start, count))| {
            (0..count).step_by(DIGITS_IN_BATCH as usize).map(move |first| (sector, start, first, count))
        });
        let read = |(sector, start, first, count): (u32, u64, u64, u64)| {
            let size = |count: u64| count * RECORD_BYTES as u64;
            let bytes = bytes_at(&self.path, start + size(first), size(DIGITS_IN_BATCH.min(count - first)))?;
            keep(DigitColumns::read(&bytes, sector, chamber).map_err(|(at, cause)| {
                in_file(
                    &self.path,
                    format!("digit {} (from 0) of sector {sector}: {cause}", first + at as u64),
                )
            })?)
        };
        // All are read before any failure is returned, so that it is the first.
        batches.collect::<Vec<_>>().into_par_iter().map(read).collect::<Vec<_>>().into_iter().collect()
    }

    /// Its clusters, sector by sector.
    pub fn clusters(&self, chamber: &Chamber) -> Result<Vec<Vec<Cluster>>> {
        let read = |section: &Section| read_clusters(&self.path, section.start, &section.counts, chamber);
        self.clusters.as_ref().map_or(Ok(Vec::new()), read)
    }
}

/// What comes before and after the pages, of which each stream has so many, in a frame from orbit 0 on.
pub fn around_pages(mut counts: Vec<u32>, orbits: u32) -> (Vec<u8>, Vec<u8>) {
    let bytes = total(&counts) * PAGE_BYTES as u64;
    counts.resize(SECTORS * STREAMS, 0);
    // Whether each is given, and its value: the first orbit of the frame, the run and the simulation; the orbits.
    counts.extend([FRAME, 1, 1, 0, 1, 0, 0, 0, 1, orbits]);
    let head = [MAGIC, bytemuck::cast_slice(&[RUN_3, PAGES]), &bytes.to_le_bytes()[..]].concat();
    (head, bytemuck::cast_slice(&counts).into())
}

impl Shelved for (&Path, &Section) {
    fn sizes(&self, stream: usize) -> impl ExactSizeIterator<Item = u32> {
        std::iter::repeat_n(PAGE_BYTES as u32, self.1.counts[stream] as usize)
    }

    fn read(&self, streams: Range<usize>, bytes: &mut [u8]) -> Result<()> {
        let (path, Section { start, counts }) = *self;
        read_at(path, start + total(&counts[..streams.start]) * PAGE_BYTES as u64, bytes)
    }
}
