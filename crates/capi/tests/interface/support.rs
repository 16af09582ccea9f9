//! Builds the library, and programs that use it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;

use serde_json::Value;
use tempfile::TempDir;

pub fn in_crate(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// What it prints.
pub fn succeed(command: &mut Command) -> String {
    let Output { status, stdout, stderr } = command.output().unwrap();
    let stderr = String::from_utf8_lossy(&stderr);
    assert!(status.success(), "{command:?}: {status}\n{stderr}");
    String::from_utf8(stdout).unwrap()
}

/// Says so if there is none. `name` is what `DRIFTLINE_REQUIRE` calls it.
pub fn tool(program: &str, name: &str) -> Option<Command> {
    if let Err(cause) = Command::new(program).arg("--version").output() {
        driftline_runtime::testing::skip(name, &format!("{program}: {cause}"));
        return None;
    }
    Some(Command::new(program))
}

/// A strict one.
pub fn compiler(arguments: &[&str]) -> Option<Command> {
    let mut compiler = tool("c++", "cxx")?;
    compiler.args(["-Wall", "-Wextra", "-Werror", "-pedantic"]).args(arguments);
    Some(compiler)
}

/// The folder of the command and the library. `cargo test` builds no library that Rust cannot link, so it is
/// built here. Naming a test selects the features that `cargo test` had, so that nothing else is built again.
pub static BUILT: LazyLock<PathBuf> = LazyLock::new(|| {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args("build --locked --offline --message-format=json --lib --bins --test interface".split(' '));
    cargo.args((!cfg!(debug_assertions)).then_some("--release")).current_dir(in_crate("../.."));
    let Output { status, stdout, stderr } = cargo.output().unwrap();
    let stderr = String::from_utf8_lossy(&stderr);
    assert!(status.success() && !stderr.contains("filename collision"), "{stderr}");
    let program =
        |line| Some(PathBuf::from(serde_json::from_str::<Value>(line).ok()?["executable"].as_str()?));
    let command =
        str::from_utf8(&stdout).unwrap().lines().filter_map(program).find(|path| path.ends_with("driftline"));
    command.unwrap().parent().unwrap().into()
});

/// A scratch folder with a simulated `frame`.
pub struct Workshop(TempDir);

impl Workshop {
    pub fn new() -> Self {
        let shop = Self(tempfile::tempdir().unwrap());
        shop.driftline("simulate -o frame --collisions 3");
        shop
    }

    /// And with `source` compiled to `program`.
    pub fn with_program(source: &str) -> Option<Self> {
        let (mut cxx, shop) = (compiler(&["-std=c++17", "-pthread"])?, Self::new());
        cxx.arg(in_crate(source)).arg("-I").arg(in_crate("include"));
        cxx.arg("-L").arg(&*BUILT).arg("-ldriftline").arg(format!("-Wl,-rpath,{}", BUILT.display()));
        succeed(cxx.arg("-o").arg(shop.path("program")));
        Some(shop)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn inside(&self, mut command: Command) -> Command {
        command.current_dir(self.0.path());
        command
    }

    pub fn driftline(&self, arguments: &str) {
        succeed(self.inside(Command::new(BUILT.join("driftline"))).args(arguments.split_whitespace()));
    }

    /// Of a run of the command.
    pub fn summary(&self, arguments: &str) -> Value {
        self.driftline(&format!("run -o out {arguments}"));
        self.json("out/summary.json")
    }

    pub fn json(&self, name: &str) -> Value {
        serde_json::from_slice(&fs::read(self.path(name)).unwrap()).unwrap()
    }
}
