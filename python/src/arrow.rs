//! Tables to and from Python, by Arrow's PyCapsule interface, which copies nothing.

use std::ffi::CStr;

use arrow_array::ffi_stream::{FFI_ArrowArrayStream, RecordBatchStreamReader};
use arrow_array::{RecordBatch, RecordBatchIterator};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::error;

const STREAM: &CStr = c"arrow_array_stream";

/// At least one batch.
#[pyclass(frozen, module = "driftline._native")]
pub struct Batches(pub Vec<RecordBatch>);

#[pymethods]
impl Batches {
    /// The interface lets a producer pass over the schema that was asked for.
    #[pyo3(signature = (requested_schema = None))]
    fn __arrow_c_stream__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyCapsule>> {
        drop(requested_schema);
        let batches = RecordBatchIterator::new(self.0.clone().into_iter().map(Ok), self.0[0].schema());
        PyCapsule::new_with_value(py, FFI_ArrowArrayStream::new(Box::new(batches)), STREAM)
    }
}

pub fn import(table: &Bound<PyAny>) -> PyResult<Vec<RecordBatch>> {
    let capsule = table.call_method0("__arrow_c_stream__")?.cast_into::<PyCapsule>()?;
    let stream = capsule.pointer_checked(Some(STREAM))?.cast().as_ptr();
    // SAFETY: a capsule of this name holds an `ArrowArrayStream`, which its consumer moves out.
    #[expect(unsafe_code)]
    let reader = unsafe { RecordBatchStreamReader::from_raw(stream) };
    reader.and_then(Iterator::collect).map_err(error::other)
}
