//! The library as a C or C++ programmer meets it: a header, a shared object and a compiler.

mod support;

#[allow(dead_code, unsafe_code)]
#[path = "../../src/status.rs"]
mod status;

use std::ffi::CStr;
use std::fs;
use std::process::Command;

use driftline_io::{Batch, Reader};

use support::{BUILT, Workshop, compiler, in_crate, succeed, tool};

#[test]
fn the_header_is_current() {
    let config = cbindgen::Config::from_file(in_crate("cbindgen.toml")).unwrap();
    let bindings = cbindgen::Builder::new().with_config(config).with_src(in_crate("src/lib.rs"));
    let (mut text, header) = (Vec::new(), in_crate("include/driftline.h"));
    bindings.generate().unwrap().write(&mut text);
    if std::env::var_os("DRIFTLINE_WRITE_HEADER").is_some() {
        fs::write(&header, &text).unwrap();
    }
    assert!(fs::read(header).unwrap() == text, "run this test with DRIFTLINE_WRITE_HEADER=1");
}

#[test]
fn the_header_is_c99_and_cpp17() {
    for language in [["-xc", "-std=c99"], ["-xc++", "-std=c++17"]] {
        let Some(mut compiler) = compiler(&language) else { return };
        succeed(compiler.arg("-fsyntax-only").arg(in_crate("include/driftline.h")));
    }
}

#[test]
fn a_panic_becomes_a_code_and_a_message() {
    for (panics, message) in [((|| panic!("fixed")) as fn(), c"fixed"), (|| panic!("a{}b", '\0'), c"a\\0b")] {
        let code = status::guard(|| {
            panics();
            Ok(())
        });
        assert_eq!(code, status::DRIFTLINE_ERROR_INTERNAL);
        #[allow(unsafe_code)]
        let said = unsafe { CStr::from_ptr(status::driftline_last_error()) };
        assert!(said.to_bytes().ends_with(message.to_bytes()), "{said:?}");
    }
}

fn check_example(shop: &Workshop, program: &str) {
    let columns = ["sector", "row", "pad", "time", "adc"];
    let lines = |batch: &Batch| {
        let [sector, row, pad, time, adc] = columns.map(|name| batch.reals(name, 0.0..=1e9, "").unwrap());
        let line = |i: usize| format!("{},{},{},{},{}\n", sector[i], row[i], pad[i], time[i], adc[i]);
        Ok((0..batch.rows()).map(line).collect::<String>())
    };
    let reader = Reader::open(&shop.path("frame/tpc_digits.parquet"), &[]).unwrap();
    let rows = reader.read(&columns, &|_| {}, lines).unwrap().concat();
    fs::write(shop.path("digits.csv"), columns.join(",") + "\n" + &rows).unwrap();

    let summary = shop.summary("digits.csv --detector frame/detector.toml");
    let (tracks, checksum) = (&summary["counts"]["tpc_tracks"], summary["checksum"].as_str().unwrap());
    assert!(tracks.as_u64().unwrap() > 10);
    let printed =
        succeed(shop.inside(Command::new(shop.path(program))).args(["frame/detector.toml", "digits.csv"]));
    assert!(printed.ends_with(&format!("\n{tracks} tracks, checksum {checksum}\n")), "{printed}");
}

#[test]
fn the_example_gives_the_checksum_of_the_command() {
    let Some(shop) = Workshop::with_program("../../examples/cpp/reconstruct.cpp") else { return };
    check_example(&shop, "program");
}

#[test]
fn cmake_builds_the_example_against_installed_files() {
    let (Some(_), Some(cmake)) = (compiler(&[]), tool("cmake", "cmake")) else { return };
    let shop = Workshop::new();
    for (folder, target, name) in
        [(&in_crate("include"), "include", "driftline.h"), (&*BUILT, "lib", "libdriftline.so")]
    {
        let target = shop.path("prefix").join(target);
        fs::create_dir_all(&target).unwrap();
        fs::copy(folder.join(name), target.join(name)).unwrap();
    }
    let prefix = format!("-DCMAKE_PREFIX_PATH={}", shop.path("prefix").display());
    succeed(shop.inside(cmake).args([&prefix, "-B", "build", "-S"]).arg(in_crate("../../examples/cpp")));
    succeed(shop.inside(Command::new("cmake")).args(["--build", "build"]));
    check_example(&shop, "build/reconstruct");
}

#[test]
fn every_function_keeps_what_the_header_says() {
    let Some(shop) = Workshop::with_program("tests/interface/checks.cpp") else { return };
    shop.driftline("compress frame -o frame.dlc");
    shop.driftline("encode frame -o pages --format rows");
    let checksums = ["frame", "frame --steps tpc"].map(|run| shop.summary(run)["checksum"].clone());
    let mut program = shop.inside(Command::new(shop.path("program")));
    succeed(program.args(checksums.iter().map(|sum| sum.as_str().unwrap())).arg(env!("CARGO_PKG_VERSION")));
    assert_eq!(shop.json("written/summary.json")["checksum"], checksums[0]);
}
