//! From each cluster's cells to its record, on the host.

use driftline_runtime::primitives::{bits_for, compact, sort};
use driftline_runtime::{Buffer, Result, Segments};

use super::{Pass, Sharing};
use crate::groups::Groups;
use crate::isolation::{isolate_clusters, map_members};
use crate::kinematics::{describe_clusters, gather_clusters};
use crate::totals::sum_clusters;
use crate::{Found, Layout, SOURCES};

impl Pass<'_> {
    pub(super) fn measure(
        &mut self,
        members: &Buffer<u32>,
        groups: &Groups,
        Sharing { partners, cores }: &Sharing,
    ) -> Result<Found> {
        let Self { stream, layout, part, ref signals, ref labels, ref mut counters } = *self;
        let Layout { rules, ref places, ref rim_starts, ref rims, .. } = *layout;
        let (Groups { slots, starts, anchors }, count, event) = (groups, groups.count(), part.events.start);
        stream.stage("calo_moments");
        let (mut shares, mut portions) = (stream.buffer(slots.len())?, stream.buffer(slots.len())?);
        let (mut totals, mut all) = (stream.buffer(count)?, stream.buffer(count)?);
        sum_clusters::launch(
            stream,
            count,
            rules,
            places,
            signals,
            labels,
            partners,
            cores,
            starts,
            slots,
            anchors,
            Segments::at(&mut shares, starts),
            Segments::at(&mut portions, starts),
            Segments::fixed(&mut totals, 1),
        )?;

        let (mut are_kept, mut by_et, mut by_event) =
            (stream.buffer(count)?, stream.buffer(count)?, stream.buffer(count)?);
        describe_clusters::launch(
            stream,
            count,
            rules,
            event,
            places,
            signals,
            starts,
            &shares,
            anchors,
            &totals,
            &mut all,
            counters,
            &mut are_kept,
            &mut by_et,
            &mut by_event,
        )?;
        let (kept, mut isolations) = (compact(stream, &are_kept)?, stream.zeros(count)?);
        if layout.measures_isolation {
            let mut clustered = stream.zeros(labels.len().div_ceil(32))?;
            map_members::launch(stream, members.len(), members, &mut clustered)?;
            isolate_clusters::launch(
                stream,
                kept.len(),
                rules,
                rim_starts,
                rims,
                &clustered,
                &kept,
                anchors,
                starts,
                &shares,
                &portions,
                &mut isolations,
            )?;
        }

        let mut order = sort(stream, &by_et, 32, Some(&kept))?;
        if part.events.len() > 1 {
            order = sort(stream, &by_event, bits_for(part.events.len() as u32 - 1), Some(&order))?;
        }
        let mut clusters = stream.buffer(order.len())?;
        gather_clusters::launch(stream, order.len(), &all, &isolations, &order, &mut clusters)?;
        stream.keep(&SOURCES, "calo.shares", &shares)?;
        stream.keep(&SOURCES, "calo.clusters", &clusters)?;
        let (clusters, shares) = (stream.download(&clusters)?, stream.download(&shares)?);
        Ok(Found { clusters: clusters.wait()?, shares: shares.wait()? })
    }
}
