//! Times engines that share a device, and pages in registered memory. Each time is printed with its checksum.

use std::path::Path;
use std::time::Instant;
use std::{env, fs, thread};

use driftline::{Config, Engine, EngineOptions, Frame, Step, Tables};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

const USAGE: &str =
    "usage: sharing engines BACKEND FRAME GIB_EACH\n       sharing pages BACKEND FILE.raw [KEY=VALUE...]";
const ROUNDS: u32 = 20;

fn main() -> Result<()> {
    let arguments: Vec<_> = env::args().skip(1).collect();
    let [job, backend, input, rest @ ..] = &arguments[..] else { return Err(USAGE.into()) };
    let mut options = EngineOptions::default();
    options.backends = backend.parse()?;
    match (job.as_str(), rest) {
        ("engines", [gib]) => engines(&options, Path::new(input), gib.parse::<u64>()? << 30),
        ("pages", overrides) => pages(&options, Path::new(input), overrides),
        _ => Err(USAGE.into()),
    }
}

fn milliseconds<T>(job: impl FnOnce() -> Result<T>) -> Result<(T, f64)> {
    let start = Instant::now();
    Ok((job()?, start.elapsed().as_secs_f64() * 1e3))
}

fn checksum(engine: &Engine, frame: &Frame, steps: &[Step]) -> Result<String> {
    Ok(engine.reconstruct(frame, steps, &|_| {})?.summary().checksum.clone())
}

/// One to four engines, each on its own thread with its own copy of the frame.
fn engines(options: &EngineOptions, input: &Path, memory_limit: u64) -> Result<()> {
    let config = Config::load(None, Some(input), &[])?;
    let (first, mut ready) = (Engine::new(config.clone(), options)?, Vec::new());
    for count in 1..=4 {
        let engine = first.share(config.clone(), memory_limit)?;
        let frame = engine.load(input, &|_| {})?;
        let startup = engine.reconstruct(&frame, &[], &|_| {})?.summary().startup_seconds;
        ready.push((engine, frame));
        let run = |(engine, frame): &(Engine, Frame)| {
            (1..ROUNDS).try_fold(engine.reconstruct(frame, &[], &|_| {})?, |_, _| {
                engine.reconstruct(frame, &[], &|_| {})
            })
        };
        let run_all = || {
            thread::scope(|scope| {
                let threads: Vec<_> = ready.iter().map(|one| scope.spawn(|| run(one))).collect();
                threads
                    .into_iter()
                    .map(|thread| Ok(thread.join().expect("no panic")?))
                    .collect::<Result<Vec<_>>>()
            })
        };
        // The first round fills the pools.
        run_all()?;
        let (results, time) = milliseconds(run_all)?;
        let checksums: Vec<_> = results.iter().map(|results| &results.summary().checksum).collect();
        let peak = ready.iter().map(|(engine, _)| engine.peak_device_bytes() >> 20).max().unwrap_or(0);
        let each = time / f64::from(count * ROUNDS);
        println!(
            "{count} engines: {each:.2} ms a frame, start {startup:.3} s, peak {peak} MiB each, {checksums:?}"
        );
    }
    Ok(())
}

/// From a raw file in the page cache, and from the same bytes in registered memory, to clusters.
fn pages(options: &EngineOptions, file: &Path, overrides: &[String]) -> Result<()> {
    let engine = Engine::new(Config::load(None, Some(file), overrides)?, options)?;
    let bytes = fs::read(file)?;
    let (memory, time) = milliseconds(|| Ok([engine.register(bytes)?]))?;
    println!("registering {} MB: {time:.1} ms", memory[0].len() / 1_000_000);
    for is_registered in [false, true] {
        let load = || match is_registered {
            false => Ok(engine.load(file, &|_| {})?),
            true => Ok(engine.load_pages(&memory, &Tables::default(), &|_| {})?),
        };
        let (steps, mut times) = (&[Step::Clusters], [Vec::new(), Vec::new()]);
        let checksum = checksum(&engine, &load()?, steps)?;
        for _ in 0..ROUNDS / 2 {
            let (frame, loading) = milliseconds(load)?;
            times[0].push(loading);
            times[1].push(milliseconds(|| Ok(engine.reconstruct(&frame, steps, &|_| {})?))?.1);
        }
        let [loading, clustering] = times.map(|mut times| {
            times.sort_by(f64::total_cmp);
            times[times.len() / 2]
        });
        println!(
            "registered {is_registered}: load {loading:.1} ms, to clusters {clustering:.1} ms, {checksum}"
        );
    }
    Ok(())
}
