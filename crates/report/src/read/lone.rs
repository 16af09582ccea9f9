//! A frame that is one table of any name.

use std::collections::BTreeMap;

use driftline_io::{Recipe, Tables};

use super::{TPC, Table};
use crate::Result;

/// The frame, with such a table under the name that its columns and the result's lists imply.
pub(crate) fn named(frame: &Tables, result: &Tables) -> Result<Tables> {
    let is_ours = |name: &str| ["tpc_", "its_", "trd_", "calo_"].iter().any(|start| name.starts_with(start));
    let table = match &frame.names()?[..] {
        [only] if frame.folder().is_none() && !frame.has_recipes() && !is_ours(only) => {
            Table::open(frame, only)?
        }
        _ => None,
    };
    let name = match table {
        None => return Ok(frame.clone()),
        Some(table) if table.has("cell_id") => "calo_cells",
        Some(table) if table.has("pad") && table.has("adc") => "tpc_digits",
        Some(table) if table.has("pad") && result.locate("tpc_points")?.is_none() => "tpc_clusters",
        Some(_) if result.locate(TPC.lists)?.is_some() => "tpc_points",
        Some(_) => "its_hits",
    };
    Ok(frame.clone().with_recipes(&BTreeMap::from([(name.to_owned(), Recipe::default())])))
}
