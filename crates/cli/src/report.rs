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
    let mut lines = vec![
        line("Input", format!("{} {}{events}", count(summary.input_rows), noun(summary.input_table))),
        line("Detector", summary.detector.clone()),
        line("Device", format!("{} ({})", summary.backend, summary.device)),
    ];
    let rows = |table| summary.counts.get(table).copied();
    lines.extend(rows("tpc_clusters").map(|clusters| line("Clusters", count(clusters))));
    if let (Some(tracks), Some(members)) = (rows("tpc_tracks"), rows("tpc_track_clusters")) {
        let mut text = count(tracks);
        if tracks > 0 {
            let mean = members as f64 / tracks as f64;
            let share = 100.0 * members as f64 / rows("tpc_clusters").unwrap_or(summary.input_rows) as f64;
            text += &format!(", with {mean:.0} clusters on average and {share:.0}% of all");
        }
        lines.push(line("Tracks", text));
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
    table.trim_start_matches("tpc_")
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
