//! Counts of everything that the chain drops.

pub mod kinds;

use driftline_runtime::{Buffer, Stream, Tally};

use crate::error::Result;
use kinds::{STRIPE_WORDS, STRIPES};

/// In the order of [`kinds`].
const KINDS: [(&str, &str, bool); 17] = [
    ("noisy_pads", "pads were masked for firing too often (clusters.noisy_occupancy)", true),
    ("noisy_digits", "digits were on noisy pads", false),
    ("merged_peaks", "peaks were taken as part of a higher one beside them", false),
    ("faint_peaks", "peaks had too little charge for a cluster", false),
    ("points_off_rows", "points lay on no pad row and were not used; check units and geometry", true),
    ("crowded_seeds", "seeds had more partners than were tried (tracking.max_partners)", true),
    ("short_tracks", "tracks had too few clusters (tracking.min_clusters)", false),
    ("failed_fits", "tracks could not be fitted", false),
    ("outlier_clusters", "clusters were rejected by their track's fit (fit.outlier_chi2)", false),
    ("crowded_ends", "searches for a piece's continuation met more candidates than were tried", false),
    ("unfitted_lists", "given lists of TPC hits were too short or could not be fitted; their ndf is 0", true),
    ("masked_digits", "digits were on pads that the calibration lists as dead or noisy", false),
    ("rejected_peaks", "peaks were rejected by the network (clusters.network_threshold)", false),
    ("network_fallbacks", "clusters kept their moments, as the network gave NaN or impossible values", true),
    (
        "repeated_digits",
        "digits had the pad and time of another, and were added to it; separate events need an `event` column",
        true,
    ),
    ("repeated_clusters", "clusters were equal to another, and were not used", true),
    ("repeated_points", "TPC points were equal to another, and were not used", true),
];

/// The sums over a frame. A device counts in 32 bits, so it counts one part of the frame at a time.
#[derive(Clone, Default)]
pub struct Tallies([u64; KINDS.len()]);

impl Tallies {
    pub fn counters(stream: &Stream) -> Result<Buffer<u32>> {
        Ok(stream.zeros(STRIPES * STRIPE_WORDS)?)
    }

    pub fn add(&mut self, stream: &Stream, counters: &Buffer<u32>) -> Result<()> {
        for stripe in stream.read(counters)?.chunks(STRIPE_WORDS as usize) {
            self.0.iter_mut().zip(stripe).for_each(|(sum, count)| *sum += u64::from(*count));
        }
        Ok(())
    }

    pub fn add_all(&mut self, other: &Self) {
        self.0.iter_mut().zip(other.0).for_each(|(sum, count)| *sum += count);
    }

    pub fn list(&self) -> Vec<Tally> {
        let tally = |((name, meaning, warns), count)| Tally { name, count, meaning, warns };
        KINDS.into_iter().zip(self.0).map(tally).collect()
    }
}
