//! Prints a kernel's translation, or the names of all kernels.

use std::error::Error;
use std::io::{self, Write};
use std::process::ExitCode;
use std::{env, fs};

use driftline_codegen::{Library, Target};

const USAGE: &str = "usage: translate cuda|hip|opencl KERNEL FILE...\n       translate list FILE...";

fn run(arguments: &[&str]) -> Result<String, Box<dyn Error>> {
    let (job, paths) = match arguments {
        ["list", paths @ ..] => (None, paths),
        ["cuda", kernel, paths @ ..] => (Some((kernel, Target::Cuda)), paths),
        ["hip", kernel, paths @ ..] => (Some((kernel, Target::Hip)), paths),
        ["opencl", kernel, paths @ ..] => (Some((kernel, Target::OpenCl)), paths),
        _ => return Err(USAGE.into()),
    };
    let read = |path: &&str| fs::read_to_string(path).map_err(|error| format!("{path}: {error}"));
    let texts = paths.iter().map(read).collect::<Result<Vec<_>, _>>()?;
    let files: Vec<_> = paths.iter().copied().zip(texts.iter().map(String::as_str)).collect();
    let library = Library::parse(&files)?;
    Ok(match job {
        Some((kernel, target)) => library.translate(kernel, target)?.source,
        None => library.kernels().join("\n") + "\n",
    })
}

fn main() -> ExitCode {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let text = run(&arguments.iter().map(String::as_str).collect::<Vec<_>>());
    match text.and_then(|text| Ok(io::stdout().write_all(text.as_bytes())?)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}
