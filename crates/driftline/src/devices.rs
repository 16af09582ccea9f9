//! The devices of this machine.

use driftline_runtime::DeviceEntry;
use serde::Serialize;

/// A device, or a back end that has none.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// `cpu`, `cuda`, `hip` or `opencl`.
    pub backend: String,
    /// Whether this is a device. If not, only `reason` is set.
    pub available: bool,
    /// Its number within the back end.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub index: Option<usize>,
    /// The maker's name for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// Its memory.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub memory_bytes: Option<u64>,
    /// Its multiprocessors, or hardware threads.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub compute_units: Option<u32>,
    /// Whether it is a real GPU.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gpu: Option<bool>,
    /// Why the back end has no device.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

/// One entry for each device, and one for each back end that has none.
pub fn devices() -> Vec<DeviceInfo> {
    let describe = |entry| match entry {
        DeviceEntry::Available(device) => DeviceInfo {
            backend: device.backend.to_string(),
            available: true,
            index: Some(device.index),
            name: Some(device.name),
            memory_bytes: Some(device.memory),
            compute_units: Some(device.compute_units),
            gpu: Some(device.is_gpu),
            reason: None,
        },
        DeviceEntry::Absent { backend, reason } => {
            DeviceInfo { backend: backend.to_string(), reason: Some(reason), ..DeviceInfo::default() }
        }
    };
    driftline_runtime::devices().into_iter().map(describe).collect()
}
