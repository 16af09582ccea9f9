//! From the user's hits to a grid for each layer of each group.

pub mod grid;
pub mod groups;
mod loose;
mod place;
pub mod sort;

use driftline_runtime::primitives::{self, bits_for, offsets};
use driftline_runtime::{Buffer, Stream};

use crate::error::{Error, Result, at_most};
use crate::setup::Setup;
use crate::{Input, RawHit, Upload};
use grid::{Grid, Hit, Origin};
use groups::{Group, flag_groups, list_group_keys, number_groups};
use loose::Loose;
use place::{SURVEY_WORDS, place_grids, place_hits, size_grids};
use sort::{MAX_CELL_HITS, count_cell_hits, find_group_starts, list_cell_hits, sort_cell_hits};

const MAX_GRIDS: u32 = 1 << 26;

/// Aligned hits with their layers, in the input's order or in that of the grids.
pub struct Hits {
    pub hits: Buffer<Hit>,
    pub origins: Buffer<Origin>,
    /// By event, then readout frame.
    pub groups: Buffer<Group>,
}

/// The way to the hits.
pub struct Grids {
    pub grids: Buffer<Grid>,
    /// Each cell's first hit.
    starts: Buffer<u32>,
    pub loose: Loose,
    /// For each hit, the layers inside it.
    pub depths: Buffer<u32>,
    /// Each group's first hit, and their total.
    pub group_starts: Vec<u32>,
}

impl Grids {
    /// Takes the hits that are marked as used out of the way of later searches.
    pub fn thin(&mut self, stream: &Stream, hits: &Hits) -> Result<()> {
        self.loose = Loose::among(stream, &hits.hits, &self.starts)?;
        Ok(())
    }
}

/// The groups, and each hit's.
fn find_groups(stream: &Stream, input: &Input, raw: &Buffer<RawHit>) -> Result<(Buffer<Group>, Buffer<u32>)> {
    let count = raw.len();
    let (mut events, mut frames, mut flags) =
        (stream.buffer(count)?, stream.buffer(count)?, stream.buffer(count)?);
    list_group_keys::launch(stream, count, raw, &mut events, &mut frames)?;
    let order = primitives::sort_by_words(
        stream,
        [(&frames, bits_for(input.last_frame)), (&events, bits_for(input.events))],
    )?;
    flag_groups::launch(stream, count, &order, &events, &frames, &mut flags)?;
    let (counts, total) = offsets(stream, &flags)?;
    let (mut groups, mut group_of) = (stream.buffer(total)?, flags);
    number_groups::launch(stream, count, &order, &counts, raw, &mut group_of, &mut groups)?;
    Ok((groups, group_of))
}

/// The hits in the input's order, and the survey of each grid.
pub fn place(
    stream: &Stream,
    setup: &Setup,
    Upload { input, hits: raw }: Upload,
    counters: &mut Buffer<u32>,
) -> Result<(Hits, Buffer<u32>)> {
    let (groups, group_of) = find_groups(stream, input, &raw)?;
    let grids = u64::from(groups.len()) * u64::from(setup.layout.surfaces);
    let grids = at_most("events or readout frames times layers", grids, MAX_GRIDS)?;
    let (mut hits, mut origins) = (stream.buffer(raw.len())?, stream.buffer(raw.len())?);
    let mut surveys = stream.zeros(grids * SURVEY_WORDS)?;
    let Setup { layout, surfaces, surface_of_layer, poses, .. } = setup;
    place_hits::launch(
        stream,
        raw.len(),
        *layout,
        surfaces,
        surface_of_layer,
        poses,
        &raw,
        &group_of,
        &mut hits,
        &mut origins,
        &mut surveys,
        counters,
    )?;
    Ok((Hits { hits, origins, groups }, surveys))
}

/// Sorts the hits that lie on a layer into their grids.
pub fn sort(
    stream: &Stream,
    setup: &Setup,
    placed: Hits,
    surveys: Buffer<u32>,
    counters: &mut Buffer<u32>,
) -> Result<(Hits, Grids)> {
    let Setup { layout, surfaces, zone_depths, .. } = setup;
    let (count, rows) = (surveys.len() / SURVEY_WORDS, placed.hits.len());
    let (mut grids, mut cells) = (stream.buffer(count)?, stream.buffer(count)?);
    size_grids::launch(stream, count, surfaces, &surveys, &mut grids, &mut cells)?;
    let (first_cells, cells) = offsets(stream, &cells)?;
    place_grids::launch(stream, count, &first_cells, &mut grids)?;

    let (mut tickets, mut counts) = (stream.buffer(rows)?, stream.zeros(cells)?);
    count_cell_hits::launch(
        stream,
        rows,
        surfaces,
        &grids,
        &placed.hits,
        &placed.origins,
        &mut tickets,
        &mut counts,
    )?;
    let (starts, total) = offsets(stream, &counts)?;
    let mut listed = stream.buffer(total)?;
    list_cell_hits::launch(stream, rows, &tickets, &starts, &mut listed)?;
    let (mut hits, mut origins, mut depths) =
        (stream.buffer(total)?, stream.buffer(total)?, stream.buffer(total)?);
    sort_cell_hits::launch(
        stream,
        rows,
        surfaces,
        &grids,
        &starts,
        &tickets,
        &listed,
        &placed.hits,
        &placed.origins,
        zone_depths,
        &mut hits,
        &mut origins,
        &mut depths,
        counters,
    )?;
    let mut group_starts = stream.buffer(placed.groups.len() + 1)?;
    find_group_starts::launch(
        stream,
        group_starts.len(),
        layout.surfaces,
        &first_cells,
        &starts,
        &mut group_starts,
    )?;
    stream.synchronize().map_err(|error| match error {
        driftline_runtime::Error::Kernel { faults, .. } => {
            Error::TooDense { row: faults[0].values[0], limit: MAX_CELL_HITS }
        }
        error => error.into(),
    })?;
    let group_starts = stream.read(&group_starts)?;
    let loose = Loose::among(stream, &hits, &starts)?;
    Ok((Hits { hits, origins, groups: placed.groups }, Grids { grids, starts, loose, depths, group_starts }))
}
