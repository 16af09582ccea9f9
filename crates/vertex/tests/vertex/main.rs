//! Tests.
#[test]
fn compiles() {
    driftline_runtime::testing::assert_compiles_for_cuda(&driftline_vertex::SOURCES);
}
