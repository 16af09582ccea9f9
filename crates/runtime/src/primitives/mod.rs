//! Scan, compaction and stable sort: how kernels place their output without depending on the order of threads.

mod kernels;
mod native;
mod tasks;

use std::borrow::Borrow;
use std::ops::Range;

use bytemuck::Pod;
use kernels::scan::{SCAN_TILE, scan_spans, sum_spans};
use kernels::sort::{KeyDigit, MAX_DIGIT_BITS, SORT_TILE, count_digits, gather_keys, place_digits};
pub use tasks::side_by_side;

use crate::backends::cpu::Cpu;
use crate::{Buffer, Error, Result, Stream};

/// Enough blocks to fill a large GPU, and few enough that each can add up the totals of those before it.
const MAX_SPANS: u32 = 2048;
/// The fewest and the most items of a slice.
const SLICE_ITEMS: (u64, u64) = (1 << 6, 1 << 21);

/// The exclusive prefix sums of `values`, wrapping around: one element longer, and ending with the total.
pub fn scan(stream: &Stream, values: &Buffer<u32>) -> Result<Buffer<u32>> {
    if values.is_empty() {
        return stream.zeros(1);
    }
    let too_long = || Error::Argument { operation: "scan", reason: "there is no room for the total".into() };
    let mut sums = stream.buffer(values.len().checked_add(1).ok_or_else(too_long)?)?;
    if let Some(cpu) = tuned(stream) {
        native::scan(stream, cpu, values, &mut sums)?;
        return Ok(sums);
    }
    let (spans, span) = spans_of(sums.len());
    // No block needs the total of the last, so a short scan is one launch.
    let mut totals = stream.buffer(spans - 1)?;
    sum_spans::launch(stream, spans - 1, span, 0, values, &mut totals)?;
    scan_spans::launch(stream, spans, span, 0, values, &totals, &mut sums)?;
    Ok(sums)
}

/// Where each item's segment starts, and the segments' total length. It waits for the stream.
pub fn offsets(stream: &Stream, counts: &Buffer<u32>) -> Result<(Buffer<u32>, u32)> {
    let offsets = scan(stream, counts)?;
    let total = stream.read_at(&offsets, counts.len())?;
    Ok((offsets, total))
}

/// Cuts `0..count` into slices whose items, of so many bytes each, take at most half of the free memory.
/// The CPU that runs backwards for tests gets the shortest.
pub fn slices(stream: &Stream, count: u32, item_bytes: u64) -> impl Iterator<Item = Range<u32>> + use<> {
    let free = stream.device().free_bytes();
    let is_testing = stream.device().cpu().is_some_and(|cpu| cpu.backwards);
    let fitting = if is_testing { 0 } else { free / 2 / item_bytes };
    let step = fitting.clamp(SLICE_ITEMS.0, SLICE_ITEMS.1) as u32;
    (0..count).step_by(step as usize).map(move |first| first..first + step.min(count - first))
}

/// The parts, one after the other.
pub fn join<T: Pod>(stream: &Stream, parts: Vec<impl Borrow<Buffer<T>>>) -> Result<Buffer<T>> {
    let too_long = || Error::Argument { operation: "join", reason: "the parts are too long".into() };
    let len = parts
        .iter()
        .try_fold(0, |len: u32, part| len.checked_add(part.borrow().len()))
        .ok_or_else(too_long)?;
    let (mut whole, mut start) = (stream.buffer(len)?, 0);
    for part in parts {
        let part = part.borrow();
        stream.copy(part, 0, &mut whole, start, part.len())?;
        start += part.len();
    }
    Ok(whole)
}

/// Bits that [`sort`] needs for keys up to `value`.
pub fn bits_for(value: u32) -> u32 {
    u32::BITS - value.leading_zeros()
}

