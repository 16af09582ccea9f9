//! An ordered queue of work on a device.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use bytemuck::Pod;
use driftline_kernel::{Fault, FaultLog};

use crate::backends::{Command, Usage};
use crate::buffer::{Storage, bytes_of};
use crate::pool::Lease;
use crate::profile::{Label, Timing, Work};
use crate::timeline::{Frontier, Point, Timeline};
use crate::{Buffer, Device, Error, Event, Result, lock, nvtx};

/// A GPU's fault list: four words of which the first counts the reports, then four for each report kept.
pub(crate) const FAULT_WORDS: u32 = 4 + 4 * FaultLog::CAPACITY as u32;

/// Work on a stream runs in order; work on different streams may overlap unless an [`Event`] orders it.
///
/// Dropping a stream waits for its work.
pub struct Stream {
    pub(crate) device: Device,
    pub(crate) timeline: Arc<Timeline>,
    /// Whether it is one of several that are meant to fill the device together.
    pub(crate) has_company: bool,
    /// The points of other streams that this one has waited for.
    awaited: Mutex<Frontier>,
    /// Host memory that uploads read until the given point.
    held: Mutex<Vec<(Point, Arc<dyn Send + Sync>)>>,
    stage: Mutex<Arc<str>>,
    stage_range: Mutex<Option<nvtx::Range>>,
    pub(crate) native_faults: Mutex<FaultLog>,
    /// Exists only between a launch that can report and the next `synchronize`.
    pub(crate) device_faults: Mutex<Option<Buffer<u32>>>,
}

impl Stream {
    pub(crate) fn new(device: &Device, priority: u8) -> Result<Self> {
        let idle = {
            let mut idle = lock(&device.0.idle);
            idle.iter().rposition(|timeline| timeline.priority == priority).map(|at| idle.remove(at))
        };
        let number = || device.0.queues.fetch_add(1, Relaxed);
        let create = || Timeline::new(device.0.driver.clone(), number(), priority, device.is_host());
        Ok(Self {
            device: device.clone(),
            timeline: idle.map_or_else(create, Ok)?,
            has_company: false,
            awaited: Mutex::default(),
            held: Mutex::default(),
            stage: Mutex::default(),
            stage_range: Mutex::default(),
            native_faults: Mutex::default(),
            device_faults: Mutex::default(),
        })
    }

    /// The device that it runs on.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// A buffer from the device's pool, with unspecified contents.
    pub fn buffer<T: Pod>(&self, len: u32) -> Result<Buffer<T>> {
        let bytes = bytes_of::<T>(len as usize);
        let lease = self.device.0.memory.lease_for(&self.device.0.account, bytes, &self.timeline)?;
        if self.device.cpu().is_some_and(|cpu| cpu.backwards) {
            // SAFETY: the block is new to us, and holds this many bytes.
            unsafe { lease.memory.address.write_bytes(0xcd, bytes as usize) };
        }
        Ok(Buffer { storage: Storage::Own(lease), len })
    }

    /// Marks the work queued so far.
    pub fn record(&self) -> Result<Event> {
        self.timeline.record()
    }

    /// Holds back this stream's later work until `event`. The host goes on.
    pub fn wait(&self, event: &Event) -> Result<()> {
        if !event.point.timeline.is_of(&self.device.0.driver) {
            return Err(Error::Argument {
                operation: "wait",
                reason: "the event is of another device".into(),
            });
        }
        self.timeline.wait(event)?;
        lock(&self.awaited).advance(&event.point);
        Ok(())
    }

    /// Waits for all work queued so far, and returns the faults reported since the last call as [`Error::Kernel`].
    pub fn synchronize(&self) -> Result<()> {
        let list = lock(&self.device_faults).take();
        let FaultLog { faults, total } = match list {
            Some(list) => decode_faults(&self.read(&list)?),
            None => self.finish().map(|()| std::mem::take(&mut *lock(&self.native_faults)))?,
        };
        if total == 0 { Ok(()) } else { Err(Error::Kernel { faults, total }) }
    }

    /// Counts later work towards the stage `name` in the profile and the trace, and opens its NVTX range.
    pub fn stage(&self, name: &str) {
        *lock(&self.stage) = name.into();
        let mut range = lock(&self.stage_range);
        // The last stage ends before this one starts.
        *range = None;
        *range = nvtx::Range::start(name);
    }

    pub(crate) fn finish(&self) -> Result<()> {
        let awaited = std::mem::take(&mut *lock(&self.awaited));
        self.timeline.finish()?;
        awaited.pending().for_each(Point::set_passed);
        lock(&self.held).retain(|(point, _)| !point.is_passed());
        Ok(())
    }

