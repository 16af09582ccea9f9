//! Where on a layer a track's tracklet may lie.

use driftline_kernel::math::{atan2, min, square};
use driftline_kernel::{In, lower_bound};
use driftline_track::{Matter, Response, State};

use crate::geometry::{Plane, Sectors, Stub};
use crate::index::{AZIMUTH_BITS, AZIMUTH_STEPS, azimuth_steps};

/// A road that holds more tracklets of one trigger is narrowed.
const MAX_CANDIDATES: u32 = 256;
/// A track may seem this much steeper than the steepest tracklet, and still leave one.
const SLOPE_ALLOWANCE: f32 = 1.3;

/// The detector and a frame's tracklets.
#[derive(Clone, Copy)]
pub struct Chambers<'a> {
    pub sectors: Sectors,
    pub planes: In<'a, Plane>,
    pub matter: Matter<'a>,
    pub starts: In<'a, u32>,
    pub keys: In<'a, u32>,
    pub stubs: In<'a, Stub>,
}

/// A patch of one layer.
#[derive(Clone, Copy, Default)]
pub struct Road {
    /// In steps of a key.
    pub azimuth: u32,
    pub half_width: u32,
    /// In cm. It bounds the centres of pad rows.
    pub z: f32,
    pub half_length: f32,
}

/// The tracklets in a road's azimuths: one run of the index, and another beyond the seam at azimuth 0.
#[derive(Clone, Copy)]
pub struct Candidates {
    first: u32,
    before_seam: u32,
    layer_start: u32,
    pub count: u32,
    pub narrowed: bool,
}

impl Candidates {
    /// The place in the index of one of them.
    #[inline(always)]
    pub fn place(&self, number: u32) -> u32 {
        if number < self.before_seam {
            self.first + number
        } else {
            self.layer_start + number - self.before_seam
        }
    }
}

impl Chambers<'_> {
    /// The state on a layer and its road of `sigmas` errors, unless the track turns back or is too steep.
    #[inline(always)]
    pub fn reach(&self, from: &State, response: Response, layer: u32, sigmas: f32) -> Option<(State, Road)> {
        let plane = self.planes.at(layer);
        let (step, slope) = self.sectors.step_to_layer(&from.helix, plane.x)?;
        if slope.abs() > SLOPE_ALLOWANCE * self.sectors.max_slope {
            return None;
        }
        let state = self.matter.carry(from, step, response, 1.0);
        let (helix, covariance) = (state.helix, state.covariance);
        let own = square(self.sectors.y_error) + square(self.sectors.y_error_per_slope * slope);
        let y_error = slope.mul_add(slope, 1.0).mul_add(covariance.u_u, own).sqrt();
        let half_pad = 0.5 * plane.longest_pad;
        let angle = sigmas.mul_add(y_error, half_pad * plane.tan_tilt.abs()) / plane.x;
        let z_error = square(helix.tan_lambda * slope).mul_add(covariance.u_u, covariance.z_z).sqrt();
        let road = Road {
            azimuth: azimuth_steps(atan2(helix.y, helix.x)),
            half_width: azimuth_steps(min(angle, 1.0)) + 1,
            z: helix.z,
            half_length: sigmas.mul_add(z_error, 2.0 * half_pad),
        };
        (angle + z_error).is_finite().then_some((state, road))
    }

    /// A trigger's tracklets at the azimuths of a road. Narrowing a crowded road, unlike cutting its list
    /// short, does not depend on the order of tracklets with equal keys.
    #[inline(always)]
    pub fn candidates(&self, trigger: u32, layer: u32, road: &Road) -> Candidates {
        let (start, end) = (self.starts.at(trigger), self.starts.at(trigger + 1));
        let (base, mut half) = (layer << AZIMUTH_BITS, road.half_width);
        loop {
            let low = (road.azimuth + AZIMUTH_STEPS - half) % AZIMUTH_STEPS;
            let high = low + 2 * half;
            let first = lower_bound(self.keys, start, end, base + low);
            let before_seam = lower_bound(self.keys, first, end, base + high.min(AZIMUTH_STEPS)) - first;
            let narrowed = half < road.half_width;
            let mut found = Candidates { first, before_seam, layer_start: 0, count: before_seam, narrowed };
            if high > AZIMUTH_STEPS {
                found.layer_start = lower_bound(self.keys, start, first, base);
                let beyond = lower_bound(self.keys, start, first, base + high - AZIMUTH_STEPS);
                found.count += beyond - found.layer_start;
            }
            if found.count <= MAX_CANDIDATES {
                return found;
            }
            half /= 2;
        }
    }
}
