//! Reads the files that `scripts/make_test_networks.py` makes.

mod agreement;
mod evaluate;
mod refusals;

use std::path::{Path, PathBuf};

fn fixture(file: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/models").join(file)
}
