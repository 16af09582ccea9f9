//! `tune`, and the files of launch sizes.

use serde_json::{Value, json};

use crate::support::{Scratch, backends, warns};

const KERNEL: &str = "tpc.count_cell_hits";

fn range(usages: [u32; 2], block: u32) -> Value {
    json!({"usage_start": usages[0], "usage_end": usages[1], "grid_x": 3, "grid_y": 1, "grid_z": 1,
           "block_x": block, "block_y": 1, "block_z": 1})
}

/// As ATLAS writes them: with no version and no back end.
fn entry(device: &Value, name: &str, ranges: &[Value]) -> Value {
    json!({"device": device, "name": name, "kernels": [ranges]})
}

fn ranges_of(file: &Value, name: &str) -> Value {
    file.as_array().unwrap().iter().find(|entry| entry["name"] == name).unwrap()["kernels"][0].clone()
}

#[test]
fn tuned_sizes_name_each_kernel_and_keep_the_checksum() {
    for backend in backends() {
        let scratch = Scratch::with_frame("");
        let flags = format!("frame --backend {backend} --steps clusters");
        let untuned = scratch.run(&flags);
        let printed = scratch.succeed(&format!("tune {flags} -o sizes.json --budget 5"));
        assert!(printed.contains(untuned["checksum"].as_str().unwrap()), "{printed}");
        let tuned = scratch.run(&format!("{flags} --tuning sizes.json --write-sizes used.json"));
        assert_eq!((&tuned["checksum"], &tuned["warnings"]), (&untuned["checksum"], &untuned["warnings"]));

        let (sizes, used) = (scratch.json("sizes.json"), scratch.json("used.json"));
        assert!(sizes.as_array().unwrap().len() > 4);
        for entry in sizes.as_array().unwrap() {
            assert_eq!((&entry["version"], &entry["backend"]), (&json!(1), &json!(backend)));
            assert_eq!(entry["device"], untuned["device"]);
            assert_eq!(ranges_of(&used, entry["name"].as_str().unwrap()), entry["kernels"][0]);
        }
    }
}

#[test]
fn each_kernel_of_the_barrel_has_a_name_that_is_read_back() {
    let scratch = Scratch::with_barrel("");
    let flags = "frame --backend cpu --steps match,trd,compress";
    let printed = scratch.succeed(&format!("bench {flags} --repeat 1 --json --write-sizes used.json"));
    let (bench, used): (Value, _) = (serde_json::from_str(&printed).unwrap(), scratch.json("used.json"));
    let names: Vec<_> =
        used.as_array().unwrap().iter().map(|entry| entry["name"].as_str().unwrap()).collect();
    let others = ["upload", "download", "copy", "fill", "scan", "compact", "sort"];
    for kernel in bench["kernels"].as_array().unwrap().iter().map(|kernel| kernel["name"].as_str().unwrap()) {
        assert!(others.contains(&kernel) || names.iter().any(|name| name.ends_with(kernel)), "{kernel}");
    }
    assert!(names.contains(&"tpc.describe_hits") && names.contains(&"its.describe_hits"));
    assert!(!warns(&scratch.run(&format!("{flags} --tuning used.json")), "used.json"));
}

#[test]
fn later_ranges_and_files_win() {
    let scratch = Scratch::with_frame("--points");
    let untuned = scratch.run("frame --backend cpu");
    let write =
        |name, entry: Value| scratch.write(name, format!("\u{feff}[{entry:#}]").replace('\n', "\r\n"));
    write("a.json", entry(&untuned["device"], KERNEL, &[range([0, 999], 8), range([10, 49], 16)]));
    let retyped = json!(format!(" {} ", untuned["device"].as_str().unwrap().to_uppercase()));
    write("b.json", entry(&retyped, KERNEL, &[range([40, 59], 32)]));
    write("none.json", json!({"device": untuned["device"], "name": KERNEL, "kernels": []}));
    let used = |flags: &str| {
        scratch.succeed(&format!("batch frame -o all --backend cpu --write-sizes used.json {flags}"));
        assert_eq!(scratch.json("all/frame/summary.json")["checksum"], untuned["checksum"]);
        std::fs::remove_dir_all(scratch.path("all")).unwrap();
        ranges_of(&scratch.json("used.json"), KERNEL)
    };
    let merged = [range([0, 9], 8), range([10, 39], 16), range([40, 59], 32), range([60, 100], 8)];
    assert_eq!(used("--tuning a.json --tuning b.json"), json!(merged));
    assert_eq!(used("--tuning a.json --tuning none.json"), used(""));
    // Only a usage that has no sizes is given those that the kernel took.
    assert_eq!(used("--tuning b.json --usage 50"), json!([range([40, 59], 32)]));
    assert_eq!(used("--tuning b.json").as_array().unwrap().len(), 3);
}

