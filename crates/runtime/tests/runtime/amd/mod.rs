//! The `hip` back end, as far as it goes without a GPU.

mod mock;

#[test]
fn the_runtime_works_on_a_mock_of_hip() {
    mock::run_other_tests();
}
