//! What writing either format shares.

use crate::Version;
use crate::chamber::{ORBIT, TIME_BIN};
use crate::header::{HEADER_BYTES, PAGE_BYTES};

const HEADER_VERSION: u8 = 7;
const ZERO_SUPPRESSED: u8 = 2;
/// A page's length is whole words of the link.
pub const LINK_WORD: usize = 16;

/// A sample of a stream. They sort in the order of writing.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Sample(u64);

impl Sample {
    /// `place` is 256 × row + pad, or 256 × card + channel.
    pub fn new(time: u32, place: u16, value: u16) -> Self {
        Self(u64::from(time) << 32 | u64::from(place) << 16 | u64::from(value))
    }

    pub fn time(self) -> u32 {
        (self.0 >> 32) as u32
    }

    pub fn place(self) -> u16 {
        (self.0 >> 16) as u16
    }

    /// Its row or card.
    pub fn group(self) -> u8 {
        (self.0 >> 24) as u8
    }

    /// Its pad or channel.
    pub fn member(self) -> u8 {
        (self.0 >> 16) as u8
    }

    pub fn value(self) -> u16 {
        self.0 as u16
    }
}

pub fn orbit_of(time: u32) -> u32 {
    time * TIME_BIN / ORBIT
}

/// In bunch crossings from the start of its orbit.
pub fn offset_of(time: u32) -> u16 {
    (time * TIME_BIN % ORBIT) as u16
}

/// Appends the samples' values as one stream of bits.
pub fn push_values(bytes: &mut Vec<u8>, samples: &[Sample], bits: u32) {
    let (mut pending, mut count) = (0_u64, 0);
    for sample in samples {
        pending |= u64::from(sample.value()) << count;
        count += bits;
        if count >= 32 {
            bytes.extend((pending as u32).to_le_bytes());
            (pending, count) = (pending >> 32, count - 32);
        }
    }
    bytes.extend(&pending.to_le_bytes()[..count.div_ceil(8) as usize]);
}

/// The first eight bytes of a payload's header. `stream` counts over all sectors.
pub fn payload_header(
    version: Version,
    stream: usize,
    first_time: u32,
    span: u32,
    samples: usize,
) -> [u8; 8] {
    let fields =
        [version as u16 | (span as u16) << 8, stream as u16 / 2, offset_of(first_time), samples as u16];
    bytemuck::cast(fields)
}

/// The used bytes of a page, with room for its raw data header.
pub fn blank_page() -> Vec<u8> {
    vec![0; HEADER_BYTES]
}

/// Fills in the raw data headers of an orbit's pages. The stream has `before` earlier ones.
pub fn sign(pages: &mut [Vec<u8>], version: Version, stream: usize, orbit: u32, before: usize) {
    let count = pages.len();
    for (counter, page) in pages.iter_mut().enumerate() {
        let used = page.len() as u16;
        let mut put = |at: usize, bytes: &[u8]| page[at..][..bytes.len()].copy_from_slice(bytes);
        put(0, &[HEADER_VERSION, HEADER_BYTES as u8]);
        put(2, &((stream as u16) << 6 | u16::from(version.link())).to_le_bytes());
        put(8, &(PAGE_BYTES as u16).to_le_bytes());
        put(10, &used.to_le_bytes());
        put(12, &[version.link(), (before + counter) as u8]);
        put(14, &((stream as u16 / 2) | (stream as u16 % 2) << 12).to_le_bytes());
        put(20, &orbit.to_le_bytes());
        put(36, &(counter as u16).to_le_bytes());
        put(38, &[u8::from(counter + 1 == count)]);
        put(48, &[ZERO_SUPPRESSED]);
    }
}
