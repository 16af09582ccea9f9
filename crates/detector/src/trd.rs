//! What a detector file says of a transition radiation detector, as far as tracking goes.

use std::f64::consts::TAU;

use serde::{Deserialize, Serialize};

use crate::{Invalid, MAX_SECTORS, within};

/// The most layers of a TRD.
pub const MAX_TRD_LAYERS: u32 = 8;
const MAX_STACKS: usize = 64;
/// A chamber's gases, plastics and circuit boards have about this radiation length, in g/cm².
const RADIATION_LENGTH: f32 = 35.0;

/// Layers of flat chambers in sectors around the z axis. A chamber reports tracklets: short straight
/// pieces of track, with the time of the collision that triggered it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Trd {
    /// Sectors around the z axis.
    pub sectors: u32,
    /// Azimuth of the centre line of the first sector, in radians.
    pub first_sector_angle: f32,
    /// The error of a tracklet's y is hypot(first, second × slope), in cm.
    pub resolution: [f32; 2],
    /// The error of its slope is hypot(first, second × slope).
    pub slope_resolution: [f32; 2],
    /// The steepest slope dy/dx that gives a tracklet.
    pub max_slope: f32,
    /// The share of the tracks through a pad row that leave a tracklet.
    pub efficiency: f32,
    /// Dead length between two stacks, in cm.
    pub stack_gap: f32,
    /// From the inside out. Their place in this list is a tracklet's `layer`.
    pub layers: Vec<TrdLayer>,
}

/// One layer of each sector: stacks of pad rows, side by side along z and centred on z = 0.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TrdLayer {
    /// Local x of its tracklets, in cm. Required.
    pub x: f32,
    /// Half its extent in local y, in cm. Default: the sector's.
    pub half_width: Option<f32>,
    /// Pad rows in each stack, by rising z. Required.
    pub rows: Vec<u32>,
    /// The extent of a pad row along z in each stack, in cm. Required.
    pub pad_lengths: Vec<f32>,
    /// The extent of each stack's first and last row, in cm. Default: as the others.
    pub end_pad_lengths: Option<Vec<f32>>,
    /// Tilt of the pads, in radians. A tracklet's y is too high by tan(tilt) × (its row's centre - the track's z).
    pub tilt: f32,
    /// Thickness at normal incidence, in radiation lengths.
    pub x_over_x0: f32,
    /// Thickness times density, in g/cm². Default: 35 for each radiation length.
    pub areal_density: Option<f32>,
    /// Added to its tracklets' global x, y and z, after the rotation, in cm.
    pub shift: [f32; 3],
    /// Turns its tracklets about the global x, then y, then z axis, in radians.
    pub rotation: [f32; 3],
}

impl Default for Trd {
    fn default() -> Self {
        Self {
            sectors: 18,
            first_sector_angle: 0.0,
            resolution: [0.04, 0.1],
            slope_resolution: [0.015, 0.08],
            max_slope: 1.0,
            efficiency: 0.9,
            stack_gap: 0.0,
            layers: Vec::new(),
        }
    }
}

impl Trd {
    /// Azimuth of a sector's centre line, in radians.
    pub fn sector_angle(&self, sector: u32) -> f64 {
        f64::from(self.first_sector_angle) + TAU * f64::from(sector) / f64::from(self.sectors)
    }

    /// Half a layer's extent in local y, in cm.
    pub fn half_width(&self, layer: &TrdLayer) -> f32 {
        layer.half_width.unwrap_or(layer.x * libm::tan(0.5 * TAU / f64::from(self.sectors)) as f32)
    }

    /// The least and greatest z of each of a layer's pad rows, rising, in cm.
    pub fn pad_rows(&self, layer: &TrdLayer) -> Vec<[f32; 2]> {
        let ends = layer.end_pad_lengths.as_ref().unwrap_or(&layer.pad_lengths);
        let (mut rows, mut z) = (Vec::new(), 0.0);
        for (stack, &count) in layer.rows.iter().enumerate() {
            for row in 0..count {
                let length = if row == 0 || row == count - 1 { ends } else { &layer.pad_lengths }[stack];
                rows.push([z, z + length]);
                z += length;
            }
            z += self.stack_gap;
        }
        rows.iter().map(|edges| edges.map(|edge| edge - 0.5 * (z - self.stack_gap))).collect()
    }

