//! Writes row-based pages.

use super::page::{LINK_WORD, Sample, blank_page, payload_header, push_values};
use crate::Version;
use crate::chamber::{STREAMS, stream_rows};
use crate::header::{HEADER_BYTES, PAGE_BYTES, ROW_HEADER_BYTES};

const MOST_BINS: u32 = 255;

/// The pages of one stream in one orbit.
pub fn row_pages(mut samples: &[Sample], version: Version, stream: usize) -> Vec<Vec<u8>> {
    let mut pages = Vec::new();
    while let Some(first_time) = samples.first().map(|sample| sample.time()) {
        let (mut page, mut bins, mut count) = (blank_page(), 0, 0);
        page.reserve_exact(PAGE_BYTES - HEADER_BYTES);
        page.extend([0; ROW_HEADER_BYTES]);
        for bin in samples.chunk_by(|a, b| a.time() == b.time()) {
            let record = bin[0].time() - first_time;
            // Each time bin passed over has an empty record.
            let start = page.len().next_multiple_of(2) + 2 * (record - bins) as usize;
            let fitting = fitting(bin, PAGE_BYTES.saturating_sub(start), version.bits());
            if record >= MOST_BINS || fitting == 0 {
                break;
            }
            page.resize(start, 0);
            push_record(&mut page, &bin[..fitting], version.bits(), stream);
            (bins, count) = (record + 1, count + fitting);
            if fitting < bin.len() {
                break;
            }
        }
        samples = &samples[count..];
        let header = payload_header(version, stream, first_time, bins, count);
        page[HEADER_BYTES..][..ROW_HEADER_BYTES].copy_from_slice(&header);
        page.resize(if samples.is_empty() { page.len().next_multiple_of(LINK_WORD) } else { PAGE_BYTES }, 0);
        page.shrink_to_fit();
        pages.push(page);
    }
    pages
}

/// How many of a time bin's samples fit in a record of `room` bytes.
fn fitting(bin: &[Sample], room: usize, bits: u32) -> usize {
    /// A sample that is alone in its row.
    const MOST_BYTES: usize = 7;
    if bin.len() * MOST_BYTES <= room {
        return bin.len();
    }
    let (mut used_bits, mut last) = (0_usize, None::<Sample>);
    let fits = |&&sample: &&Sample| {
        match last.replace(sample).filter(|last| last.group() == sample.group()) {
            Some(last) if last.member() + 1 == sample.member() => {}
            Some(_) => used_bits += 16,
            // The mask or an offset, the count of runs, and a run.
            None => used_bits = used_bits.next_multiple_of(8) + 40,
        }
        used_bits += bits as usize;
        used_bits.div_ceil(8) <= room
    };
    bin.iter().take_while(fits).count()
}

fn push_record(page: &mut Vec<u8>, bin: &[Sample], bits: u32, stream: usize) {
    let first_row = stream_rows(stream % STREAMS).start as u8;
    let rows = || bin.chunk_by(|a, b| a.group() == b.group());
    let mask = rows().fold(0_u16, |mask, row| mask | 1 << (row[0].group() - first_row));
    let start = page.len();
    page.extend((mask | (stream as u16 % 2) << 15).to_le_bytes());
    page.resize(start + 2 * mask.count_ones() as usize, 0);
    for (nth, row) in rows().enumerate() {
        let block = page.len();
        if nth > 0 {
            page[start + 2 * nth..][..2].copy_from_slice(&(block as u16).to_le_bytes());
        }
        page.push(0);
        let mut count = 0;
        for run in row.chunk_by(|a, b| a.member() + 1 == b.member()) {
            count += run.len() as u8;
            page.extend([run[0].member(), count]);
            page[block] += 1;
        }
        push_values(page, row, bits);
    }
}
