//! Finds the GPUs of a driver, and a compiler that suits each.

use std::ffi::{CStr, c_int};

use super::api::{self, Api, HipProperties, Own, call};
use super::rtc::Rtc;
use super::table::Vendor;
use crate::{DeviceInfo, Result};

/// The oldest architecture that NVRTC 13 compiles for.
const OLDEST_OF_NVRTC_13: c_int = 75;

pub struct Gpu {
    pub api: &'static Api,
    pub device: c_int,
    /// As its compiler calls it: `sm_90`, or `gfx90a:sramecc+:xnack-`.
    pub architecture: String,
    /// CUDA's as 12040 for 12.4; HIP's as 60342134 for 6.3.42134.
    pub driver_version: c_int,
    /// The threads of a warp or wavefront.
    pub warp: u32,
    /// What one multiprocessor holds.
    pub resident_threads: c_int,
    /// Whether it can launch blocks that wait for each other.
    pub is_cooperative: bool,
    pub nvidia: Option<Nvidia>,
    pub info: DeviceInfo,
}

#[derive(Clone, Copy)]
pub struct Nvidia {
    /// The compute capability, as 90 for 9.0.
    pub capability: c_int,
    /// What one multiprocessor holds.
    pub shared_bytes: c_int,
    /// The shared memory that the driver adds to each block's own.
    pub reserved_shared_bytes: c_int,
}

fn text(bytes: &[u8]) -> String {
    CStr::from_bytes_until_nul(bytes).unwrap_or_default().to_string_lossy().into_owned()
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
        let (architecture, nvidia) = match &api.own {
            Own::Cuda(_) => {
                let capability =
                    10 * attribute(api::CUDA_CAPABILITY_MAJOR)? + attribute(api::CUDA_CAPABILITY_MINOR)?;
                let nvidia = Nvidia {
                    capability,
                    shared_bytes: attribute(api::CUDA_SHARED_BYTES_PER_MULTIPROCESSOR)?,
                    reserved_shared_bytes: attribute(api::CUDA_RESERVED_SHARED_BYTES_PER_BLOCK)?,
                };
                (format!("sm_{capability}"), Some(nvidia))
            }
            Own::Hip(hip) => {
                let mut properties = HipProperties::default();
                // SAFETY: as above.
                unsafe { call!(api, hip.hipGetDevicePropertiesR0600(&mut properties, device)) }?;
                (text(&properties.architecture), None)
            }
        };
        let either = |cuda, hip| attribute(api.vendor.pick(cuda, hip));
        let info = DeviceInfo {
            backend: api.vendor.backend(),
            index,
            // AMD's driver has no name for a card that is newer than its list.
            name: Some(text(&name)).filter(|name| !name.is_empty()).unwrap_or_else(|| architecture.clone()),
            memory: memory as u64,
            compute_units: either(api::CUDA_MULTIPROCESSOR_COUNT, api::HIP_MULTIPROCESSOR_COUNT)? as u32,
            is_gpu: true,
        };
        Ok(Self {
            api,
            device,
            architecture,
            driver_version: version,
            warp: either(api::CUDA_WARP, api::HIP_WARP)? as u32,
            resident_threads: either(
                api::CUDA_THREADS_PER_MULTIPROCESSOR,
                api::HIP_THREADS_PER_MULTIPROCESSOR,
            )?,
            is_cooperative: either(api::CUDA_COOPERATIVE_LAUNCH, api::HIP_COOPERATIVE_LAUNCH)? != 0,
            nvidia,
            info,
        })
    }

    pub fn compiler(&self) -> Result<&'static Rtc, String> {
        let Some(Nvidia { capability, .. }) = self.nvidia else {
            return Rtc::find(Vendor::Amd, |major| major == self.driver_version / 10_000_000);
        };
        let driver_major = self.driver_version / 1000;
        if driver_major < 12 {
            return Err(format!("the driver supports CUDA {driver_major}, but 12 or later is needed"));
        }
        Rtc::find(Vendor::Nvidia, |major| {
            major <= driver_major && (major < 13 || capability >= OLDEST_OF_NVRTC_13)
        })
    }
}

fn gpus(vendor: Vendor) -> Result<Vec<Gpu>, String> {
    let (api, mut count) = (Api::get(vendor)?, 0);
    // SAFETY: the pointer is valid.
    let counted = unsafe { call!(api, cuDeviceGetCount(&mut count)) };
    let gpus = counted.and_then(|()| (0..count as usize).map(|index| Gpu::query(api, index)).collect());
    gpus.map_err(|error| error.to_string())
}

/// Whether the driver has a GPU, usable or not.
pub fn has_gpu(vendor: Vendor) -> bool {
    gpus(vendor).is_ok_and(|gpus| !gpus.is_empty())
}

pub fn list(vendor: Vendor) -> Result<Vec<DeviceInfo>, String> {
    let gpus = gpus(vendor)?;
    let newest = gpus.iter().max_by_key(|gpu| gpu.nvidia.map(|nvidia| nvidia.capability));
    newest.ok_or_else(|| format!("the {} driver finds no GPU", vendor.pick("NVIDIA", "AMD")))?.compiler()?;
    Ok(gpus.into_iter().map(|gpu| gpu.info).collect())
}
