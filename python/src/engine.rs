//! An engine that follows each frame's conditions, and its results.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use driftline::{Frame, Step};
use pyo3::prelude::*;

use crate::arrow::Batches;
use crate::error::{self, raise};
use crate::job::{self, Stop};
use crate::request::Request;
use crate::tables::Input;

/// Empty until a detector is known.
#[pyclass(frozen, module = "driftline._native")]
#[derive(Default)]
pub struct Engine(Arc<Mutex<Option<driftline::Engine>>>);

#[pymethods]
impl Engine {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    /// Checks the request, and opens the device if it names a detector.
    fn open(&self, py: Python, request: &str) -> PyResult<()> {
        let (request, slot) = (Request::parse(request)?, self.0.clone());
        job::run(py, move |_| {
            let options = request.batch()?.options;
            if request.names_detector() {
                let engine = driftline::Engine::new(request.config(None)?, &options).map_err(raise)?;
                *slot.lock().unwrap_or_else(PoisonError::into_inner) = Some(engine);
            }
            Ok(())
        })
    }

    fn reconstruct(&self, py: Python, input: Input, request: &str) -> PyResult<Results> {
        let (request, slot) = (Request::parse(request)?, self.0.clone());
        job::run(py, move |stop| {
            // Stopping unwinds through here, and leaves the engine whole.
            let slot = &mut *slot.lock().unwrap_or_else(PoisonError::into_inner);
            job::on_threads(request.threads, || {
                let steps = &request.batch()?.steps;
                let (engine, frame) = load(slot, input, &request, steps, stop)?;
                let work = || engine.reconstruct(&frame, steps, &|_| {});
                let results = stop.on_device(|stopped| engine.set_interrupted(stopped), work);
                Ok(Results(Arc::new(results.map_err(raise)?)))
            })
        })
    }
}

fn load<'a>(
    slot: &'a mut Option<driftline::Engine>,
    input: Input,
    request: &Request,
    steps: &[Step],
    stop: &Stop,
) -> PyResult<(&'a driftline::Engine, Frame)> {
    let (config, options, progress) = (request.config(input.path())?, &request.options()?, &|_| stop.check());
    let engine = match (slot, input.path()) {
        (Some(engine), _) => engine.reconfigure(config).map(|()| engine).map_err(raise)?,
        (slot, None) => slot.insert(driftline::Engine::new(config, options).map_err(raise)?),
        (slot, Some(path)) => {
            let (engine, frame) =
                driftline::Engine::with_frame_for(&config, options, path, steps, progress).map_err(raise)?;
            return Ok((slot.insert(engine), frame));
        }
    };
    let frame = match input {
        Input::Path(path) => engine.load(&path, progress),
        held => engine.load_tables(&held.into_tables()?, progress),
    };
    Ok((engine, frame.map_err(raise)?))
}

#[pyclass(frozen, module = "driftline._native")]
pub struct Results(pub Arc<driftline::Results>);

pub fn to_json(value: &impl serde::Serialize) -> PyResult<String> {
    serde_json::to_string(value).map_err(error::other)
}

impl Results {
    fn run<T: Send + 'static>(
        &self,
        py: Python,
        work: impl FnOnce(&driftline::Results, &Stop) -> PyResult<T> + Send + 'static,
    ) -> PyResult<T> {
        let results = self.0.clone();
        job::run(py, move |stop| work(&results, stop))
    }
}

#[pymethods]
impl Results {
    fn outline(&self, py: Python) -> PyResult<String> {
        self.run(py, |results, _| to_json(&results.outline()))
    }

    fn summary(&self, py: Python) -> PyResult<String> {
        self.run(py, |results, _| to_json(results.summary()))
    }

    fn table(&self, py: Python, name: String) -> PyResult<Option<Batches>> {
        self.run(py, move |results, _| Ok(results.table(&name).map(Batches)))
    }

    fn write(&self, py: Python, path: PathBuf) -> PyResult<()> {
        if driftline_io::is_root(&path) {
            return job::run_here(py, || self.0.write_root(&path).map_err(raise));
        }
        self.run(py, move |results, stop| results.write(&path, &|_| stop.check()).map_err(raise))
    }

    fn write_compressed(&self, py: Python, file: PathBuf) -> PyResult<()> {
        self.run(py, move |results, _| results.write_compressed(&file).map_err(raise))
    }
}
