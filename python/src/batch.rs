//! Many frames, here or on a cluster. Outcomes go to Python as JSON.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use driftline::Batch;
use driftline_cli::Outcome;
use pyo3::prelude::*;
use pyo3::types::{PyCFunction, PyDict, PyTuple};

use crate::engine::to_json;
use crate::error::{self, raise};
use crate::request::Request;
use crate::{job, tables};

#[pyfunction]
pub fn batch(py: Python, inputs: Vec<PathBuf>, output: PathBuf, request: &str) -> PyResult<Vec<String>> {
    let batch = Request::parse(request)?.batch()?;
    job::run(py, move |stop| {
        let report = batch.run(&inputs, &output, &|_, _| stop.check()).map_err(raise)?;
        report.statuses.iter().map(|status| to_json(&Outcome::from(status))).collect()
    })
}

/// Checks the request too, before any worker is troubled.
#[pyfunction]
pub fn folders(inputs: Vec<PathBuf>, output: PathBuf, request: &str) -> PyResult<Vec<PathBuf>> {
    let request = Request::parse(request)?;
    request.batch()?;
    request.names_detector().then(|| request.config(None)).transpose()?;
    Batch::folders(&inputs, &output).map_err(raise)
}

#[pyfunction]
pub fn tidy(py: Python, output: PathBuf) -> PyResult<()> {
    py.detach(|| Batch::tidy(&output).map_err(raise))
}

#[pyclass(frozen, module = "driftline._native")]
pub struct Lane(Arc<driftline::Lane>);

#[pymethods]
impl Lane {
    #[new]
    fn new(py: Python, request: &str) -> PyResult<Self> {
        let batch = Request::parse(request)?.batch()?;
        // A worker's share of the cores does not change, so the first request may fix it.
        let _ =
            rayon::ThreadPoolBuilder::new().num_threads(batch.options.threads.unwrap_or(0)).build_global();
        let open = move |_: &_| driftline::Lane::open(&batch, &batch.options.backends).map_err(raise);
        Ok(Self(Arc::new(job::run(py, open)?)))
    }

    fn process(&self, py: Python, input: PathBuf, folder: PathBuf) -> PyResult<String> {
        let lane = self.0.clone();
        job::run(py, move |_| to_json(&Outcome::from(&lane.process(&input, &folder))))
    }
}

/// `driftline batch --scheduler`.
pub fn on_cluster(
    scheduler: &str,
    batch: &Batch,
    inputs: &[PathBuf],
    output: &Path,
    tell: fn(&Path, &Outcome),
) -> Result<Vec<Outcome>, Box<dyn std::error::Error>> {
    let parse = |outcome: &str| serde_json::from_str::<Outcome>(outcome).map_err(error::other);
    let finished = move |arguments: &Bound<PyTuple>, _: Option<&Bound<PyDict>>| -> PyResult<()> {
        let (input, outcome): (PathBuf, String) = arguments.extract()?;
        parse(&outcome).map(|outcome| tell(&input, &outcome))
    };
    Ok(tables::call(|py| {
        let finished = PyCFunction::new_closure(py, None, None, finished)?;
        let arguments = (scheduler, inputs.to_vec(), output, to_json(&Request::of(batch))?, finished);
        let outcomes = py.import("driftline._cluster")?.call_method1("run", arguments)?;
        outcomes.extract::<Vec<String>>()?.iter().map(|outcome| parse(outcome)).collect()
    })?)
}
