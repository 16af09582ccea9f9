//! From parents to the clusters of their local maxima.

use driftline_runtime::primitives::offsets;
use driftline_runtime::{Buffer, Result, Segments};

use super::{Pass, Sharing};
use crate::Layout;
use crate::groups::Groups;
use crate::maxima::{cover_maxima, find_maxima};
use crate::shares::{count_shares, list_shares, measure_cores};
use crate::split::{number_maxima, spread_maxima};

impl Pass<'_> {
    /// `states` is any buffer with an element for each slot.
    pub(super) fn split(&mut self, parents: Groups, mut states: Buffer<u32>) -> Result<(Groups, Sharing)> {
        let Self { stream, layout, ref signals, ref mut labels, .. } = *self;
        let Layout { rules, ref gauges, ref places, ref link_starts, ref links, .. } = *layout;
        let Groups { slots: members, keys, starts, anchors: seeds } = &parents;
        stream.stage("calo_splitting");
        let (count, mut owners) = (members.len(), stream.buffer(2 * labels.len())?);
        let (mut layers, mut ranks, mut flags) =
            (stream.buffer(count)?, stream.buffer(count)?, stream.buffer(count)?);
        find_maxima::launch(
            stream,
            count,
            rules,
            link_starts,
            links,
            gauges,
            signals,
            labels,
            members,
            &mut owners,
            &mut layers,
            &mut ranks,
            &mut flags,
        )?;
        let blocks = if layout.has_secondary_layers { parents.count() } else { 0 };
        cover_maxima::launch(
            stream,
            blocks,
            rules,
            link_starts,
            links,
            labels,
            starts,
            members,
            &layers,
            &ranks,
            &mut owners,
            &mut flags,
        )?;
        let (numbers, maxima) = offsets(stream, &flags)?;

        let (states, mut queue, mut anchors) = (&mut states, ranks, stream.buffer(parents.count() + maxima)?);
        number_maxima::launch(
            stream,
            count,
            rules,
            starts,
            members,
            keys,
            seeds,
            &numbers,
            states,
            &mut owners,
            &mut anchors,
        )?;
        for of_shared in [0, 1] {
            spread_maxima::launch(
                stream,
                parents.count(),
                rules,
                of_shared,
                link_starts,
                links,
                signals,
                labels,
                starts,
                members,
                &numbers,
                &mut queue,
                states,
                &mut owners,
            )?;
        }

        let (mut counts, mut have_shared) = (flags, stream.zeros(anchors.len())?);
        count_shares::launch(stream, count, members, &owners, labels, &mut have_shared, &mut counts)?;
        let (firsts, shares) = offsets(stream, &counts)?;
        let (mut slots, mut keys) = (stream.buffer(shares)?, stream.buffer(shares)?);
        let lists = (Segments::at(&mut slots, &firsts), Segments::at(&mut keys, &firsts));
        list_shares::launch(stream, count, members, &owners, lists.0, lists.1)?;
        let clusters = Groups::new(stream, &slots, &keys, anchors)?;
        let (Groups { slots, starts, anchors, .. }, mut cores) =
            (&clusters, stream.buffer(clusters.count())?);
        let each = Segments::fixed(&mut cores, 1);
        measure_cores::launch(
            stream,
            clusters.count(),
            rules,
            places,
            signals,
            labels,
            starts,
            slots,
            anchors,
            &have_shared,
            each,
        )?;
        Ok((clusters, Sharing { owners, cores }))
    }
}
