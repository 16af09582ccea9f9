//! One number for the values of several tables.

use std::ops::Range;

use arrow_array::Array;
use arrow_array::cast::AsArray;
use rayon::prelude::*;
use xxhash_rust::xxh3::Xxh3Default;

use super::table::{Table, blocks};

/// Part of the checksum's definition: another length gives other checksums.
const BLOCK_ROWS: usize = 1 << 13;

/// XXH3-128 over the tables' and columns' names and the bits of every value, in hexadecimal.
/// Fixed blocks of rows are hashed apart, so neither threads nor the data's own slices matter.
pub fn checksum(tables: &[Table]) -> String {
    let mut hash = Xxh3Default::new();
    for table in tables {
        let names: Vec<_> = table.columns.iter().map(|column| column.field.name().as_str()).collect();
        hash.update(format!("{} {} {}\n", table.name(), table.rows(), names.join(" ")).as_bytes());
        let blocks = blocks(0..table.rows(), BLOCK_ROWS).into_par_iter();
        let hashes: Vec<_> = blocks.map(|rows| hash_block(table, rows).to_le_bytes()).collect();
        hash.update(hashes.as_flattened());
    }
    format!("{:032x}", hash.digest128())
}

fn hash_block(table: &Table, rows: Range<usize>) -> u128 {
    let mut hash = Xxh3Default::new();
    for column in &table.columns {
        let array = (column.values)(rows.clone());
        match array.as_boolean_opt() {
            Some(flags) => hash.update(&flags.values().iter().map(u8::from).collect::<Vec<_>>()),
            // The array is new, so its buffer holds its values and no more, with 0 for a null.
            None => hash.update(array.to_data().buffers()[0].as_slice()),
        }
        if column.field.is_nullable() {
            hash.update(&(0..array.len()).map(|row| u8::from(array.is_null(row))).collect::<Vec<_>>());
        }
    }
    hash.digest128()
}
