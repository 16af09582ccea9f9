//! Decodes row-based pages.

use driftline_kernel::{Block, In, Local, Scatter, kernel};

use super::page::{
    DIGITS, FIRST_KEY, FLAW, Finding, Job, LAST_KEY, LISTED, NO_SUCH_PAD, NOTES, Outlet, PAGE_ROOM, REPEATED,
    SOUND, Scheme, WRONG_LAYOUT, byte_at, clear_notes, finding_of, load_word, sample_at, two_bytes_at,
};

/// The span of a page is one byte.
const MOST_RECORDS: usize = 256;
const ROW_BITS: u32 = 0x7fff;

/// Where the row block at `at` ends; past `end` if it does not fit.
#[inline(always)]
fn row_end(bytes: &Local<u8, PAGE_ROOM>, at: u32, end: u32, bits: u32) -> u32 {
    let last_count = if at < end { at + 2 * byte_at(bytes, at) } else { end };
    if last_count >= end {
        return end + 1;
    }
    last_count + 1 + (byte_at(bytes, last_count) * bits).div_ceil(8)
}

/// Where a record's `nth` block starts, of `rows`.
#[inline(always)]
fn row_start(bytes: &Local<u8, PAGE_ROOM>, record: u32, nth: u32, rows: u32) -> u32 {
    if nth == 0 { record + 2 * rows } else { two_bytes_at(bytes, record + 2 * nth) }
}

/// Lists where each record starts, and returns the flaw that stops it.
#[inline(always)]
fn walk_records(
    bytes: &Local<u8, PAGE_ROOM>,
    records: &mut Local<u16, MOST_RECORDS>,
    job: Job,
    bits: u32,
) -> u32 {
    let (mut at, end) = (u32::from(job.first), u32::from(job.end));
    for record in 0..u32::from(job.records) {
        at += at & 1;
        if at + 2 > end {
            return WRONG_LAYOUT;
        }
        records.set(record, at as u16);
        let mask = two_bytes_at(bytes, at);
        let rows = (mask & ROW_BITS).count_ones();
        if rows == 0 {
            at += 2;
            continue;
        }
        if ((mask & ROW_BITS) >> u32::from(job.rows) != 0) | (mask >> 15 != u32::from(job.stream) % 2) {
            return NO_SUCH_PAD;
        }
        if at + 2 * rows > end {
            return WRONG_LAYOUT;
        }
        at = row_end(bytes, row_start(bytes, at, rows - 1, rows), end, bits);
    }
    if at > end { WRONG_LAYOUT } else { SOUND }
}

/// Checks the runs of a row block that fits in the page, and returns its flaw and one more than its last pad.
#[inline(always)]
fn check_runs(bytes: &Local<u8, PAGE_ROOM>, at: u32, pads: u32) -> (u32, u32) {
    let (runs, mut done, mut next_pad) = (byte_at(bytes, at), 0, 0);
    let mut flaw = if runs == 0 { WRONG_LAYOUT } else { SOUND };
    for run in 0..runs {
        let (pad, count) = (byte_at(bytes, at + 1 + 2 * run), byte_at(bytes, at + 2 + 2 * run));
        if count <= done {
            return (WRONG_LAYOUT, 0);
        }
        flaw = flaw.max(if pad < next_pad { REPEATED } else { SOUND });
        next_pad = pad + count - done;
        done = count;
    }
    (flaw.max(if next_pad > pads { NO_SUCH_PAD } else { SOUND }), next_pad)
}

/// One block a page. Its rows take their places by ticket, since the order of digits is free.
#[kernel(block = 128)]
pub fn decode_row_pages(
    block: Block,
    scheme: Scheme,
    jobs: In<Job>,
    words: In<u32>,
    pads: In<u16>,
    charges: In<u16>,
    low: Scatter<u32>,
    middle: Scatter<u16>,
    top: Scatter<u16>,
    findings: Scatter<Finding>,
    _cards: Scatter<u32>,
) {
    let mut bytes = block.local::<u8, PAGE_ROOM>();
    let mut records = block.local::<u16, MOST_RECORDS>();
    let mut notes = block.local::<u32, NOTES>();
    let job = jobs.at(block.index());
    let (end, stream_rows) = (u32::from(job.end), u32::from(job.rows));
    let outlet = Outlet { scheme, charges, low, middle, top };

    block.phase(end.div_ceil(4), |at| load_word(&mut bytes, at, words.at(job.start + at)));
    block.phase(1, |_| {
        clear_notes(&mut notes);
        let flaw = walk_records(&bytes, &mut records, job, scheme.bits);
        notes.set(FLAW, flaw);
        notes.set(LISTED, if flaw == SOUND { u32::from(job.records) } else { 0 });
    });
    let listed = notes.get(LISTED);
    block.phase(listed * stream_rows, |item| {
        let (bin, row_bit) = (item / stream_rows, item % stream_rows);
        let record = u32::from(records.get(bin));
        let mask = two_bytes_at(&bytes, record) & ROW_BITS;
        if (mask >> row_bit) & 1 == 0 {
            return;
        }
        let (nth, rows) = ((mask & ((1 << row_bit) - 1)).count_ones(), mask.count_ones());
        let (at, row) = (row_start(&bytes, record, nth, rows), u32::from(job.first_row) + row_bit);
        let after = row_end(&bytes, at, end, scheme.bits);
        if (after > end) || (nth + 1 < rows && after != row_start(&bytes, record, nth + 1, rows)) {
            notes.max(FLAW, WRONG_LAYOUT);
            return;
        }
        let (flaw, next_pad) = check_runs(&bytes, at, u32::from(pads.at(row)));
        if flaw != SOUND {
            notes.max(FLAW, flaw);
            return;
        }
        if nth == 0 {
            notes.min(FIRST_KEY, (bin << 16) | (row << 8) | byte_at(&bytes, at + 1));
        }
        if nth + 1 == rows {
            notes.max(LAST_KEY, (bin << 16) | (row << 8) | (next_pad - 1));
        }
        let samples = at + 1 + 2 * byte_at(&bytes, at);
        let count = byte_at(&bytes, samples - 1);
        let first = notes.fetch_add(DIGITS, count);
        if first + count > u32::from(job.samples) {
            return;
        }
        let (mut run, mut run_start) = (at + 1, 0);
        for index in 0..count {
            let has_ended = index == byte_at(&bytes, run + 1);
            run += 2 * u32::from(has_ended);
            run_start = if has_ended { index } else { run_start };
            let cell = (row << 8) | (byte_at(&bytes, run) + index - run_start);
            let sample = sample_at(&bytes, samples, index, scheme.bits);
            outlet.put(&mut notes, job.place + first + index, job.first_time + bin, cell, sample);
        }
    });
    block.phase(1, |_| findings.set(block.index(), finding_of(&notes, job)));
}
