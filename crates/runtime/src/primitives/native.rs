//! The primitives as a CPU does them best: each thread walks one long part, with no tiles and no barriers.

use std::slice;
use std::sync::Mutex;

use driftline_kernel::Scatter;

use super::KeyDigit;
use crate::backends::cpu::Cpu;
use crate::{Buffer, Result, Stream, lock};

/// A shorter part is not worth another thread.
const SHORTEST_PART: usize = 1 << 15;
/// The output lines of 2,048 bins stay in the second-level cache.
const MAX_DIGIT_BITS: u32 = 11;

pub fn scan(stream: &Stream, cpu: &Cpu, values: &Buffer<u32>, sums: &mut Buffer<u32>) -> Result<()> {
    let (values, sums) = (elements(stream, "scan", values)?, elements_mut(stream, "scan", sums)?);
    let length = part_length(cpu, values.len());
    stream.run_now("scan", || {
        let total = |part: &[u32]| part.iter().fold(0, |sum: u32, &value| sum.wrapping_add(value));
        let earlier = values.chunks(length).take(values.len().div_ceil(length).saturating_sub(1));
        let totals = map_parts(cpu, earlier, total);
        sums[0] = 0;
        let parts = values.chunks(length).zip(sums[1..].chunks_mut(length)).enumerate();
        map_parts(cpu, parts, |(part, (values, sums))| {
            let mut running = total(&totals[..part]);
            for (sum, &value) in sums.iter_mut().zip(values) {
                running = running.wrapping_add(value);
                *sum = running;
            }
        });
    });
    Ok(())
}

pub fn compact(stream: &Stream, cpu: &Cpu, flags: &Buffer<u32>) -> Result<Buffer<u32>> {
    let flags = elements(stream, "compact", flags)?;
    let length = part_length(cpu, flags.len());
    stream.run_now("compact", || {
        let counts =
            map_parts(cpu, flags.chunks(length), |part| part.iter().filter(|&&flag| flag != 0).count());
        let mut indices = stream.buffer(counts.iter().sum::<usize>() as u32)?;
        let mut rest = elements_mut(stream, "compact", &mut indices)?;
        let outputs = counts.iter().map_while(|&count| rest.split_off_mut(..count));
        map_parts(cpu, flags.chunks(length).zip(outputs).enumerate(), |(part, (flags, output))| {
            // A mask is made by vector instructions, so a flag that is not set costs next to nothing.
            let ((runs, rest), mut found) = (flags.as_chunks::<32>(), 0);
            let masks = runs.iter().map(|run| mask_of(run)).chain([mask_of(rest)]);
            for (first, mut mask) in (part * length..).step_by(32).zip(masks) {
                while mask != 0 {
                    output[found] = first as u32 + mask.trailing_zeros();
                    (found, mask) = (found + 1, mask & (mask - 1));
                }
            }
        });
        Ok(indices)
    })
}

/// A bit for each of at most 32 flags.
#[inline(always)]
fn mask_of(flags: &[u32]) -> u32 {
    flags.iter().enumerate().fold(0, |mask, (bit, &flag)| mask | if flag != 0 { 1 << bit } else { 0 })
}

