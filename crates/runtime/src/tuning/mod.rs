//! How each kernel is launched on a device, and the search for faster ways. None of it changes a result.

mod builds;
mod knobs;
mod rig;
mod search;
mod shape;

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Mutex;

use driftline_kernel::Sources;

pub(crate) use builds::Builds;
pub use rig::{Finding, Findings, checksum_changed, tune};
pub use search::median;
pub(crate) use shape::Launch;
pub use shape::Shape;

use crate::programs::address;
use crate::{Device, lock};

/// A device's usage is a share in per cent.
pub const MOST_USAGE: usize = 100;

/// A kernel of one crate, since two may use the same name.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct KernelId {
    pub(crate) sources: usize,
    name: Cow<'static, str>,
}

impl KernelId {
    pub fn new(sources: &'static Sources, name: impl Into<Cow<'static, str>>) -> Self {
        Self { sources: address(sources), name: name.into() }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn is_of(&self, sources: &'static Sources) -> bool {
        self.sources == address(sources)
    }
}

/// A kernel's shape at each usage, where one is given.
pub type Slots = [Option<Shape>; MOST_USAGE + 1];

/// The shapes given for one device.
#[derive(Clone, Debug, Default)]
pub struct Table {
    /// The slot that launches look up.
    pub usage: usize,
    pub kernels: HashMap<KernelId, Slots>,
}

impl Table {
    pub fn slots(&mut self, kernel: KernelId) -> &mut Slots {
        self.kernels.entry(kernel).or_insert([None; _])
    }

    fn shape(&self, kernel: &KernelId) -> Shape {
        self.kernels.get(kernel).and_then(|slots| slots[self.usage]).unwrap_or_default()
    }
}

/// What a device has been given, and what it has made of that.
#[derive(Default)]
pub(crate) struct Shapes {
    table: Mutex<Table>,
    latest: Mutex<HashMap<KernelId, Launch>>,
}

impl Shapes {
    pub fn of(&self, kernel: &KernelId) -> Shape {
        lock(&self.table).shape(kernel)
    }

    pub fn note(&self, kernel: KernelId, launch: Launch) {
        lock(&self.latest).insert(kernel, launch);
    }
}

/// Gives `device` its shapes, each of which has passed [`Shape::check`].
pub fn set_table(device: &Device, table: Table) {
    *lock(&device.0.shapes.table) = table;
}

/// The shapes that `device` was given.
pub fn table(device: &Device) -> Table {
    lock(&device.0.shapes.table).clone()
}

/// The same, in which each kernel that has run without one has the sizes that it took last.
pub fn table_as_used(device: &Device) -> Table {
    let mut table = table(device);
    let usage = table.usage;
    for (kernel, launch) in lock(&device.0.shapes.latest).iter() {
        let slots = table.slots(kernel.clone());
        if slots[usage].is_none() {
            slots.iter_mut().for_each(|slot| *slot = slot.or(Some(launch.shape)));
        }
    }
    table
}
