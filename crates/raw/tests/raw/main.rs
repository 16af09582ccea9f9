//! Pages and files are built here by hand from O2's layouts, apart from the encoder.

mod damage;
mod dense;
mod files;
mod losses;
mod round_trip;
mod rows;
mod support;

/// A damaged count must not decide how much is allocated.
#[global_allocator]
static ALLOCATOR: driftline_stress::Counting = driftline_stress::Counting::up_to(1 << 30);

#[test]
fn the_kernels_compile_for_cuda() {
    driftline_runtime::testing::assert_compiles_for_cuda(&driftline_raw::SOURCES);
}
