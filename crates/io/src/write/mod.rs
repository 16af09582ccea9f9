//! Describes, hashes and writes output tables.

mod checksum;
mod folder;
mod parquet;
mod rows;
mod table;

pub use self::checksum::checksum;
pub use self::folder::{Folder, Format};
pub use self::rows::Rows;
pub use self::table::{Number, Table};
