//! Carries tracks to the beam line, and picks those that may come from a collision.

use bytemuck::{Pod, Zeroable};
use driftline_kernel::math::square;
use driftline_kernel::{In, Scatter, kernel};
use driftline_track::{Helix, Matter, Medium, Sheet, State, Trajectory};

use crate::tallies::{DISPLACED_TRACKS, UNSOUND_TRACKS, VAGUE_TRACKS};
use crate::when::When;

/// Single precision resolves no less, in cm².
const LEAST_VARIANCE: f32 = 1e-10;
/// No collision is further along the beam, in cm.
const FARTHEST_Z: f32 = 1e4;

/// The beam spot and the settings, as kernels take them. Lengths are in cm.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Rules {
    pub beam_x: f32,
    pub beam_y: f32,
    pub beam_z: f32,
    pub beam_xy_variance: f32,
    pub beam_z_variance: f32,
    pub beam_chi2: f32,
    pub max_z_variance: f32,
    pub outlier_chi2: f32,
    /// exp(-outlier_chi2 / 2).
    pub outlier_likelihood: f32,
    pub min_significance: f32,
    pub min_tracks: u32,
    pub attach_distance: f32,
    /// pT in GeV for a bending radius of 1 cm; 0 with no field.
    pub pt_per_radius: f32,
}

/// A track or a line at its closest approach to the beam line.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C, align(16))]
pub struct Ray {
    pub helix: Helix,
    pub u_u: f32,
    pub u_z: f32,
    pub z_z: f32,
    /// Rays of different groups are of different events or times.
    pub group: u32,
    /// Its place among the tracks, followed by the lines.
    pub source: u32,
    pub when: When,
}

impl Ray {
    /// The χ² of its distance from the beam line.
    #[inline(always)]
    pub fn beam_chi2(&self, rules: &Rules) -> f32 {
        square(self.helix.offset_of(rules.beam_x, rules.beam_y).1) / (self.u_u + rules.beam_xy_variance)
    }

    /// The variance of its z about its collision's, which may lie anywhere in the beam's width.
    #[inline(always)]
    pub fn z_variance(&self, rules: &Rules) -> f32 {
        square(self.helix.tan_lambda).mul_add(rules.beam_xy_variance, self.z_z)
    }
}

/// One of the tracks, followed by the lines.
#[inline(always)]
pub fn source_at(tracks: In<Trajectory>, lines: In<Trajectory>, source: u32) -> Trajectory {
    if source < tracks.len() { tracks.at(source) } else { lines.at(source - tracks.len()) }
}

/// A state at its closest approach to the beam line, with what the matter on the way does.
#[inline(always)]
pub fn at_beam(state: &State, matter: &Matter, rules: &Rules) -> State {
    let response = matter.medium.particle.response(&state.helix);
    matter.carry(state, state.helix.step_towards(rules.beam_x, rules.beam_y), response, 1.0)
}

/// Whether a state's numbers are finite, and its errors of position positive.
#[inline(always)]
pub fn has_place(state: &State) -> bool {
    let (helix, errors) = (state.helix, state.covariance);
    let sum = helix.x + helix.y + helix.z + helix.cos + helix.sin + helix.curvature + helix.tan_lambda;
    (sum + errors.u_u + errors.z_z + errors.phi_phi + errors.k_k + errors.t_t).is_finite()
        && errors.u_u > 0.0
        && errors.u_u * errors.z_z > square(errors.z_bend.u)
}

/// One item a track or a line.
#[kernel]
pub fn aim_rays(
    source: u32,
    rules: Rules,
    medium: Medium,
    sheets: In<Sheet>,
    tracks: In<Trajectory>,
    lines: In<Trajectory>,
    ray: &mut Ray,
    usable: &mut u32,
    counters: Scatter<u32>,
) {
    let (track, is_track) = (source_at(tracks, lines, source), source < tracks.len());
    let state = at_beam(&track.inner, &Matter { medium, sheets }, &rules);
    let aimed = Ray {
        helix: state.helix,
        u_u: state.covariance.u_u + LEAST_VARIANCE,
        u_z: state.covariance.z_bend.u,
        z_z: state.covariance.z_z + LEAST_VARIANCE,
        group: 0,
        source,
        when: When::default(),
    };
    let is_fitted = !is_track || (track.ndf > 0 && track.inner.covariance.is_sound());
    let fault = if !is_fitted || !has_place(&state) {
        Some(UNSOUND_TRACKS)
    } else if aimed.z_z > rules.max_z_variance || track.timing.drift != 0.0 {
        Some(VAGUE_TRACKS)
    } else if aimed.beam_chi2(&rules) < rules.beam_chi2 && aimed.helix.z.abs() < FARTHEST_Z {
        None
    } else {
        Some(DISPLACED_TRACKS)
    };
    *usable = u32::from(fault.is_none());
    *ray = if fault.is_none() { aimed } else { Ray::default() };
    if let Some(kind) = fault
        && is_track
    {
        counters.add(kind, 1);
    }
}
