//! Copies of the buffers that stages offer for a dump.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::{Arc, Mutex};

use bytemuck::Pod;
use driftline_codegen::Field;
use driftline_kernel::Sources;

use crate::translate::{compile_error, parse};
use crate::{Buffer, Device, Result, Stream, lock};

/// Collects what [`Stream::keep`] is given, from any number of devices.
#[derive(Clone, Default)]
pub struct Recording(Arc<Mutex<Recorded>>);

/// The buffers of a [`Recording`].
#[derive(Default)]
pub struct Recorded {
    /// One for each name.
    pub buffers: Vec<RecordedBuffer>,
    /// The name and length of each part, in the order of making. Successive parts of one name count as one.
    pub parts: Vec<(&'static str, u64)>,
}

/// All that was kept under one name, one part after the other.
pub struct RecordedBuffer {
    /// As given to [`Stream::keep`].
    pub name: &'static str,
    /// Its elements.
    pub bytes: Vec<u8>,
    /// The size of one.
    pub element_bytes: usize,
    /// The numbers in one.
    pub fields: Vec<Field>,
    element: (&'static Sources, &'static str),
}

impl Recording {
    /// Takes all that was kept.
    pub fn take(&self) -> Result<Recorded> {
        let (mut recorded, mut libraries) = (std::mem::take(&mut *lock(&self.0)), HashMap::new());
        for RecordedBuffer { name, fields, element: (sources, type_name), .. } in &mut recorded.buffers {
            let library = match libraries.entry(std::ptr::from_ref(*sources)) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => new.insert(parse(&[*sources])?),
            };
            *fields = library.numbers_in(type_name).map_err(|error| compile_error(name, error))?;
        }
        Ok(recorded)
    }

    fn add(&self, part: RecordedBuffer) {
        let Recorded { buffers, parts } = &mut *lock(&self.0);
        let len = (part.bytes.len() / part.element_bytes) as u64;
        match parts.last_mut().filter(|(name, _)| *name == part.name) {
            Some((_, earlier)) => *earlier += len,
            None => parts.push((part.name, len)),
        }
        match buffers.iter_mut().find(|buffer| buffer.name == part.name) {
            Some(buffer) => buffer.bytes.extend(part.bytes),
            None => buffers.push(part),
        }
    }
}

impl Device {
    /// Starts recording, or with `None` stops.
    pub fn set_recording(&self, recording: Option<&Recording>) {
        *lock(&self.0.inspector.recording) = recording.cloned();
    }
}

impl Stream {
    /// Copies a buffer under `name`, if the device is recording. `sources` define its elements.
    ///
    /// Every element must have been written, in an order that no thread or ticket decides.
    pub fn keep<T: Pod>(
        &self,
        sources: &'static Sources,
        name: &'static str,
        buffer: &Buffer<T>,
    ) -> Result<()> {
        let Some(recording) = lock(&self.device.0.inspector.recording).clone() else { return Ok(()) };
        let bytes = bytemuck::cast_slice(&self.download(buffer)?.wait()?).to_vec();
        let element = (sources, std::any::type_name::<T>());
        recording.add(RecordedBuffer {
            name,
            bytes,
            element_bytes: size_of::<T>(),
            fields: Vec::new(),
            element,
        });
        Ok(())
    }
}
