//! What the tracker drops, and where the device counts it.

use driftline_runtime::Tally;

pub const STRAY_TRACKLETS: u32 = 0;
pub const UNTRIED_TRIGGERS: u32 = 1;
pub const CROWDED_ROADS: u32 = 2;

/// In the order of the places above.
pub fn kinds() -> Vec<Tally> {
    vec![
        Tally::kind(
            "stray_tracklets",
            "tracklets lay in no chamber of their layer and were not used; check units and geometry",
            true,
        ),
        Tally::kind(
            "untried_triggers",
            "tracks had more triggers in their range of times than were tried (trd_tracking.max_triggers)",
            true,
        ),
        Tally::kind("crowded_trd_roads", "tracks had so many tracklets in a road that it was narrowed", true),
    ]
}