pub fn sort(
    stream: &Stream,
    cpu: &Cpu,
    keys: &Buffer<u32>,
    bits: u32,
    order: Option<&Buffer<u32>>,
) -> Result<Buffer<u32>> {
    let len = order.unwrap_or(keys).len();
    let keys = elements(stream, "sort", keys)?;
    let order = order.map(|order| elements(stream, "sort", order)).transpose()?;
    let digits: Vec<_> = super::digits(bits, MAX_DIGIT_BITS).collect();
    let (&last, earlier) = digits.split_last().expect("there is always one pass");

    // A key travels with its index, so that a move touches one cache line.
    let mut front = stream.buffer::<[u32; 2]>(len)?;
    let mut back = stream.buffer::<[u32; 2]>(if earlier.is_empty() { 0 } else { len })?;
    let mut sorted = stream.buffer(len)?;
    let mut pairs = elements_mut(stream, "sort", &mut front)?;
    let mut spare = elements_mut(stream, "sort", &mut back)?;
    let output = elements_mut(stream, "sort", &mut sorted)?;
    stream.run_now("sort", || {
        let length = part_length(cpu, pairs.len());
        map_parts(cpu, pairs.chunks_mut(length).enumerate(), |(part, pairs)| {
            for (position, pair) in (part * length..).zip(pairs) {
                let index = order.map_or(position as u32, |order| order[position]);
                *pair = [keys[index as usize], index];
            }
        });
        for &digit in earlier {
            distribute(cpu, digit, pairs, spare, |pair| pair);
            std::mem::swap(&mut pairs, &mut spare);
        }
        distribute(cpu, last, pairs, output, |[_, index]| index);
    });
    Ok(sorted)
}

/// One stable counting pass, which writes what `keep` leaves of each pair.
fn distribute<T: bytemuck::Pod>(
    cpu: &Cpu,
    digit: KeyDigit,
    pairs: &[[u32; 2]],
    output: &mut [T],
    keep: impl Fn([u32; 2]) -> T + Sync,
) {
    let length = part_length(cpu, pairs.len());
    let mut places = map_parts(cpu, pairs.chunks(length), |part| {
        let mut counts = vec![0u32; digit.bins() as usize];
        part.iter().for_each(|&[key, _]| counts[digit.of(key) as usize] += 1);
        counts
    });
    let mut next = 0;
    for bin in 0..digit.bins() as usize {
        for counts in &mut places {
            next += std::mem::replace(&mut counts[bin], next);
        }
    }
    let (first, len) = (output.as_mut_ptr() as usize, output.len() as u32);
    map_parts(cpu, pairs.chunks(length).zip(places), |(part, mut places)| {
        // SAFETY: until this function returns, the output is reached only through these views.
        let output = unsafe { Scatter::from_raw(first as *mut T, len, false) };
        for &pair in part {
            let place = &mut places[digit.of(pair[0]) as usize];
            output.set(*place, keep(pair));
            *place += 1;
        }
    });
}

fn part_length(cpu: &Cpu, len: usize) -> usize {
    len.div_ceil(cpu.workers.count()).max(SHORTEST_PART)
}

/// Maps the parts on the workers, or a lone part on this thread.
fn map_parts<P: Send, R: Send>(
    cpu: &Cpu,
    parts: impl Iterator<Item = P>,
    job: impl Fn(P) -> R + Sync,
) -> Vec<R> {
    let parts: Vec<_> = parts.collect();
    if parts.len() <= 1 {
        return parts.into_iter().map(job).collect();
    }
    let slots: Vec<_> = parts.into_iter().map(|part| Mutex::new((Some(part), None))).collect();
    cpu.workers.run(slots.len(), &|index| {
        let (part, result) = &mut *lock(&slots[index]);
        *result = part.take().map(&job);
    });
    slots.iter().filter_map(|slot| lock(slot).1.take()).collect()
}

/// The stream is the CPU's, here and below.
fn elements<'a, T>(stream: &Stream, operation: &'static str, buffer: &'a Buffer<T>) -> Result<&'a [T]> {
    stream.admit(operation, buffer)?;
    // SAFETY: an admitted buffer of the CPU lies in host memory, and nothing writes it while it is borrowed.
    Ok(unsafe { slice::from_raw_parts(buffer.first(), buffer.len() as usize) })
}

fn elements_mut<'a, T: bytemuck::Pod>(
    stream: &Stream,
    operation: &'static str,
    buffer: &'a mut Buffer<T>,
) -> Result<&'a mut [T]> {
    stream.admit_mut(operation, buffer)?;
    // SAFETY: as above, and the buffer now owns its memory.
    Ok(unsafe { slice::from_raw_parts_mut(buffer.first(), buffer.len() as usize) })
}
