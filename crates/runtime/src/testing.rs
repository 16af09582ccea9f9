//! For the tests of crates with kernels.

use std::io::Write;
use std::path::PathBuf;
use std::sync::OnceLock;

use driftline_kernel::Sources;

use crate::backends::cuda::{Vendor, compile_variants};
use crate::{Backend, Constants, Device, DeviceEntry, DeviceOptions, Error};

/// The CPU, the CPU running backwards, and every other device, opened once for the process.
///
/// Backwards, the CPU uses its baseline instructions. One with AVX-512 is listed with AVX2 too.
///
/// # Panics
/// If a listed device does not open, or as [`skip`].
pub fn devices() -> &'static [Device] {
    static DEVICES: OnceLock<Vec<Device>> = OnceLock::new();
    DEVICES.get_or_init(|| {
        for entry in crate::devices() {
            if let DeviceEntry::Absent { backend, reason } = entry {
                skip(backend.name(), &reason);
            }
        }
        open_devices(&DeviceOptions::default())
    })
}

/// The same devices opened afresh, for a test that needs its own pools or profile. They use no disk cache.
///
/// # Panics
/// If a listed device does not open.
pub fn open_devices(options: &DeviceOptions) -> Vec<Device> {
    let open = |backend, index, backwards| {
        let options = DeviceOptions { backwards, cache: None, ..options.clone() };
        Device::open(backend, index, &options).unwrap_or_else(|error| panic!("{error}"))
    };
    let mut devices = vec![open(Backend::Cpu, 0, false), open(Backend::Cpu, 0, true)];
    if devices[0].simd() == Some("avx512") {
        let options = DeviceOptions { simd: Some("avx2".into()), ..options.clone() };
        devices.push(Device::open(Backend::Cpu, 0, &options).unwrap_or_else(|error| panic!("{error}")));
    }
    for entry in crate::devices() {
        if let DeviceEntry::Available(info) = entry
            && info.backend != Backend::Cpu
        {
            devices.push(open(info.backend, info.index, false));
        }
    }
    devices
}

/// Compiles every kernel of `sources` for an H100, or says that there is no NVRTC.
///
/// # Panics
/// If there is no kernel or one does not compile, or as [`skip`].
pub fn assert_compiles_for_cuda(sources: &'static Sources) {
    assert_variants_compile_for_cuda(sources, &[]);
}

/// As [`assert_compiles_for_cuda`], and with the kernels specialised for `sets` too.
pub fn assert_variants_compile_for_cuda(sources: &'static Sources, sets: &[Constants]) {
    assert_compiles(Vendor::Nvidia, &[sources], sets, false, "sm_90");
}

/// As [`assert_compiles_for_cuda`], for the kernels with [checks](DeviceOptions::checked).
pub fn assert_checks_compile_for_cuda(sources: &'static Sources) {
    assert_compiles(Vendor::Nvidia, &[sources], &[], true, "sm_90");
}

/// The same with hipRTC, for the kernels of all `roots` and an architecture such as `gfx942`.
pub fn assert_compiles_for_hip(
    roots: &[&'static Sources],
    sets: &[Constants],
    is_checked: bool,
    architecture: &str,
) {
    assert_compiles(Vendor::Amd, roots, sets, is_checked, architecture);
}

fn assert_compiles(
    vendor: Vendor,
    roots: &[&'static Sources],
    sets: &[Constants],
    is_checked: bool,
    architecture: &str,
) {
    match compile_variants(vendor, roots, sets, is_checked, architecture) {
        Ok(kernels) => assert!(kernels > 0, "the sources hold no kernel"),
        Err(Error::Unavailable { reason, .. }) => skip(vendor.pick("nvrtc", "hiprtc"), &reason),
        Err(error) => panic!("for {architecture}: {error}"),
    }
}

/// The folder that holds `hip/hip_runtime_api.h`, or it says that there is none.
///
/// # Panics
/// As [`skip`].
pub fn hip_headers() -> Option<PathBuf> {
    let mut folders = Vendor::Amd.folders().into_iter().map(|folder| folder.with_file_name("include"));
    let found = folders.find(|folder| folder.join("hip/hip_runtime_api.h").exists());
    if found.is_none() {
        skip("hip-headers", "they are not under ROCM_PATH or /opt/rocm");
    }
    found
}

/// Says that tests on `what` (a back end, or a tool such as `nvrtc`) are skipped.
///
/// # Panics
/// If the comma-separated list in `DRIFTLINE_REQUIRE` names it.
pub fn skip(what: &str, reason: &str) {
    let required = std::env::var("DRIFTLINE_REQUIRE").unwrap_or_default();
    let is_required = required.split(',').any(|name| name.trim().eq_ignore_ascii_case(what));
    assert!(!is_required, "DRIFTLINE_REQUIRE lists {what}, but: {reason}");
    // Not `eprintln!`, which the harness hides for a test that passes.
    let _ = writeln!(std::io::stderr(), "skipped on {what}: {reason}");
}
