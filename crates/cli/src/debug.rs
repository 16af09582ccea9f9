//! The flags for debugging, and `driftline diff`.

use std::fmt;
use std::path::PathBuf;

use clap::Args;
use driftline::{Difference, EngineOptions, Step};

use crate::Result;

#[derive(Args)]
#[command(next_help_heading = "Debugging")]
pub struct Flags {
    /// Check every index in the kernels, and print their debug values
    #[arg(long)]
    checked: bool,
    /// Save each stage's buffers, for `diff`
    #[arg(long, value_name = "DIR")]
    pub dump: Option<PathBuf>,
    /// Do these steps on the CPU, such as tpc,vertices
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    pub on_cpu: Vec<Step>,
}

impl Flags {
    pub fn apply(&self, options: &mut EngineOptions) {
        options.checked = self.checked;
        options.dump = self.dump.clone();
        options.on_cpu = self.on_cpu.clone();
    }
}

#[derive(Args)]
pub struct Diff {
    /// A folder of results, or one from --dump
    a: PathBuf,
    /// Another of the same kind
    b: PathBuf,
}

/// An answer for standard output, but with the exit status of a failure.
#[derive(Debug)]
pub struct Unequal(Difference);

impl fmt::Display for Unequal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl std::error::Error for Unequal {}

pub fn diff(args: &Diff) -> Result<String> {
    driftline::diff(&args.a, &args.b)?.map_or(Ok("no difference".into()), |first| Err(Unequal(first).into()))
}
