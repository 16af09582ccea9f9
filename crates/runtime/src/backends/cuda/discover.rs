//! Finds the GPUs of the CUDA driver, and a compiler that suits each.

use std::ffi::{CStr, c_int};

use super::api::{self, Api, call};
use super::nvrtc::Nvrtc;
use crate::{Backend, DeviceInfo, Result};

/// The oldest architecture that NVRTC 13 compiles for.
const OLDEST_OF_NVRTC_13: c_int = 75;

pub struct Gpu {
    pub api: &'static Api,
    pub device: c_int,
    /// The compute capability, as 90 for 9.0.
    pub capability: c_int,
    /// The version of CUDA that the driver supports, as 12040 for 12.4.
    pub driver_version: c_int,
    /// What one multiprocessor holds.
    pub resident_threads: c_int,
    pub shared_bytes: c_int,
    /// The shared memory that the driver adds to each block's own.
    pub reserved_shared_bytes: c_int,
    pub info: DeviceInfo,
}

impl Gpu {
    pub fn query(api: &'static Api, index: usize) -> Result<Self> {
        let (mut version, mut device, mut memory, mut name) = (0, 0, 0, [0u8; 256]);
        // SAFETY: every pointer is to a local of the right size; none of these calls needs a context.
        unsafe {
            call!(api, cuDriverGetVersion(&mut version))?;
            call!(api, cuDeviceGet(&mut device, index as c_int))?;
            call!(api, cuDeviceGetName(name.as_mut_ptr().cast(), name.len() as c_int - 1, device))?;
            call!(api, cuDeviceTotalMem_v2(&mut memory, device))?;
        }
        let attribute = |attribute| {
            let mut value = 0;
            // SAFETY: as above.
            unsafe { call!(api, cuDeviceGetAttribute(&mut value, attribute, device)) }.map(|()| value)
        };
        let info = DeviceInfo {
            backend: Backend::Cuda,
            index,
            name: CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned(),
            memory: memory as u64,
            compute_units: attribute(api::DEVICE_MULTIPROCESSOR_COUNT)? as u32,
            is_gpu: true,
        };
        let capability =
            10 * attribute(api::DEVICE_CAPABILITY_MAJOR)? + attribute(api::DEVICE_CAPABILITY_MINOR)?;
        Ok(Self {
            api,
            device,
            capability,
            driver_version: version,
            resident_threads: attribute(api::DEVICE_THREADS_PER_MULTIPROCESSOR)?,
            shared_bytes: attribute(api::DEVICE_SHARED_BYTES_PER_MULTIPROCESSOR)?,
            reserved_shared_bytes: attribute(api::DEVICE_RESERVED_SHARED_BYTES_PER_BLOCK)?,
            info,
        })
    }

    pub fn compiler(&self) -> Result<&'static Nvrtc, String> {
        let driver_major = self.driver_version / 1000;
        if driver_major < 12 {
            return Err(format!("the driver supports CUDA {driver_major}, but 12 or later is needed"));
        }
        Nvrtc::find(|major| major <= driver_major && (major < 13 || self.capability >= OLDEST_OF_NVRTC_13))
    }
}

fn gpus() -> Result<Vec<Gpu>, String> {
    let (api, mut count) = (Api::get()?, 0);
    // SAFETY: the pointer is valid.
    let counted = unsafe { call!(api, cuDeviceGetCount(&mut count)) };
    let gpus = counted.and_then(|()| (0..count as usize).map(|index| Gpu::query(api, index)).collect());
    gpus.map_err(|error| error.to_string())
}

/// Whether the driver has a GPU, usable or not.
pub fn has_gpu() -> bool {
    gpus().is_ok_and(|gpus| !gpus.is_empty())
}

pub fn list() -> Result<Vec<DeviceInfo>, String> {
    let gpus = gpus()?;
    gpus.iter().max_by_key(|gpu| gpu.capability).ok_or("the NVIDIA driver finds no GPU")?.compiler()?;
    Ok(gpus.into_iter().map(|gpu| gpu.info).collect())
}