    /// Keeps `host` alive and unchanged until the work queued so far is done.
    pub(crate) fn hold(&self, host: Arc<dyn Send + Sync>) {
        let mut held = lock(&self.held);
        // They are in order, and one upload may hold thousands of pieces.
        let passed = held.iter().take_while(|(point, _)| point.is_passed()).count();
        held.drain(..passed);
        held.push((self.timeline.now(), host));
    }

    /// Checks that this stream may read `buffer`.
    pub(crate) fn admit<T>(&self, operation: &'static str, buffer: &Buffer<T>) -> Result<()> {
        if !self.device.holds(buffer) {
            return Err(Error::Argument { operation, reason: "a buffer is of another device".into() });
        }
        // The stream that took the block from the pool may still be running its previous owner's work.
        if let Some(earlier) = &buffer.lease().inherited
            && !earlier.is_on(&self.timeline)
            && !earlier.is_passed()
            && !lock(&self.awaited).pending().any(|point| point.covers(earlier))
        {
            self.wait(&earlier.timeline.record()?)?;
        }
        Ok(())
    }

    /// Checks that this stream may write `buffer`, and gives it memory of its own if it has none.
    pub(crate) fn admit_mut<T: Pod>(&self, operation: &'static str, buffer: &mut Buffer<T>) -> Result<()> {
        self.admit(operation, buffer)?;
        if matches!(buffer.storage, Storage::Shared(_)) {
            let mut own = self.buffer(buffer.len)?;
            self.copy(buffer, 0, &mut own, 0, buffer.len)?;
            *buffer = own;
        }
        Ok(())
    }

    /// Queues `command`, which the profile knows by `label`.
    ///
    /// # Safety
    /// The command stays within `leases`, which are all the memory that it touches, and are admitted for that use.
    pub(crate) unsafe fn submit(
        &self,
        label: impl Into<Label>,
        command: Command,
        leases: &[&Lease],
    ) -> Result<()> {
        let (shared, label) = (&self.device.0, label.into());
        let timed = shared.profile.is_on();
        // SAFETY: the caller vouches for the command, and the pool keeps its memory until it is done.
        let submit = |timed| unsafe { shared.driver.submit(self.timeline.queue, command, timed) };
        if self.device.is_host() {
            return self.run_now(label, || submit(false).map(drop));
        }
        let span = nvtx::within(label.name, || submit(timed));
        // Read after submitting, so that whoever ends this epoch also waits for the command.
        let now = self.timeline.now();
        leases.iter().for_each(|lease| lease.used_until(&now));
        if let Some(span) = span? {
            let usage = if let Command::Launch { function, .. } = command { function.usage } else { None };
            self.log(label, usage, Timing::Device(span));
        }
        Ok(())
    }

    /// Does work on the host, and counts it in the profile.
    pub(crate) fn run_now<R>(&self, label: impl Into<Label>, work: impl FnOnce() -> R) -> R {
        let label = label.into();
        let start = self.device.0.profile.is_on().then(Instant::now);
        let result = nvtx::within(label.name, work);
        if let Some(start) = start {
            self.log(label, None, Timing::Host(start..Instant::now()));
        }
        result
    }

    fn log(&self, label: Label, usage: Option<Usage>, timing: Timing) {
        let stage = lock(&self.stage).clone();
        self.device.0.profile.add(Work { label, stage, stream: self.timeline.number, usage, timing });
    }

    /// Now, on the clock that times this device's work.
    pub(crate) fn mark_time(&self) -> Result<Timing> {
        let word = self.buffer::<u32>(1)?;
        // Some drivers give times only to a command that does something.
        let command = Command::Fill { to: word.lease().memory.handle, value: 0, words: 1 };
        // SAFETY: the word is ours until the stream has finished.
        let span = unsafe { self.device.0.driver.submit(self.timeline.queue, command, true) }?;
        self.finish()?;
        Ok(span.map_or_else(|| Timing::Host(Instant::now()..Instant::now()), Timing::Device))
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        if self.finish().is_ok() {
            lock(&self.device.0.idle).push(self.timeline.clone());
        }
    }
}

fn decode_faults(words: &[u32]) -> FaultLog {
    let total = words[0];
    let reports = words[4..].as_chunks().0.iter().take(total as usize);
    let mut faults: Vec<_> = reports.map(|&[code, a, b, c]| Fault { code, values: [a, b, c] }).collect();
    faults.sort_unstable();
    FaultLog { faults, total: total.into() }
}
