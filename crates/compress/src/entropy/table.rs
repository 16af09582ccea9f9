//! The frequencies of a list's tokens: chosen from their counts, written, and read back.

use super::contexts::CONTEXTS;
use super::rans::SLOTS;
use super::tokens::{TOKENS, plain_bits, token_of};
use crate::bytes::Cursor;
use crate::model::record::{FIELD_KINDS, FIELDS};
use crate::precision::Precision;

pub const ALL_CONTEXTS: u32 = FIELDS * CONTEXTS;
pub const ENTRIES: u32 = ALL_CONTEXTS * TOKENS;

type Frequencies = [u32; TOKENS as usize];

/// For each context, frequencies that add up to [`SLOTS`], or to 0 if it is not used.
pub struct Table(Vec<Frequencies>);

impl Table {
    pub fn from_counts(counts: &[u32]) -> Self {
        Self(counts.as_chunks().0.iter().map(frequencies).collect())
    }

    /// The bits that each field takes, given the counts that the table was made from.
    pub fn bits(&self, counts: &[u32], precision: Precision) -> [f64; FIELDS as usize] {
        let mut bits = [0.0; FIELDS as usize];
        let entries = (0..).zip(counts.iter().zip(self.0.as_flattened()));
        for (entry, (&count, &slots)) in entries.filter(|(_, (count, _))| **count > 0) {
            let field = entry / (CONTEXTS * TOKENS);
            let plain = f64::from(plain_bits(precision, field, entry % TOKENS));
            bits[field as usize] += f64::from(count) * (plain + (f64::from(SLOTS) / f64::from(slots)).log2());
        }
        bits
    }

    /// As kernels read it. In a context that is not used, every slot is token 0's.
    pub fn entries(&self) -> Vec<u32> {
        let mut entries = self.0.clone();
        for context in &mut entries {
            let mut start = 0;
            for entry in context.iter_mut() {
                (*entry, start) = ((start << 16) | *entry, start + *entry);
            }
            context[0] += SLOTS - start;
        }
        entries.into_flattened()
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        for context in &self.0 {
            let end = context.iter().rposition(|&slots| slots > 0).map_or(0, |last| last + 1);
            let first = context.iter().position(|&slots| slots > 0).unwrap_or(0);
            bytes.push((end - first) as u8);
            bytes.extend((end > 0).then_some(first as u8));
            for &slots in &context[first..end] {
                bytes.extend((slots >= 0x80).then_some(0x80 | (slots >> 8) as u8));
                bytes.push(slots as u8);
            }
        }
        bytes
    }

    /// None unless the sums are right, and every token is one that its field can have.
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let mut cursor = Cursor(bytes);
        let mut table = vec![[0; TOKENS as usize]; ALL_CONTEXTS as usize];
        for (index, context) in table.iter_mut().enumerate() {
            let count = usize::from(cursor.take::<u8>()?);
            if count == 0 {
                continue;
            }
            let (first, (_, bits)) =
                (usize::from(cursor.take::<u8>()?), FIELD_KINDS[index / CONTEXTS as usize]);
            let possible = &mut context[..=token_of(u32::MAX >> (32 - bits)) as usize];
            for slots in possible.get_mut(first..first + count)? {
                *slots = match u32::from(cursor.take::<u8>()?) {
                    small @ ..0x80 => small,
                    high => ((high - 0x80) << 8) | u32::from(cursor.take::<u8>()?),
                };
            }
            (context.iter().sum::<u32>() == SLOTS).then_some(())?;
        }
        cursor.0.is_empty().then_some(Self(table))
    }
}

/// Each token that occurs gets one slot, and its share of the others. The commonest gets what is left.
fn frequencies(counts: &Frequencies) -> Frequencies {
    let total = u64::from(counts.iter().sum::<u32>());
    if total == 0 {
        return *counts;
    }
    let shared = u64::from(SLOTS) - counts.iter().filter(|&&count| count > 0).count() as u64;
    let mut slots =
        counts.map(|count| if count > 0 { 1 + (u64::from(count) * shared / total) as u32 } else { 0 });
    let commonest = (0..counts.len()).max_by_key(|&token| counts[token]).unwrap_or(0);
    slots[commonest] += SLOTS - slots.iter().sum::<u32>();
    slots
}
