//! Scores and reports, of results in memory or anyone's tables.

use std::path::PathBuf;

use driftline::{Cuts, ReportOptions, Tables};
use pyo3::prelude::*;

use crate::engine::{Results, to_json};
use crate::error::{bad_setting, raise};
use crate::job;
use crate::request::Request;
use crate::tables::Input;

#[derive(FromPyObject)]
pub enum Found {
    Ours(Py<Results>),
    Theirs(Input),
}

fn cuts(json: &str) -> PyResult<Cuts> {
    serde_json::from_str(json).map_err(bad_setting)
}

fn mapped(frame: Input, request: &Request) -> PyResult<Tables> {
    Ok(request.mapping()?.apply(frame.into_tables()?))
}

#[pyfunction]
pub fn evaluate(py: Python, result: Found, truth: Input, request: &str, cuts: &str) -> PyResult<String> {
    let (request, cuts) = (Request::parse(request)?, self::cuts(cuts)?);
    job::run(py, move |_| {
        let result = match result {
            Found::Ours(results) => results.get().0.to_tables(),
            Found::Theirs(tables) => tables.into_tables()?,
        };
        to_json(&cuts.evaluate(&result, &mapped(truth, &request)?).map_err(raise)?)
    })
}

#[pyclass(frozen, module = "driftline._native")]
pub struct Report(driftline::Report);

#[pymethods]
impl Report {
    #[new]
    fn new(
        py: Python,
        result: Found,
        truth: Option<Input>,
        frame: Option<Input>,
        request: &str,
        cuts: &str,
    ) -> PyResult<Self> {
        let (request, cuts) = (Request::parse(request)?, self::cuts(cuts)?);
        job::run(py, move |_| {
            let conditions = frame.iter().chain(&truth).find_map(Input::path);
            let config = request.names_detector().then(|| request.config(conditions)).transpose()?;
            let open = |input: Option<Input>| input.map(|input| mapped(input, &request)).transpose();
            let (truth, frame) = (open(truth)?, open(frame)?);
            let mut options = ReportOptions::default();
            (options.truth, options.frame) = (truth.as_ref(), frame.as_ref());
            (options.config, options.cuts) = (config.as_ref(), cuts);
            let report = match result {
                Found::Ours(results) => results.get().0.report(&options),
                Found::Theirs(tables) => driftline::Report::new(&tables.into_tables()?, &options),
            };
            Ok(Self(report.map_err(raise)?))
        })
    }

    fn html(&self, py: Python) -> String {
        py.detach(|| self.0.html())
    }

    fn json(&self, py: Python) -> String {
        py.detach(|| self.0.json())
    }

    fn write(&self, py: Python, file: PathBuf) -> PyResult<()> {
        py.detach(|| self.0.write(&file).map_err(raise))
    }
}
