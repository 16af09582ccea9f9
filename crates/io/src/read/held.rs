//! Tables that are in memory, or that another library decodes.

use arrow_array::RecordBatch;

use super::{Batch, Selected, jagged};

/// About the rows that a thread takes at a time.
const STRETCH_ROWS: usize = 1 << 16;

/// Consecutive pieces of a table, or why the next is not to be had.
pub type Pieces<'a> = Box<dyn Iterator<Item = Result<RecordBatch, String>> + Send + 'a>;

/// A table that gives its columns on request, so that those not wanted cost nothing.
pub trait Columns: Send + Sync {
    /// Each column's name, and whether it holds a list in each row.
    fn names(&self) -> Vec<(String, bool)>;
    /// The number of rows.
    fn rows(&self) -> u64;
    /// The columns at these positions, in this order.
    fn pieces(&self, positions: Vec<usize>) -> Pieces<'_>;
}

impl Columns for Vec<RecordBatch> {
    fn names(&self) -> Vec<(String, bool)> {
        let fields = self.iter().take(1).flat_map(|batch| batch.schema_ref().fields());
        fields.map(|field| (field.name().clone(), jagged::is_list(field.data_type()))).collect()
    }

    fn rows(&self) -> u64 {
        self.iter().map(|batch| batch.num_rows() as u64).sum()
    }

    fn pieces(&self, positions: Vec<usize>) -> Pieces<'_> {
        fn names(batch: &RecordBatch) -> impl Iterator<Item = &String> {
            batch.schema_ref().fields().iter().map(|field| field.name())
        }
        Box::new(self.iter().enumerate().map(move |(index, batch)| match names(batch).eq(names(&self[0])) {
            true => batch.project(&positions).map_err(|cause| cause.to_string()),
            false => Err(format!("batch {index} has other columns than the first")),
        }))
    }
}

/// Cuts the table into stretches, each with the number of its first row.
pub(super) fn stretches<'a>(
    table: &'a dyn Columns,
    columns: &'a [Selected],
) -> impl Iterator<Item = Result<(u64, Batch), String>> + Send + 'a {
    let mut next = 0;
    table.pieces(columns.iter().map(|&(_, position)| position).collect()).flat_map(move |piece| {
        let piece = match piece {
            Ok(piece) => piece,
            Err(cause) => return vec![Err(cause)],
        };
        let (first, rows) = (next, piece.num_rows());
        next += rows as u64;
        let items = piece.columns().iter().map(jagged::items).fold(rows.max(1), usize::max);
        let whole =
            Batch::new(rows, columns.iter().map(|&(name, _)| name).zip(piece.columns().to_vec()).collect());
        let size = (rows as f64 / items as f64 * STRETCH_ROWS as f64).max(1.0) as usize;
        let starts = (first..).step_by(size);
        starts.zip(whole.cut(size)).map(Ok).collect()
    })
}
