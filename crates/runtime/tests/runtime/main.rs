//! Each test runs one body on every device of this machine.
#![forbid(unsafe_code)]

mod amd;
mod compiling;
mod faulty;
mod inspecting;
mod kernels;
mod memory;
mod primitives;
mod rounds;
mod selection;
mod sharing;
mod streams;
mod tuning;
mod views;

use driftline_kernel::{Sources, source};
use driftline_runtime::{Device, DeviceOptions, Result, Stream, testing};

static SOURCES: Sources = Sources {
    files: &[source!("faulty.rs"), source!("kernels.rs")],
    dependencies: &[&driftline_kernel::SOURCES],
};

fn on_each(devices: &[Device], body: impl Fn(&Device, &Stream) -> Result<()>) {
    for device in devices {
        println!("on {device}");
        let run = |stream| body(device, &stream).and_then(|()| stream.synchronize());
        device.stream().and_then(run).unwrap_or_else(|error| panic!("{device}: {error}"));
    }
}

fn on_every_device(body: impl Fn(&Device, &Stream) -> Result<()>) {
    on_each(testing::devices(), body);
}

/// For a test that looks at a device's pools or profile.
fn on_fresh_devices(memory_limit: Option<u64>, body: impl Fn(&Device, &Stream) -> Result<()>) {
    on_each(&testing::open_devices(&DeviceOptions { memory_limit, ..Default::default() }), body);
}
