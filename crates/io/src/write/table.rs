//! A table whose columns are built when they are needed.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray, Float32Array, Float64Array, Int32Array, Int64Array, RecordBatch};
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use rayon::prelude::*;

use super::Rows;

/// Rows in a record batch.
const BATCH_ROWS: usize = 1 << 20;

/// What a column can hold. Integers are signed, as unsigned ones wrap when users subtract them.
pub trait Number: Sized {
    /// Its Arrow type.
    const TYPE: DataType;
    /// Whether it may be null.
    const NULLABLE: bool;
    /// The values as an Arrow array.
    fn array(values: Vec<Self>) -> ArrayRef;
}

macro_rules! numbers {
    ($($number:ty: $type:ident, $nullable:literal, $array:ident;)*) => {$(
        impl Number for $number {
            const TYPE: DataType = DataType::$type;
            const NULLABLE: bool = $nullable;
            fn array(values: Vec<Self>) -> ArrayRef {
                Arc::new($array::from(values))
            }
        }
    )*};
}

numbers! {
    bool: Boolean, false, BooleanArray;
    i32: Int32, false, Int32Array;
    i64: Int64, false, Int64Array;
    f32: Float32, false, Float32Array;
    f64: Float64, false, Float64Array;
    Option<i32>: Int32, true, Int32Array;
    Option<i64>: Int64, true, Int64Array;
    Option<f32>: Float32, true, Float32Array;
}

pub(super) struct Column<'a> {
    pub(super) field: Field,
    pub(super) values: Box<dyn Fn(Range<usize>) -> ArrayRef + Sync + 'a>,
    pub(super) coding: Option<Coding<'a>>,
}

/// A column's values in two steps: rows to codes, and codes to values.
pub(super) struct Coding<'a> {
    pub(super) codes: Box<dyn Fn(Range<usize>) -> Vec<u32> + Sync + 'a>,
    pub(super) values: Decode,
}

type Decode = Box<dyn Fn(&[u32]) -> ArrayRef + Sync>;

/// A named table that borrows its data. It holds no column, only how to build any stretch of one.
pub struct Table<'a> {
    name: &'static str,
    rows: usize,
    pub(super) columns: Vec<Column<'a>>,
    is_copy: bool,
}

impl<'a> Table<'a> {
    /// A table with no columns yet.
    pub fn new(name: &'static str, rows: usize) -> Self {
        Self { name, rows, columns: Vec::new(), is_copy: false }
    }

    /// The same for a table that only repeats an input, and so is no part of a checksum.
    pub fn copy(name: &'static str, rows: usize) -> Self {
        Self { is_copy: true, ..Self::new(name, rows) }
    }

    /// Whether it only repeats an input.
    pub fn is_copy(&self) -> bool {
        self.is_copy
    }

    /// Adds a column; `values` gives those of any range of rows. `unit` is empty for a plain number.
    pub fn column<N: Number>(
        &mut self,
        [name, unit, meaning]: [&str; 3],
        values: impl Fn(Range<usize>) -> Vec<N> + Sync + 'a,
    ) {
        let about =
            [("unit", unit), ("meaning", meaning)].map(|(key, text)| (key.to_owned(), text.to_owned()));
        let field = Field::new(name, N::TYPE, N::NULLABLE).with_metadata(HashMap::from(about));
        let values = Box::new(move |range| N::array(values(range)));
        self.columns.push(Column { field, values, coding: None });
    }

    /// Adds a column of fixed-point numbers, which is written far faster than others. `codes` gives
    /// a small number for each row in a range, and `value`, a rising function, says what it stands
    /// for. A file lists the values of all codes up to the highest.
    pub fn coded<N: Number>(
        &mut self,
        about: [&str; 3],
        codes: impl Fn(Range<usize>) -> Vec<u32> + Clone + Sync + 'a,
        value: impl Fn(u32) -> N + Copy + Sync + 'static,
    ) {
        assert!(!N::NULLABLE && N::TYPE.is_numeric(), "a code stands for a number");
        let decode = move |codes: &[u32]| codes.iter().map(|&code| value(code)).collect();
        let values = Box::new(move |codes: &[u32]| N::array(decode(codes)));
        let coding = Coding { codes: Box::new(codes.clone()), values };
        self.column(about, move |range| decode(&codes(range)));
        self.columns.last_mut().expect("it was just added").coding = Some(coding);
    }

    /// Adds a column with one value from each of `rows`. `about` is its name, unit and meaning.
    pub fn field<T: Sync, N: Number>(
        &mut self,
        about: [&str; 3],
        rows: &Rows<'a, T>,
        value: impl Fn(&T) -> N + Sync + 'a,
    ) {
        let rows = rows.clone();
        self.column(about, move |range| rows.map(range, &value));
    }

    /// Adds a column that holds the row number.
    pub fn row_number(&mut self, name: &str, meaning: &str) {
        self.column([name, "", meaning], |range| range.map(|row| row as i64).collect());
    }

    /// Its name, which is also its file's.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// Builds the whole table, on all cores. An empty one gives one empty batch.
    pub fn batches(&self) -> Vec<RecordBatch> {
        let schema = self.schema();
        let batch = |range: Range<usize>| {
            let columns = self.columns.iter().map(|column| (column.values)(range.clone())).collect();
            RecordBatch::try_new(schema.clone(), columns).expect("each column gives one value a row")
        };
        match self.rows {
            0 => vec![batch(0..0)],
            rows => blocks(0..rows, BATCH_ROWS).into_par_iter().map(batch).collect(),
        }
    }

    pub(super) fn schema(&self) -> SchemaRef {
        Arc::new(Schema::new(self.columns.iter().map(|column| column.field.clone()).collect::<Vec<_>>()))
    }
}

/// Cuts `rows` into ranges of `size`; the last may be shorter.
pub(super) fn blocks(rows: Range<usize>, size: usize) -> Vec<Range<usize>> {
    rows.clone().step_by(size).map(|start| start..rows.end.min(start + size)).collect()
}
