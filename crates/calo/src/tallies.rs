//! What the clustering leaves out, and where the device counts it.

use driftline_runtime::Tally;

pub const REPEATED_CELLS: u32 = 0;
pub const LATE_SEEDS: u32 = 1;
pub const FAINT_CLUSTERS: u32 = 2;

/// In the order of the places above.
pub fn kinds() -> Vec<Tally> {
    vec![
        Tally::kind(
            "repeated_cells",
            "calorimeter rows repeated a cell of their event, and were added to it",
            true,
        ),
        Tally::kind(
            "late_seeds",
            "calorimeter cells were too far from time 0 to seed (calo.max_time, in µs)",
            false,
        ),
        Tally::kind("faint_clusters", "calorimeter clusters were below calo.min_et", false),
    ]
}
