//! Reads the files that `scripts/make_test_networks.py` makes.

mod agreement;
mod evaluate;
mod refusals;

use std::path::{Path, PathBuf};

/// A damaged count must not decide how much is allocated.
#[global_allocator]
static ALLOCATOR: driftline_stress::Counting = driftline_stress::Counting::up_to(1 << 30);

fn fixture(file: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/models").join(file)
}
