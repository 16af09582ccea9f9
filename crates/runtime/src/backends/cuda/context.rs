//! Makes a device the calling thread's for a while. Other libraries in the process find theirs as they left it.

use std::ffi::c_int;

use super::api::{Api, Own, call};
use crate::Result;
use crate::backends::Handle;

pub struct Context {
    api: &'static Api,
    device: c_int,
    /// On CUDA, the device's primary context, which other libraries in the process share.
    primary: Handle,
}

impl Context {
    pub fn retain(api: &'static Api, device: c_int) -> Result<Self> {
        let mut primary = 0;
        if let Own::Cuda(cuda) = &api.own {
            // SAFETY: the pointer is valid; `drop` releases the context.
            unsafe { call!(api, cuda.cuDevicePrimaryCtxRetain(&mut primary, device)) }?;
        }
        Ok(Self { api, device, primary })
    }

    pub fn within<R>(&self, calls: impl FnOnce() -> Result<R>) -> Result<R> {
        let api = self.api;
        // SAFETY, of each call: the context lives as long as `self`, and the pointers are to locals.
        let (result, restored) = match &api.own {
            Own::Cuda(cuda) => {
                unsafe { call!(api, cuda.cuCtxPushCurrent_v2(self.primary)) }?;
                (calls(), unsafe { call!(api, cuda.cuCtxPopCurrent_v2(&mut 0)) })
            }
            Own::Hip(hip) => {
                let mut earlier = 0;
                unsafe { call!(api, hip.hipGetDevice(&mut earlier)) }?;
                unsafe { call!(api, hip.hipSetDevice(self.device)) }?;
                (calls(), unsafe { call!(api, hip.hipSetDevice(earlier)) })
            }
        };
        result.and_then(|result| restored.map(|()| result))
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        if let Own::Cuda(cuda) = &self.api.own {
            // SAFETY: it was retained once.
            unsafe { (cuda.cuDevicePrimaryCtxRelease_v2.call)(self.device) };
        }
    }
}
