//! A calorimeter's clusters, and the cells of its first events.

use std::collections::{BTreeSet, HashMap};

use driftline_detector::{CaloGrid, Detector};
use driftline_io::Tables;

use super::{ANY, Table, events_of};
use crate::Result;

/// The events whose cells are kept.
const MOST_EVENTS: usize = 20;

/// A cluster. What its table lacks is NaN.
#[derive(Clone, Copy)]
pub(crate) struct Deposit {
    /// 0 if there are no events.
    pub event: i64,
    pub energy: f64,
    pub eta: f64,
    pub phi: f64,
    pub x_y: [f64; 2],
    pub cells: f64,
}

#[derive(Clone, Copy)]
pub(crate) struct Cell {
    pub event: i64,
    pub position: [f32; 3],
    pub energy: f32,
}

pub(crate) struct Calo {
    pub deposits: Vec<Deposit>,
    /// The first events that have clusters.
    pub first_events: Vec<i64>,
    pub all_events: usize,
    /// Of the first events.
    pub cells: Vec<Cell>,
    /// Whether its cells are laid out in x and y, and not in eta and phi.
    pub is_plane: bool,
}

impl Calo {
    /// Cells and their geometry come from the first of `places` that has them.
    pub fn read(
        result: &Tables,
        places: &[&Tables],
        detector: Option<&Detector>,
        notes: &mut Vec<String>,
    ) -> Result<Option<Self>> {
        let Some(table) = Table::open(result, "calo_clusters")? else { return Ok(None) };
        let mut deposits = table.numbers(
            ["energy", "eta", "phi", "center_x", "center_y", "cells"],
            |[energy, eta, phi, x, y, cells]| Deposit { event: 0, energy, eta, phi, x_y: [x, y], cells },
        )?;
        let events = table.optional("event")?.unwrap_or_default();
        deposits.iter_mut().zip(events).for_each(|(deposit, event)| deposit.event = event);
        let events = BTreeSet::from_iter(deposits.iter().map(|deposit| deposit.event));
        let first_events = Vec::from_iter(events.iter().copied().take(MOST_EVENTS));

        let geometry = Table::find(places, "calo_geometry")?;
        let grids = detector.filter(|_| geometry.is_none()).map(|detector| detector.calorimeter.grids());
        let grids = grids.unwrap_or_default();
        let centres = geometry.as_ref().map_or_else(|| Ok(centres_of(&grids)), listed_centres)?;
        let cells = match Table::find(places, "calo_cells")?.filter(|_| !centres.is_empty()) {
            Some(table) => cells_of(&table, &first_events, &centres, notes)?,
            None => {
                notes.push(
                    "The calorimeter's cells cannot be drawn without the frame (`--frame`) and its geometry."
                        .into(),
                );
                Vec::new()
            }
        };
        let is_plane = !grids.is_empty() && grids.iter().all(CaloGrid::is_plane);
        Ok(Some(Self { deposits, first_events, all_events: events.len(), cells, is_plane }))
    }
}

/// By `cell_id`.
type Centres = HashMap<i64, [f32; 3]>;

fn centres_of(grids: &[CaloGrid]) -> Centres {
    let places = grids.iter().flat_map(|grid| grid.places().map(move |place| (grid, place)));
    places.map(|(grid, place)| (grid.id(place).into(), grid.centre(place).map(|cm| cm as f32))).collect()
}

fn listed_centres(geometry: &Table) -> Result<Centres> {
    let centres = geometry.numbers(["x", "y", "z"], |centre| centre.map(|cm| cm as f32))?;
    Ok(geometry.integers("cell_id")?.into_iter().zip(centres).collect())
}

fn cells_of(table: &Table, events: &[i64], centres: &Centres, notes: &mut Vec<String>) -> Result<Vec<Cell>> {
    let cells = table.rows(&["cell_id", "energy"], &["event"], |batch| {
        let (ids, energies) = (batch.integers("cell_id", ANY, "")?, batch.nullable("energy")?);
        let kept = events_of(batch)?.into_iter().enumerate().filter(|(_, event)| events.contains(event));
        let cell = |(at, event): (usize, i64)| {
            let energy = energies[at].filter(|energy| energy.is_finite()).unwrap_or(0.0) as f32;
            Some(Cell { event, position: *centres.get(&ids[at])?, energy })
        };
        Ok(kept.map(cell).collect())
    })?;
    let strangers = cells.iter().filter(|cell| cell.is_none()).count();
    notes.extend(
        (strangers > 0).then(|| format!("{strangers} cells are not in the geometry, and are not drawn.")),
    );
    Ok(cells.into_iter().flatten().collect())
}
