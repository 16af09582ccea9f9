//! The built-in detector files.

/// The name of each preset.
pub const NAMES: [&str; 8] =
    ["alice", "alice-run1", "sphenix", "mpd", "star", "trackml", "lhcb-velo", "atlas-calo"];
/// Those of them that have a time projection chamber.
pub const WITH_TPC: &[&str] = NAMES.split_at(5).0;

const TEXTS: [&str; NAMES.len()] = [
    include_str!("../presets/alice.toml"),
    include_str!("../presets/alice-run1.toml"),
    include_str!("../presets/sphenix.toml"),
    include_str!("../presets/mpd.toml"),
    include_str!("../presets/star.toml"),
    include_str!("../presets/trackml.toml"),
    include_str!("../presets/lhcb-velo.toml"),
    include_str!("../presets/atlas-calo.toml"),
];

/// The TOML text of a preset, named in any letter case.
pub fn text(name: &str) -> Option<&'static str> {
    NAMES.iter().position(|known| known.eq_ignore_ascii_case(name)).map(|at| TEXTS[at])
}
