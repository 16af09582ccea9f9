//! The jobs that need no engine.

use std::path::PathBuf;

use driftline::{Simulation, System};
use pyo3::prelude::*;

use crate::engine::to_json;
use crate::error::{self, bad_setting, raise};
use crate::job;
use crate::request::Request;

#[pyfunction]
pub fn devices(py: Python) -> PyResult<String> {
    job::run(py, |_| to_json(&driftline::devices()))
}

/// A complete detector file, as JSON.
#[pyfunction]
pub fn detector(request: &str) -> PyResult<String> {
    let text = Request::parse(request)?.config(None)?.to_toml();
    to_json(&text.parse::<toml::Table>().map_err(error::other)?)
}

#[pyfunction]
pub fn settings(prefix: &str) -> PyResult<String> {
    to_json(&driftline::settings(None, prefix).map_err(raise)?)
}

#[pyfunction]
pub fn simulate(
    py: Python,
    folder: PathBuf,
    request: &str,
    system: &str,
    collisions: Option<u32>,
    seed: u64,
    points: bool,
) -> PyResult<()> {
    let request = Request::parse(request)?;
    let mut simulation = Simulation::new(system.parse::<System>().map_err(bad_setting)?);
    simulation.collisions = collisions.unwrap_or(simulation.collisions);
    (simulation.seed, simulation.points) = (seed, points);
    job::run(py, move |stop| {
        let write = || simulation.write(&request.config(None)?, &folder, &|_| stop.check()).map_err(raise);
        job::on_threads(request.threads, write).map(drop)
    })
}

#[pyfunction]
pub fn decompress(py: Python, file: PathBuf, folder: PathBuf, request: &str) -> PyResult<()> {
    let options = Request::parse(request)?.options()?;
    job::run(py, move |stop| {
        let write = || driftline::decompress(&file, &folder, &options, &|_| stop.check()).map_err(raise);
        job::on_threads(options.threads, write).map(drop)
    })
}
