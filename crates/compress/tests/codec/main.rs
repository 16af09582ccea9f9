//! Clusters to files and back, on every device.

mod damage;
mod golden;
mod round_trip;
mod support;

/// A damaged count must not decide how much is allocated.
#[global_allocator]
static ALLOCATOR: driftline_stress::Counting = driftline_stress::Counting::up_to(1 << 30);

#[test]
fn kernels_compile_for_cuda() {
    driftline_runtime::testing::assert_compiles_for_cuda(&driftline_compress::SOURCES);
}
