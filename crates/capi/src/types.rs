//! The types of plain columns.

use arrow_array::ArrowPrimitiveType;
use arrow_schema::DataType;

use crate::status::{Failure, Result};

/// The type of a plain column's values.
pub type Type = i32;

/// int8_t
pub const DRIFTLINE_INT8: Type = 1;
/// int16_t
pub const DRIFTLINE_INT16: Type = 2;
/// int32_t
pub const DRIFTLINE_INT32: Type = 3;
/// int64_t
pub const DRIFTLINE_INT64: Type = 4;
/// uint8_t, which also holds a column of truth values as 0 and 1
pub const DRIFTLINE_UINT8: Type = 5;
/// uint16_t
pub const DRIFTLINE_UINT16: Type = 6;
/// uint32_t
pub const DRIFTLINE_UINT32: Type = 7;
/// uint64_t
pub const DRIFTLINE_UINT64: Type = 8;
/// float
pub const DRIFTLINE_FLOAT32: Type = 9;
/// double
pub const DRIFTLINE_FLOAT64: Type = 10;

/// A value of a result.
#[derive(Clone, Copy)]
pub(crate) enum Value {
    Whole(i64),
    Real(f64),
}

/// The Arrow type of a plain one.
pub(crate) trait Plain: ArrowPrimitiveType {
    /// None if it would change.
    fn exactly(value: Value) -> Option<Self::Native>;
}

/// Work that is written once for all types.
pub(crate) trait Typed {
    type Output;

    fn with<T: Plain>(self) -> Self::Output;
}

macro_rules! types {
    ($($code:ident: $arrow:ident, $native:ty;)*) => {
        $(impl Plain for arrow_array::types::$arrow {
            #[allow(clippy::unnecessary_cast)]
            fn exactly(value: Value) -> Option<$native> {
                let (own, same) = match value {
                    Value::Whole(value) => (value as $native, value as $native as i128 == i128::from(value)),
                    Value::Real(value) => (value as $native, value as $native as f64 == value),
                };
                same.then_some(own)
            }
        })*

        pub(crate) fn dispatch<W: Typed>(code: Type, work: W) -> Result<W::Output> {
            match code {
                $($code => Ok(work.with::<arrow_array::types::$arrow>()),)*
                _ => Err(Failure::argument(format!("{code} is no driftline_type"))),
            }
        }

        /// For a result's column.
        pub(crate) fn type_of(arrow: &DataType) -> Type {
            $(if *arrow == arrow_array::types::$arrow::DATA_TYPE {
                return $code;
            })*
            assert_eq!(*arrow, DataType::Boolean, "results hold numbers");
            DRIFTLINE_UINT8
        }
    };
}

types! {
    DRIFTLINE_INT8: Int8Type, i8;
    DRIFTLINE_INT16: Int16Type, i16;
    DRIFTLINE_INT32: Int32Type, i32;
    DRIFTLINE_INT64: Int64Type, i64;
    DRIFTLINE_UINT8: UInt8Type, u8;
    DRIFTLINE_UINT16: UInt16Type, u16;
    DRIFTLINE_UINT32: UInt32Type, u32;
    DRIFTLINE_UINT64: UInt64Type, u64;
    DRIFTLINE_FLOAT32: Float32Type, f32;
    DRIFTLINE_FLOAT64: Float64Type, f64;
}
