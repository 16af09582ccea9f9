//! The two headers of a page.

use crate::version::{DENSE_LINK, MONITOR_LINKS};

pub const PAGE_BYTES: usize = 8192;
/// The raw data header, which opens each page.
pub const HEADER_BYTES: usize = 64;
pub const HEADER_VERSIONS: [u8; 2] = [6, 7];
/// The payload's header follows it in a row-based page, and ends a dense one.
pub const ROW_HEADER_BYTES: usize = 8;
pub const DENSE_HEADER_BYTES: usize = 16;
const TRIGGER_BYTES: usize = 16;
pub const DENSE_MARK: u8 = 0xfd;

/// Flags of a dense page.
const HAS_TRIGGER: u8 = 1;
pub const LONG_SPAN: u8 = 2;
pub const CONTINUES: u8 = 4;

pub fn u16_at(bytes: &[u8], at: usize) -> u16 {
    u16::from_le_bytes([bytes[at], bytes[at + 1]])
}

pub fn u32_at(bytes: &[u8], at: usize) -> u32 {
    u32::from_le_bytes(std::array::from_fn(|byte| bytes[at + byte]))
}

/// The raw data header.
#[derive(Clone, Copy, Debug)]
pub struct Header {
    pub version: u8,
    size: u8,
    /// 20 × sector + the stream in it.
    pub stream: usize,
    pub link: u8,
    /// Bytes to the next page of a raw file.
    pub distance: usize,
    pub used: usize,
    /// Counts a stream's pages.
    pub packet: u8,
    pub orbit: u32,
    /// Counts an orbit's pages.
    pub counter: u16,
    pub closes_orbit: bool,
}

/// The payload's header.
#[derive(Clone, Copy, Debug)]
pub struct Payload {
    pub version: u8,
    pub unit: usize,
    /// Of its first time bin, in bunch crossings from the orbit's start.
    pub offset: u32,
    /// Time bins after the first that it may hold.
    pub span: u32,
    pub samples: u32,
    /// Time bins whose data start in it.
    pub records: u32,
    /// Where the first starts, and where all data end.
    pub first: usize,
    pub end: usize,
    /// Whether the last goes on in the next page.
    pub continues: bool,
}

impl Header {
    /// Unchecked; `page` has at least [`HEADER_BYTES`].
    pub fn read(page: &[u8]) -> Self {
        let source = u16_at(page, 2);
        Self {
            version: page[0],
            size: page[1],
            stream: usize::from(source >> 6),
            link: source as u8 & 63,
            distance: u16_at(page, 8).into(),
            used: u16_at(page, 10).into(),
            packet: page[13],
            orbit: u32_at(page, 20),
            counter: u16_at(page, 36),
            closes_orbit: page[38] == 1,
        }
    }

    /// Whether it is a header at all, of a page that fits in `bytes`.
    pub fn is_sound(&self, bytes: usize) -> bool {
        HEADER_VERSIONS.contains(&self.version)
            && (HEADER_BYTES..=bytes).contains(&self.used)
            && usize::from(self.size) == HEADER_BYTES
    }

    pub fn is_monitor(&self) -> bool {
        MONITOR_LINKS.contains(&self.link)
    }

    pub fn is_empty(&self) -> bool {
        self.used == HEADER_BYTES
    }

    /// That of a page whose header is sound, if there is one whose data lie within the page.
    pub fn payload(&self, page: &[u8]) -> Option<Payload> {
        let is_dense = self.link == DENSE_LINK;
        let size = if is_dense { DENSE_HEADER_BYTES } else { ROW_HEADER_BYTES };
        let last = self.used.checked_sub(size).filter(|&last| last >= HEADER_BYTES)?;
        let head = &page[if is_dense { last } else { HEADER_BYTES }..];
        let span = u32::from(head[1]);
        let rows = Payload {
            version: head[0],
            unit: u16_at(head, 2).into(),
            offset: u16_at(head, 4).into(),
            span: span.saturating_sub(1),
            samples: u16_at(head, 6).into(),
            records: span,
            first: HEADER_BYTES + size,
            end: self.used,
            continues: false,
        };
        if !is_dense {
            return Some(rows);
        }
        let has = |flag: u8| head[12] & flag != 0;
        let (records, end) = (u16_at(head, 10).into(), last - usize::from(has(HAS_TRIGGER)) * TRIGGER_BYTES);
        // A page in which nothing starts may all belong to its predecessor's last time bin.
        let first = if records == 0 { end } else { u16_at(head, 8).into() };
        let span = span + 256 * u32::from(has(LONG_SPAN));
        let dense = Payload { span, records, first, end, continues: has(CONTINUES), ..rows };
        (head[15] == DENSE_MARK && (HEADER_BYTES..=end).contains(&first)).then_some(dense)
    }
}
