//! The cells of a detector file's calorimeter, and their neighbours.

use driftline_detector::{CaloGrid, CaloSurface, Calorimeter};

use crate::geometry::MAX_PAIRS;
use crate::{Cell, Config, Geometry, GeometryError, MAX_NEIGHBOURS, MIN_VOLUME, Neighbours};

impl Geometry {
    /// Derives the neighbours of a valid description. A cell's place is its id.
    pub fn regular(calorimeter: &Calorimeter, config: &Config) -> Result<Self, GeometryError> {
        let (grids, mut pairs) = (calorimeter.grids(), Vec::new());
        for grid in &grids {
            let is_near = |other: &&CaloGrid| other.layer >= grid.layer && other.touches(grid);
            let mut near: Vec<_> = grids.iter().filter(is_near).collect();
            near.sort_by_key(|other| other.layer);
            let (beside, behind) = near.split_at(near.partition_point(|other| other.layer == grid.layer));
            for place in grid.places() {
                let (cell, before) = (grid.id(place), pairs.len());
                let reaches: &[_] = match config.neighbours {
                    Neighbours::Faces => &[[true, false], [false, true]],
                    _ => &[[true, true]],
                };
                for &or_touch in reaches {
                    pairs.extend(cells_near(grid, place, beside, or_touch).map(|other| [cell, other]));
                }
                // The next layer is the first that covers the cell, so a layer may end short of the others.
                let covers =
                    |layer: &&[&CaloGrid]| cells_near(grid, place, layer, [false; 2]).next().is_some();
                if config.neighbours >= Neighbours::All
                    && let Some(next) = behind.chunk_by(|a, b| a.layer == b.layer).find(covers)
                {
                    let others = cells_near(grid, place, next, [config.neighbours == Neighbours::Corners; 2]);
                    pairs.extend(others.flat_map(|other| [[cell, other], [other, cell]]));
                }
                if pairs.len() - before > 4 * MAX_NEIGHBOURS as usize {
                    return Err(GeometryError::Crowded(cell));
                } else if pairs.len() > MAX_PAIRS {
                    return Err(GeometryError::TooManyPairs);
                }
            }
        }
        Self::of_grids(calorimeter, &pairs, config)
    }

    /// The cells of a valid description, with the neighbours in `pairs`, as for [`Geometry::new`].
    pub fn of_grids(
        calorimeter: &Calorimeter,
        pairs: &[[u32; 2]],
        config: &Config,
    ) -> Result<Self, GeometryError> {
        let (mut cells, mut front) = (Vec::new(), [None::<f32>; 2]);
        for grid in calorimeter.grids() {
            cells.extend(grid.places().map(|place| Cell {
                layer: grid.layer as u8,
                position: grid.centre(place).map(|x| x as f32),
                noise: calorimeter.layers[grid.place].noise,
                volume: Some((grid.volume(place[0]) as f32).max(MIN_VOLUME)),
                is_bad: false,
            }));
            let (face, middle) = match grid.surface {
                CaloSurface::Barrel(radius) => (&mut front[0], radius),
                CaloSurface::EndCap(z) | CaloSurface::Plane(z) => (&mut front[1], z.abs()),
            };
            *face = Some(face.unwrap_or(f32::MAX).min((middle - 0.5 * grid.thickness).max(0.0) as f32));
        }
        let geometry = Self::new(cells, pairs, config)?;
        Ok(Self { front: [0, 1].map(|face| geometry.front[face].or(front[face])), ..geometry })
    }
}

/// The cells of `others` that overlap a cell of `grid` along each axis or, where `or_touch` says so, touch it.
fn cells_near(
    grid: &CaloGrid,
    place: [u32; 2],
    others: &[&CaloGrid],
    or_touch: [bool; 2],
) -> impl Iterator<Item = u32> {
    others.iter().flat_map(move |other| {
        let near = |axis: usize| {
            other.axes[axis].cells_near(&grid.axes[axis], place[axis]..place[axis] + 1, or_touch[axis])
        };
        let columns = near(1);
        near(0).flat_map(move |row| columns.clone().map(move |column| other.id([row, column])))
    })
}
