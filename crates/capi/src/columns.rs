//! Values in the caller's memory, on their way in and out. They need not be aligned.

use std::ffi::c_void;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Float64Type, Int32Type, Int64Type};
use arrow_array::{Array, ArrayRef, PrimitiveArray};
use arrow_schema::DataType;

use crate::arguments::null;
use crate::status::{Failure, Result};
use crate::types::{Plain, Type, Typed, Value, dispatch};

#[derive(Clone, Copy)]
pub(crate) struct Column {
    data: *mut u8,
    pub(crate) rows: usize,
    stride: usize,
    access: Access,
}

// The caller keeps the memory for as long as it is used, on whichever thread.
unsafe impl Send for Column {}
unsafe impl Sync for Column {}

/// What depends on the type.
#[derive(Clone, Copy)]
struct Access {
    size: usize,
    gather: unsafe fn(&Column, Range<usize>) -> ArrayRef,
    scatter: unsafe fn(&Column, &[&ArrayRef]) -> std::result::Result<(), usize>,
}

struct FindAccess;

impl Typed for FindAccess {
    type Output = Access;

    fn with<T: Plain>(self) -> Access {
        Access { size: size_of::<T::Native>(), gather: gather::<T>, scatter: scatter::<T> }
    }
}

impl Column {
    pub(crate) fn new(of_type: Type, data: *const c_void, rows: usize, stride: usize) -> Result<Self> {
        let access = dispatch(of_type, FindAccess)?;
        let (size, stride) = (access.size, if stride == 0 { access.size } else { stride });
        if data.is_null() && rows > 0 {
            return Err(null("data"));
        }
        if stride < size {
            return Err(Failure::argument(format!("the stride is {stride} bytes, but a value has {size}")));
        }
        if rows.checked_mul(stride).is_none_or(|bytes| bytes > isize::MAX as usize) {
            return Err(Failure::argument(format!("no memory holds {rows} rows of {stride} bytes")));
        }
        Ok(Self { data: data.cast_mut().cast(), rows, stride, access })
    }

    /// A copy of some of its rows.
    pub(crate) unsafe fn gather(&self, rows: Range<usize>) -> ArrayRef {
        unsafe { (self.access.gather)(self, rows) }
    }

    /// Fills it from `parts`, which it has room for, with 0 for null. If a value would change, it writes
    /// nothing and gives that row.
    pub(crate) unsafe fn scatter(&self, parts: &[&ArrayRef]) -> std::result::Result<(), usize> {
        unsafe { (self.access.scatter)(self, parts) }
    }

    fn at<N>(&self, row: usize) -> *mut N {
        self.data.wrapping_add(row * self.stride).cast()
    }
}

unsafe fn gather<T: Plain>(column: &Column, rows: Range<usize>) -> ArrayRef {
    let values: Vec<_> = rows.map(|row| unsafe { column.at::<T::Native>(row).read_unaligned() }).collect();
    Arc::new(PrimitiveArray::<T>::new(values.into(), None))
}

unsafe fn scatter<T: Plain>(column: &Column, parts: &[&ArrayRef]) -> std::result::Result<(), usize> {
    let mut all = Vec::new();
    for value in parts.iter().flat_map(|part| values(part)) {
        all.push(value.map_or(Some(T::default_value()), T::exactly).ok_or(all.len())?);
    }
    for (row, value) in all.into_iter().enumerate() {
        unsafe { column.at::<T::Native>(row).write_unaligned(value) };
    }
    Ok(())
}

/// Of a result's column.
fn values(array: &ArrayRef) -> Vec<Option<Value>> {
    fn all<N>(values: impl IntoIterator<Item = Option<N>>, widen: impl Fn(N) -> Value) -> Vec<Option<Value>> {
        values.into_iter().map(|value| value.map(&widen)).collect()
    }
    match array.data_type() {
        DataType::Boolean => all(array.as_boolean(), |value| Value::Whole(value.into())),
        DataType::Int32 => all(array.as_primitive::<Int32Type>(), |value| Value::Whole(value.into())),
        DataType::Int64 => all(array.as_primitive::<Int64Type>(), Value::Whole),
        DataType::Float32 => all(array.as_primitive::<Float32Type>(), |value| Value::Real(value.into())),
        _ => all(array.as_primitive::<Float64Type>(), Value::Real),
    }
}
