//! Takes a frame's parts through the device, several at a time.

use driftline_runtime::primitives::side_by_side;
use driftline_runtime::{Device, HostBuffer, Result, Tally};

use crate::input::SLOT_BYTES;
use crate::tallies::{self, LATE_SEEDS};
use crate::{Cluster, Input, SOURCES, Share, pass};

/// The clusters of some whole events.
pub struct Found {
    /// By event, and then by falling Et.
    pub clusters: HostBuffer<Cluster>,
    /// Those of each cluster lie together, but not in the clusters' order.
    pub shares: HostBuffer<Share>,
}

/// A frame's clusters.
pub struct Output {
    /// By rising event.
    pub parts: Vec<Found>,
    /// What was left out.
    pub tallies: Vec<Tally>,
}

/// The clustering's kernels, ready on one device.
pub struct Clusterer {
    overlap: bool,
}

impl Found {
    /// The cells of one of its clusters.
    pub fn shares_of(&self, cluster: &Cluster) -> &[Share] {
        &self.shares[cluster.first as usize..][..cluster.cells as usize]
    }
}

impl Clusterer {
    /// Compiles the kernels. With `overlap`, several passes run at once.
    pub fn new(device: &Device, overlap: bool) -> Result<Self> {
        device.prepare(&SOURCES)?;
        Ok(Self { overlap })
    }

    /// Clusters all events, and waits for the results.
    pub fn run(&self, input: &Input) -> Result<Output> {
        let (layout, parts) = (&*input.layout, input.parts()?);
        let events = parts.iter().map(|part| part.events.len() as u64).max().unwrap_or(1);
        let fitting = layout.device.free_bytes() / 2 / (SLOT_BYTES * (events << layout.rules.cell_bits));
        let most = if self.overlap { fitting.min(parts.len() as u64) as usize } else { 1 };
        let done =
            side_by_side(&layout.device, &parts, most, |stream, part| pass::cluster(stream, layout, part))?;

        let (mut output, mut seeds) = (Output { parts: Vec::new(), tallies: tallies::kinds() }, 0);
        for (found, counts) in done {
            output.parts.extend(found);
            output
                .tallies
                .iter_mut()
                .zip(counts.tallies)
                .for_each(|(tally, count)| tally.count += u64::from(count));
            seeds += u64::from(counts.seeds);
        }
        // Pile-up makes some seeds late, but only times in another unit make most.
        let late = &mut output.tallies[LATE_SEEDS as usize];
        late.warns = late.count > seeds;
        Ok(output)
    }
}
