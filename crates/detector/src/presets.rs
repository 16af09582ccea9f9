//! The built-in detector files.

/// The name of each preset.
pub const NAMES: [&str; 5] = ["alice", "alice-run1", "sphenix", "mpd", "star"];

const TEXTS: [&str; NAMES.len()] = [
    include_str!("../presets/alice.toml"),
    include_str!("../presets/alice-run1.toml"),
    include_str!("../presets/sphenix.toml"),
    include_str!("../presets/mpd.toml"),
    include_str!("../presets/star.toml"),
];

/// The TOML text of a preset, named in any letter case.
pub fn text(name: &str) -> Option<&'static str> {
    NAMES.iter().position(|known| known.eq_ignore_ascii_case(name)).map(|at| TEXTS[at])
}
