//! Finds the clusters of an event, or of a window's lines, among the ordered ones.

use driftline_kernel::{Bisection, In, kernel};

use crate::Cluster;

/// The first cluster that is not before this time in this line.
#[inline(always)]
fn first_cluster_from(clusters: In<Cluster>, line: u32, time_steps: u32) -> u32 {
    let mut search = Bisection::new(0, clusters.len());
    while search.is_open() {
        let cluster = clusters.at(search.middle());
        search.narrow(cluster.line < line || (cluster.line == line && cluster.time_steps < time_steps));
    }
    search.place()
}

/// One thread an event, and one more: finds its first cluster.
#[kernel]
pub fn find_event_starts(event: u32, lines_per_event: u32, clusters: In<Cluster>, start: &mut u32) {
    *start = first_cluster_from(clusters, event * lines_per_event, 0);
}

/// One thread a line of the window: finds its clusters from one time to another, both included. It has none unless
/// it is among the `taken` lines from `skipped` on.
#[kernel]
pub fn find_line_ranges(
    index: u32,
    first_line: u32,
    skipped: u32,
    taken: u32,
    first_steps: u32,
    last_steps: u32,
    clusters: In<Cluster>,
    first: &mut u32,
    count: &mut u32,
) {
    let line = first_line + index;
    let (end_line, end_steps) = if last_steps == u32::MAX { (line + 1, 0) } else { (line, last_steps + 1) };
    *first = first_cluster_from(clusters, line, first_steps);
    *count = if index.wrapping_sub(skipped) < taken {
        first_cluster_from(clusters, end_line, end_steps) - *first
    } else {
        0
    };
}
