//! A stand-in for ROCm, which runs the generated HIP on the CPU. It shows the host's calls and the prelude to be
//! consistent, and nothing about AMD's hardware or driver.

use std::fs;
use std::process::Command;

use driftline_runtime::testing;

/// Runs all other tests of this program again, with two mock devices: wavefronts of 64 and of 32.
pub fn run_other_tests() {
    let Some(headers) = testing::hip_headers() else { return };
    let rocm = tempfile::tempdir().unwrap();
    let (folder, library) = (rocm.path().join("lib"), "libamdhip64.so.6");
    fs::create_dir(&folder).unwrap();
    fs::write(folder.join("runtime.cpp"), include_str!("runtime.cpp")).unwrap();
    fs::write(folder.join("compiler.cpp"), include_str!("compiler.cpp")).unwrap();
    fs::write(folder.join("device.h"), include_str!("device.h")).unwrap();
    let mut build = Command::new("c++");
    build.args(["-std=c++17", "-shared", "-fPIC", "-D__HIP_PLATFORM_AMD__", "runtime.cpp", "compiler.cpp"]);
    assert!(build.args(["-o", library, "-I"]).arg(headers).current_dir(&folder).status().unwrap().success());
    fs::hard_link(folder.join(library), folder.join("libhiprtc.so.6")).unwrap();

    let mut tests = Command::new(std::env::current_exe().unwrap());
    tests.args(["--skip", "amd::", "--skip", "for_cuda"]).env("ROCM_PATH", rocm.path());
    // OpenCL has had its turn, and the mock's binaries belong in no lasting cache.
    tests.env("OCL_ICD_VENDORS", &folder).env("DRIFTLINE_CACHE", rocm.path().join("cache"));
    let output = tests.env("DRIFTLINE_REQUIRE", "hip").output().unwrap();
    let [log, complaints] = [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
    assert!(output.status.success() && !log.contains(" 0 passed"), "{log}{complaints}");
}