    pub(crate) fn validate(&self) -> Result<(), Invalid> {
        within("trd.sectors", self.sectors, 4..=MAX_SECTORS)?;
        within("trd.first_sector_angle", self.first_sector_angle, -6.3..=6.3)?;
        for (key, [least, rise]) in
            [("resolution", self.resolution), ("slope_resolution", self.slope_resolution)]
        {
            within(&format!("trd.{key}.0"), least, 1e-4..=10.0)?;
            within(&format!("trd.{key}.1"), rise, 0.0..=10.0)?;
        }
        within("trd.max_slope", self.max_slope, 0.01..=10.0)?;
        within("trd.efficiency", self.efficiency, 0.0..=1.0)?;
        within("trd.stack_gap", self.stack_gap, 0.0..=1000.0)?;
        if self.layers.len() > MAX_TRD_LAYERS as usize {
            let reason = format!("{} layers exceed the limit of {MAX_TRD_LAYERS}", self.layers.len());
            return Err(Invalid { key: "trd.layers".into(), reason });
        }
        let mut least_x = 1.0;
        for (at, layer) in self.layers.iter().enumerate() {
            layer.validate(&|name| format!("trd.layers.{at}.{name}"), least_x)?;
            least_x = layer.x + 0.1;
        }
        Ok(())
    }
}

impl TrdLayer {
    /// In g/cm².
    pub fn areal_density(&self) -> f32 {
        self.areal_density.unwrap_or(self.x_over_x0 * RADIATION_LENGTH)
    }

    fn validate(&self, key: &dyn Fn(&str) -> String, least_x: f32) -> Result<(), Invalid> {
        within(&key("x"), self.x, least_x..=1e4)?;
        self.half_width.map_or(Ok(()), |half| within(&key("half_width"), half, 0.1..=1e4))?;
        let stacks = self.rows.len();
        if !(1..=MAX_STACKS).contains(&stacks) {
            let reason = format!("lists the pad rows of {stacks} stacks: there must be 1 to {MAX_STACKS}");
            return Err(Invalid { key: key("rows"), reason });
        }
        self.rows.iter().try_for_each(|&rows| within(&key("rows"), rows, 1..=1024))?;
        let ends = self.end_pad_lengths.as_ref().unwrap_or(&self.pad_lengths);
        for (name, lengths) in [("pad_lengths", &self.pad_lengths), ("end_pad_lengths", ends)] {
            if lengths.len() != stacks {
                let reason = format!("lists {} lengths for the {stacks} stacks in `rows`", lengths.len());
                return Err(Invalid { key: key(name), reason });
            }
            lengths.iter().try_for_each(|&length| within(&key(name), length, 0.01..=1000.0))?;
        }
        within(&key("tilt"), self.tilt, -0.5..=0.5)?;
        within(&key("x_over_x0"), self.x_over_x0, 0.0..=10.0)?;
        within(&key("areal_density"), self.areal_density(), 0.0..=1000.0)?;
        (0..3).try_for_each(|axis| {
            within(&key(&format!("shift.{axis}")), self.shift[axis], -10.0..=10.0)?;
            within(&key(&format!("rotation.{axis}")), self.rotation[axis], -0.1..=0.1)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn two_stacks() -> Trd {
        let layer = TrdLayer {
            x: 300.0,
            rows: vec![3, 1],
            pad_lengths: vec![9.0, 5.0],
            end_pad_lengths: Some(vec![8.0, 5.0]),
            ..TrdLayer::default()
        };
        Trd { stack_gap: 4.0, layers: vec![layer.clone(), TrdLayer { x: 310.0, ..layer }], ..Trd::default() }
    }

    #[test]
    fn stacks_lie_side_by_side_around_zero() {
        let trd = two_stacks();
        assert_eq!(trd.validate(), Ok(()));
        assert_eq!(trd.pad_rows(&trd.layers[0]), [[-17.0, -9.0], [-9.0, 0.0], [0.0, 8.0], [12.0, 17.0]]);
    }

    #[test]
    fn faults_are_named() {
        type Fault = (fn(&mut Trd), &'static str);
        let faults: [Fault; 6] = [
            (|trd| trd.resolution[0] = 0.0, "trd.resolution.0"),
            (|trd| trd.layers[1].x = 290.0, "trd.layers.1.x"),
            (|trd| trd.layers[0].rows.clear(), "trd.layers.0.rows"),
            (|trd| trd.layers[0].pad_lengths.push(1.0), "trd.layers.0.pad_lengths"),
            (|trd| trd.layers[1].shift[2] = f32::NAN, "trd.layers.1.shift.2"),
            (|trd| trd.layers.resize(9, TrdLayer::default()), "trd.layers"),
        ];
        for (spoil, key) in faults {
            let mut trd = two_stacks();
            spoil(&mut trd);
            assert_eq!(trd.validate().unwrap_err().key, key);
        }
    }
}
