//! Finds the devices of all installed OpenCL platforms.

use std::sync::OnceLock;

use cl3::device::{self, get_device_ids, get_device_info};
use cl3::error_codes::{CL_PLATFORM_NOT_FOUND_KHR, error_text};
use cl3::platform::get_platform_ids;
use cl3::types::{cl_device_id, cl_int};

use crate::backends::Handle;
use crate::{Backend, DeviceInfo};

pub struct Found {
    pub platform: Handle,
    pub device: Handle,
    pub info: DeviceInfo,
}

/// GPUs come first, so that `opencl` with no index means one. Asked once: some platforms start up unsafely from
/// several threads.
pub fn found() -> Result<&'static [Found], String> {
    static FOUND: OnceLock<Result<Vec<Found>, String>> = OnceLock::new();
    FOUND.get_or_init(search).as_deref().map_err(String::clone)
}

pub fn list() -> Result<Vec<DeviceInfo>, String> {
    Ok(found()?.iter().map(|found| found.info.clone()).collect())
}

fn search() -> Result<Vec<Found>, String> {
    if !cl3::is_opencl_runtime_available() {
        return Err("no OpenCL loader: libOpenCL.so.1 cannot be loaded".into());
    }
    let platforms = match get_platform_ids() {
        Err(CL_PLATFORM_NOT_FOUND_KHR) => Vec::new(),
        other => other.map_err(|status| format!("clGetPlatformIDs failed: {}", error_text(status)))?,
    };
    let mut reason =
        if platforms.is_empty() { "no OpenCL driver is installed" } else { "no device is found" };
    let mut found = Vec::new();
    for platform in platforms {
        let locate = |device| {
            Ok(Found { platform: platform as Handle, device: device as Handle, info: describe(device)? })
        };
        let devices = get_device_ids(platform, device::CL_DEVICE_TYPE_ALL);
        // One broken platform must not hide the others.
        match devices.and_then(|devices| devices.into_iter().map(locate).collect::<Result<Vec<_>, _>>()) {
            Ok(devices) => found.extend(devices),
            Err(status) => reason = error_text(status),
        }
    }
    found.sort_by_key(|found| !found.info.is_gpu);
    found.iter_mut().enumerate().for_each(|(index, found)| found.info.index = index);
    if found.is_empty() { Err(reason.into()) } else { Ok(found) }
}

fn describe(id: cl_device_id) -> Result<DeviceInfo, cl_int> {
    Ok(DeviceInfo {
        backend: Backend::OpenCl,
        index: 0,
        name: String::from(get_device_info(id, device::CL_DEVICE_NAME)?).trim().into(),
        memory: get_device_info(id, device::CL_DEVICE_GLOBAL_MEM_SIZE)?.into(),
        compute_units: get_device_info(id, device::CL_DEVICE_MAX_COMPUTE_UNITS)?.into(),
        is_gpu: u64::from(get_device_info(id, device::CL_DEVICE_TYPE)?) & device::CL_DEVICE_TYPE_GPU != 0,
    })
}
