//! What the tracker drops.

use driftline_runtime::Tally;

pub const OFF_LAYERS: u32 = 0;
pub const REPEATED_HITS: u32 = 1;
pub const CROWDED_SEARCHES: u32 = 2;
pub const FAILED_FITS: u32 = 3;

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
        Tally::kind("its_failed_fits", "silicon tracks could not be fitted and have ndf 0", true),
    ]
}
