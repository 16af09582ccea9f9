//! A whole file, in the memory that a device reads fastest.

use std::io::Read;

use driftline_runtime::Device;
use xxhash_rust::xxh3::xxh3_128;

use crate::entropy::Coded;
use crate::error::Result;
use crate::header::{Header, ListEntry};

/// A whole file, in the memory that a device reads fastest.
pub struct Archive {
    pub(crate) header: Header,
    header_bytes: Vec<u8>,
    /// For each block, its heads and its followers.
    pub(crate) blocks: Vec<[Coded; 2]>,
}

impl Archive {
    pub(crate) fn new(header: Header, blocks: Vec<[Coded; 2]>) -> Self {
        Self { header_bytes: header.to_bytes(), header, blocks }
    }

    /// Reads a file of `length` bytes. Its blocks are checked when they are decoded.
    pub fn read(device: &Device, file: &mut impl Read, length: u64) -> Result<Self> {
        let header = Header::read(file, length)?;
        let mut read_list = |entry: ListEntry| -> Result<Coded> {
            let (mut table, mut words) =
                (vec![0; entry.table_bytes as usize], device.host_buffer::<u16>(entry.words as usize)?);
            file.read_exact(&mut table)?;
            file.read_exact(bytemuck::cast_slice_mut(&mut words[..]))?;
            Ok(Coded { records: entry.records, table, words: words.into() })
        };
        let blocks =
            header.blocks.iter().map(|block| Ok([read_list(block.lists[0])?, read_list(block.lists[1])?]));
        let blocks = blocks.collect::<Result<_>>()?;
        Ok(Self::new(header, blocks))
    }

    /// What its clusters mean.
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// The file's bytes, in order.
    pub fn pieces(&self) -> Vec<&[u8]> {
        let lists = self.blocks.iter().flatten();
        let pieces = lists.flat_map(|list| [&list.table[..], bytemuck::cast_slice(&list.words[..])]);
        [&self.header_bytes[..]].into_iter().chain(pieces).collect()
    }

    /// The file's length.
    pub fn bytes(&self) -> u64 {
        self.pieces().iter().map(|piece| piece.len() as u64).sum()
    }

    /// Of the header, which holds the checksums of all the rest; in hexadecimal.
    pub fn checksum(&self) -> String {
        format!("{:032x}", xxh3_128(&self.header_bytes))
    }
}
