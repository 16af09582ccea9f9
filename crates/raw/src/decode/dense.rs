//! Decodes dense link-based pages.

use driftline_kernel::{Block, In, Local, Scatter, kernel};

use super::page::{
    CARD_NUMBERS, CARDS, DIGITS, FIRST_KEY, FLAW, Finding, Job, LAST_KEY, LINK_CHANNELS, LISTED, NO_PAD,
    NO_SUCH_PAD, NOTES, Outlet, PAGE_ROOM, REPEATED, SOUND, Scheme, WRONG_COUNT, WRONG_LAYOUT, WRONG_TIME,
    byte_at, clear_notes, finding_of, load_word, sample_at, two_bytes_at,
};

/// A page spans no more time bins.
const MOST_BINS: usize = 512;
/// A link with a sample takes over four bytes.
const MOST_LINKS: usize = 1952;
/// Of a link's first byte.
pub const CARD_BITS: u32 = 0x1f;
pub const ALL_MASKS: u32 = 0x20;
/// A bit for each of a link's ten mask bytes.
pub const FULL_MAP: u32 = 0x3ff;

/// A time bin's first two bytes.
#[derive(Clone, Copy)]
struct BinHead {
    links: u32,
    time: u32,
    bits: u32,
}

#[inline(always)]
fn bin_head(bytes: &Local<u8, PAGE_ROOM>, at: u32, job: Job, scheme: Scheme) -> BinHead {
    let head = two_bytes_at(bytes, at);
    let (crossing, flags) = ((head >> 4) & !scheme.flag_bits, (head >> 4) & scheme.flag_bits);
    BinHead { links: head & 15, time: (job.crossing + crossing) / 8, bits: scheme.bits - 2 * (flags & 1) }
}

/// A link's card, which of its mask bytes follow, and where they start. It has at least two bytes.
#[inline(always)]
fn link_head(bytes: &Local<u8, PAGE_ROOM>, at: u32) -> (u32, u32, u32) {
    let (first, second) = (byte_at(bytes, at), byte_at(bytes, at + 1));
    if first & ALL_MASKS != 0 {
        (first & CARD_BITS, FULL_MAP, at + 1)
    } else {
        (first & CARD_BITS, ((first >> 6) << 8) | second, at + 2)
    }
}

/// In a run of bytes. Most runs are short, so the first four are read with no loop.
#[inline(always)]
fn bits_set(bytes: &Local<u8, PAGE_ROOM>, first: u32, end: u32) -> u32 {
    let four = two_bytes_at(bytes, first) | (two_bytes_at(bytes, first + 2) << 16);
    let mut count = ((u64::from(four) << (32 - 8 * (end - first).min(4))) as u32).count_ones();
    let mut at = first + 4;
    while at < end {
        count += byte_at(bytes, at).count_ones();
        at += 1;
    }
    count
}

/// Lists the links that have samples, and returns the flaw that stops it.
///
/// A link is listed as its time bin, above its distance from the bin's start (8 bits) and its first sample in the
/// bin (11 bits). A bin is listed as where it starts, where its samples start, and the page's samples before it.
#[inline(always)]
fn walk_links(
    bytes: &Local<u8, PAGE_ROOM>,
    bins: &mut Local<[u16; 3], MOST_BINS>,
    links: &mut Local<u32, MOST_LINKS>,
    notes: &mut Local<u32, NOTES>,
    job: Job,
    scheme: Scheme,
) -> u32 {
    let (mut at, records) = (u32::from(job.first), u32::from(job.records));
    let (mut time, mut seen, mut cards, mut listed, mut digits) = (job.first_time, 0_u32, 0, 0, 0);
    for bin in 0..records {
        let end = u32::from(job.end) + if bin + 1 == records { u32::from(job.spill) } else { 0 };
        if (at + 2 > end) | (bin == MOST_BINS as u32) | (listed + 15 > MOST_LINKS as u32) {
            return WRONG_LAYOUT;
        }
        let (start, head) = (at, bin_head(bytes, at, job, scheme));
        if (head.time < time) | (head.time > job.last_time) {
            return WRONG_TIME;
        }
        seen = if head.time == time { seen } else { 0 };
        time = head.time;
        at += 2;
        let (mut samples, mut repeated) = (0, 0);
        for _ in 0..head.links {
            if at + 2 > end {
                return WRONG_LAYOUT;
            }
            let (card, map, masks) = link_head(bytes, at);
            links.set(listed, (bin << 19) | ((at - start) << 11) | samples);
            at = masks + map.count_ones();
            if at > end {
                return WRONG_LAYOUT;
            }
            let before = samples;
            samples += bits_set(bytes, masks, at);
            listed += u32::from(samples > before);
            repeated |= seen & (1 << card);
            seen |= 1 << card;
        }
        bins.set(bin, [start as u16, at as u16, digits as u16]);
        at += (samples * head.bits).div_ceil(8);
        digits += samples;
        cards |= seen;
        if (at > end) | (repeated != 0) {
            return if at > end { WRONG_LAYOUT } else { REPEATED };
        }
    }
    if digits > u32::from(job.samples) {
        return WRONG_COUNT;
    }
    notes.set(LISTED, listed);
    notes.set(DIGITS, digits);
    notes.set(CARDS, cards);
    SOUND
}

