//! `driftline batch`.

use std::path::{Path, PathBuf};
use std::time::Instant;

use driftline::{Batch, Status};

use crate::text::{self, count, duration};
use crate::{Result, args, run};

/// Runs a batch on the cluster with this scheduler, and passes on what became of each input at once.
pub type Cluster = fn(&str, &Batch, &[PathBuf], &Path, fn(&Path, &Outcome)) -> Result<Vec<Outcome>>;

/// A [`Status`] as text, which can come from another machine.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
#[serde(tag = "status", rename_all = "lowercase")]
#[expect(missing_docs, reason = "as for `Status`")]
pub enum Outcome {
    Made { description: String, warnings: Vec<String> },
    Skipped,
    Failed { error: String },
}

impl From<&Status> for Outcome {
    fn from(status: &Status) -> Self {
        match status {
            Status::Made(summary) => {
                let (rows, noun) = (count(summary.input_rows), text::noun(summary.input_table));
                let description = format!("{rows} {noun} on {}; {}", summary.backend, text::times(summary));
                Self::Made { description, warnings: summary.warnings.clone() }
            }
            Status::Failed(error) => Self::Failed { error: error.to_string() },
            _ => Self::Skipped,
        }
    }
}

pub fn batch(args: &args::Batch, cluster: Option<Cluster>) -> Result<String> {
    run::limit_threads(&args.common)?;
    let mut batch = Batch::default();
    batch.detector.clone_from(&args.common.detector);
    batch.overrides = args.common.settings();
    batch.mapping = run::mapping(&args.common)?;
    batch.steps.clone_from(&args.common.steps);
    batch.devices.clone_from(&args.devices);
    batch.options = run::options(&args.common);
    let start = Instant::now();
    let outcomes = match (&args.scheduler, cluster) {
        (None, _) => here(&batch, args)?,
        (Some(scheduler), Some(cluster)) => cluster(scheduler, &batch, &args.inputs, &args.output, tell)?,
        (Some(_), None) => {
            return Err("--scheduler needs the `driftline` command of the Python package: run \
                        `pip install '.[dask]'` in Driftline's source folder"
                .into());
        }
    };
    let time = duration(start.elapsed().as_secs_f64());

    let failed = args.inputs.iter().zip(&outcomes).filter(|(_, it)| matches!(it, Outcome::Failed { .. }));
    let failed: Vec<_> = failed.map(|(input, _)| input.display().to_string()).collect();
    let skipped = outcomes.iter().filter(|outcome| matches!(outcome, Outcome::Skipped)).count();
    let made = args.inputs.len() - skipped - failed.len();
    let totals = format!("{made} made, {skipped} skipped, {} failed, in {time}", failed.len());
    if failed.is_empty() {
        Ok(totals)
    } else {
        Err(format!("{totals}; failed: {}", failed.join(", ")).into())
    }
}

fn here(batch: &Batch, args: &args::Batch) -> Result<Vec<Outcome>> {
    run::check_side_outputs(&args.common)?;
    let report = batch.run(&args.inputs, &args.output, &|input, status| tell(input, &status.into()))?;
    if let Some(file) = &args.common.trace {
        report.trace.write(file)?;
    }
    args.common.tuning.write(|| report.sizes)?;
    Ok(report.statuses.iter().map(Outcome::from).collect())
}

/// One line for a frame that has finished.
fn tell(input: &Path, outcome: &Outcome) {
    let input = input.display();
    let text = match outcome {
        Outcome::Made { description, warnings } => {
            warnings.iter().for_each(|warning| text::note("warning", &format!("{input}: {warning}")));
            description
        }
        Outcome::Failed { error } => return text::note("error", &format!("{input}: {error}")),
        Outcome::Skipped => "skipped, as its results are current",
    };
    // A failure to print shows when the totals are printed.
    let _ = crate::print(&format!("{input}: {text}"));
}
