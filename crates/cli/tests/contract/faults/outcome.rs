//! Results as rows of plain numbers.

use std::collections::BTreeMap;
use std::ops::Index;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Float64Type, Int32Type, Int64Type};
use arrow_array::{Array, RecordBatch};
use driftline::Results;

/// The values by column, without the nulls.
#[derive(Clone, Debug, PartialEq)]
pub struct Row(pub BTreeMap<String, f64>);

impl Row {
    pub fn has(&self, column: &str) -> bool {
        self.0.contains_key(column)
    }

    /// Of q/pT from `truth`, in errors.
    pub fn pull(&self, truth: f64) -> f64 {
        (self["q_over_pt"] - truth) / self["cov_q_over_pt_q_over_pt"].sqrt()
    }

    /// The columns of variances and errors that are not above 0.
    pub fn without_error(&self) -> Vec<&str> {
        let is_error = |column: &str| {
            let pair = column.trim_start_matches("outer_").strip_prefix("cov_");
            let is_diagonal = |pair: &str| pair == format!("{0}_{0}", &pair[..pair.len() / 2]);
            pair.is_some_and(is_diagonal) || ["d0_error", "z0_error"].contains(&column)
        };
        self.0.keys().map(String::as_str).filter(|&column| is_error(column) && self[column] <= 0.0).collect()
    }
}

impl Index<&str> for Row {
    type Output = f64;

    fn index(&self, column: &str) -> &f64 {
        self.0.get(column).unwrap_or_else(|| panic!("`{column}` is absent or null: {self:?}"))
    }
}

fn numbers(array: &dyn Array) -> Vec<Option<f64>> {
    if let Some(array) = array.as_primitive_opt::<Float32Type>() {
        array.iter().map(|value| value.map(f64::from)).collect()
    } else if let Some(array) = array.as_primitive_opt::<Int32Type>() {
        array.iter().map(|value| value.map(f64::from)).collect()
    } else if let Some(array) = array.as_primitive_opt::<Int64Type>() {
        array.iter().map(|value| value.map(|value| value as f64)).collect()
    } else if let Some(array) = array.as_boolean_opt() {
        array.iter().map(|value| value.map(f64::from)).collect()
    } else {
        array.as_primitive::<Float64Type>().iter().collect()
    }
}

fn columns(batch: &RecordBatch) -> Vec<(String, Vec<Option<f64>>)> {
    let names = batch.schema_ref().fields().iter().map(|field| field.name().clone());
    names.zip(batch.columns().iter().map(|column| numbers(column))).collect()
}

pub struct Outcome(pub Results);

impl Outcome {
    pub fn checksum(&self) -> &str {
        &self.0.summary().checksum
    }

    pub fn warnings(&self) -> &[String] {
        &self.0.summary().warnings
    }

    /// What was dropped, where anything was.
    pub fn losses(&self) -> Vec<(&'static str, u64)> {
        let all = self.0.summary().dropped.iter().map(|(&name, dropped)| (name, dropped.count));
        all.filter(|&(_, count)| count > 0).collect()
    }

    pub fn tables(&self) -> Vec<&'static str> {
        self.0.summary().counts.keys().copied().collect()
    }

    /// Those of the three tables of tracks that there are.
    pub fn track_tables(&self) -> Vec<&'static str> {
        self.tables()
            .into_iter()
            .filter(|name| ["tpc_tracks", "its_tracks", "tracks"].contains(name))
            .collect()
    }

    pub fn count(&self, table: &str) -> usize {
        self.0.summary().counts[table] as usize
    }

    pub fn rows(&self, table: &str) -> Vec<Row> {
        let mut rows = Vec::new();
        for batch in self.0.table(table).unwrap() {
            let columns = columns(&batch);
            let known =
                |at: usize| columns.iter().filter_map(move |(name, all)| Some((name.clone(), all[at]?)));
            rows.extend((0..batch.num_rows()).map(|at| Row(known(at).collect())));
        }
        rows
    }

    pub fn assert_finite(&self) {
        for table in self.tables() {
            for (name, values) in self.0.table(table).unwrap().iter().flat_map(columns) {
                assert!(values.iter().flatten().all(|value| value.is_finite()), "{table}.{name}");
            }
        }
    }
}
