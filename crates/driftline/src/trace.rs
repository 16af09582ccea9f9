//! Kernels and copies on a time line.

use std::collections::BTreeSet;
use std::path::Path;

use driftline_runtime::Device;
use serde_json::{Value, json};

use crate::Error;

/// How each trace starts.
const SIGNATURE: &[u8] = br#"{"displayTimeUnit":"ms","traceEvents":"#;

/// What ran when on some devices.
#[derive(Debug, Default)]
pub struct Trace {
    events: Vec<Value>,
}

impl Trace {
    /// Takes what the devices have recorded. Each is shown as a process, with a thread for each stream.
    pub(crate) fn take<'a>(devices: impl IntoIterator<Item = &'a Device>) -> Result<Self, Error> {
        let mut events = Vec::new();
        for (pid, device) in (1..).zip(devices) {
            let work = device.take_trace()?;
            let label = |kind: &str, tid: u32, name: String| json!({"ph": "M", "name": kind, "pid": pid, "tid": tid, "args": {"name": name}});
            events.push(label("process_name", 0, device.to_string()));
            let streams: BTreeSet<_> = work.iter().map(|event| event.stream).collect();
            events.extend(
                streams.iter().map(|stream| label("thread_name", stream + 1, format!("stream {stream}"))),
            );
            events.extend(work.iter().map(|event| {
                let (name, tid, ts, dur) = (&event.name, event.stream + 1, 1e6 * event.start, 1e6 * event.seconds);
                json!({"ph": "X", "name": name, "cat": event.stage, "pid": pid, "tid": tid, "ts": ts, "dur": dur})
            }));
        }
        Ok(Self { events })
    }

    /// Writes it, whole or not at all, in Chrome's trace event format, which Perfetto opens. Only an earlier trace
    /// is replaced.
    pub fn write(&self, file: &Path) -> Result<(), Error> {
        Self::check_output(file)?;
        let text = json!({"displayTimeUnit": "ms", "traceEvents": self.events}).to_string();
        Ok(driftline_io::write_whole(file, &[text.as_bytes()])?)
    }

    /// Refuses a file that [`write`](Self::write) would not replace.
    #[doc(hidden)]
    pub fn check_output(file: &Path) -> Result<(), Error> {
        let is_trace = || driftline_io::start_of(file).starts_with(SIGNATURE);
        Ok(driftline_io::check_output_file(file, "a trace", is_trace)?)
    }
}
