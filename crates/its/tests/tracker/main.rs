//! The silicon tracker on simulated particles.

mod bench;
mod extensions;
mod fits;
mod layouts;
mod limits;
mod same_bits;

#[test]
fn kernels_compile_for_cuda() {
    driftline_runtime::testing::assert_compiles_for_cuda(&driftline_its::SOURCES);
}
