//! Matching and refit, on toy particles that scatter in the `alice` preset's matter.

mod alignment;
mod bench;
mod pairs;
mod refits;
mod toy;

#[test]
fn kernels_compile_for_cuda() {
    driftline_runtime::testing::assert_compiles_for_cuda(&driftline_matching::SOURCES);
}
