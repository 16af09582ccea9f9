//! Counts the clusters, points and tracklets that lie where another does. They stay hits of their own, since two
//! particles can give the same values.

use driftline_runtime::Tally;
use rayon::prelude::*;

use super::{Kind, Origin};

const CLUSTERS: Tally = Tally::kind(
    "repeated_clusters",
    "clusters repeated another's position, and were used all the same",
    true,
);
const POINTS: Tally = Tally::kind(
    "repeated_points",
    "TPC points repeated another's position, and were used all the same",
    true,
);
const TRACKLETS: Tally = Tally::kind(
    "repeated_tracklets",
    "tracklets repeated another's time, position and slope, and were used all the same",
    true,
);

impl Origin {
    pub(super) fn count_repeats(&mut self) {
        for table in self.tables.iter_mut().filter(|table| !table.source.is_compressed()) {
            let (kind, count) = match table.source.kind {
                // Results are in this order, and need no sorting.
                Kind::Clusters => {
                    (CLUSTERS, repeats(&self.clusters, |it| (it.line, it.time_steps, it.pad().to_bits())))
                }
                Kind::Points => (POINTS, repeats(&self.points, |it| (it.event, bits([it.x, it.y, it.z])))),
                Kind::Tracklets => {
                    let count = repeats(&self.tracklets, |it| {
                        (it.event, it.time, it.sector, it.layer, bits([it.x, it.y, it.z, it.slope]))
                    });
                    (TRACKLETS, count)
                }
                _ => continue,
            };
            table.tallies.push(Tally { count, ..kind });
        }
    }
}

/// Adding 0 turns -0 into 0.
fn bits<const N: usize>(values: [f32; N]) -> [u32; N] {
    values.map(|value| (value + 0.0).to_bits())
}

/// The rows beyond the first of each key.
fn repeats<R: Sync, K: Ord + Send + Sync>(batches: &[Vec<R>], key: impl Fn(&R) -> K + Sync) -> u64 {
    let mut keys: Vec<_> = batches.par_iter().flat_map_iter(|batch| batch.iter().map(&key)).collect();
    keys.par_sort_unstable();
    keys.par_windows(2).filter(|pair| pair[0] == pair[1]).count() as u64
}
