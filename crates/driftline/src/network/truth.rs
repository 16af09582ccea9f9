//! A frame's digits, each with the particle that gave it most charge.

use std::collections::HashMap;

use driftline_io::{Error, Tables};
use driftline_tpc::Lines;
use rayon::prelude::*;

use crate::Config;
use crate::frame::{Given, Origin};

const LABELS: &str = "tpc_digit_truth";
const LABEL: &str = "particle_id";

#[derive(Clone, Copy, Debug)]
pub(super) struct TrueDigit {
    pub line: u32,
    pub time: u32,
    pub pad: u32,
    /// Above the pedestal and over the pad's gain, in ADC counts.
    pub charge: f32,
    /// Negative for noise.
    pub particle: i64,
}

/// By line, time and pad. The frame has been loaded, so `digits` are known to be good.
pub(super) fn read(
    tables: &Tables,
    digits: &Given,
    origin: &Origin,
    config: &Config,
) -> Result<Vec<TrueDigit>, Error> {
    let reader = &digits.source.files[0].reader;
    let apart = tables.open(LABELS, &[LABEL])?;
    if apart.is_none() && !reader.has(LABEL) {
        return Err(Error::new(
            tables.label(),
            format!("has no truth: no `{LABELS}`, and no `{LABEL}` beside its digits"),
        ));
    }
    let (lines, pedestal) = (Lines::new(&config.detector.tpc), config.detector.tpc.electronics.pedestal);
    let table = crate::calibration::read_pads(config)?;
    let gain = |sector, row, pad| {
        table.as_ref().map_or(1.0, |table| table.pads()[table.place(sector, row, pad)].gain)
    };
    let mut columns = vec!["sector", "row", "pad", "time", "adc"];
    columns.extend(origin.events.as_ref().filter(|_| reader.has("event")).map(|_| "event"));
    let batches = reader.read(&columns, &|_| {}, |batch| {
        let [sectors, rows, pads, times] =
            ["sector", "row", "pad", "time"].map(|column| batch.indices(column));
        let (sectors, rows, pads, times) = (sectors?, rows?, pads?, times?);
        let charges = batch.floats("adc", f32::MAX.into(), "its range")?;
        let events =
            batch.has("event").then(|| batch.integers("event", i64::MIN..=i64::MAX, "")).transpose()?;
        let event = |at: usize| {
            let both = events.as_ref().zip(origin.events.as_ref());
            both.map_or(0, |(own, all)| all.partition_point(|&event| event < own[at]) as u32)
        };
        Ok(Vec::from_iter((0..batch.rows()).map(|at| TrueDigit {
            line: lines.line(event(at), sectors[at], rows[at]),
            time: times[at],
            pad: pads[at],
            charge: (charges[at] - pedestal) / gain(sectors[at], rows[at], pads[at]),
            particle: -1,
        })))
    })?;
    let mut all = Vec::from_iter(batches.into_iter().flatten());
    let holder = apart.as_ref().unwrap_or(reader);
    let labels = holder.read(&[LABEL], &|_| {}, |batch| batch.integers(LABEL, i64::MIN..=i64::MAX, ""))?;
    let count: usize = labels.iter().map(Vec::len).sum();
    if count != all.len() {
        let cause = format!("has {count} rows, but must go row for row with the {} digits", all.len());
        return Err(Error::new(holder.path(), cause));
    }
    all.iter_mut().zip(labels.into_iter().flatten()).for_each(|(digit, label)| digit.particle = label);
    all.retain(|digit| digit.charge > 0.0);
    all.par_sort_unstable_by_key(|digit| (digit.line, digit.time, digit.pad));
    Ok(all)
}

/// By event and particle: in how many pad rows it has a digit, whatever the sector.
pub(super) fn rows_crossed(digits: &[TrueDigit], lines: Lines) -> HashMap<(u32, i64), u32> {
    let crossing = |digit: &TrueDigit| {
        let (event, _, row) = lines.split(digit.line);
        ((event, digit.particle), row)
    };
    let mut crossings: Vec<_> = digits.par_iter().filter(|digit| digit.particle >= 0).map(crossing).collect();
    crossings.par_sort_unstable();
    crossings.dedup();
    crossings.chunk_by(|a, b| a.0 == b.0).map(|rows| (rows[0].0, rows.len() as u32)).collect()
}
