//! A full disk, a lack of memory, a useless cache and Ctrl-C are told, and leave earlier results as they were.

use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Output, Stdio};
use std::thread;

use super::contents;
use crate::support::{Scratch, backends};

/// Each with its output.
const COMMANDS: [(&str, &str); 6] = [
    ("run frame -o out", "out"),
    ("batch frame -o all", "all/frame"),
    ("compress frame -o file.dlc", "file.dlc"),
    ("tune frame -o sizes.json --budget 1 --threads 1", "sizes.json"),
    ("simulate -o simulated --detector star --collisions 1", "simulated"),
    ("report out -o page.html", "page.html"),
];
/// So that a batch has to make its result again.
const OTHER_FIELD: &str = "--set field.bz=0.4";

fn with_outputs(commands: &[(&str, &str)]) -> Scratch {
    let scratch = Scratch::new();
    scratch.succeed("simulate -o frame --collisions 2");
    commands.iter().for_each(|(command, _)| drop(scratch.succeed(command)));
    scratch
}

fn message(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into()
}

#[test]
fn a_full_disk_is_named_and_changes_nothing() {
    let scratch = with_outputs(&COMMANDS);
    let before = contents(&scratch.path(""));
    for (command, output) in COMMANDS {
        let flags = if command.starts_with("report") { "" } else { OTHER_FIELD };
        // As on a full disk, files can be made, and writing them fails.
        let script = format!("ulimit -f 0; exec \"$0\" {command} {flags}");
        let mut shell = Command::new("sh");
        shell.args(["-c", &script, env!("CARGO_BIN_EXE_driftline")]).env("DRIFTLINE_CACHE", "");
        let ended = shell.current_dir(scratch.path("")).output().unwrap();
        let message = message(&ended);
        assert_eq!(ended.status.code(), Some(1), "{command}: {message}");
        assert!(
            [output, "cannot write", "File too large"].iter().all(|it| message.contains(it)),
            "{message}"
        );
        assert!(contents(&scratch.path("")) == before, "{command}");
    }
}

#[test]
fn a_device_out_of_memory_is_named_and_changes_nothing() {
    let on_a_device = &COMMANDS[..4];
    let scratch = with_outputs(on_a_device);
    let before = contents(&scratch.path(""));
    for backend in backends() {
        for (command, _) in on_a_device {
            let arguments = format!("{command} {OTHER_FIELD} --backend {backend} --memory-limit 1MiB");
            let ended = scratch.command(&arguments).output().unwrap();
            let message = message(&ended);
            assert_eq!(ended.status.code(), Some(1), "{arguments}: {message}");
            assert!(message.contains("the memory limit of 1 MiB is too small"), "{arguments}: {message}");
            assert!(contents(&scratch.path("")) == before, "{arguments}");
        }
    }
}

#[test]
fn a_cache_that_cannot_be_written_is_named_and_changes_no_result() {
    let scratch = Scratch::with_frame("");
    scratch.write("plain", "a file");
    let expected = scratch.run("frame --steps clusters");
    for backend in backends() {
        let mut command =
            scratch.command(&format!("run frame -o {backend} --steps clusters --backend {backend}"));
        let ended = command.env("DRIFTLINE_CACHE", scratch.path("plain/cache")).output().unwrap();
        assert!(ended.status.success(), "{}", message(&ended));
        let is_told = message(&ended).contains("plain/cache: Not a directory");
        assert_eq!(is_told, backend != "cpu", "{}", message(&ended));
        assert_eq!(scratch.json(&format!("{backend}/summary.json"))["checksum"], expected["checksum"]);
    }
}

/// Sends a signal once `folder` holds unfinished output. None if the command was faster.
fn interrupt(scratch: &Scratch, arguments: &str, folder: &str, signal: i32) -> Option<Output> {
    let mut child = scratch.command(arguments).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    while !scratch.listing(folder).iter().any(|name| name.starts_with(".driftline-partial-")) {
        if child.try_wait().unwrap().is_some() {
            return None;
        }
        thread::yield_now();
    }
    Command::new("sh").args(["-c", &format!("kill -{signal} {}", child.id())]).status().unwrap();
    Some(child.wait_with_output().unwrap()).filter(|ended| !ended.status.success())
}

#[test]
fn ctrl_c_and_kill_while_writing_leave_a_whole_result_and_nothing_else() {
    // Unlike an ignored signal, as in a background job, a handled one is not passed on to the commands.
    signal_hook::flag::register_conditional_default(2, std::sync::Arc::new(true.into())).unwrap();
    let scratch = Scratch::with_barrel("");
    let texts = ["summary.json", "frame.json"];
    let state = |folder: &str| {
        let mut files = contents(&scratch.path(folder));
        // Those with times in them.
        files
            .iter_mut()
            .filter(|(file, _)| texts.iter().any(|it| file.ends_with(it)))
            .for_each(|it| it.1.clear());
        files
    };
    for (command, folder, signal) in [
        ("simulate --collisions 10 -o simulated", "simulated", 2),
        ("run frame --cluster-digits -o out", "out", 2),
        ("batch frame --cluster-digits -o all", "all", 15),
    ] {
        let other = &format!("{command} {OTHER_FIELD}");
        scratch.succeed(other);
        let new = state(folder);
        let attempt = |_| {
            scratch.succeed(command);
            Some((state(folder), interrupt(&scratch, other, folder, signal)?))
        };
        let (old, ended) = (0..50).find_map(attempt).expect("no signal came in time");
        assert_eq!(ended.status.signal(), Some(signal), "{command}: {}", message(&ended));
        assert!(message(&ended).contains("error: interrupted"), "{command}: {}", message(&ended));
        assert!(old != new && [old, new].contains(&state(folder)), "{command}");
    }
}

#[test]
fn a_job_that_starts_deaf_to_ctrl_c_stays_so() {
    let scratch = Scratch::new();
    let script = r#"trap '' INT; "$0" simulate --collisions 10 -o "$1" & for _ in $(seq 30); do sleep 0.01; kill -INT $!; done; wait $!"#;
    let mut shell = Command::new("sh");
    let ended = shell
        .args(["-c", script, env!("CARGO_BIN_EXE_driftline")])
        .arg(scratch.path("frame"))
        .output()
        .unwrap();
    assert!(ended.status.success() && scratch.path("frame/frame.json").exists(), "{}", message(&ended));
}
