//! Carries a track from row to row, picking up the best hit in each.

use bytemuck::{Pod, Zeroable};
use driftline_kernel::math::{max, square};
use driftline_track::{Bend, Covariance, Helix, Hypothesis, Layer, Response, State};

use super::choice::{BLIND, Choice, SHADOW_GATES, Window};
use crate::geometry::{Axis, Crossing, Geometry, Row};
use crate::hits::index::{Hit, HitIndex, Origin};
use crate::pads::Pads;
use crate::records::NONE;

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct SearchCuts {
    /// Factor on the material, for particles heavier than assumed.
    pub material_scale: f32,
    /// The χ² within which a hit is taken.
    pub gate: f32,
    /// Prior variance of the curvature, in 1/cm²; 0 with no field.
    pub curvature_variance: f32,
    /// In 1/cm.
    pub max_curvature: f32,
    /// Of the angle to the rows' normal.
    pub min_cosine: f32,
    /// Variance of the position, in cm², at which a track that has no hit is given up.
    pub max_variance: f32,
    pub max_misses: u32,
    /// 1 if hits may lie between the pads of two sectors, as points do.
    pub off_pads: u32,
}

/// What a row held.
#[derive(Clone, Copy, PartialEq)]
pub enum Outcome {
    Found,
    Passed,
    Ended,
}

/// A track in the making.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Walk {
    /// At the last hit.
    pub state: State,
    pub hit: u32,
    pub hit_row: u32,
    hit_sector: u32,
    hit_shells: Layer,
    /// The row to look in next; past the last one if it has left either end.
    pub row: u32,
    pub sector: u32,
    pub volume: u32,
    /// 1 outward and -1 inward.
    pub sense: f32,
    response: Response,
    /// Since the last hit, in halves of a row.
    misses: u32,
    /// Since the last turn.
    pub hits: u32,
    pub chi2: f32,
    /// Of those hits, the ones right beside a hit of another track.
    pub shadows: u32,
}

impl Walk {
    /// Faces the other way, to look again from the row of the last hit. What it has learnt is
    /// weakened by `doubt`, as it will meet the same hits.
    #[inline(always)]
    pub fn turn_back(&mut self, doubt: f32) {
        self.state = self.state.reversed();
        self.state.covariance = self.state.covariance.plus(doubt - 1.0, &self.state.covariance);
        self.sense = -self.sense;
        self.row = self.hit_row;
        self.sector = self.hit_sector;
        self.misses = 0;
        self.hits = 0;
        self.chi2 = 0.0;
        self.shadows = 0;
    }

    /// Takes in the hit that was chosen in the next row.
    #[inline(always)]
    pub fn take(&mut self, row: &Row, sight: Sight, choice: Choice, hit: Hit) {
        let mut state = sight.state;
        let error = hit.error(row.error).spread(sight.ahead, sight.left, state.helix.tan_lambda);
        state.update(state.helix.residual(hit.x, hit.y, hit.z), state.spread_with(error).inverse());
        self.state = state;
        self.hit = choice.hit;
        self.hit_row = self.row;
        self.hit_sector = sight.window.sector;
        self.hit_shells = row.shells;
        self.misses = 0;
        self.hits += 1;
        self.shadows += choice.shadowed;
        self.chi2 += choice.chi2;
        self.leave_row(sight.window.sector);
    }

    #[inline(always)]
    fn leave_row(&mut self, sector: u32) {
        self.row = if self.sense > 0.0 { self.row + 1 } else { self.row.wrapping_sub(1) };
        self.sector = sector;
    }
}

/// A walk as it would arrive in its next row.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Sight {
    pub state: State,
    pub window: Window,
    /// The row's normal, along the track and to its left.
    ahead: f32,
    left: f32,
}

#[derive(Clone, Copy)]
pub struct Search<'a> {
    pub cuts: SearchCuts,
    pub particle: Hypothesis,
    pub geometry: Geometry<'a>,
    pub index: HitIndex<'a>,
    pub pads: Pads<'a>,
}

