//! What files call the kernels: `tpc.follow_seeds` is that of the TPC's crate.

#[cfg(test)]
mod tests;

use std::collections::HashSet;
use std::sync::LazyLock;

use driftline_kernel::Sources;
use driftline_runtime::tuning::KernelId;

/// By the folder of their crate.
static CRATES: &[(&str, &Sources)] = &[
    ("calibration", &driftline_calibration::SOURCES),
    ("calo", &driftline_calo::SOURCES),
    ("compress", &driftline_compress::SOURCES),
    ("its", &driftline_its::SOURCES),
    ("matching", &driftline_matching::SOURCES),
    ("network", &driftline_network::SOURCES),
    ("raw", &driftline_raw::SOURCES),
    ("runtime", &driftline_runtime::SOURCES),
    ("tpc", &driftline_tpc::SOURCES),
    ("trd", &driftline_trd::SOURCES),
    ("vertex", &driftline_vertex::SOURCES),
];

/// Ends the name of a kernel's variant for the CPU, whose text is not among the sources.
const LANES: &str = "_in_lanes";

/// Searching the text is far quicker than parsing it, and no crate is parsed unless its stage runs.
fn kernels(sources: &'static Sources) -> impl Iterator<Item = &'static str> {
    let marked = sources.files.iter().flat_map(|file| file.text.split("\n#[kernel").skip(1));
    marked.filter_map(|text| Some(text.split_once("fn ")?.1.split_once('(')?.0))
}

pub(super) fn kernel_named(name: &str) -> Option<KernelId> {
    static KNOWN: LazyLock<HashSet<(&str, &str)>> = LazyLock::new(|| {
        CRATES.iter().flat_map(|&(owner, sources)| kernels(sources).map(move |name| (owner, name))).collect()
    });
    let (owner, kernel) = name.split_once('.')?;
    let (_, sources) = CRATES.iter().find(|(known, _)| *known == owner)?;
    let is_known = KNOWN.contains(&(owner, kernel.strip_suffix(LANES).unwrap_or(kernel)));
    is_known.then(|| KernelId::new(sources, kernel.to_owned()))
}

pub(super) fn name_of(kernel: &KernelId) -> Option<String> {
    let (owner, _) = CRATES.iter().find(|(_, sources)| kernel.is_of(sources))?;
    Some(format!("{owner}.{}", kernel.name()))
}
