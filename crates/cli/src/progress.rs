//! Times a job, and shows a bar on a terminal if it takes long.

use std::time::{Duration, Instant};

use driftline::Progress;
use indicatif::{ProgressBar, ProgressStyle};

const STEPS: u64 = 1000;
/// Shorter work would only flicker.
const PATIENCE: Duration = Duration::from_millis(300);

/// The job's result and its seconds. The bar goes to standard error, and is cleared at the end.
pub fn timed<T, E>(label: &'static str, job: impl FnOnce(Progress) -> Result<T, E>) -> Result<(T, f64), E> {
    let style = ProgressStyle::with_template("{msg:15} {bar:40} {percent:>3}%  {elapsed}");
    let bar = ProgressBar::new(STEPS).with_style(style.expect("the template is valid")).with_message(label);
    let start = Instant::now();
    let result = job(&|share| {
        if start.elapsed() > PATIENCE {
            bar.set_position((share * STEPS as f32) as u64);
        }
    })?;
    Ok((result, start.elapsed().as_secs_f64()))
}