impl Search<'_> {
    /// An inward walk that has passed through `outer` and is now at `inner`.
    #[inline(always)]
    pub fn begin(&self, outer: Hit, inner: Hit, at: Origin) -> Walk {
        let (row, sector) = (u32::from(at.row), u32::from(at.sector));
        let pads = self.geometry.rows.at(row);
        let (dx, dy) = (inner.x - outer.x, inner.y - outer.y);
        let chord = max(dx.mul_add(dx, dy * dy).sqrt(), 1e-3);
        let scale = 1.0 / chord;
        let tan_lambda = (inner.z - outer.z) * scale;
        let helix = Helix {
            x: inner.x,
            y: inner.y,
            z: inner.z,
            cos: dx * scale,
            sin: dy * scale,
            curvature: 0.0,
            tan_lambda,
        };

        // Two points fix a chord; the direction at its end depends on the unknown curvature.
        let normal = self.geometry.normal(&pads, sector, inner.x, inner.y);
        let (ahead, left) = helix.components_of(normal.cos, normal.sin);
        let error = pads.error.spread(ahead, left, tan_lambda);
        let k_k = self.cuts.curvature_variance;
        let phi_phi = 2.0 * error.u_u * square(scale) + k_k * square(0.5 * chord);
        let diagonal = Covariance::diagonal(
            Bend { u: error.u_u, phi: phi_phi, k: k_k },
            error.z_z,
            2.0 * error.z_z * square(scale),
        );
        let covariance = Covariance {
            u_phi: error.u_u * scale,
            phi_k: 0.5 * chord * k_k,
            z_t: error.z_z * scale,
            ..diagonal
        };
        Walk {
            state: State { helix, covariance },
            hit: NONE,
            hit_row: row,
            hit_sector: sector,
            hit_shells: pads.shells,
            row: row.wrapping_sub(1),
            sector,
            volume: u32::from(at.volume),
            sense: -1.0,
            response: Response { scattering: 0.0, loss: 0.0 },
            misses: 0,
            hits: 2,
            chi2: 0.0,
            shadows: 0,
        }
    }

    /// Brings the scattering up to date with the curvature.
    #[inline(always)]
    pub fn refresh(&self, walk: &mut Walk) {
        let response = self.particle.response(&walk.state.helix);
        let scale = self.cuts.material_scale;
        walk.response =
            Response { scattering: response.scattering * scale, loss: response.loss * scale * scale };
    }

    /// Looks in the next row, and gives up after more than `max_misses` live rows without a hit.
    #[inline(always)]
    pub fn advance(&self, walk: &mut Walk, max_misses: u32) -> Outcome {
        if walk.row >= self.geometry.layout.rows {
            return Outcome::Ended;
        }
        let row = self.geometry.rows.at(walk.row);
        let Some(crossing) = self.geometry.cross(&walk.state.helix, &row, walk.sector, walk.sense) else {
            return Outcome::Ended;
        };
        let sight = self.sight(walk, &row, crossing, self.geometry.axes.at(crossing.sector));
        if !self.is_followed(&sight) {
            return Outcome::Ended;
        }
        let line = self.geometry.layout.line(walk.volume, crossing.sector, walk.row);
        self.prefetch_ahead(line, walk.sense, sight.state.helix.z, sight.window);
        let choice = self.choose(walk.volume, walk.row, &row, &sight.state.helix, sight.window);
        if choice.hit == NONE {
            let choice = self.excused(walk, &row, &sight, choice);
            return self.pass(walk, &row, &sight, choice, max_misses);
        }
        walk.take(&row, sight, choice, self.index.hits.at(choice.hit));
        Outcome::Found
    }

    /// Carries a walk to its crossing with the next row, in the sector with this centre line.
    #[inline(always)]
    pub fn sight(&self, walk: &Walk, row: &Row, crossing: Crossing, axis: Axis) -> Sight {
        let mut state = walk.state.transported(crossing.step);
        let normal = self.geometry.normal_in(row, axis, state.helix.x, state.helix.y);
        let (ahead, left) = state.helix.components_of(normal.cos, normal.sin);
        let matter = self.geometry.matter(crossing.step.length, walk.hit_shells, row.shells, ahead);
        state.scatter(walk.response, matter);
        state.doubt_energy(walk.response, matter);

        let spread = state.spread_with(row.error.spread(ahead, left, state.helix.tan_lambda));
        let secant = 1.0 / ahead.abs();
        let width = (self.cuts.gate * spread.u_u).sqrt() * secant;
        let margin = state.helix.tan_lambda.abs() * width.mul_add(left.abs(), row.slack * secant);
        let height = (self.cuts.gate * spread.z_z).sqrt() + margin;
        let Crossing { sector, lateral, .. } = crossing;
        Sight {
            state,
            window: Window {
                weight: spread.inverse(),
                sector,
                lateral,
                width,
                height,
                radius2: square(SHADOW_GATES.sqrt().mul_add(width, row.pad_height)),
                rise: state.helix.tan_lambda * row.pad_height * secant,
            },
            ahead,
            left,
        }
    }

    /// Whether a track neither grazes its row nor bends too sharply.
    #[inline(always)]
    pub fn is_followed(&self, sight: &Sight) -> bool {
        let grazes = sight.ahead.abs() < self.cuts.min_cosine;
        !(grazes | (sight.state.helix.curvature.abs() > self.cuts.max_curvature))
    }

    /// A choice of no hit, marked if the track passes over masked pads.
    #[inline(always)]
    pub fn excused(&self, walk: &Walk, row: &Row, sight: &Sight, choice: Choice) -> Choice {
        if self.pads.gains.is_empty() {
            return choice;
        }
        let (layout, window) = (self.geometry.layout, sight.window);
        let side = self.pads.plane.side_of(layout, walk.volume, sight.state.helix.z);
        let blind =
            self.pads.is_blind(layout, side, layout.line(side, window.sector, walk.row), row, window.lateral);
        Choice { shadowed: if blind { BLIND } else { choice.shadowed }, ..choice }
    }

    /// Goes past a row that has no hit to take.
    #[inline(always)]
    pub fn pass(
        &self,
        walk: &mut Walk,
        row: &Row,
        sight: &Sight,
        choice: Choice,
        max_misses: u32,
    ) -> Outcome {
        let live =
            (sight.window.lateral.abs() + 0.5 * sight.window.width < row.live) & (choice.shadowed != BLIND);
        walk.misses += if choice.shadowed == 1 { 1 } else { 2 * u32::from(live) };
        walk.leave_row(sight.window.sector);
        let lost = max(sight.state.covariance.u_u, sight.state.covariance.z_z) > self.cuts.max_variance;
        if lost || walk.misses > 2 * max_misses { Outcome::Ended } else { Outcome::Passed }
    }
}
