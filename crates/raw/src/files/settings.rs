//! The `settings.dump` of a data set.

use std::path::Path;

use super::{bytes_at, length_of};
use crate::error::{Result, in_file};
use crate::header::u32_at;

const SIZE_BYTES: u64 = 8;
/// The fields that are known, of four bytes each, and those that all versions have.
const FIELDS: usize = 7;
const FIRST_FIELDS: usize = 6;
const KILOGAUSS_PER_TESLA: f32 = 10.0;

/// What O2 notes of a data set as a whole.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Settings {
    /// In tesla.
    pub bz: f32,
    /// Or else read out continuously.
    pub is_triggered: bool,
    /// The time bin from which O2 ignores the data, if there is one.
    pub time_cut: Option<u32>,
}

impl Settings {
    /// Its name, beside the events.
    pub const FILE: &str = "settings.dump";

    /// Reads and checks a file.
    pub fn read(path: &Path) -> Result<Self> {
        let length = length_of(path)?;
        let mut bytes = bytes_at(path, 0, length.min(SIZE_BYTES + 4 * FIELDS as u64))?;
        let size = bytes.first_chunk().map(|size| u64::from_le_bytes(*size));
        if size.is_none_or(|size| size < 4 || size != length - SIZE_BYTES) {
            return Err(in_file(path, "is not O2's settings: it does not start with the size of the rest"));
        }
        bytes.resize(SIZE_BYTES as usize + 4 * FIELDS, 0);
        let field = |number: usize| u32_at(&bytes, SIZE_BYTES as usize + 4 * number);
        let bz = f32::from_bits(field(0)) / KILOGAUSS_PER_TESLA;
        if !bz.is_finite() {
            return Err(in_file(path, format!("the field is {bz}")));
        }
        Ok(Self {
            bz,
            is_triggered: field(3) == 0,
            time_cut: Some(field(6)).filter(|cut| cut.cast_signed() > 0),
        })
    }

    /// The file for pages in a uniform field, whose last time bin is given.
    pub fn to_bytes(self, last_time: u32) -> Vec<u8> {
        let last_time = if self.is_triggered { 0 } else { last_time.max(1) };
        let fields: [u32; FIRST_FIELDS] = [(self.bz * KILOGAUSS_PER_TESLA).to_bits(), 1, 0, last_time, 1, 0];
        [&(size_of_val(&fields) as u64).to_le_bytes(), bytemuck::cast_slice(&fields)].concat()
    }
}
