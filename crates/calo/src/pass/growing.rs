//! From seeds to parents: the clusters before splitting.

use driftline_runtime::primitives::{compact, offsets, sort};
use driftline_runtime::{Buffer, Result};

use super::{Parents, Pass};
use crate::Layout;
use crate::grow::{key_seeds, plant_seeds, spread_fronts};
use crate::merge::{find_roots, label_members};

impl Pass<'_> {
    pub(super) fn grow(&mut self, seeds: &Buffer<u32>, marks: &mut Buffer<u32>) -> Result<Parents> {
        let Self { stream, layout, part, ref signals, ref mut labels, .. } = *self;
        let Layout { rules, ref gauges, ref link_starts, ref links, .. } = *layout;
        let (count, for_seeds) = (seeds.len(), || stream.buffer(seeds.len()));
        let (mut keys, mut roots, mut superiors) = (for_seeds()?, for_seeds()?, for_seeds()?);
        key_seeds::launch(stream, count, rules, seeds, gauges, signals, &mut keys)?;
        let (order, mut queue) = (sort(stream, &keys, 31, None)?, stream.buffer(part.rows())?);
        let (queue, superiors) = (&mut queue, &mut superiors);
        plant_seeds::launch(stream, count, seeds, &order, labels, queue, superiors)?;
        spread_fronts::launch(stream, count, rules, link_starts, links, queue, marks, labels, superiors)?;

        let mut are_roots = keys;
        find_roots::launch(stream, count, &order, superiors, &mut are_roots, &mut roots)?;
        let ((numbers, parents), members) = (offsets(stream, &are_roots)?, compact(stream, labels)?);
        let (count, mut anchors) = (members.len(), stream.buffer(parents)?);
        let mut keys = stream.buffer(count)?;
        label_members::launch(
            stream,
            count,
            &members,
            seeds,
            &roots,
            &numbers,
            labels,
            &mut anchors,
            &mut keys,
        )?;
        Ok(Parents { members, keys, seeds: anchors })
    }
}
