//! Clusters to files and back, on every device.

mod damage;
mod golden;
mod round_trip;
mod support;

#[test]
fn kernels_compile_for_cuda() {
    driftline_runtime::testing::assert_compiles_for_cuda(&driftline_compress::SOURCES);
}
