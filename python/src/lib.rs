//! `driftline._native`. What users call, with its checks and its types, is in the Python files beside it.

mod arrow;
mod batch;
mod engine;
mod error;
mod files;
mod job;
mod report;
mod request;
mod tables;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    use std::ffi::OsString;

    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::batch::{Lane, batch, folders, tidy};
    #[pymodule_export]
    use crate::engine::{Engine, Results};
    #[pymodule_export]
    use crate::files::{decompress, detector, devices, settings, simulate};
    #[pymodule_export]
    use crate::report::{Report, evaluate};

    #[pymodule_init]
    fn init(module: &Bound<PyModule>) -> PyResult<()> {
        // The Parquet decoder panics on some corrupt files. Any other panic becomes an exception.
        std::panic::set_hook(Box::new(|_| {}));
        driftline_io::use_root_library(&crate::tables::Uproot);
        let at_exit = wrap_pyfunction!(crate::job::wait_for_stopped, module)?;
        module.py().import("atexit")?.call_method1("register", (at_exit,))?;
        module.add("__version__", env!("CARGO_PKG_VERSION"))
    }

    #[pyfunction]
    fn main(py: Python, arguments: Vec<OsString>) -> u8 {
        py.detach(|| driftline_cli::main(arguments, Some(crate::batch::on_cluster)))
    }
}