#[test]
fn what_is_of_no_use_is_reported() {
    let scratch = Scratch::with_frame("--points");
    let (device, ranges) = (&scratch.run("frame --backend cpu")["device"], [range([0, 100], 1 << 20)]);
    scratch.write("other.json", json!([entry(&json!("Tesla T4"), KERNEL, &ranges)]).to_string());
    let second = json!({"device": device, "name": KERNEL, "kernels": [[], ranges]});
    scratch.write("odd.json", json!([entry(device, "tpc.find_gold", &ranges), second]).to_string());
    let misspelt = json!(format!("{}x", device.as_str().unwrap()));
    let mixed = [entry(device, KERNEL, &[]), entry(&misspelt, "tpc.fit_runs", &ranges)];
    scratch.write("slip.json", json!(mixed).to_string());
    let summary = scratch.run("frame --backend cpu --tuning other.json --tuning odd.json --tuning slip.json");
    assert!(warns(&summary, &format!("slip.json: entries for {misspelt} are passed over; did you mean")));
    assert!(warns(&summary, r#"on cpu, only for "Tesla T4""#));
    assert!(warns(&summary, "other.json is not used: it has no entry for"));
    assert!(warns(&summary, &format!(r#"passed over: "tpc.find_gold", number 1 of "{KERNEL}""#)));
}

#[test]
fn bad_files_are_refused() {
    let scratch = Scratch::with_frame("--points");
    for backend in backends() {
        let devices = driftline::devices();
        let device = json!(devices.iter().find(|device| device.backend == backend).unwrap().name);
        let good = json!([entry(&device, KERNEL, &[range([0, 100], 64)])]).to_string();
        let cannot = format!("cannot launch {KERNEL}: ");
        let cases = [
            (r#""block_x":64"#, r#""block_x":65536"#, cannot.clone() + "it takes at most"),
            (r#""grid_y":1"#, r#""grid_y":2"#, cannot + "kernels have one dimension"),
            (r#""usage_start":0"#, r#""usage_start":101"#, format!("{KERNEL} has the usages 101 to 100")),
            (r#""block_x":64"#, r#""block_x":-1"#, "integer `-1`, expected u32 at line 1".into()),
            (r#""block_x":64,"#, "", "missing field `block_x`".into()),
            (r#""block_x""#, r#""unrol":2,"block_x""#, "unknown field `unrol`".into()),
            (
                r#""name""#,
                r#""version":2,"new":0,"name""#,
                "of version 2, but this Driftline reads version 1".into(),
            ),
            ("64,", "64 ", "sizes.json: is not a JSON list of launch sizes: expected `,`".into()),
        ];
        for (from, to, message) in cases {
            scratch.write("sizes.json", good.replace(from, to));
            scratch.fail(&format!("run frame -o out --backend {backend} --tuning sizes.json"), &message);
        }
    }
    scratch.fail("run frame -o out --tuning absent.json", "absent.json: cannot read launch sizes");
    scratch.fail("tune frame -o frame", "frame: is a folder");
    scratch.fail("tune frame -o sizes.json/new.json", "sizes.json/new.json: cannot be written");
}

#[test]
fn sizes_and_traces_replace_only_their_own_kind() {
    let scratch = Scratch::with_frame("--points");
    scratch.write("mine.json", "[1, 2]");
    for file in ["mine.json", "frame/tpc_points.parquet"] {
        let before = std::fs::read(scratch.path(file)).unwrap();
        let refusal = |kind| format!("{file}: would be replaced, but is not a {kind}");
        scratch.fail(&format!("tune frame -o {file}"), &refusal("file of launch sizes"));
        for command in ["run frame -o out", "batch frame -o out", "compress frame -o out.dlc", "bench frame"]
        {
            scratch.fail(&format!("{command} --write-sizes {file}"), &refusal("file of launch sizes"));
            scratch.fail(&format!("{command} --trace {file}"), &refusal("trace"));
        }
        assert_eq!(std::fs::read(scratch.path(file)).unwrap(), before);
    }
    for _ in 0..2 {
        scratch.run("frame --backend cpu --trace trace.json --write-sizes used.json");
    }
}

#[test]
fn a_file_keeps_the_entries_of_other_devices() {
    let scratch = Scratch::with_frame("--points");
    let other = entry(&json!("Tesla T4"), KERNEL, &[range([0, 100], 64)]);
    scratch.write("sizes.json", json!([other]).to_string());
    let entries_after = |command: &str| {
        scratch.succeed(&format!("{command} sizes.json --backend cpu --tuning sizes.json"));
        let entries = scratch.json("sizes.json").as_array().unwrap().clone();
        assert_eq!(entries[0], other);
        entries.len()
    };
    let tuned = entries_after("tune frame --budget 1 -o");
    assert!(tuned > 4);
    assert_eq!(entries_after("run frame -o out --write-sizes"), tuned);
}

#[test]
fn one_thread_has_nothing_to_gain() {
    let printed =
        Scratch::with_frame("--points").succeed("tune frame -o sizes.json --backend cpu --threads 1");
    assert!(printed.contains(" 0 settings in") && printed.contains("; 0 of "), "{printed}");
}
