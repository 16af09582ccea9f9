//! Several engines on one device, and pages in the caller's own memory.

use std::{fs, thread};

use driftline::{Config, Engine, EngineOptions, Error, Results, Step, Tables};
use driftline_runtime::{Backend, DeviceEntry};

use crate::support::Scratch;

const MIB: u64 = 1 << 20;

/// The CPU and any real GPU. PoCL would compile the chain once more, into the user's cache.
fn devices() -> Vec<EngineOptions> {
    let options = |entry| match entry {
        DeviceEntry::Available(info) if info.is_gpu || info.backend == Backend::Cpu => {
            let mut options = EngineOptions::default();
            options.backends = format!("{}:{}", info.backend, info.index).parse().unwrap();
            Some(options)
        }
        _ => None,
    };
    driftline_runtime::devices().into_iter().filter_map(options).collect()
}

fn checksum(results: Result<Results, Error>) -> String {
    results.unwrap().summary().checksum.clone()
}

#[test]
fn engines_with_other_settings_run_at_once_each_within_its_share() {
    let scratch = Scratch::with_frame("");
    let (path, settings) = (&scratch.path("frame"), ["field.bz=0.5", "field.bz=-0.45", "field.bz=0"]);
    let config = |setting: &str| Config::load(None, Some(path), &[setting.into()]).unwrap();
    let run = |engine: &Engine| engine.reconstruct(&engine.load(path, &|_| {})?, &[], &|_| {});
    for mut options in devices() {
        let alone = settings.map(|setting| Engine::new(config(setting), &options).unwrap());
        let expected = alone.each_ref().map(|engine| checksum(run(engine)));
        assert!(expected[0] != expected[1] && expected[1] != expected[2]);
        let each = alone.iter().map(Engine::peak_device_bytes).max().unwrap() * 2;

        options.memory_limit = Some(3 * each + MIB / 16);
        let first = Engine::new(config(settings[0]), &options).unwrap();
        let [second, third] = [1, 2].map(|at| first.share(config(settings[at]), each).unwrap());
        let starved = first.share(config(settings[0]), MIB / 16).unwrap();
        assert!(first.share(config(settings[0]), 2 * each).is_err());
        thread::scope(|scope| {
            for (engine, expected) in [&first, &second, &third].into_iter().zip(&expected) {
                scope.spawn(move || {
                    (0..3).for_each(|_| assert_eq!(&checksum(run(engine)), expected));
                    assert!(engine.peak_device_bytes() <= each);
                });
            }
            assert!(run(&starved).err().unwrap().to_string().contains("limit"));
        });
    }
}

#[test]
fn pages_in_registered_memory_give_the_results_of_their_file() {
    let scratch = Scratch::with_barrel("");
    scratch.succeed("encode frame -o pages --format rows");
    let dump = fs::read(scratch.path("pages/event.0.dump")).unwrap();
    let is_page = |page: &&[u8]| page[1] == 64;
    let pages: Vec<u8> = dump[20..].chunks_exact(8192).take_while(is_page).flatten().copied().collect();
    let config = Config::load(None, Some(&scratch.path("frame")), &[]).unwrap();
    // Silicon hits and tracklets come as tables.
    fs::remove_file(scratch.path("frame/tpc_digits.parquet")).unwrap();
    scratch.write("frame/tpc.raw", &pages);
    for options in devices() {
        let engine = Engine::new(config.clone(), &options).unwrap();
        let run = |frame, steps: &[Step]| checksum(engine.reconstruct(&frame, steps, &|_| {}));
        let load = |path| engine.load(&scratch.path(path), &|_| {}).unwrap();

        let mut memory = engine.register(vec![0; pages.len()]).unwrap();
        let load_pages = |pieces: &[_], tables: &Tables| engine.load_pages(pieces, tables, &|_| {});
        let refusal = load_pages(&[memory.clone()], &Tables::default()).err().unwrap();
        assert_eq!(refusal.to_string(), "buffer 0: holds no raw page");

        memory.get_mut().unwrap().copy_from_slice(&pages);
        let halves = [0..3 * 8192, 3 * 8192..pages.len()].map(|range| memory.slice(range).unwrap());
        let frame = load_pages(&halves, &Tables::default()).unwrap();
        drop(halves);
        assert!(memory.get_mut().is_none());
        let results = engine.reconstruct(&frame, &[Step::Clusters], &|_| {});
        drop(frame);
        assert!(memory.get_mut().is_some(), "results do not hold it");
        assert_eq!(checksum(results), run(load("frame"), &[Step::Clusters]));

        let expected = run(load("frame"), &[]);
        fs::rename(scratch.path("frame/tpc.raw"), scratch.path("tpc.raw")).unwrap();
        let tables = Tables::at(&scratch.path("frame")).unwrap();
        assert_eq!(run(load_pages(&[memory], &tables).unwrap(), &[]), expected);
        fs::rename(scratch.path("tpc.raw"), scratch.path("frame/tpc.raw")).unwrap();
    }
}

#[test]
fn a_device_is_checked_against_the_cpu() {
    let refusal = Scratch::new().command("devices --check cpu").output().unwrap();
    assert!(
        String::from_utf8_lossy(&refusal.stderr).contains("no device to check") && !refusal.status.success()
    );
    if driftline_runtime::testing::devices().iter().any(|device| device.backend() == Backend::OpenCl) {
        let report = Scratch::new().succeed("devices --check opencl");
        assert!(report.contains("raw pages (dense)") && report.ends_with("the CPU's bits.\n"), "{report}");
    }
}
