//! Slots, listed by the cluster that they are in.

use driftline_kernel::{In, Scatter, kernel};
use driftline_runtime::primitives::{bits_for, sort};
use driftline_runtime::{Buffer, Result, Stream};

pub struct Groups {
    /// By group, and within one in the order given.
    pub slots: Buffer<u32>,
    /// Of each group, and last the total.
    pub starts: Buffer<u32>,
    /// A slot of each group, which stands for it.
    pub anchors: Buffer<u32>,
}

impl Groups {
    /// `keys` has the group of each of `slots`, of which there is at least one.
    pub fn new(
        stream: &Stream,
        slots: &Buffer<u32>,
        keys: &Buffer<u32>,
        anchors: Buffer<u32>,
    ) -> Result<Self> {
        let (count, order) = (slots.len(), sort(stream, keys, bits_for(anchors.len() - 1), None)?);
        let starts = stream.buffer(anchors.len() + 1)?;
        let mut groups = Self { slots: stream.buffer(count)?, starts, anchors };
        gather_groups::launch(stream, count, slots, keys, &order, &mut groups.slots, &mut groups.starts)?;
        Ok(groups)
    }

    pub fn count(&self) -> u32 {
        self.anchors.len()
    }
}

#[kernel]
pub fn gather_groups(
    index: u32,
    slots: In<u32>,
    keys: In<u32>,
    order: In<u32>,
    slot: &mut u32,
    starts: Scatter<u32>,
) {
    let own = keys.at(order.at(index));
    *slot = slots.at(order.at(index));
    let first = if index == 0 { 0 } else { keys.at(order.at(index - 1)) + 1 };
    for group in first..own + 1 {
        starts.set(group, index);
    }
    if index + 1 == order.len() {
        for group in own + 1..starts.len() {
            starts.set(group, index + 1);
        }
    }
}
