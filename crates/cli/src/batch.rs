//! `driftline batch`.

use std::path::Path;
use std::time::Instant;

use driftline::{Batch, Status};

use crate::text::{self, count, duration};
use crate::{Result, args, run};

pub fn batch(args: &args::Batch) -> Result<String> {
    run::limit_threads(&args.common)?;
    let mut batch = Batch::default();
    batch.detector.clone_from(&args.common.detector);
    batch.overrides = args.common.settings();
    batch.steps.clone_from(&args.common.steps);
    batch.devices.clone_from(&args.devices);
    batch.options = run::options(&args.common);
    let start = Instant::now();
    let report = batch.run(&args.inputs, &args.output, &tell)?;
    let time = duration(start.elapsed().as_secs_f64());
    if let Some(file) = &args.common.trace {
        report.trace.write(file)?;
    }

    let statuses = || args.inputs.iter().zip(&report.statuses);
    let failed = statuses().filter(|(_, status)| matches!(status, Status::Failed(_)));
    let failed: Vec<_> = failed.map(|(input, _)| input.display().to_string()).collect();
    let skipped = statuses().filter(|(_, status)| matches!(status, Status::Skipped)).count();
    let made = args.inputs.len() - skipped - failed.len();
    let totals = format!("{made} made, {skipped} skipped, {} failed, in {time}", failed.len());
    if failed.is_empty() {
        Ok(totals)
    } else {
        Err(format!("{totals}; failed: {}", failed.join(", ")).into())
    }
}

/// One line for a frame that has finished.
fn tell(input: &Path, status: &Status) {
    let input = input.display();
    let text = match status {
        Status::Made(summary) => {
            summary.warnings.iter().for_each(|warning| text::note("warning", &format!("{input}: {warning}")));
            let (rows, noun) = (count(summary.input_rows), text::noun(summary.input_table));
            format!("{rows} {noun} on {}; {}", summary.backend, text::times(summary))
        }
        Status::Failed(error) => return text::note("error", &format!("{input}: {error}")),
        _ => "skipped, as its results are current".to_owned(),
    };
    // A failure to print shows when the totals are printed.
    let _ = crate::print(&format!("{input}: {text}"));
}
