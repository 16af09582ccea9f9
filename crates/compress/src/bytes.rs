//! Reading numbers from bytes that may end too soon.

use bytemuck::Pod;

const _: () = assert!(cfg!(target_endian = "little"), "files and devices are little-endian");

/// The bytes that are left.
pub struct Cursor<'a>(pub &'a [u8]);

impl Cursor<'_> {
    pub fn take<T: Pod>(&mut self) -> Option<T> {
        self.0.split_off(..size_of::<T>()).map(bytemuck::pod_read_unaligned)
    }

    /// A count and so many elements. Nothing is allocated unless they are all there.
    pub fn take_list<T: Pod>(&mut self) -> Option<Vec<T>> {
        let bytes = (self.take::<u32>()? as usize).checked_mul(size_of::<T>())?;
        Some(self.0.split_off(..bytes)?.chunks(size_of::<T>()).map(bytemuck::pod_read_unaligned).collect())
    }
}

/// The counterpart of [`Cursor::take_list`].
pub fn put_list<T: Pod>(bytes: &mut Vec<u8>, elements: &[T]) {
    bytes.extend((elements.len() as u32).to_le_bytes());
    bytes.extend_from_slice(bytemuck::cast_slice(elements));
}
