//! `driftline devices --check`: a device against the CPU, on simulated frames.

use std::path::Path;

use driftline::{BackendList, Config, Encoding, Engine, EngineOptions, Results, Simulation, Step, System};

use crate::Result;
use crate::progress::timed;
use crate::text::{self, count};

/// The CPU and the device, and a row for each thing that they agree on.
struct Comparison {
    engines: [Engine; 2],
    rows: Vec<[String; 3]>,
}

impl Comparison {
    /// The results of the CPU, if the device's are the same.
    fn run(&mut self, what: &'static str, input: &Path, steps: &[Step]) -> Result<Results> {
        let config = Config::load(Some("alice").filter(|_| input.is_file()), Some(input), &[])?;
        let [cpu, device] = self.engines.each_mut().map(|engine| {
            engine.reconfigure(config.clone())?;
            let frame = engine.load(input, &|_| {})?;
            timed(what, |progress| engine.reconstruct(&frame, steps, progress)).map(|(results, _)| results)
        });
        let (cpu, device) = (cpu?, device.map_err(|error| format!("the device fails on {what}: {error}"))?);
        let (expected, found) = (cpu.summary(), device.summary());
        if found.backend == expected.backend {
            return Err("there is no device to check but the CPU itself; see `driftline devices`".into());
        }
        if found.checksum != expected.checksum {
            let (device, found, expected) = (&found.device, &found.checksum, &expected.checksum);
            return Err(format!(
                "{device} differs from the CPU on {what}: its checksum is {found}, not {expected}; \
                 `run --dump` on each, and `diff`, tell the first buffer that differs"
            )
            .into());
        }
        self.rows.push([what.into(), count(expected.counts.values().sum()), expected.checksum.clone()]);
        self.rows[0][0] = format!("{}: {}", found.backend, found.device);
        Ok(cpu)
    }
}

pub fn check(backends: &BackendList) -> Result<String> {
    let (scratch, config) = (tempfile::tempdir()?, &Config::load(Some("alice"), None, &[])?);
    let open = |backends| {
        let mut options = EngineOptions::default();
        options.backends = backends;
        Engine::new(config.clone(), &options)
    };
    let engines = [open("cpu".parse()?)?, open(backends.clone())?];
    let mut comparison = Comparison { engines, rows: vec![["", "Rows", "Checksum"].map(String::from)] };
    let [digits, points, compressed] =
        ["digits", "points", "clusters.dlc"].map(|name| scratch.path().join(name));

    let mut simulation = Simulation::new(System::Pp);
    simulation.write(config, &digits, &|_| {})?;
    comparison.run("digits, hits and tracklets", &digits, &[])?;
    comparison.run("compression", &digits, &[Step::Compress])?.write_compressed(&compressed)?;
    comparison.run("decompression", &compressed, &[Step::Clusters])?;
    for (format, what) in [("rows", "raw pages (rows)"), ("dense", "raw pages (dense)")] {
        let pages = scratch.path().join(format);
        format.parse::<Encoding>()?.write(
            &Config::load(None, Some(&digits), &[])?,
            &digits,
            &pages,
            &|_| {},
        )?;
        comparison.run(what, &pages, &[Step::Clusters])?;
    }
    simulation.points = true;
    simulation.write(config, &points, &|_| {})?;
    comparison.run("points", &points, &[Step::Tpc])?;
    let showers = scratch.path().join("showers");
    simulation.collisions = 2;
    simulation.write(&Config::load(Some("atlas-calo"), None, &[])?, &showers, &|_| {})?;
    comparison.run("calorimeter cells", &showers, &[])?;
    Ok(format!("{}\nEvery result has the CPU's bits.", text::table(&comparison.rows, 3).trim_end()))
}