/// One block a page. `cards` gathers for each stream the cards that its sound pages name.
#[kernel(block = 128)]
pub fn decode_dense_pages(
    block: Block,
    scheme: Scheme,
    jobs: In<Job>,
    words: In<u32>,
    cells: In<u16>,
    charges: In<u16>,
    low: Scatter<u32>,
    middle: Scatter<u16>,
    top: Scatter<u16>,
    findings: Scatter<Finding>,
    cards: Scatter<u32>,
) {
    let mut bytes = block.local::<u8, PAGE_ROOM>();
    let mut bins = block.local::<[u16; 3], MOST_BINS>();
    let mut links = block.local::<u32, MOST_LINKS>();
    let mut notes = block.local::<u32, NOTES>();
    let job = jobs.at(block.index());
    let end = u32::from(job.end);
    let outlet = Outlet { scheme, charges, low, middle, top };

    block.phase(end.div_ceil(4), |at| load_word(&mut bytes, at, words.at(job.start + at)));
    block.phase(u32::from(job.spill), |at| {
        bytes.set(end + at, (words.at(job.spill_start + at / 4) >> (at % 4 * 8)) as u8);
    });
    block.phase(1, |_| {
        clear_notes(&mut notes);
        let flaw = walk_links(&bytes, &mut bins, &mut links, &mut notes, job, scheme);
        notes.set(FLAW, flaw);
    });
    let listed = notes.get(LISTED);
    block.phase(listed, |item| {
        let link = links.get(item);
        let [start, samples, before] = bins.get(link >> 19);
        let head = bin_head(&bytes, u32::from(start), job, scheme);
        let (card, mut map, mut at) = link_head(&bytes, u32::from(start) + ((link >> 11) & 0xff));
        let key = ((head.time - job.first_time) << 16) | card;
        // Most links lie between the ends, and so spare the atomics.
        if head.time == job.first_time {
            notes.min(FIRST_KEY, key);
        }
        if head.time == job.last_time {
            notes.max(LAST_KEY, key);
        }
        let first_cell = (u32::from(job.stream) / 2 * CARD_NUMBERS + card) * LINK_CHANNELS;
        let mut index = link & 0x7ff;
        while map != 0 {
            let (first_channel, mut mask) = (8 * map.trailing_zeros(), byte_at(&bytes, at));
            map &= map - 1;
            at += 1;
            while mask != 0 {
                let cell = cells.at(first_cell + first_channel + mask.trailing_zeros());
                mask &= mask - 1;
                if cell == NO_PAD {
                    notes.max(FLAW, NO_SUCH_PAD);
                    return;
                }
                let sample = sample_at(&bytes, u32::from(samples), index, head.bits);
                let place = job.place + u32::from(before) + index;
                outlet.put(&mut notes, place, head.time, u32::from(cell), sample);
                index += 1;
            }
        }
    });
    block.phase(1, |_| {
        let finding = finding_of(&notes, job);
        findings.set(block.index(), finding);
        cards.or(u32::from(job.stream), if finding.flaw == SOUND { finding.cards } else { 0 });
    });
}
