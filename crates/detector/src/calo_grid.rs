//! Where a regular calorimeter's cells are. Lengths are in cm.

use std::f64::consts::TAU;

use crate::Calorimeter;
use crate::calorimeter::TURN_TOLERANCE;

/// Edges within this share of the narrower cell's width coincide, as they are typed rounded.
const EDGE_TOLERANCE: f64 = 0.01;

/// Where the centres of a grid's cells lie.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CaloSurface {
    /// At this radius, in eta and phi.
    Barrel(f64),
    /// At this z, in eta and phi.
    EndCap(f64),
    /// At this z, in x and y.
    Plane(f64),
}

/// Equal cells along one coordinate.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CaloAxis {
    /// The first one's lower edge.
    pub start: f64,
    /// Of each.
    pub width: f64,
    /// How many.
    pub cells: u32,
    is_azimuth: bool,
}

/// A grid of a detector file, or its mirror image. Its cells are numbered along the second axis first.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CaloGrid {
    /// Of its description in [`Calorimeter::layers`].
    pub place: usize,
    /// Its layer's number.
    pub layer: u32,
    /// The id of its first cell.
    pub first: u32,
    /// Where it lies.
    pub surface: CaloSurface,
    /// Eta and phi, or x and y.
    pub axes: [CaloAxis; 2],
    /// In radius, or else in z.
    pub thickness: f64,
    /// Whether it is the mirror image.
    pub is_image: bool,
}

impl Calorimeter {
    /// Its grids, in the order of their cells' ids. The description must be valid.
    pub fn grids(&self) -> Vec<CaloGrid> {
        let (mut grids, mut first) = (Vec::new(), 0);
        for (place, layer) in self.layers.iter().enumerate() {
            for &sign in &[1.0, -1.0][..1 + usize::from(layer.mirror)] {
                let axis = |axis: usize, [low, high]: [f64; 2], is_azimuth: bool| {
                    let is_closed = is_azimuth && high - low > TAU - f64::from(TURN_TOLERANCE);
                    let (length, cells) =
                        (if is_closed { TAU } else { (high - low).abs() }, layer.cells[axis]);
                    CaloAxis { start: low.min(high), width: length / f64::from(cells), cells, is_azimuth }
                };
                let range =
                    |given: Option<[f32; 2]>| given.map_or([-0.5 * TAU, 0.5 * TAU], |r| r.map(f64::from));
                let z = sign * f64::from(layer.z.unwrap_or(0.0));
                let (surface, axes) = match layer.eta {
                    Some(_) => (
                        layer.radius.map_or(CaloSurface::EndCap(z), |r| CaloSurface::Barrel(r.into())),
                        [
                            axis(0, range(layer.eta).map(|eta| sign * eta), false),
                            axis(1, range(layer.phi), true),
                        ],
                    ),
                    None => (
                        CaloSurface::Plane(z),
                        [axis(0, range(layer.x), false), axis(1, range(layer.y), false)],
                    ),
                };
                let (number, thickness) = (layer.layer.unwrap_or(place as u32), layer.thickness.into());
                grids.push(CaloGrid {
                    place,
                    layer: number,
                    first,
                    surface,
                    axes,
                    thickness,
                    is_image: sign < 0.0,
                });
                first += layer.cells[0] * layer.cells[1];
            }
        }
        grids
    }
}

impl CaloAxis {
    /// The coordinate that lies so many cells from the start.
    pub fn at(&self, cells: f64) -> f64 {
        self.start + self.width * cells
    }

    /// The cell that holds a coordinate.
    pub fn cell_at(&self, coordinate: f64) -> Option<u32> {
        let offset = coordinate - self.start;
        let cell = if self.is_azimuth { offset.rem_euclid(TAU) } else { offset } / self.width;
        (0.0..f64::from(self.cells)).contains(&cell).then_some(cell as u32)
    }

