//! Text for people.

use std::io::{self, Write};

use driftline::Summary;

/// One line on standard error.
pub fn note(kind: &str, message: &str) {
    // With standard error closed, there is nowhere left to complain.
    let _ = writeln!(io::stderr(), "{kind}: {message}");
}

/// Prints the warnings, and returns the rest as labelled lines.
pub fn describe(summary: &Summary) -> Vec<[String; 2]> {
    summary.warnings.iter().for_each(|warning| note("warning", warning));
    let events = summary.events.map_or(String::new(), |events| format!(", events: {}", count(events)));
    let others = summary.inputs.iter().filter(|(table, _)| **table != summary.input_table);
    let others: String = others.map(|(table, &rows)| format!(", {} {}", count(rows), noun(table))).collect();
    let mut lines = vec![
        line("Input", format!("{} {}{others}{events}", count(summary.input_rows), noun(summary.input_table))),
        line("Detector", summary.detector.clone()),
        line("Device", format!("{} ({})", summary.backend, summary.device)),
    ];
    let on_cpu = summary.ran_on.iter().filter(|(_, backend)| **backend != summary.backend);
    let on_cpu: Vec<_> = on_cpu.map(|(step, _)| step.as_str()).collect();
    lines.extend((!on_cpu.is_empty()).then(|| line("On the CPU", on_cpu.join(", "))));
    let rows = |table| summary.counts.get(table).copied();
    lines.extend(rows("tpc_clusters").map(|clusters| line("Clusters", count(clusters))));
    let clusters = rows("tpc_clusters").or(rows("tpc_points"));
    for (label, tracks, members, all, noun) in [
        ("Tracks", "tpc_tracks", "tpc_track_clusters", clusters, "clusters"),
        ("Silicon", "its_tracks", "its_track_hits", rows("its_hits"), "hits"),
    ] {
        let (Some(tracks), Some(members), Some(all)) = (rows(tracks), rows(members), all) else { continue };
        let mut text = count(tracks) + if label == "Tracks" { "" } else { " tracks" };
        if tracks > 0 {
            let (mean, share) = (members as f64 / tracks as f64, 100.0 * members as f64 / all as f64);
            text += &format!(", with {mean:.0} {noun} on average and {share:.0}% of all");
        }
        lines.push(line(label, text));
    }
    for (label, table, what) in [
        ("Vertices", "vertices", ""),
        ("Combined", "tracks", " tracks"),
        ("TRD", "trd_track_tracklets", " tracklets on tracks"),
        ("Calorimeter", "calo_clusters", " clusters"),
    ] {
        lines.extend(rows(table).map(|rows| line(label, count(rows) + what)));
    }
    if let Some(file) = &summary.compression {
        let (size, clusters, bits) = (bytes(file.bytes), count(file.clusters), file.bits_per_cluster);
        lines.push(line("Compressed", format!("{size}: {clusters} clusters at {bits:.2} bits each")));
    }
    for (index, dropped) in summary.dropped.values().filter(|dropped| dropped.count > 0).enumerate() {
        let label = if index == 0 { "Left out" } else { "" };
        lines.push(line(label, format!("{} {}", count(dropped.count), dropped.meaning)));
    }
    lines.push(line("Checksum", summary.checksum.clone()));
    lines
}

/// How long a frame's phases took.
pub fn times(summary: &Summary) -> String {
    let (loading, work) = (duration(summary.load_seconds), duration(summary.reconstruct_seconds));
    let writing =
        summary.write_seconds.map_or(String::new(), |seconds| format!(", {} to write", duration(seconds)));
    format!("{loading} to load, {work} to reconstruct{writing}")
}

pub fn line(label: &str, text: String) -> [String; 2] {
    [label.to_owned(), text]
}

/// What the rows of a table are.
pub fn noun(table: &str) -> &str {
    match table {
        "its_hits" => "silicon hits",
        "trd_tracklets" => "tracklets",
        "calo_cells" => "cells",
        "calo_geometry" => "described cells",
        "calo_neighbours" => "pairs of neighbours",
        "its_track_hits" => "listed hits",
        "tpc_track_clusters" => "listed clusters",
        _ => table.trim_start_matches("tpc_"),
    }
}

/// With commas between thousands.
pub fn count(number: u64) -> String {
    indicatif::HumanCount(number).to_string()
}

pub fn bytes(number: u64) -> String {
    indicatif::HumanBytes(number).to_string()
}

pub fn duration(seconds: f64) -> String {
    if seconds < 1.0 { format!("{:.1} ms", 1e3 * seconds) } else { format!("{seconds:.2} s") }
}

/// Aligns the first `left` columns to the left, and the others to the right.
pub fn table<const N: usize>(rows: &[[String; N]], left: usize) -> String {
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: [usize; N] = std::array::from_fn(width);
    let cell = |(column, (text, width)): (usize, (&String, usize))| match column < left {
        true => format!("{text:<width$}  "),
        false => format!("{text:>width$}  "),
    };
    let lines = rows.iter().map(|row| row.iter().zip(widths).enumerate().map(cell).collect::<String>());
    lines.map(|line| format!("{}\n", line.trim_end())).collect()
}
