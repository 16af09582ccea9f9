//! Tables that Python holds, and ROOT's files through uproot.

use std::iter;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::RecordBatch;
use driftline::Tables;
use driftline_io::{Columns, Pieces, RootLibrary, Trees};
use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::prelude::*;
use pyo3::types::PyIterator;

use crate::arrow::{Batches, import};
use crate::error::raise;

/// A `driftline._tables.Source`.
#[derive(FromPyObject)]
pub struct Source {
    names: Vec<(String, bool)>,
    rows: u64,
    pieces: Py<PyAny>,
}

/// A frame or a result as Python gives it.
#[derive(FromPyObject)]
pub enum Input {
    Path(PathBuf),
    Held(Vec<(String, Source)>),
}

impl Input {
    pub fn path(&self) -> Option<&Path> {
        if let Self::Path(path) = self { Some(path) } else { None }
    }

    pub fn into_tables(self) -> PyResult<Tables> {
        match self {
            Self::Path(path) => Tables::at(&path).map_err(raise),
            Self::Held(sources) => {
                let mut tables = Tables::default();
                sources.into_iter().for_each(|(name, source)| tables.insert_columns(&name, Arc::new(source)));
                Ok(tables)
            }
        }
    }
}

/// Calls Python from any thread. An exception becomes its message.
pub fn call<T>(function: impl FnOnce(Python) -> PyResult<T>) -> Result<T, String> {
    Python::attach(|py| {
        function(py).map_err(|error| {
            let message = error.value(py).to_string();
            if error.is_instance_of::<PyKeyboardInterrupt>(py) {
                // It must not become a message, so it is raised anew when the caller has cleared up.
                drop(py.import("_thread").and_then(|threads| threads.call_method0("interrupt_main")));
            }
            message
        })
    })
}

impl Columns for Source {
    fn names(&self) -> Vec<(String, bool)> {
        self.names.clone()
    }

    fn rows(&self) -> u64 {
        self.rows
    }

    fn pieces(&self, positions: Vec<usize>) -> Pieces<'_> {
        let pieces = call(|py| Ok(self.pieces.bind(py).call1((positions,))?.try_iter()?.unbind()));
        let pieces: Py<PyIterator> = match pieces {
            Ok(pieces) => pieces,
            Err(cause) => return Box::new(iter::once(Err(cause))),
        };
        let next = move || call(|py| pieces.bind(py).clone().next().map(|it| import(&it?)).transpose());
        let batches = |piece: Result<Vec<_>, _>| match piece {
            Ok(batches) => batches.into_iter().map(Ok).collect(),
            Err(cause) => vec![Err(cause)],
        };
        Box::new(iter::from_fn(move || next().transpose()).flat_map(batches))
    }
}

pub struct Uproot;

const MODULE: &str = "driftline._root";

impl RootLibrary for Uproot {
    fn trees(&self, file: &Path) -> Result<Trees, String> {
        let trees: Vec<(String, Source)> =
            call(|py| py.import(MODULE)?.call_method1("trees", (file,))?.extract())?;
        Ok(trees.into_iter().map(|(name, tree)| (name, Arc::new(tree) as Arc<dyn Columns>)).collect())
    }

    fn text(&self, file: &Path, name: &str) -> Option<String> {
        call(|py| py.import(MODULE)?.call_method1("text", (file, name))?.extract()).ok()
    }

    fn write(
        &self,
        file: &Path,
        tables: Vec<(&str, Vec<RecordBatch>)>,
        texts: &[(&str, String)],
    ) -> Result<(), String> {
        let tables: Vec<_> = tables.into_iter().map(|(name, batches)| (name, Batches(batches))).collect();
        call(|py| py.import(MODULE)?.call_method1("write", (file, tables, texts.to_vec())).map(drop))
    }
}
