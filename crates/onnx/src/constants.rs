//! Decodes the tensors that a file stores.

use std::path::Path;

use half::f16;

use crate::array::{Array, Value, lengths};
use crate::error::{Result, refuse, require};
use crate::file;
use crate::limits::{Budget, WEIGHTS};
use crate::messages::Tensor;
use crate::messages::element::{BOOL, F16, F32, F64, I32, I64};

pub fn decode(tensor: &Tensor, folder: Option<&Path>, budget: &mut Budget) -> Result<Value> {
    let shape = lengths(&tensor.shape)?;
    let size = WEIGHTS.size(&shape)?;
    budget.spend::<f64>(size)?;
    let stored = Stored { tensor, folder, shape, size };
    let Tensor { f32s, f64s, i32s, i64s, .. } = tensor;
    let half = |bits| f16::from_bits(bits).to_f64();
    match tensor.element {
        F16 => finite(stored.read(i32s, |bits| half(bits as u16), |raw| half(u16::from_le_bytes(raw)))?),
        F32 => finite(stored.read(f32s, f64::from, |raw| f32::from_le_bytes(raw).into())?),
        F64 => finite(stored.read(f64s, f64::from, f64::from_le_bytes)?),
        BOOL => stored.read(i32s, i64::from, |[raw]| raw.into()).map(Value::Integers),
        I32 => stored.read(i32s, i64::from, |raw| i32::from_le_bytes(raw).into()).map(Value::Integers),
        I64 => stored.read(i64s, i64::from, i64::from_le_bytes).map(Value::Integers),
        other => {
            refuse!("its element type {other} is not supported, only f16, f32, f64, int32, int64 and bool")
        }
    }
}

pub fn finite(array: Array<f64>) -> Result<Value> {
    require!(array.items.iter().all(|item| item.is_finite()), "a weight is not finite");
    Ok(Value::Floats(array))
}

struct Stored<'a> {
    tensor: &'a Tensor,
    folder: Option<&'a Path>,
    shape: Vec<usize>,
    size: usize,
}

impl Stored<'_> {
    /// The items are in a list, in raw bytes, or in another file.
    fn read<Listed: Copy, T: Copy, const BYTES: usize>(
        &self,
        list: &[Listed],
        from_list: impl Fn(Listed) -> T,
        from_raw: impl Fn([u8; BYTES]) -> T,
    ) -> Result<Array<T>> {
        let Self { tensor, folder, shape, size } = self;
        let external;
        let raw = if tensor.is_external {
            external = file::read_external(*folder, &tensor.external_data, size * BYTES)?;
            &external
        } else if let Some(raw) = &tensor.raw {
            raw
        } else {
            require!(list.len() == *size, "it has {} numbers for the shape {shape:?}", list.len());
            return Ok(Array::new(shape, list.iter().copied().map(from_list)));
        };
        require!(raw.len() == size * BYTES, "it has {} bytes for the shape {shape:?}", raw.len());
        Ok(Array::new(shape, raw.as_chunks().0.iter().copied().map(from_raw)))
    }
}
