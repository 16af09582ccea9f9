//! From parents to the clusters of their local maxima.

use driftline_runtime::primitives::{compact, offsets};
use driftline_runtime::{Buffer, Result, Segments};

use super::{Parents, Pass, Sharing};
use crate::Layout;
use crate::groups::Groups;
use crate::maxima::{cover_maxima, keep_maxima, rank_members};
use crate::shares::{count_shares, list_shares, measure_cores};
use crate::split::{plant_maxima, spread_maxima};

/// The local maxima, with those that are covered.
struct Candidates {
    slots: Buffer<u32>,
    parents: Buffer<u32>,
    /// Of all clusters.
    anchors: Buffer<u32>,
}

impl Pass<'_> {
    pub(super) fn split(&mut self, parents: &Parents, mut marks: Buffer<u32>) -> Result<(Groups, Sharing)> {
        self.stream.stage("calo_splitting");
        let candidates = self.plant_maxima(parents, &mut marks)?;
        let Self { stream, layout, ref signals, ref mut labels, .. } = *self;
        let Layout { rules, ref places, ref link_starts, ref links, .. } = *layout;
        let (members, count, whole) = (&parents.members, parents.members.len(), parents.seeds.len());
        let (mut queue, mut partners) = (stream.buffer(count)?, marks);
        for (of_shared, sources) in [(0, &candidates.slots), (1, members)] {
            spread_maxima::launch(
                stream,
                sources.len(),
                rules,
                of_shared,
                whole,
                &candidates.parents,
                link_starts,
                links,
                signals,
                sources,
                &mut queue,
                labels,
                &mut partners,
            )?;
        }

        let mut counts = queue;
        count_shares::launch(stream, count, members, labels, &mut counts)?;
        let (firsts, shares) = offsets(stream, &counts)?;
        let (mut slots, mut keys) = (stream.buffer(shares)?, stream.buffer(shares)?);
        let lists = (Segments::at(&mut slots, &firsts), Segments::at(&mut keys, &firsts));
        list_shares::launch(stream, count, members, labels, &partners, lists.0, lists.1)?;
        let clusters = Groups::new(stream, &slots, &keys, candidates.anchors)?;
        let (Groups { slots, starts, anchors }, mut cores) = (&clusters, stream.buffer(clusters.count())?);
        let each = Segments::fixed(&mut cores, 1);
        measure_cores::launch(
            stream,
            clusters.count(),
            rules,
            whole,
            places,
            signals,
            starts,
            slots,
            anchors,
            each,
        )?;
        Ok((clusters, Sharing { partners, cores }))
    }

    fn plant_maxima(&mut self, parents: &Parents, marks: &mut Buffer<u32>) -> Result<Candidates> {
        let Self { stream, layout, ref signals, ref mut labels, .. } = *self;
        let Layout { rules, ref gauges, ref link_starts, ref links, .. } = *layout;
        let Parents { members, seeds, .. } = parents;
        let (mut covers, mut ranks) = (stream.buffer(2 * labels.len())?, stream.buffer(members.len())?);
        rank_members::launch(
            stream,
            members.len(),
            rules,
            link_starts,
            links,
            gauges,
            signals,
            labels,
            members,
            &mut covers,
            &mut ranks,
        )?;
        let ranked = compact(stream, &ranks)?;
        let count = ranked.len();
        if layout.has_secondary_layers {
            let ring = &mut stream.buffer(2 * members.len())?;
            cover_maxima::launch(
                stream,
                count,
                rules,
                link_starts,
                links,
                members,
                &ranked,
                ring,
                marks,
                labels,
                &mut covers,
            )?;
        }
        let (mut counts, mut anchors) = (stream.zeros(seeds.len())?, stream.buffer(seeds.len() + count)?);
        let (mut slots, mut parents, mut stand) =
            (stream.buffer(count)?, stream.buffer(count)?, stream.buffer(count)?);
        keep_maxima::launch(
            stream,
            count,
            members,
            &ranked,
            &ranks,
            &covers,
            labels,
            &mut counts,
            &mut slots,
            &mut parents,
            &mut stand,
        )?;
        stream.copy(seeds, 0, &mut anchors, 0, seeds.len())?;
        plant_maxima::launch(stream, count, rules, &slots, &parents, &stand, &counts, labels, &mut anchors)?;
        Ok(Candidates { slots, parents, anchors })
    }
}
