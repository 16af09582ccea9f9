//! Raw files: pages of any streams one after the other, each saying where the next starts.

use std::fs;
use std::ops::Range;
use std::path::Path;

use driftline_runtime::{Device, Registered};
use rayon::prelude::*;

use crate::chamber::{Chamber, STREAMS};
use crate::error::{Result, in_file};
use crate::header::{HEADER_BYTES, HEADER_VERSIONS, Header, PAGE_BYTES};
use crate::pages::Shelved;
use crate::report::Losses;
use crate::survey::{Stated, refusal_of_header};
use crate::words::{Place, Slot, Words};
use crate::{Cabling, Pages};

struct Streams<'a> {
    pieces: Vec<&'a [u8]>,
    /// The same, if they are the caller's memory and not files.
    registered: Option<&'a [Registered]>,
    /// The used bytes of each page of each stream.
    pages: Vec<Vec<Place>>,
}

fn slot_bytes(page: &Place) -> usize {
    page.len.next_multiple_of(4)
}

/// The header of the page that starts these bytes, if one does.
fn header_of(bytes: &[u8]) -> Option<Header> {
    let header = Header::read(bytes.get(..HEADER_BYTES)?);
    (header.distance <= PAGE_BYTES && header.is_sound(header.distance.min(bytes.len()))).then_some(header)
}

impl<'a> Streams<'a> {
    fn new(chamber: &Chamber, registered: Option<&'a [Registered]>) -> Self {
        Self { pieces: Vec::new(), registered, pages: vec![Vec::new(); chamber.sectors as usize * STREAMS] }
    }

    /// After bytes that are no page, it goes on at the next header.
    fn add(&mut self, path: &Path, bytes: &'a [u8], losses: &mut Losses) -> Result<()> {
        let (mut at, mut last_end, mut has_pages) = (0, 0, false);
        let piece = self.pieces.len();
        self.pieces.push(bytes);
        while at != bytes.len() {
            let place = || format!("byte {at} of {}", path.display());
            let Some(header) = bytes.get(at..).and_then(header_of) else {
                losses.drop_stray(place);
                // It may be the last page's distance that is wrong.
                let next = (last_end..bytes.len()).find(|&next| header_of(&bytes[next..]).is_some());
                at = next.unwrap_or(bytes.len());
                continue;
            };
            match self.pages.get_mut(header.stream) {
                _ if header.is_monitor() => losses.monitor_pages += 1,
                Some(pages) => pages.push(Place { piece, start: at, len: header.used }),
                None => losses.drop_stray(place),
            }
            (last_end, has_pages) = (at + header.used, true);
            at += header.distance;
        }
        match bytes {
            [version, 64, ..] if !has_pages && !HEADER_VERSIONS.contains(version) => {
                Err(in_file(path, refusal_of_header(*version)))
            }
            [_, ..] if !has_pages => Err(in_file(path, "holds no raw page")),
            _ => Ok(()),
        }
    }
}

impl Shelved for Streams<'_> {
    fn sizes(&self, stream: usize) -> impl ExactSizeIterator<Item = u32> {
        self.pages[stream].iter().map(|page| slot_bytes(page) as u32)
    }

    fn read(&self, streams: Range<usize>, mut bytes: &mut [u8]) -> Result<()> {
        for page in self.pages[streams].iter().flatten() {
            let slot = bytes.split_off_mut(..slot_bytes(page)).expect("the part has room for its pages");
            slot[..page.len].copy_from_slice(&self.pieces[page.piece][page.start..][..page.len]);
        }
        Ok(())
    }

    fn lend(&self, streams: Range<usize>) -> Option<(Words, Vec<Vec<Slot>>)> {
        Some(Words::lent(self.registered?, &self.pages[streams]))
    }
}

impl Pages {
    /// Reads raw files, which together are one frame, into the pinned memory of `device`. `cabling` is asked only
    /// for dense pages.
    pub fn from_raw_files(
        paths: &[&Path],
        device: &Device,
        chamber: &Chamber,
        cabling: impl FnOnce() -> Result<Cabling>,
    ) -> Result<Self> {
        let read = |path: &&Path| fs::read(path).map_err(|cause| in_file(path, cause));
        let files: Vec<_> = paths.par_iter().map(read).collect::<Result<_>>()?;
        let (mut streams, mut losses) = (Streams::new(chamber, None), Losses::default());
        paths.iter().zip(&files).try_for_each(|(path, bytes)| streams.add(path, bytes, &mut losses))?;
        Self::new(device, chamber, &streams, Stated::default(), losses, cabling)
    }

    /// The same for pieces of the caller's memory, each laid out as a raw file. Nothing is copied on the host.
    pub fn from_registered(
        pieces: &[Registered],
        device: &Device,
        chamber: &Chamber,
        cabling: impl FnOnce() -> Result<Cabling>,
    ) -> Result<Self> {
        let (mut streams, mut losses) = (Streams::new(chamber, Some(pieces)), Losses::default());
        for (number, piece) in pieces.iter().enumerate() {
            streams.add(Path::new(&format!("buffer {number}")), piece, &mut losses)?;
        }
        Self::new(device, chamber, &streams, Stated::default(), losses, cabling)
    }
}