    /// The cells that overlap `cells` of another axis and, if `or_touch`, those that share an edge with them.
    pub fn cells_near(
        &self,
        other: &Self,
        cells: std::ops::Range<u32>,
        or_touch: bool,
    ) -> impl Iterator<Item = u32> + Clone + use<> {
        let margin = EDGE_TOLERANCE * self.width.min(other.width) * if or_touch { 1.0 } else { -1.0 };
        let (low, high) = (other.at(cells.start.into()) - margin, other.at(cells.end.into()) + margin);
        let turns = if self.is_azimuth { ((low - self.start) / TAU).floor() } else { 0.0 };
        let within = |turns: f64| {
            let place = |edge: f64| (edge - turns * TAU - self.start) / self.width;
            place(low).floor() as u32..(place(high).ceil() as u32).min(self.cells)
        };
        within(turns).chain(if self.is_azimuth { within(turns + 1.0) } else { 0..0 })
    }
}

impl CaloGrid {
    /// The id of the cell with these places along the axes.
    pub fn id(&self, [first, second]: [u32; 2]) -> u32 {
        self.first + first * self.axes[1].cells + second
    }

    /// The places of all its cells, by rising id.
    pub fn places(&self) -> impl Iterator<Item = [u32; 2]> + use<> {
        let [rows, columns] = self.axes.map(|axis| axis.cells);
        (0..rows).flat_map(move |row| (0..columns).map(move |column| [row, column]))
    }

    /// A cell's centre.
    pub fn centre(&self, place: [u32; 2]) -> [f64; 3] {
        let [u, v] = [0, 1].map(|axis| self.axes[axis].at(f64::from(place[axis]) + 0.5));
        let (radius, z) = match self.surface {
            CaloSurface::Barrel(radius) => (radius, radius * libm::sinh(u)),
            CaloSurface::EndCap(z) => (z / libm::sinh(u), z),
            CaloSurface::Plane(z) => return [u, v, z],
        };
        [radius * libm::cos(v), radius * libm::sin(v), z]
    }

    /// That of each cell with this place along the first axis, in cm³.
    pub fn volume(&self, row: u32) -> f64 {
        let [low, high] = [row, row + 1].map(|edge| libm::sinh(self.axes[0].at(edge.into())));
        let width = match self.surface {
            CaloSurface::Barrel(radius) => radius * radius * (high - low),
            CaloSurface::EndCap(z) => 0.5 * z * z * (1.0 / (low * low) - 1.0 / (high * high)).abs(),
            CaloSurface::Plane(_) => self.axes[0].width,
        };
        width * self.axes[1].width * self.thickness
    }

    /// The id of the cell at these coordinates along the axes.
    pub fn cell_at(&self, [u, v]: [f64; 2]) -> Option<u32> {
        Some(self.id([self.axes[0].cell_at(u)?, self.axes[1].cell_at(v)?]))
    }

    /// Whether it has coordinates x and y, and not eta and phi.
    pub fn is_plane(&self) -> bool {
        matches!(self.surface, CaloSurface::Plane(_))
    }

    /// Whether some of their cells overlap, seen from the front, or share an edge or a corner.
    pub fn touches(&self, other: &Self) -> bool {
        self.meets(other, true)
    }

    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        self.meets(other, false)
    }

    /// Whether both are planes, and z = 0 parts them as it does two end caps. It does not part a stack that runs
    /// through it with no gap wider than a plane.
    pub fn is_opposite(&self, other: &Self) -> bool {
        let (CaloSurface::Plane(z), CaloSurface::Plane(other_z)) = (self.surface, other.surface) else {
            return false;
        };
        let gap = (z - other_z).abs() - 0.5 * (self.thickness + other.thickness);
        let is_stack = !self.is_image
            && !other.is_image
            && self.layer != other.layer
            && gap <= self.thickness.max(other.thickness);
        z * other_z < 0.0 && !is_stack
    }

    /// Planes meet only planes, and not those opposite.
    fn meets(&self, other: &Self, or_touch: bool) -> bool {
        let meet =
            |(own, other): (&CaloAxis, &CaloAxis)| own.cells_near(other, 0..other.cells, or_touch).next();
        self.is_plane() == other.is_plane()
            && !self.is_opposite(other)
            && self.axes.iter().zip(&other.axes).all(|axes| meet(axes).is_some())
    }
}
