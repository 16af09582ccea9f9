//! `driftline simulate` and `driftline demo`.

use std::path::Path;

use driftline::{BackendList, Config, Simulation, System};

use crate::args::{Common, Demo, Simulate};
use crate::progress::timed;
use crate::text::{self, count, duration, line};
use crate::{Result, run};

const DEFAULT_DETECTOR: &str = "alice";

pub fn simulate(args: &Simulate) -> Result<String> {
    run::limit_threads(&args.common)?;
    let common = &args.common;
    let for_devices = [
        ("--backend", common.backend != BackendList::default()),
        ("--memory-limit", common.memory_limit.is_some()),
        ("--steps", !common.steps.is_empty()),
        ("--mapping", common.mapping.is_some()),
        ("--afresh", common.afresh),
        ("--residuals", common.residuals),
        ("--cluster-digits", common.cluster_digits),
        ("--no-specialise", common.no_specialise),
        ("--no-cooperative", common.no_cooperative),
        ("--no-overlap", common.no_overlap),
        ("--trace", common.trace.is_some()),
        ("a flag for launch sizes", common.tuning.is_given()),
    ];
    for (flag, _) in for_devices.into_iter().filter(|&(_, given)| given) {
        text::note("warning", &format!("the simulation runs on the host; {flag} does nothing"));
    }
    let mut simulation = Simulation::new(args.system);
    simulation.collisions = args.collisions.unwrap_or(simulation.collisions);
    simulation.seed = args.seed;
    simulation.points = args.points;
    let mut lines = write(&simulation, &args.output, common)?;
    lines.push(line("Frame", args.output.display().to_string()));
    Ok(text::table(&lines, 2))
}

pub fn demo(args: &Demo) -> Result<String> {
    run::limit_threads(&args.common)?;
    let scratch;
    let folder = match &args.output {
        Some(folder) => folder.as_path(),
        None => {
            scratch = tempfile::tempdir()?;
            scratch.path()
        }
    };
    let (frame, results) = (folder.join("frame"), args.output.is_some().then(|| folder.join("results")));
    let simulated = write(&Simulation::new(System::Pp), &frame, &args.common)?;
    let config = run::config(&frame, &args.common)?;
    let found = run::reconstruct(&config, &frame, results.as_deref(), None, &args.common)?;
    Ok(format!("{}\n{found}", text::table(&simulated, 2)))
}

fn write(simulation: &Simulation, folder: &Path, common: &Common) -> Result<Vec<[String; 2]>> {
    let detector = common.detector.as_deref().unwrap_or(DEFAULT_DETECTOR);
    let config = Config::load(Some(detector), None, &common.overrides)?;
    let (counts, seconds) = timed("simulating", |progress| simulation.write(&config, folder, progress))?;
    let what = format!("{} in {}, seed {}", simulation.system, config.detector_name(), simulation.seed);
    let mut lines = vec![line("Simulated", format!("{what}, in {}", duration(seconds)))];
    lines.extend(counts.into_iter().map(|(table, rows)| line(table, count(rows))));
    Ok(lines)
}
