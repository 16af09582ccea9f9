//! Why x, y, z hits do not lie where the detector is. Each guess is tried on a sample of them.

use std::f32::consts::{PI, TAU};

use driftline_detector::{Beam, PadRow, Shape, Silicon, SiliconLayer, Tpc};

use super::{percent, quantile, share};
use crate::config::{rounded, span};

pub(super) type Position = [f32; 3];

/// A guess is offered if it puts this share of the hits on the detector.
const CONVINCING: f32 = 0.8;
/// Points that scatter more about their rows' centres, in pad heights, may be of other rows.
const LOOSE: f32 = 0.17;
/// Angles that are tried for the first sector, in a full turn.
const ANGLES: u32 = 1440;
/// The most sectors, and the most points, that each angle is tried with.
const MOST_SECTORS: u32 = 36;
const FEW_POINTS: usize = 128;

/// A change of the hits, and what it would mean if it helped.
const GUESSES: [(f32, [usize; 3], &str); 8] = [
    (0.1, [0, 1, 2], "if divided by 10: the hits seem to be in mm, where cm are needed"),
    (10.0, [0, 1, 2], "if multiplied by 10: the detector file seems to be in mm, where cm are needed"),
    (100.0, [0, 1, 2], "if multiplied by 100: the hits seem to be in metres, where cm are needed"),
    (0.01, [0, 1, 2], "if divided by 100: the detector file seems to be in metres, where cm are needed"),
    (1e-4, [0, 1, 2], "if divided by 10000: the hits seem to be in µm, where cm are needed"),
    (1.0, [2, 1, 0], "with x and z exchanged: z must be the axis of the field and the drift"),
    (1.0, [0, 2, 1], "with y and z exchanged: z must be the axis of the field and the drift"),
    (1.0, [1, 0, 2], "with x and y exchanged: the rows of a plane follow each other along x"),
];

/// The guess that puts most hits on the detector, if it convinces and leaves far fewer off it.
fn best_guess(hits: &[Position], holds: impl Fn(Position) -> bool) -> Option<String> {
    let tried = GUESSES.map(|(scale, axes, meaning)| {
        (share(hits, |hit| holds(axes.map(|axis| scale * hit[axis]))), meaning)
    });
    let (fitting, meaning) = tried.into_iter().min_by(|a, b| b.0.total_cmp(&a.0))?;
    let missing = 1.0 - share(hits, |&hit| holds(hit));
    (fitting >= CONVINCING && 1.0 - fitting < 0.25 * missing)
        .then(|| format!("{} would fit {meaning}", percent(fitting)))
}

/// Where all but a few strays lie.
fn reach(hits: &[Position], coordinate: impl Fn(&Position) -> f32) -> String {
    span([0.01, 0.99].map(|part| quantile(hits.iter().map(&coordinate), part)))
}

fn radius(&[x, y, _]: &Position) -> f32 {
    x.hypot(y)
}

/// Pad rows in one layout of sectors.
#[derive(Clone, Copy)]
struct Rows<'a> {
    rows: &'a [PadRow],
    shape: Shape,
    sectors: u32,
    first_angle: f32,
}

impl<'a> Rows<'a> {
    fn new(tpc: &Tpc, rows: &'a [PadRow]) -> Self {
        Self { rows, shape: tpc.shape, sectors: tpc.sectors, first_angle: tpc.first_sector_angle }
    }

    /// A point's x and y in its sector.
    fn local(&self, point: &Position) -> (f32, f32) {
        if self.shape == Shape::Cylindrical {
            return (radius(point), 0.0);
        }
        let width = TAU / self.sectors as f32;
        let angle =
            (point[1].atan2(point[0]) - self.first_angle + 0.5 * width).rem_euclid(width) - 0.5 * width;
        (radius(point) * angle.cos(), radius(point) * angle.sin())
    }

    /// The rows on either side of a depth.
    fn around(&self, x: f32) -> impl Iterator<Item = &PadRow> {
        let next = self.rows.partition_point(|row| row.x < x);
        self.rows[next.saturating_sub(1)..self.rows.len().min(next + 1)].iter()
    }

    fn holds(&self, point: &Position) -> bool {
        let (x, y) = self.local(point);
        self.around(x).any(|row| {
            let is_beside = self.shape == Shape::Plane && y.abs() > row.half_length() + 2.0 * row.pad_width;
            (x - row.x).abs() <= row.pad_height && !is_beside
        })
    }

    /// The points' mean distance from a row's centre, in pad heights: 0.25 or more if they ignore the rows.
    fn scatter(&self, points: &[Position]) -> f32 {
        let distance = |point| {
            let (x, _) = self.local(point);
            self.around(x).map(|row| (x - row.x).abs() / row.pad_height).fold(0.5, f32::min)
        };
        points.iter().map(distance).sum::<f32>() / points.len() as f32
    }
}

/// A change of units or axes that puts nearly all points on a row.
pub(super) fn onto_rows(tpc: &Tpc, points: &[Position]) -> Option<String> {
    let pad_rows = tpc.pad_rows();
    best_guess(points, |point| Rows::new(tpc, &pad_rows).holds(&point))
}

/// Why many points lie on no row.
pub(super) fn off_rows(tpc: &Tpc, points: &[Position]) -> String {
    let pad_rows = tpc.pad_rows();
    let rows = Rows::new(tpc, &pad_rows);
    onto_rows(tpc, points).unwrap_or_else(|| {
        let (x, depths) =
            (reach(points, |point| rows.local(point).0), span(pad_rows.iter().map(|row| row.x)));
        let found = match tpc.shape {
            Shape::Plane => {
                let half = pad_rows.iter().map(PadRow::half_length).fold(0.0, f32::max);
                let y = reach(points, |point| rows.local(point).1);
                format!("x = {x} and y = {y} cm, but the rows at x = {depths} and y = ±{}", rounded(half))
            }
            _ => format!("{x} cm from the z axis, but the rows at {depths}"),
        };
        format!("they lie at {found} cm; check that it is the right detector, its [[tpc.rows]] and sectors, and the points' origin")
    })
}

