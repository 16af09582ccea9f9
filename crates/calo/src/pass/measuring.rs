//! From each cluster's cells to its record, on the host.

use driftline_runtime::primitives::{bits_for, compact, sort};
use driftline_runtime::{Result, Segments};

use super::{Pass, Sharing};
use crate::groups::Groups;
use crate::isolation::{count_borders, isolate_clusters};
use crate::kinematics::{gather_clusters, key_clusters, sum_clusters};
use crate::shape::shape_clusters;
use crate::shares::weigh_shares;
use crate::{Found, Layout, SOURCES};

impl Pass<'_> {
    pub(super) fn measure(&mut self, groups: &Groups, Sharing { owners, cores }: &Sharing) -> Result<Found> {
        let Self { stream, layout, part, ref signals, ref labels, ref mut counters } = *self;
        let Layout { rules, ref gauges, ref places, ref link_starts, ref links, .. } = *layout;
        let (Groups { slots, keys, starts, anchors }, count, event) =
            (groups, groups.count(), part.events.start);
        stream.stage("calo_moments");
        let (mut shares, mut all) = (stream.buffer(slots.len())?, stream.buffer(count)?);
        weigh_shares::launch(
            stream,
            slots.len(),
            rules,
            places,
            labels,
            owners,
            cores,
            slots,
            keys,
            &mut shares,
        )?;
        sum_clusters::launch(
            stream,
            count,
            rules,
            event,
            places,
            signals,
            starts,
            &shares,
            anchors,
            Segments::fixed(&mut all, 1),
        )?;
        shape_clusters::launch(
            stream,
            count,
            rules,
            places,
            signals,
            starts,
            &shares,
            anchors,
            Segments::fixed(&mut all, 1),
        )?;
        if layout.measures_isolation {
            let (mut borders, each) = (stream.buffer(slots.len())?, Segments::fixed(&mut all, 1));
            count_borders::launch(
                stream,
                slots.len(),
                rules,
                link_starts,
                links,
                labels,
                owners,
                slots,
                keys,
                &mut borders,
            )?;
            isolate_clusters::launch(
                stream, count, rules, gauges, signals, starts, slots, &shares, &borders, each,
            )?;
        }

        let (mut are_kept, mut by_et, mut by_event) =
            (stream.buffer(count)?, stream.buffer(count)?, stream.buffer(count)?);
        key_clusters::launch(
            stream,
            count,
            rules,
            event,
            &all,
            counters,
            &mut are_kept,
            &mut by_et,
            &mut by_event,
        )?;
        let mut order = sort(stream, &by_et, 32, Some(&compact(stream, &are_kept)?))?;
        if part.events.len() > 1 {
            order = sort(stream, &by_event, bits_for(part.events.len() as u32 - 1), Some(&order))?;
        }
        let mut clusters = stream.buffer(order.len())?;
        gather_clusters::launch(stream, order.len(), &all, &order, &mut clusters)?;
        stream.keep(&SOURCES, "calo.shares", &shares)?;
        stream.keep(&SOURCES, "calo.clusters", &clusters)?;
        let (clusters, shares) = (stream.download(&clusters)?, stream.download(&shares)?);
        Ok(Found { clusters: clusters.wait()?, shares: shares.wait()? })
    }
}
