//! Puts each hit on its layer, and lays out the grids.

use std::f32::consts::TAU;

use bytemuck::Zeroable;
use driftline_kernel::math::{clamp, from_rising_bits, max, rising_bits, square};
use driftline_kernel::{In, Scatter, kernel};
use driftline_track::{NONE, Pose};

use super::grid::{FULL_BEARING, Grid, Hit, Origin};
use crate::RawHit;
use crate::surfaces::{DISC, Geometry, Layout, PLANE, Surface};
use crate::tallies::OFF_LAYERS;

/// How far beyond a layer's stated size its hits may lie: in cm, and as a share of its position.
const TOLERANCE: f32 = 0.1;
const TOLERANCE_SHARE: f32 = 0.01;
/// A hit's stated error is kept between these, in cm.
const LEAST_ERROR: f32 = 1e-5;
const MOST_ERROR: f32 = 100.0;

/// A layer's emptiest part is taken to have this many times the mean room, unless it has too few hits to tell.
const SPARSEST: f32 = 3.0;
const FEW_HITS: u32 = 64;
const ENDLESS_ROOM: f32 = 1e12;

/// Words that describe a grid's hits: their number, then the greatest of each coordinate, of its
/// negative, and of each variance.
pub const SURVEY_WORDS: u32 = 7;

impl Surface {
    /// How far a point lies outside the layer's volume, in cm; negative within.
    #[inline(always)]
    fn distance(&self, point: [f32; 3]) -> f32 {
        let (across, along) = self.coordinates(point[0], point[1], point[2]);
        max((across - self.position).abs() - self.depth, max(self.from - along, along - self.to))
    }
}

impl Geometry<'_> {
    #[inline(always)]
    fn turned(&self, point: [f32; 3]) -> [f32; 3] {
        if self.layout.telescope == 1 { [point[2], point[0], point[1]] } else { point }
    }

    /// The first layer that holds a point, or else the nearest.
    #[inline(always)]
    fn locate(&self, point: [f32; 3]) -> u32 {
        let (mut nearest, mut least) = (0, f32::INFINITY);
        for number in 0..self.layout.surfaces {
            let surface = self.surfaces.at(number);
            let distance = surface.distance(point);
            if surface.is_active() && distance < least {
                nearest = number;
                least = distance;
            }
            if least < 0.0 {
                break;
            }
        }
        nearest
    }
}

#[inline(always)]
fn variance_of(sigma: f32, typical: f32) -> f32 {
    if sigma > 0.0 { square(clamp(sigma, LEAST_ERROR, MOST_ERROR)) } else { typical }
}

/// One thread a hit: aligns it. One that lies on no layer gets no room, and the nearest layer's errors.
#[kernel]
pub fn place_hits(
    row: u32,
    layout: Layout,
    surfaces: In<Surface>,
    surface_of_layer: In<u32>,
    poses: In<Pose>,
    raw: In<RawHit>,
    group_of: In<u32>,
    hit: &mut Hit,
    origin: &mut Origin,
    surveys: Scatter<u32>,
    tallies: Scatter<u32>,
) {
    let (geometry, given) = (Geometry { layout, surfaces }, raw.at(row));
    let point = geometry.turned([given.x, given.y, given.z]);
    let named = given.layer < surface_of_layer.len();
    let number = if named { surface_of_layer.at(given.layer) } else { geometry.locate(point) };
    let surface = surfaces.at(number);
    let [x, y, z] = geometry.turned(poses.at(surface.layer).moved(given.x, given.y, given.z));
    let variances =
        [variance_of(given.sigma_u, surface.variances[0]), variance_of(given.sigma_v, surface.variances[1])];
    let grid = group_of.at(row) * layout.surfaces + number;
    let near = surface.distance([x, y, z])
        < TOLERANCE_SHARE.mul_add(surface.position.abs(), TOLERANCE + surface.depth);
    let usable = near && (named || given.layer == NONE);
    *hit = Hit { x, y, z, room: if usable { 1.0 } else { 0.0 } };
    *origin = Origin { variances, row, grid };
    if !usable {
        tallies.add(OFF_LAYERS, 1);
        return;
    }
    let (chart, survey) = (surface.chart(x, y, z), grid * SURVEY_WORDS);
    surveys.add(survey, 1);
    let extremes = [chart[0], chart[1], -chart[0], -chart[1], variances[0], variances[1]];
    for word in 0..6 {
        // Most hits set no record, and a read is far cheaper than a contended atomic.
        if rising_bits(extremes[word]) > surveys.get(survey + 1 + word as u32) {
            surveys.max(survey + 1 + word as u32, rising_bits(extremes[word]));
        }
    }
}

/// One thread a grid: gives it one to two cells a hit. Its columns are narrow, since a pair's window is.
#[kernel]
pub fn size_grids(index: u32, surfaces: In<Surface>, surveys: In<u32>, grid: &mut Grid, cells: &mut u32) {
    let (survey, surface) = (index * SURVEY_WORDS, surfaces.at(index % surfaces.len()));
    let (count, plane) = (surveys.at(survey), surface.kind == PLANE);
    *grid = Grid::zeroed();
    *cells = 0;
    if count == 0 {
        return;
    }
    let mut extremes = [0.0; 6];
    for word in 0..6 {
        extremes[word] = from_rising_bits(surveys.at(survey + 1 + word as u32));
    }
    let bits = 32 - count.leading_zeros();
    let column_bits = ((bits + if plane { 0 } else { 3 }) / 2).min(bits);
    let (columns, bins) = (1 << column_bits, 1 << (bits - column_bits));
    let low = [if plane { -extremes[2] } else { 0.0 }, -extremes[3]];
    let width = if plane { 1.001 * (extremes[0] - low[0]) + TOLERANCE } else { FULL_BEARING };
    let length = 1.001 * (extremes[1] - low[1]) + TOLERANCE;
    let scale = [columns as f32 / width, bins as f32 / length];
    let around =
        if plane { width } else { TAU * if surface.kind == DISC { extremes[1] } else { surface.position } };
    let room = if count < FEW_HITS { ENDLESS_ROOM } else { SPARSEST * around * length / count as f32 };
    *grid = Grid { columns, bins, low, scale, room, variances: [extremes[4], extremes[5]], ..*grid };
    *cells = columns * bins;
}

/// One thread a grid.
#[kernel]
pub fn place_grids(index: u32, first_cells: In<u32>, grid: &mut Grid) {
    grid.first_cell = first_cells.at(index);
}
