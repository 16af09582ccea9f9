//! Lists the devices of this machine, and picks one from a user's list of back ends.

use std::fmt;
use std::str::FromStr;

use crate::{Device, DeviceOptions, Error, Result, backends};

/// A way to run kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Backend {
    /// Native Rust on the host's cores.
    Cpu,
    /// NVIDIA GPUs.
    Cuda,
    /// AMD GPUs.
    Hip,
    /// Any OpenCL 1.2 device with exact arithmetic.
    OpenCl,
}

impl Backend {
    const ALL: [Self; 4] = [Self::Cpu, Self::Cuda, Self::Hip, Self::OpenCl];

    /// The name that users type.
    pub fn name(self) -> &'static str {
        match self {
            Self::Cpu => "cpu",
            Self::Cuda => "cuda",
            Self::Hip => "hip",
            Self::OpenCl => "opencl",
        }
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

impl FromStr for Backend {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let known = Self::ALL.into_iter().find(|backend| backend.name().eq_ignore_ascii_case(name.trim()));
        known.ok_or_else(|| Error::UnknownBackend(name.trim().into()))
    }
}

/// A device that [`Device::open`] can be asked for.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// Its back end.
    pub backend: Backend,
    /// Its number within the back end.
    pub index: usize,
    /// The maker's name for it.
    pub name: String,
    /// Its memory in bytes.
    pub memory: u64,
    /// Its multiprocessors, or hardware threads.
    pub compute_units: u32,
    /// Whether it is a real GPU.
    pub is_gpu: bool,
}

/// One line of [`devices`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum DeviceEntry {
    /// A device.
    Available(DeviceInfo),
    /// A back end with no device.
    Absent {
        /// The back end.
        backend: Backend,
        /// What is missing.
        reason: String,
    },
}

/// Every device of every back end, or why a back end has none.
pub fn devices() -> Vec<DeviceEntry> {
    let entries = |backend| match backends::list(backend) {
        Ok(devices) => devices.into_iter().map(DeviceEntry::Available).collect(),
        Err(reason) => vec![DeviceEntry::Absent { backend, reason }],
    };
    Backend::ALL.into_iter().flat_map(entries).collect()
}

/// Back ends to try in order, parsed from text such as `cuda:1,cpu`. The default is `auto`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BackendList(Vec<Choice>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Choice {
    Auto,
    Named(Backend, usize),
}

impl Default for BackendList {
    fn default() -> Self {
        Self(vec![Choice::Auto])
    }
}

impl FromStr for BackendList {
    type Err = Error;

    fn from_str(list: &str) -> Result<Self> {
        let choice = |text: &str| {
            if text.eq_ignore_ascii_case("auto") {
                return Some(Choice::Auto);
            }
            let (name, index) = text.split_once(':').unwrap_or((text, "0"));
            Some(Choice::Named(name.parse().ok()?, index.trim().parse().ok()?))
        };
        let parse = |text: &str| choice(text).ok_or_else(|| Error::UnknownBackend(text.into()));
        list.split(',').map(str::trim).map(parse).collect::<Result<_>>().map(Self)
    }
}

impl fmt::Display for BackendList {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = |choice: &Choice| match choice {
            Choice::Auto => "auto".into(),
            Choice::Named(backend, 0) => backend.to_string(),
            Choice::Named(backend, index) => format!("{backend}:{index}"),
        };
        formatter.pad(&self.0.iter().map(text).collect::<Vec<_>>().join(","))
    }
}

impl Device {
    /// Opens the first device of `list` that works, with a note for each one passed over.
    ///
    /// `auto` stands for a GPU of CUDA, else of HIP, else of OpenCL, else the CPU. It is silent with no GPU.
    pub fn select(list: &BackendList, options: &DeviceOptions) -> Result<(Self, Vec<String>)> {
        let mut failures = Vec::new();
        for choice in &list.0 {
            let candidates: Box<dyn Iterator<Item = _>> = match *choice {
                Choice::Named(backend, index) => Box::new([(backend, index)].into_iter()),
                Choice::Auto => {
                    let gpus = [Backend::Cuda, Backend::Hip, Backend::OpenCl]
                        .into_iter()
                        .filter(|&backend| backends::has_gpu(backend));
                    Box::new(gpus.chain([Backend::Cpu]).map(|backend| (backend, 0)))
                }
            };
            for (backend, index) in candidates {
                match Self::open(backend, index, options) {
                    Ok(device) => {
                        let note = |failure| format!("{failure}; using {backend} instead");
                        return Ok((device, failures.iter().map(note).collect()));
                    }
                    Err(failure) => failures.push(failure),
                }
            }
        }
        match failures.as_slice() {
            [only] => Err(only.clone()),
            _ => Err(Error::NoDevice(failures.iter().map(Error::to_string).collect())),
        }
    }
}
