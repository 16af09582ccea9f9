//! Pages and files are built here by hand from O2's layouts, apart from the encoder.

mod damage;
mod dense;
mod files;
mod losses;
mod round_trip;
mod rows;
mod support;

#[test]
fn the_kernels_compile_for_cuda() {
    driftline_runtime::testing::assert_compiles_for_cuda(&driftline_raw::SOURCES);
}
