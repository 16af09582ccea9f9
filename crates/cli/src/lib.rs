//! The `driftline` command: arguments in, tables and a short report out.

mod args;
mod batch;
mod bench;
mod check;
mod compress;
mod debug;
mod devices;
mod encode;
mod progress;
mod report;
mod run;
mod settings;
#[cfg(unix)]
mod signals;
mod simulate;
mod text;
mod tune;
mod windows;

use std::ffi::OsString;
use std::io::{self, ErrorKind, Write};
use std::panic;
use std::sync::OnceLock;

use clap::Parser;

pub use crate::args::size;
use crate::args::{Arguments, Command};
pub use crate::batch::{Cluster, Outcome};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

static FIRST_PANIC: OnceLock<String> = OnceLock::new();

/// Runs the command, once in a process, and returns its exit status. `arguments` begin with its name.
pub fn main(arguments: impl IntoIterator<Item = OsString>, cluster: Option<Cluster>) -> u8 {
    let command = Arguments::parse_from(arguments).command;
    // The Parquet decoder panics on some corrupt files, which the reader turns into an error of its
    // own. So a panic is shown only if it gets as far as here.
    panic::set_hook(Box::new(|panic| drop(FIRST_PANIC.set(panic.to_string()))));
    let failure = match panic::catch_unwind(panic::AssertUnwindSafe(|| print(&execute(&command, cluster)?))) {
        Ok(Ok(())) => return 0,
        Ok(Err(answer)) if answer.is::<debug::Unequal>() && print(&answer.to_string()).is_ok() => return 1,
        Ok(Err(error)) => error.to_string(),
        Err(_) => format!("a bug in driftline: {}", FIRST_PANIC.get().map_or("", String::as_str)),
    };
    text::note("error", &failure);
    1
}

/// Does the job, and returns what to print.
fn execute(command: &Command, cluster: Option<Cluster>) -> Result<String> {
    #[cfg(unix)]
    signals::watch().map_err(|cause| format!("cannot watch for Ctrl-C: {cause}"))?;
    match command {
        Command::Run(args) => run::run(args),
        Command::Refit(args) => run::refit(args),
        Command::Batch(args) => batch::batch(args, cluster),
        Command::Compress(args) => compress::compress(args),
        Command::Decompress(args) => compress::decompress(args),
        Command::Bench(args) => bench::bench(args),
        Command::Report(args) => report::report(args),
        Command::Evaluate(args) => report::evaluate(args),
        Command::Tune(args) => tune::tune(args),
        Command::Encode(args) => encode::encode(args),
        Command::Windows(args) => windows::windows(args),
        Command::Detector(command) => settings::detector(command),
        Command::Config(args) => settings::config(args),
        Command::Devices { check: Some(backends), .. } => check::check(backends),
        Command::Devices { json, check: None } => devices::list(*json),
        Command::Diff(args) => debug::diff(args),
        Command::Simulate(args) => simulate::simulate(args),
        Command::Demo(args) => simulate::demo(args),
    }
}

fn print(text: &str) -> Result<()> {
    match writeln!(io::stdout(), "{}", text.trim_end()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(format!("cannot print: {error}").into()),
        _ => Ok(()),
    }
}
