//! Writes dense link-based pages.

use super::page::{LINK_WORD, Sample, blank_page, offset_of, payload_header, push_values};
use crate::Version;
use crate::decode::dense::{ALL_MASKS, FULL_MAP};
use crate::header::{CONTINUES, DENSE_HEADER_BYTES, DENSE_MARK, HEADER_BYTES, LONG_SPAN, PAGE_BYTES};

const DATA_END: usize = PAGE_BYTES - DENSE_HEADER_BYTES;

/// The pages of one stream in one orbit.
pub fn dense_pages(samples: &[Sample], version: Version, stream: usize) -> Vec<Vec<u8>> {
    let mut bins = samples.chunk_by(|a, b| a.time() == b.time()).peekable();
    let (mut pages, mut spill, mut time) = (Vec::new(), Vec::new(), 0);
    while bins.peek().is_some() || !spill.is_empty() {
        let mut page = blank_page();
        page.reserve(PAGE_BYTES);
        page.append(&mut spill);
        let (first, first_time) = (page.len() as u16, bins.peek().map_or(time, |bin| bin[0].time()));
        let (mut records, mut count) = (0_u16, 0);
        while let Some(bin) = bins.next_if(|_| page.len() < DATA_END) {
            push_bin(&mut page, bin, version);
            (time, records, count) = (bin[0].time(), records + 1, count + bin.len());
        }
        spill.extend(page.drain(page.len().min(DATA_END)..));
        page.resize(page.len().next_multiple_of(LINK_WORD), 0);
        let span = time - first_time;
        let flags = (u8::from(span > 255) * LONG_SPAN) | (u8::from(!spill.is_empty()) * CONTINUES);
        page.extend(payload_header(version, stream, first_time, span % 256, count));
        page.extend([first.to_le_bytes(), records.to_le_bytes(), [flags, 0], [0, DENSE_MARK]].as_flattened());
        debug_assert!((HEADER_BYTES..=PAGE_BYTES).contains(&page.len()));
        page.shrink_to_fit();
        pages.push(page);
    }
    pages
}

fn push_bin(page: &mut Vec<u8>, bin: &[Sample], version: Version) {
    let is_narrow = version == Version::Dense10 && bin.iter().all(|sample| sample.value() < 1 << 10);
    let start = page.len();
    // An orbit and a time bin are both multiples of four crossings, which leaves two bits free.
    page.extend(((offset_of(bin[0].time()) | u16::from(is_narrow)) << 4).to_le_bytes());
    for link in bin.chunk_by(|a, b| a.group() == b.group()) {
        page[start] += 1;
        let (mut masks, mut map) = ([0_u8; 10], 0_u32);
        for channel in link.iter().map(|sample| sample.member()) {
            masks[usize::from(channel / 8)] |= 1 << (channel % 8);
            map |= 1 << (channel / 8);
        }
        match map {
            FULL_MAP => page.push(link[0].group() | ALL_MASKS as u8),
            _ => page.extend([link[0].group() | (map >> 8 << 6) as u8, map as u8]),
        }
        while map != 0 {
            page.push(masks[map.trailing_zeros() as usize]);
            map &= map - 1;
        }
    }
    push_values(page, bin, if is_narrow { 10 } else { 12 });
}
