//! A calorimeter's cells, and the tables that describe them.

mod doubts;

use std::sync::Arc;

use driftline_calo::{
    Cell, Geometry, GeometryError, Input, Layout, MAX_ENERGY, MAX_TIME, MIN_VOLUME, NO_TIME, Row,
};
use driftline_detector::{CALO_NOISE, MAX_CALO_CELLS, MAX_CALO_LAYERS};
use driftline_io::{Batch, Error, Flaw, Tables};

use super::ids::Index;
use super::pack::{ids, positions};
use super::{Given, Kind, Source};
use crate::setup::Setup;
use crate::{Config, Step};

/// In cm³.
const MAX_VOLUME: f64 = 1e15;

/// Whether a frame has a calorimeter's cells and no other signals, and so may do without a detector file.
pub(crate) fn are_only_cells(tables: &Tables) -> bool {
    let has = |kind: Kind| tables.locate(kind.table()).is_ok_and(|found| found.is_some());
    Kind::SIGNALS.into_iter().all(|kind| has(kind) == (kind == Kind::Cells))
}

/// The calorimeter that a frame's cells are of.
#[derive(Default)]
pub(super) struct Description {
    /// None if it is all the detector file's.
    pub(super) geometry: Option<Geometry>,
    /// Those of `calo_geometry`, rising. Without it, a cell's id is its place.
    pub(super) ids: Option<Vec<i64>>,
    pub(super) tables: Vec<Given>,
    pub(super) warnings: Vec<String>,
    cells: u64,
}

impl Description {
    /// Takes its tables out of `sources`.
    pub(super) fn read(sources: &mut Vec<Source>, config: &Config) -> Result<Self, Error> {
        let mut take = |kind| sources.extract_if(.., |source| source.kind == kind).next();
        let calorimeter = &config.detector.calorimeter;
        let mut own = Self { cells: calorimeter.cells(), ..Self::default() };
        let cells = take(Kind::CellGeometry).map(|source| own.read_cells(source)).transpose()?;
        let Some(source) = take(Kind::CellNeighbours) else { return Ok(own) };

        let (table, batches) = source.read(&[], &|_| {}, |batch| {
            let (from, to) = (own.places(batch, "cell_id")?, own.places(batch, "neighbour_id")?);
            Ok((Vec::from_iter(from.into_iter().zip(to).map(<[u32; 2]>::from)), Vec::new()))
        })?;
        let pairs: Vec<_> = batches.into_iter().flat_map(|batch| batch.rows).collect();
        let geometry = match cells {
            Some(cells) => Geometry::new(cells, &pairs, &config.calo),
            None => Geometry::of_grids(calorimeter, &pairs, &config.calo),
        };
        let file = table.source.path();
        let geometry = geometry.map_err(|error| Error::new(file, explain(error, own.ids.as_deref())))?;
        own.warnings.extend(doubts::of_neighbours(file, &geometry));
        own.geometry = Some(geometry);
        own.tables.push(table);
        Ok(own)
    }

    /// By rising id, so that the order of the rows breaks no tie.
    fn read_cells(&mut self, source: Source) -> Result<Vec<Cell>, Error> {
        let (table, batches) = source.read(&[], &|_| {}, |batch| Ok((describe(batch)?, Vec::new())))?;
        if table.rows() > MAX_CALO_CELLS.into() {
            let cause = format!("{} cells are more than the limit of {MAX_CALO_CELLS}", table.rows());
            return Err(Error::new(table.source.path(), cause));
        }
        Index::new(&table, None)?;
        let cells = batches.into_iter().flat_map(|batch| batch.rows);
        let mut cells: Vec<_> = (0..table.rows() as u32).map(|row| table.id(row)).zip(cells).collect();
        cells.sort_unstable_by_key(|&(id, _)| id);
        (self.cells, self.ids) = (table.rows(), Some(cells.iter().map(|&(id, _)| id).collect()));
        self.tables.push(table);
        Ok(cells.into_iter().map(|(_, cell)| cell).collect())
    }

    /// The places of the cells that a column names.
    fn places(&self, batch: &Batch, column: &'static str) -> Result<Vec<u32>, Flaw> {
        let Some(known) = &self.ids else {
            let places =
                batch.integers(column, 0..=self.cells as i64 - 1, "the cells of the detector file")?;
            return Ok(places.into_iter().map(|place| place as u32).collect());
        };
        let mut next = 0;
        let place = |(row, id): (usize, i64)| {
            // Rows mostly come in the geometry's order.
            let place = if known.get(next) == Some(&id) { Ok(next) } else { known.binary_search(&id) };
            next =
                1 + place.map_err(|_| Flaw::new(row, column, format!("{id} is no cell of calo_geometry")))?;
            Ok(next as u32 - 1)
        };
        ids(batch, column)?.into_iter().enumerate().map(place).collect()
    }

