//! Kernels that run until nothing is left to do.

use driftline_runtime::{DeviceOptions, testing};

use crate::kernels::flood;
use crate::on_each;

#[test]
fn a_flood_reaches_each_node_in_the_round_of_its_distance() {
    // From the root of a binary tree, whose last leaf goes on as a line through several batches of rounds.
    let (tree, nodes) = ((1 << 16) - 1, (1 << 16) + 40);
    let onward = |node: u32| match 2 * node + 2 {
        right if right < tree => [right - 1, right],
        _ if node >= tree - 1 => [(node + 1) % nodes; 2],
        _ => [0, node - 1],
    };
    let expected = Vec::from_iter(
        (0..nodes).map(|node| 1 + (node.min(tree - 1) + 1).ilog2() + node.saturating_sub(tree - 1)),
    );
    for cooperative in [true, false] {
        on_each(&testing::open_devices(&DeviceOptions { cooperative, ..Default::default() }), |_, stream| {
            let links = stream.upload(&Vec::from_iter((0..nodes).map(onward)))?;
            let mut queue = stream.zeros(nodes)?;
            let mut claims = stream.upload(&Vec::from_iter((0..nodes).map(|node| u32::from(node == 0))))?;
            let mut rounds = stream.zeros(nodes)?;
            flood::launch(stream, 0, &links, &mut queue, &mut claims, &mut rounds)?;
            assert_eq!(stream.read_at(&rounds, 0)?, 0);
            flood::launch(stream, 1, &links, &mut queue, &mut claims, &mut rounds)?;
            assert!(stream.read(&rounds)? == expected);
            Ok(())
        });
    }
}