/// The indices of the non-zero `flags`, ascending. It waits for the stream, to learn how many there are.
pub fn compact(stream: &Stream, flags: &Buffer<u32>) -> Result<Buffer<u32>> {
    if let Some(cpu) = tuned(stream) {
        return native::compact(stream, cpu, flags);
    }
    if flags.is_empty() {
        return stream.buffer(0);
    }
    let (spans, span) = spans_of(flags.len());
    let mut totals = stream.buffer(spans)?;
    sum_spans::launch(stream, spans, span, 1, flags, &mut totals)?;
    let mut indices = stream.buffer(stream.read(&totals)?.iter().sum())?;
    scan_spans::launch(stream, spans, span, 1, flags, &totals, &mut indices)?;
    Ok(indices)
}

/// `values[index]` for each index in `order`.
pub fn gather(stream: &Stream, values: &Buffer<u32>, order: &Buffer<u32>) -> Result<Buffer<u32>> {
    let mut gathered = stream.buffer(order.len())?;
    gather_keys::launch(stream, order.len(), values, order, &mut gathered)?;
    Ok(gathered)
}

/// The indices in `order`, or else `0..keys.len()`, stably sorted by the low `bits` of `keys[index]`.
pub fn sort(
    stream: &Stream,
    keys: &Buffer<u32>,
    bits: u32,
    order: Option<&Buffer<u32>>,
) -> Result<Buffer<u32>> {
    if bits > u32::BITS {
        return Err(Error::Argument { operation: "sort", reason: format!("a key has 32 bits, not {bits}") });
    }
    let len = order.unwrap_or(keys).len();
    if len == 0 {
        return stream.buffer(0);
    }
    if let Some(cpu) = tuned(stream) {
        return native::sort(stream, cpu, keys, bits, order);
    }
    let mut moved_keys = order.map(|order| gather(stream, keys, order)).transpose()?;
    let (tiles, in_order) = (len.div_ceil(SORT_TILE), stream.buffer(0)?);
    let mut sorted = None;
    for digit in digits(bits, MAX_DIGIT_BITS) {
        let keys = moved_keys.as_ref().unwrap_or(keys);
        let mut counts = stream.buffer(tiles << digit.bits)?;
        count_digits::launch(stream, tiles, tiles, digit, keys, &mut counts)?;
        let starts = scan(stream, &counts)?;

        let indices = sorted.as_ref().or(order).unwrap_or(&in_order);
        let mut next_keys = stream.buffer(if digit.shift + digit.bits < bits { len } else { 0 })?;
        let mut next = stream.buffer(len)?;
        place_digits::launch(stream, tiles, tiles, digit, keys, indices, &starts, &mut next_keys, &mut next)?;
        (moved_keys, sorted) = (Some(next_keys), Some(next));
    }
    Ok(sorted.expect("there is always one pass"))
}

/// [`sort`] by several words of so many bits, from the least significant on.
pub fn sort_by_words<const N: usize>(
    stream: &Stream,
    words: [(&Buffer<u32>, u32); N],
) -> Result<Buffer<u32>> {
    let first = sort(stream, words[0].0, words[0].1, None)?;
    let mut rest = words[1..].iter().filter(|(_, bits)| *bits > 0);
    rest.try_fold(first, |order, (keys, bits)| sort(stream, keys, *bits, Some(&order)))
}

/// The CPU, unless it is asked to test the portable kernels.
fn tuned(stream: &Stream) -> Option<&Cpu> {
    stream.device().cpu().filter(|cpu| !cpu.backwards)
}

/// How many blocks share `len` elements, and how many tiles each takes.
fn spans_of(len: u32) -> (u32, u32) {
    let tiles = len.div_ceil(SCAN_TILE);
    let span = tiles.div_ceil(MAX_SPANS);
    (tiles.div_ceil(span), span)
}

/// Cuts `bits` into the fewest digits of at most `widest`, at least one, evenly: narrow digits scatter less.
fn digits(bits: u32, widest: u32) -> impl Iterator<Item = KeyDigit> {
    let passes = bits.div_ceil(widest).max(1);
    let edge = move |pass| bits * pass / passes;
    (0..passes).map(move |pass| KeyDigit { shift: edge(pass), bits: edge(pass + 1) - edge(pass) })
}
