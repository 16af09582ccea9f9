//! Takes a frame's parts through the device, several at a time.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::{panic, thread};

use driftline_runtime::{Backend, Device, HostBuffer, Result, Tally};

use crate::input::{Part, SLOT_BYTES};
use crate::tallies::{self, LATE_SEEDS};
use crate::{Cluster, Input, Layout, SOURCES, Share, pass};

/// Passes on a GPU at once: while some wait for the bus or the host, another has kernels to run.
const GPU_PASSES: u64 = 4;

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
    /// Compiles the kernels. With `overlap`, a GPU copies some events while it clusters others.
    pub fn new(device: &Device, overlap: bool) -> Result<Self> {
        device.prepare(&SOURCES)?;
        Ok(Self { overlap })
    }

    /// Clusters all events, and waits for the results.
    pub fn run(&self, input: &Input) -> Result<Output> {
        let (layout, parts, next) = (&*input.layout, input.parts()?, AtomicUsize::new(0));
        let work = || -> Result<Vec<_>> {
            let (stream, mut done) = (layout.device.stream()?, Vec::new());
            while let Some(part) = parts.get(next.fetch_add(1, Ordering::Relaxed)) {
                done.push((part.events.start, pass::cluster(&stream, layout, part)?));
            }
            Ok(done)
        };
        let mut done = thread::scope(|scope| {
            let others: Vec<_> =
                (1..self.passes_at_once(layout, &parts)).map(|_| scope.spawn(work)).collect();
            others.into_iter().try_fold(work()?, |mut done, other| -> Result<_> {
                done.extend(other.join().unwrap_or_else(|cause| panic::resume_unwind(cause))?);
                Ok(done)
            })
        })?;
        done.sort_by_key(|&(first_event, _)| first_event);

        let (mut output, mut seeds) = (Output { parts: Vec::new(), tallies: tallies::kinds() }, 0);
        for (_, (found, counts)) in done {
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

    fn passes_at_once(&self, layout: &Layout, parts: &[Part]) -> u64 {
        let events = parts.iter().map(|part| part.events.len() as u64).max().unwrap_or(1);
        let fitting = layout.device.free_bytes() / 2 / (SLOT_BYTES * (events << layout.rules.cell_bits));
        let wanted = if self.overlap && layout.device.backend() != Backend::Cpu { GPU_PASSES } else { 1 };
        wanted.min(fitting).min(parts.len() as u64)
    }
}
