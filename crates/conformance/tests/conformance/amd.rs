//! The `hip` back end, as far as it goes without a GPU.

#[path = "../../../runtime/tests/runtime/amd/mock.rs"]
mod mock;

use driftline_runtime::{Constants, testing};

use crate::SOURCES;
use crate::settings::Table;

#[test]
fn each_construct_compiles_for_both_widths_of_wavefront() {
    let sets = [Constants::default().with(Table { weights: [0.3, -1e-45, f32::MAX, f32::INFINITY] })];
    testing::assert_compiles_for_hip(&[&SOURCES], &sets, false, "gfx942");
    testing::assert_compiles_for_hip(&[&SOURCES], &sets, true, "gfx1100");
}

#[test]
fn the_prelude_gives_the_same_bits_on_a_mock_of_hip() {
    mock::run_other_tests();
}