    /// All in event 0.
    pub(super) fn pack(&self, batch: &Batch) -> Result<(Vec<Row>, Vec<u64>), Flaw> {
        let cells = self.places(batch, "cell_id")?;
        let energies = batch.floats("energy", MAX_ENERGY.into(), "the range of an energy in GeV")?;
        let times = if batch.has("time") { batch.nullable("time")? } else { vec![None; batch.rows()] };
        let row = |i: usize| match times[i] {
            Some(time) if time.is_nan() || time.abs() > MAX_TIME.into() => {
                let cause =
                    format!("{time} is no time within ±{MAX_TIME} µs; that of a cell with none is null");
                Err(Flaw::new(i, "time", cause))
            }
            time => Ok(Row {
                event: 0,
                cell: cells[i],
                energy: energies[i],
                time: time.map_or(NO_TIME, |time| time as f32),
            }),
        };
        Ok(((0..batch.rows()).map(row).collect::<Result<_, _>>()?, Vec::new()))
    }
}

fn describe(batch: &Batch) -> Result<Vec<Cell>, Flaw> {
    let layers = batch.integers("layer", 0..=i64::from(MAX_CALO_LAYERS) - 1, "a calorimeter's layers")?;
    let axis = |column| positions(batch, column, 1.0);
    let (x, y, z) = (axis("x")?, axis("y")?, axis("z")?);
    let noises = batch.floats("noise", f32::MAX.into(), "the range of a noise")?;
    let bad = batch.has("bad").then(|| batch.integers("bad", 0..=1, "a flag's values")).transpose()?;
    let is_bad = |row: usize| bad.as_ref().is_some_and(|bad| bad[row] != 0);
    let is_sound = |row: usize| CALO_NOISE.contains(&noises[row]) || (noises[row] == 0.0 && is_bad(row));
    if let Some(row) = (0..batch.rows()).find(|&row| !is_sound(row)) {
        let (noise, low, high) = (noises[row], CALO_NOISE.start(), CALO_NOISE.end());
        let cause = format!("{noise} is no noise: it must be positive, from {low:e} to {high:e} GeV");
        return Err(Flaw::new(row, "noise", cause + "; a dead cell may have 0, if a column `bad` marks it"));
    }
    let volumes = || batch.reals("volume", 0.0..=MAX_VOLUME, "the range of a volume in cm³");
    let volumes = batch.has("volume").then(volumes).transpose()?;
    if let Some(row) = volumes.iter().flatten().position(|&volume| (volume as f32) < MIN_VOLUME) {
        return Err(Flaw::new(row, "volume", format!("a volume must be at least {MIN_VOLUME:e} cm³")));
    }
    let cell = |i: usize| Cell {
        layer: layers[i] as u8,
        position: [x[i], y[i], z[i]],
        noise: noises[i],
        volume: volumes.as_ref().map(|volumes| volumes[i] as f32),
        is_bad: is_bad(i),
    };
    Ok((0..batch.rows()).map(cell).collect())
}

fn explain(error: GeometryError, ids: Option<&[i64]>) -> String {
    match error {
        GeometryError::Crowded(cell) => {
            format!("{error}: cell {}", ids.map_or(cell.into(), |ids| ids[cell as usize]))
        }
        GeometryError::TooManyPairs => error.to_string(),
    }
}

/// The detector file's calorimeter is laid out on the device once, for all frames that have none of their own.
pub(super) fn pin(setup: &Setup, own: Option<&Geometry>, rows: &[Vec<Row>]) -> Result<Input, crate::Error> {
    let Setup { config, calorimeter, .. } = setup;
    let lay_out =
        |geometry: &Geometry| Layout::new(setup.device_for(Step::Calo), geometry, &config.calo).map(Arc::new);
    let layout = match (own, calorimeter.get()) {
        (Some(geometry), _) => lay_out(geometry)?,
        (None, Some(layout)) => layout.clone(),
        (None, None) => {
            let refuse = |error| crate::Error::Step {
                step: Step::Calo,
                reason: format!("in [[calorimeter.layers]], {}", explain(error, None)),
            };
            let layout =
                lay_out(&Geometry::regular(&config.detector.calorimeter, &config.calo).map_err(refuse)?)?;
            calorimeter.get_or_init(|| layout).clone()
        }
    };
    Ok(if setup.aids.dumps() { Input::event_by_event(layout, rows) } else { Input::new(layout, rows) }?)
}
