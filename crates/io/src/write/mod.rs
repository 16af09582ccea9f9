//! Describes, hashes and writes output tables.

mod checksum;
mod coded;
mod folder;
mod parquet;
mod rows;
mod staging;
mod table;

pub use self::checksum::{checksum, hash_file};
pub use self::folder::{Attachment, Draft, Folder, Format, Replace, start_of};
pub use self::rows::Rows;
pub use self::staging::{abandon_output, check_output_file, clear_unfinished, write_whole, write_whole_with};
pub use self::table::{Number, Table};
