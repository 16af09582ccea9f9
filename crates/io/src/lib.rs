//! The files of Driftline: tables of numbers in, folders of Parquet tables out.
//!
//! [`Tables`] are found by name, in a folder, a file or memory. A [`Reader`] decodes one on all cores and hands each [`Batch`] to
//! the caller, who checks and packs it. A [`Table`] describes output whose columns are built block
//! by block when they are written or hashed. A [`Folder`] collects output files out of sight and
//! then puts them in place.

mod error;
mod read;
mod root;
mod tables;
mod write;

pub use error::{Error, Place};
pub use read::{
    Batch, Columns, Conversion, Flaw, Kept, Mismatch, Pieces, Reader, Recipe, find_table, first_mismatch,
    table_files, table_name,
};
pub use root::{RootLibrary, Trees, is_root, root_library, use_root_library};
pub use tables::Tables;
pub use write::{
    Attachment, Draft, Folder, Format, Number, Replace, Rows, Table, abandon_output, check_output_file,
    checksum, clear_unfinished, hash_file, start_of, write_whole, write_whole_with,
};

/// Is told which share of a job is done, from 0 to 1, by any thread.
pub type Progress<'a> = &'a (dyn Fn(f32) + Sync);
