//! What the tracker drops.

use driftline_kernel::{In, Scatter, kernel};
use driftline_runtime::Tally;
use driftline_track::Trajectory;

pub const OFF_LAYERS: u32 = 0;
pub const REPEATED_HITS: u32 = 1;
pub const CROWDED_SEARCHES: u32 = 2;
pub const AMBIGUOUS_HITS: u32 = 3;
pub const OUTLIER_HITS: u32 = 4;
pub const POOR_TRACKS: u32 = 5;
pub const FAILED_FITS: u32 = 6;

/// In the order of the places above.
pub fn kinds() -> Vec<Tally> {
    vec![
        Tally::kind("its_hits_off_layers", "silicon hits lay on no layer; check units and geometry", true),
        Tally::kind("its_repeated_hits", "silicon hits repeated another's position and were not used", true),
        Tally::kind(
            "its_crowded_searches",
            "searches in silicon met more hits than were tried (silicon_tracking.max_trials)",
            true,
        ),
        Tally::kind(
            "its_ambiguous_hits",
            "silicon hits left their track, as a loose one fitted about as well (silicon_tracking.max_doubt)",
            false,
        ),
        Tally::kind(
            "its_outlier_hits",
            "silicon hits were rejected by their track's fit (silicon_tracking.outlier_chi2)",
            false,
        ),
        Tally::kind(
            "its_poor_tracks",
            "silicon tracks had too few layers after that, or could not be fitted",
            false,
        ),
        Tally::kind("its_failed_fits", "silicon tracks could not be fitted and have ndf 0", true),
    ]
}

/// One thread a track.
#[kernel]
pub fn count_failed_fits(index: u32, tracks: In<Trajectory>, tallies: Scatter<u32>) {
    if tracks.at(index).ndf == 0 {
        tallies.add(FAILED_FITS, 1);
    }
}
