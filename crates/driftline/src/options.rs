//! Where an engine computes.

use std::path::PathBuf;

use driftline_runtime::{BackendList, Device, DeviceOptions};

use crate::{Error, Step, Tuning};

/// Where to compute. None of it changes a result.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct EngineOptions {
    /// The back ends to try, in order, parsed from text such as `cuda:1,cpu`. Default: `auto`.
    pub backends: BackendList,
    /// Threads of the `cpu` back end. Default: one for each core.
    pub threads: Option<usize>,
    /// Device memory that may be used, in bytes. Default: what is free.
    pub memory_limit: Option<u64>,
    /// Whether geometry and settings are compiled into a GPU's kernels as constants. Default: true.
    pub specialise: bool,
    /// Whether a loop that runs until nothing changes may be one launch, on a GPU that can do that. Default: true.
    pub cooperative: bool,
    /// Whether uploads, kernels and downloads run at the same time. Default: true.
    pub overlap: bool,
    /// Whether to record a [`Trace`] from the opening of the device on. Default: false.
    pub trace: bool,
    /// Whether kernels check every index, and print their debug values. Default: false.
    pub checked: bool,
    /// The folder in which each reconstruction saves its stages' buffers, for [`diff`](crate::diff). Default: none.
    pub dump: Option<PathBuf>,
    /// The steps to do on the CPU, whatever the back end. Default: none.
    pub on_cpu: Vec<Step>,
    /// The launch sizes of kernels. Default: those that ship for the device, if any.
    pub tuning: Tuning,
}

impl Default for EngineOptions {
    fn default() -> Self {
        let backends = BackendList::default();
        Self {
            backends,
            threads: None,
            memory_limit: None,
            specialise: true,
            cooperative: true,
            overlap: true,
            trace: false,
            checked: false,
            dump: None,
            on_cpu: Vec::new(),
            tuning: Tuning::default(),
        }
    }
}

impl EngineOptions {
    /// The first of `backends` that works, with its launch sizes, and a note for each thing passed over.
    pub(crate) fn open(&self, backends: &BackendList) -> Result<(Device, Vec<String>), Error> {
        let Self { threads, memory_limit, specialise, cooperative, checked, .. } = *self;
        let options = DeviceOptions {
            threads,
            memory_limit,
            specialise,
            cooperative,
            checked,
            ..DeviceOptions::default()
        };
        let (device, mut fallbacks) = Device::select(backends, &options)?;
        fallbacks.extend(self.tuning.apply(&device)?);
        if self.trace {
            device.start_trace();
        }
        Ok((device, fallbacks))
    }
}