/// Another layout of the sectors, if the points lie on its rows' centres and not on the detector's. Other
/// numbers of sectors are tried only if the search is to be `thorough`.
pub(super) fn other_layout(tpc: &Tpc, points: &[Position], thorough: bool) -> Option<String> {
    let pad_rows = tpc.pad_rows();
    let own = Rows::new(tpc, &pad_rows);
    let given = own.scatter(points);
    if tpc.shape == Shape::Plane || given < LOOSE {
        return None;
    }
    let few: Vec<_> = points.iter().copied().step_by(points.len().div_ceil(FEW_POINTS)).collect();
    let flat = (3..=MOST_SECTORS).filter(|&sectors| thorough || sectors == tpc.sectors).flat_map(|sectors| {
        let steps = (0..ANGLES.div_ceil(sectors)).map(|step| TAU * step as f32 / ANGLES as f32);
        let angles = steps.chain([PI / sectors as f32]);
        angles.map(move |first_angle| Rows { shape: Shape::Flat, sectors, first_angle, ..own })
    });
    let layouts = [Rows { shape: Shape::Cylindrical, ..own }].into_iter().chain(flat);
    let (_, best) =
        layouts.map(|layout| (layout.scatter(&few), layout)).min_by(|a, b| a.0.total_cmp(&b.0))?;
    let better = best.scatter(points);
    let angle = format!("tpc.first_sector_angle = {}", rounded(best.first_angle));
    let change = match best.shape {
        Shape::Cylindrical => "tpc.shape = \"cylindrical\"".to_owned(),
        _ if tpc.shape != Shape::Flat => {
            format!("tpc.shape = \"flat\", tpc.sectors = {} and {angle}", best.sectors)
        }
        _ if best.sectors != tpc.sectors => format!("tpc.sectors = {} and {angle}", best.sectors),
        _ => format!("the sectors rotated, to {angle}"),
    };
    (better < 0.6 * given.min(0.25)).then(|| {
        format!(
            "the TPC's points lie {given:.2} pad heights from their rows' centres on average, but {better:.2} with {change}"
        )
    })
}

/// If many points lie well outside the drift volume.
pub(super) fn beyond_drift(tpc: &Tpc, points: &[Position]) -> Option<String> {
    let (from, to) = (if tpc.sides == 2 { -tpc.drift_length } else { 0.0 }, tpc.drift_length);
    let outside = share(points, |point| !(from - 0.1 * to..1.1 * to).contains(&point[2]));
    (outside > 0.1).then(|| {
        format!(
            "{} of the TPC's points lie outside the drift volume, which spans z = {from} to {to} cm, while they \
             span {} cm; check the unit and origin of z, tpc.drift_length and tpc.sides",
            percent(outside),
            reach(points, |point| point[2])
        )
    })
}

/// If the innermost silicon hits are not centred on the collisions.
pub(super) fn off_centre(beam: &Beam, hits: &[Position]) -> Option<String> {
    let inner = quantile(hits.iter().map(radius), 0.2);
    let centre = quantile(hits.iter().filter(|hit| radius(hit) <= inner).map(|hit| hit[2]), 0.5);
    ((centre - beam.z).abs() > 2.0 * beam.sigma_z + inner).then(|| {
        format!(
            "the innermost are centred on z = {centre:.0} cm, but beam.z = {} cm; check it, and the origin of z",
            beam.z
        )
    })
}

fn is_on_layer(layer: &SiliconLayer, hit: &Position) -> bool {
    let (across, along) = if layer.is_disc() { (hit[2], radius(hit)) } else { (radius(hit), hit[2]) };
    let ([from, to], slack) = (layer.extent(), 0.1 + 0.01 * layer.position().abs() + layer.depth);
    (across - layer.position()).abs() < layer.depth + slack && (from - slack..to + slack).contains(&along)
}

/// A numbering, or a change of units or axes, that puts nearly all silicon hits on their layer.
pub(super) fn onto_layers(silicon: &Silicon, hits: &[Position], names_layers: bool) -> Option<String> {
    let holds = |hit: Position| silicon.layers.iter().any(|layer| is_on_layer(layer, &hit));
    if names_layers && share(hits, |&hit| holds(hit)) >= CONVINCING {
        let cause =
            "they lie on other layers than their `layer` says, which counts [[silicon.layers]] from 0";
        return Some(cause.into());
    }
    best_guess(hits, holds)
}

/// Where the silicon hits lie, and where the layers are.
pub(super) fn off_layers(silicon: &Silicon, hits: &[Position]) -> String {
    let parts = [(false, "cylinders at r"), (true, "discs at z")].into_iter().filter_map(|(discs, what)| {
        let layers = silicon.layers.iter().filter(|layer| layer.is_disc() == discs);
        let positions: Vec<_> = layers.map(SiliconLayer::position).collect();
        (!positions.is_empty()).then(|| format!("{what} = {} cm", span(positions)))
    });
    format!(
        "they lie at r = {} and z = {} cm, and the {}; check the geometry in [[silicon.layers]], with each \
         layer's range and `depth`",
        reach(hits, radius),
        reach(hits, |hit| hit[2]),
        parts.collect::<Vec<_>>().join(" and the ")
    )
}
