//! Aids to debugging: steps placed on the CPU, dumps, and the values that kernels emit.

use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use driftline_runtime::{DebugValues, Device, Recording};

use super::{Setup, dump};
use crate::{EngineOptions, Error, Step};

/// The aids that an engine was opened with.
#[derive(Clone, Default)]
pub(crate) struct Aids {
    /// Only beside another device.
    pub(crate) cpu: Option<Device>,
    on_cpu: Vec<Step>,
    /// Held while a frame is recorded, since all work on a device goes into one recording.
    dump: Option<Arc<Mutex<PathBuf>>>,
}

impl Aids {
    pub(crate) fn open(options: &EngineOptions, device: &Device) -> Result<Self, Error> {
        let needs_cpu = !options.on_cpu.is_empty() && !device.is_host();
        let open_cpu = || EngineOptions { memory_limit: None, ..options.clone() }.open(&"cpu".parse()?);
        Ok(Self {
            cpu: needs_cpu.then(open_cpu).transpose()?.map(|(cpu, _)| cpu),
            on_cpu: options.on_cpu.clone(),
            dump: options.dump.clone().map(|folder| Mutex::new(folder).into()),
        })
    }

    /// The CPU, if it does this step in place of the engine's device.
    pub(crate) fn cpu_for(&self, step: Step) -> Option<&Device> {
        self.cpu.as_ref().filter(|_| self.on_cpu.contains(&step))
    }

    pub(crate) fn dumps(&self) -> bool {
        self.dump.is_some()
    }
}

impl Setup {
    pub(crate) fn device_for(&self, step: Step) -> &Device {
        self.aids.cpu_for(step).unwrap_or(&self.device)
    }

    /// Whether the two steps run on different devices.
    pub(crate) fn parts(&self, one: Step, other: Step) -> bool {
        self.aids.cpu_for(one).is_some() != self.aids.cpu_for(other).is_some()
    }

    pub(crate) fn devices(&self) -> impl Iterator<Item = &Device> {
        [&self.device].into_iter().chain(&self.aids.cpu)
    }

    /// Does a frame's work, prints what its kernels emitted, and writes its dump.
    pub(crate) fn observe<T>(&self, work: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
        let folder =
            self.aids.dump.as_ref().map(|folder| folder.lock().unwrap_or_else(PoisonError::into_inner));
        let recording = Recording::default();
        let record = |recording| self.devices().for_each(|device| device.set_recording(recording));
        record(folder.is_some().then_some(&recording));
        let outcome = work();
        record(None);
        self.devices().for_each(print_debug_values);
        let outcome = outcome?;
        folder.map_or(Ok(()), |folder| dump::write(&folder, &recording.take()?))?;
        Ok(outcome)
    }
}

/// As `dbg!` does, since only someone who is changing a kernel has any.
fn print_debug_values(device: &Device) {
    let DebugValues { kept, dropped } = device.take_debug_values();
    let rest = (dropped > 0).then(|| format!("{dropped} more values were dropped"));
    for line in kept.iter().map(ToString::to_string).chain(rest) {
        // With standard error closed, there is nowhere left to complain.
        let _ = writeln!(io::stderr(), "debug: {line}");
    }
}
