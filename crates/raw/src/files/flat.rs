//! O2's flat cluster buffer: a count for each row of each sector, and then the clusters.

use std::path::Path;

use driftline_runtime::Tally;
use driftline_tpc::Cluster;

use super::records::{RECORD_BYTES, cluster_record, read_clusters};
use super::{counts_at, length_of, total};
use crate::chamber::{Chamber, ROWS, SECTORS};
use crate::error::{Error, Result, in_file};

pub const COUNTS: usize = SECTORS * ROWS;
const TABLE_BYTES: u64 = 4 * COUNTS as u64;
/// A cluster's time has 24 bits, of which six are its fraction.
const TIME_STEPS: u32 = 1 << 24;
/// Later versions of O2 give a total charge from here on another meaning.
const TOTAL_END: u32 = 25_600;

/// The clusters of a file, sector by sector, and the number of bytes that follow them.
pub fn read_flat_clusters(path: &Path, chamber: &Chamber) -> Result<(Vec<Vec<Cluster>>, u64)> {
    let length = length_of(path)?;
    let refuse = |cause: String| in_file(path, format!("is not a flat buffer of O2's clusters: {cause}"));
    if length < TABLE_BYTES {
        return Err(refuse(format!(
            "it has {length} bytes, and the table of counts alone has {TABLE_BYTES}"
        )));
    }
    let counts = counts_at(path, 0, COUNTS)?;
    let (clusters, needed) = (total(&counts), bytes_needed(&counts));
    if needed > length {
        return Err(refuse(format!("its {clusters} clusters need {needed} bytes, but it has {length}")));
    }
    Ok((read_clusters(path, TABLE_BYTES, &counts, chamber)?, length - needed))
}

/// Whether a file's counts fit its length exactly, as the format has no signature.
pub fn is_flat_buffer(path: &Path) -> bool {
    let counts = counts_at(path, 0, COUNTS);
    counts.is_ok_and(|counts| length_of(path).is_ok_and(|length| length == bytes_needed(&counts)))
}

fn bytes_needed(counts: &[u32]) -> u64 {
    TABLE_BYTES + total(counts) * RECORD_BYTES as u64
}

/// A flat buffer, ready to be written.
pub struct FlatClusters {
    words: Vec<u32>,
    /// Whether the clusters came in another order, so that their numbers have changed.
    pub is_reordered: bool,
    /// What the format could not hold.
    pub tallies: Vec<Tally>,
}

impl FlatClusters {
    /// The file's content.
    pub fn bytes(&self) -> &[u8] {
        bytemuck::cast_slice(&self.words)
    }
}

/// Packs the clusters of one event. Each row's stay in their order.
pub fn flat_clusters(clusters: &[Cluster], chamber: &Chamber) -> Result<FlatClusters> {
    if let Some(late) = clusters.iter().find(|cluster| cluster.time_steps >= TIME_STEPS) {
        return Err(Error::Unsuited(format!(
            "a cluster is at time bin {:.0}, but O2's clusters end before {}; split the frame",
            late.time(),
            TIME_STEPS / 64
        )));
    }
    let row_of = |cluster: &Cluster| {
        (cluster.line / chamber.rows) as usize * ROWS + (cluster.line % chamber.rows) as usize
    };
    let mut words = vec![0; COUNTS + 3 * clusters.len()];
    let (counts, records) = words.split_at_mut(COUNTS);
    clusters.iter().for_each(|cluster| counts[row_of(cluster)] += 1);
    let mut places: Vec<_> =
        counts.iter().scan(0, |next, &count| Some(std::mem::replace(next, *next + count as usize))).collect();
    for cluster in clusters {
        let place = &mut places[row_of(cluster)];
        records.as_chunks_mut().0[*place] =
            cluster_record(cluster, cluster.total.try_into().unwrap_or(u16::MAX));
        *place += 1;
    }
    let count = |is_counted: fn(u32) -> bool| {
        clusters.iter().filter(|cluster| is_counted(cluster.total)).count() as u64
    };
    let tallies = vec![
        Tally {
            name: "clusters_saturated",
            count: count(|total| total > u16::MAX.into()),
            meaning: "clusters had a total charge above 65,535, and were given that",
            warns: true,
        },
        Tally {
            name: "clusters_past_o2",
            count: count(|total| total >= TOTAL_END),
            meaning: "clusters have a total charge from 25,600 on, which O2 may take as a mark of saturation",
            warns: true,
        },
    ];
    Ok(FlatClusters { words, is_reordered: !clusters.is_sorted_by_key(|cluster| cluster.line), tallies })
}
