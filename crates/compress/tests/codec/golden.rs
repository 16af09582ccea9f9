//! A stored file of version 1, which every later Driftline must read. It is never written again.

use driftline_runtime::testing;

use crate::support::*;

#[test]
fn the_first_version_still_decodes() {
    let (file, frame) = (include_bytes!("version-1.dlc"), Frame::new(2026, 12, 80, Some(vec![7, 9])));
    for device in testing::devices() {
        assert!(decode(device, file).unwrap() == sorted(frame.clusters.clone()), "{}", device.name());
    }
    let archive = open(cpu(), file).unwrap();
    assert_eq!(archive.header().events, frame.events);
    assert!(archive.header().suits(&chamber()));
}
