//! From seeds to parents: the clusters before splitting.

use driftline_runtime::primitives::{compact, offsets, sort};
use driftline_runtime::{Backend, Buffer, Result};

use super::Pass;
use crate::Layout;
use crate::groups::Groups;
use crate::grow::{key_seeds, plant_seeds, spread_fronts};
use crate::merge::{flatten_seeds, hook_seeds, label_members};
use crate::rounds::until_settled;

/// Rounds that usually suffice to grow, and to merge.
const GROWING_BATCH: u32 = 12;
const MERGING_BATCH: u32 = 5;
/// A front may be far wider than the seeds are many, and idle threads cost a GPU nothing.
const LEAST_GPU_WORKERS: u32 = 1 << 14;

impl Pass<'_> {
    pub(super) fn grow(&mut self, seeds: &Buffer<u32>, marks: &mut Buffer<u32>) -> Result<Groups> {
        let Self { stream, layout, part, ref signals, ref mut labels, .. } = *self;
        let Layout { rules, ref gauges, ref link_starts, ref links, .. } = *layout;
        let (count, for_seeds) = (seeds.len(), || stream.buffer(seeds.len()));
        let (mut keys, mut ranked, mut roots, mut superiors) =
            (for_seeds()?, for_seeds()?, for_seeds()?, for_seeds()?);
        key_seeds::launch(stream, count, rules, seeds, gauges, signals, &mut keys)?;
        let order = sort(stream, &keys, 31, None)?;
        let mut queue = stream.buffer(part.readings.len() as u32)?;
        plant_seeds::launch(
            stream,
            count,
            seeds,
            &order,
            labels,
            &mut queue,
            &mut ranked,
            &mut roots,
            &mut superiors,
        )?;

        let mut claims = stream.zeros(marks.len())?;
        let workers =
            if layout.device.backend() == Backend::Cpu { count } else { count.max(LEAST_GPU_WORKERS) };
        let cores = until_settled(stream, count, GROWING_BATCH, |round, ledger| {
            let (queue, claims) = (&mut queue, &mut claims);
            spread_fronts::launch(
                stream,
                workers,
                rules,
                round,
                workers,
                link_starts,
                links,
                ledger,
                queue,
                marks,
                claims,
                labels,
            )
        })?;

        let (mut are_unsettled, mut are_roots) = (claims, keys);
        are_unsettled.truncate(cores);
        until_settled(stream, 1, MERGING_BATCH, |round, ledger| {
            let (superiors, are_unsettled) = (&mut superiors, &mut are_unsettled);
            hook_seeds::launch(
                stream,
                cores,
                rules,
                round,
                link_starts,
                links,
                &queue,
                marks,
                labels,
                &roots,
                superiors,
                ledger,
                are_unsettled,
            )?;
            flatten_seeds::launch(stream, count, superiors, &mut roots, &mut are_roots)
        })?;

        let ((numbers, parents), members) = (offsets(stream, &are_roots)?, compact(stream, labels)?);
        let (count, mut anchors, mut keys) =
            (members.len(), stream.buffer(parents)?, stream.buffer(members.len())?);
        label_members::launch(
            stream,
            count,
            &members,
            &ranked,
            &roots,
            &numbers,
            labels,
            &mut anchors,
            &mut keys,
        )?;
        Groups::new(stream, &members, &keys, anchors)
    }
}
