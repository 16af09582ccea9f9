//! One number for the values of several tables, or for the bytes of a file.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use rayon::prelude::*;
use xxhash_rust::xxh3::{Xxh3Default, xxh3_128};

use super::table::{Column, Table, blocks};
use crate::Error;

/// Part of the checksum's definition: another length gives other checksums.
pub(super) const BLOCK_ROWS: usize = 1 << 13;
/// The same for the hash of a file.
const BLOCK_BYTES: usize = 1 << 20;

pub(super) type Digest = [u8; 16];

/// XXH3-128 over the tables' and columns' names and the bits of every value, in hexadecimal.
/// Fixed blocks of rows are hashed apart, so neither threads nor the data's own slices matter.
pub fn checksum(tables: &[Table]) -> String {
    let digests = |table: &Table| {
        let blocks = blocks(0..if table.is_copy() { 0 } else { table.rows() }, BLOCK_ROWS)
            .into_par_iter()
            .map(|rows| {
                let mut hash = BlockHash::default();
                table.columns.iter().for_each(|column| hash.add(column, &(column.values)(rows.clone())));
                hash.digest()
            });
        blocks.collect()
    };
    combine(tables, tables.iter().map(digests).collect())
}

/// The checksum, from the digests of each table's blocks.
pub(super) fn combine(tables: &[Table], digests: Vec<Vec<Digest>>) -> String {
    let mut hash = Xxh3Default::new();
    for (table, digests) in tables.iter().zip(digests).filter(|(table, _)| !table.is_copy()) {
        let names: Vec<_> = table.columns.iter().map(|column| column.field.name().as_str()).collect();
        hash.update(format!("{} {} {}\n", table.name(), table.rows(), names.join(" ")).as_bytes());
        hash.update(digests.as_flattened());
    }
    format!("{:032x}", hash.digest128())
}

/// Takes the columns of one block, in order.
#[derive(Default)]
pub(super) struct BlockHash(Xxh3Default);

impl BlockHash {
    pub(super) fn add(&mut self, column: &Column, array: &ArrayRef) {
        match array.as_boolean_opt() {
            Some(flags) => self.0.update(&flags.values().iter().map(u8::from).collect::<Vec<_>>()),
            // The array is new, so its buffer holds its values and no more, with 0 for a null.
            None => self.0.update(array.to_data().buffers()[0].as_slice()),
        }
        if column.field.is_nullable() {
            self.0.update(&(0..array.len()).map(|row| u8::from(array.is_null(row))).collect::<Vec<_>>());
        }
    }

    pub(super) fn digest(&self) -> Digest {
        self.0.digest128().to_le_bytes()
    }
}

/// XXH3-128 over `context` and a file's bytes, in hexadecimal; computed on all cores.
pub fn hash_file(path: &Path, context: &str) -> Result<String, Error> {
    let block = |bytes: &mut Vec<u8>, index: u64| {
        let mut file = File::open(path)?;
        file.seek(SeekFrom::Start(index * BLOCK_BYTES as u64))?;
        bytes.clear();
        file.take(BLOCK_BYTES as u64).read_to_end(bytes)?;
        Ok(xxh3_128(bytes).to_le_bytes())
    };
    let digests = path.metadata().and_then(|file| {
        let blocks = (0..file.len().div_ceil(BLOCK_BYTES as u64)).into_par_iter();
        blocks.map_init(|| Vec::with_capacity(BLOCK_BYTES), block).collect::<io::Result<Vec<_>>>()
    });
    let mut digests = digests.map_err(|cause| Error::new(path, cause))?;
    digests.push(xxh3_128(context.as_bytes()).to_le_bytes());
    Ok(format!("{:032x}", xxh3_128(digests.as_flattened())))
}
