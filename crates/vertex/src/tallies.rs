//! What the finder leaves out, and where the device counts it.

use driftline_runtime::Tally;

pub const UNSOUND_TRACKS: u32 = 0;
pub const VAGUE_TRACKS: u32 = 1;
pub const DISPLACED_TRACKS: u32 = 2;
pub const THINNED_PEAKS: u32 = 3;
pub const CROWDED_LINKS: u32 = 4;

/// In the order of the places above.
pub fn kinds() -> Vec<Tally> {
    [
        ("unsound_tracks", "tracks had no fit, or zero or unsound errors, and were in no vertex fit", true),
        ("vague_tracks", "tracks had too uncertain a z for a vertex fit (vertexing.max_z_error)", false),
        ("displaced_tracks", "tracks passed too far from the beam for a vertex fit; check [beam]", false),
        ("thinned_vertex_seeds", "vertex seeds had so many tracks that a sample stood for them", false),
        ("crowded_vertex_tracks", "tracks were near more vertices than were compared with them", false),
    ]
    .map(|(name, meaning, warns)| Tally::kind(name, meaning, warns))
    .into()
}
