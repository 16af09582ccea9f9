//! Tells why every start is slow if compiled kernels cannot be kept.

use std::fs;
use std::io::Write;
use std::sync::LazyLock;

use driftline_runtime::{Device, DeviceOptions};

static WARNING: LazyLock<Option<String>> = LazyLock::new(|| {
    let folder = DeviceOptions::default().cache?;
    let probe = fs::create_dir_all(&folder).and_then(|()| tempfile::tempfile_in(&folder)?.write_all(&[0]));
    let (folder, cause) = (folder.display(), probe.err()?);
    Some(format!(
        "compiled kernels cannot be kept in {folder}: {cause}; set DRIFTLINE_CACHE to another folder"
    ))
});

/// None if the device has compiled nothing, as a cache that has all kernels may well be read-only.
pub(crate) fn warning(device: &Device) -> Option<String> {
    let (_, compiled) = device.compile_counts();
    (compiled > 0).then(|| WARNING.clone()).flatten()
}
