//! What the kernels of both formats share. One block takes one page into block memory. One thread walks from
//! time bin to time bin, which cannot be shared out; then all threads take a row or a link each.

use bytemuck::{Pod, Zeroable};
use driftline_kernel::{In, Local, Scatter};
use driftline_tpc::{Digit, DigitFormat};

/// The most bytes by which a time bin goes on in the next page: fifteen full links.
pub const MOST_SPILL: u32 = 2048;
/// With a word to spare, for reading ahead.
pub const PAGE_ROOM: usize = 8192 + MOST_SPILL as usize + 4;

/// The table of channels has so many for each link, and so many links for each region.
pub const LINK_CHANNELS: u32 = 80;
pub const CARD_NUMBERS: u32 = 32;
pub const NO_PAD: u16 = 0xffff;

/// What a kernel can find wrong. Of several, the highest is reported.
pub const SOUND: u32 = 0;
pub const WRONG_COUNT: u32 = 1;
pub const WRONG_TIME: u32 = 2;
pub const REPEATED: u32 = 3;
pub const NO_SUCH_PAD: u32 = 4;
pub const WRONG_LAYOUT: u32 = 5;

/// A page to decode. The host has checked that its bytes lie in the buffer and its times in the frame.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Job {
    /// The word at which the page starts, and that at which its last time bin goes on.
    pub start: u32,
    pub spill_start: u32,
    /// Of its first digit.
    pub place: u32,
    /// At which its orbit starts.
    pub crossing: u32,
    pub first_time: u32,
    pub last_time: u32,
    pub home_cards: u32,
    /// The bytes at which its data start and end, and how many more the next page has.
    pub first: u16,
    pub end: u16,
    pub spill: u16,
    pub records: u16,
    pub samples: u16,
    /// 1 if the end of its last time bin is lost. That is not among `records`, but among `samples`.
    pub is_cut: u16,
    pub stream: u8,
    pub first_row: u8,
    pub rows: u8,
    /// The jobs just before it that may hold some of its first time bin.
    pub sharers: u8,
}

/// How samples become digits.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Scheme {
    pub format: DigitFormat,
    /// Of the sector.
    pub first_line: u32,
    pub bits: u32,
    /// The bits beside a dense time bin's count of links that are no part of its time. The lowest says that its
    /// samples have 10 bits.
    pub flag_bits: u32,
    /// The largest sample within the electronics' range.
    pub most_sample: u32,
}

/// What a block notes of its page, by place.
pub const FLAW: u32 = 0;
pub const DIGITS: u32 = 1;
pub const EMPTY: u32 = 2;
pub const CLIPPED: u32 = 3;
pub const FIRST_KEY: u32 = 4;
pub const LAST_KEY: u32 = 5;
pub const CARDS: u32 = 6;
pub const LISTED: u32 = 7;
pub const NOTES: usize = 8;

/// The same, once it is done.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Finding {
    pub flaw: u32,
    pub digits: u32,
    pub empty: u32,
    pub clipped: u32,
    /// Where its data start and end: the time since its first bin, above 16 bits that order a bin's content.
    pub first_key: u32,
    pub last_key: u32,
    /// A bit for each card that it names.
    pub cards: u32,
}

#[inline(always)]
pub fn load_word(bytes: &mut Local<u8, PAGE_ROOM>, at: u32, word: u32) {
    for byte in 0..4_u32 {
        bytes.set(4 * at + byte, (word >> (8 * byte)) as u8);
    }
}

#[inline(always)]
pub fn byte_at(bytes: &Local<u8, PAGE_ROOM>, at: u32) -> u32 {
    u32::from(bytes.get(at))
}

#[inline(always)]
pub fn two_bytes_at(bytes: &Local<u8, PAGE_ROOM>, at: u32) -> u32 {
    byte_at(bytes, at) | (byte_at(bytes, at + 1) << 8)
}

/// Samples of 10 or 12 bits never touch a third byte.
#[inline(always)]
pub fn sample_at(bytes: &Local<u8, PAGE_ROOM>, start: u32, index: u32, bits: u32) -> u32 {
    let bit = index * bits;
    (two_bytes_at(bytes, start + bit / 8) >> (bit % 8)) & ((1 << bits) - 1)
}

#[inline(always)]
pub fn clear_notes(notes: &mut Local<u32, NOTES>) {
    for note in 0..NOTES as u32 {
        notes.set(note, if note == FIRST_KEY { u32::MAX } else { 0 });
    }
}

#[inline(always)]
pub fn finding_of(notes: &Local<u32, NOTES>, job: Job) -> Finding {
    let (digits, samples) = (notes.get(DIGITS), u32::from(job.samples));
    let adds_up = (digits == samples) | ((job.is_cut == 1) & (digits < samples));
    Finding {
        flaw: notes.get(FLAW).max(if adds_up { SOUND } else { WRONG_COUNT }),
        digits,
        empty: notes.get(EMPTY),
        clipped: notes.get(CLIPPED),
        first_key: notes.get(FIRST_KEY),
        last_key: notes.get(LAST_KEY),
        cards: notes.get(CARDS),
    }
}

/// Where digits go.
#[derive(Clone, Copy)]
pub struct Outlet<'a> {
    pub scheme: Scheme,
    /// Of each sample.
    pub charges: In<'a, u16>,
    pub low: Scatter<'a, u32>,
    pub middle: Scatter<'a, u16>,
    pub top: Scatter<'a, u16>,
}

impl Outlet<'_> {
    /// `cell` is 256 × row + pad.
    #[inline(always)]
    pub fn put(&self, notes: &mut Local<u32, NOTES>, place: u32, time: u32, cell: u32, sample: u32) {
        let (format, charge) = (self.scheme.format, self.charges.at(sample));
        let digit =
            Digit { line: self.scheme.first_line + (cell >> 8), time, pad: (cell & 0xff) as u16, charge };
        format.store(self.low, self.middle, self.top, place, format.pack(digit));
        if (charge == 0) | (sample > self.scheme.most_sample) {
            notes.fetch_add(if charge == 0 { EMPTY } else { CLIPPED }, 1);
        }
    }
}
