//! Carries a track from row to row, picking up the best hit in each.

use bytemuck::{Pod, Zeroable};
use driftline_kernel::math::{max, square};
use driftline_track::{Bend, Covariance, Helix, Hypothesis, Layer, Response, Spread, State};

use crate::geometry::{Crossing, Geometry, Row};
use crate::hits::index::{Hit, HitIndex, Origin};
use crate::records::NONE;

/// The χ², in gates, within which another track's hit may hold this track's charge.
const SHADOW_GATES: f32 = 2.0;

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
}

/// What a row held.
#[derive(Clone, Copy, PartialEq)]
pub enum Outcome {
    Found,
    Passed,
    Ended,
}

/// A track in the making.
#[derive(Clone, Copy)]
pub struct Walk {
    /// At the last hit.
    pub state: State,
    pub hit: u32,
    pub hit_row: u32,
    hit_sector: u32,
    hit_shells: Layer,
    /// The row to look in next; past the last one if it has left either end.
    row: u32,
    sector: u32,
    volume: u32,
    outward: bool,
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
        self.outward = !self.outward;
        self.row = self.hit_row;
        self.sector = self.hit_sector;
        self.misses = 0;
        self.hits = 0;
        self.chi2 = 0.0;
        self.shadows = 0;
    }
}

/// The best hit so far, and whether another track has one that fits.
#[derive(Clone, Copy)]
struct Choice {
    hit: u32,
    chi2: f32,
    shadowed: bool,
}

#[derive(Clone, Copy)]
pub struct Search<'a> {
    pub cuts: SearchCuts,
    pub particle: Hypothesis,
    pub geometry: Geometry<'a>,
    pub index: HitIndex<'a>,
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
            outward: false,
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
        let number = walk.row;
        if number >= self.geometry.layout.rows {
            return Outcome::Ended;
        }
        let row = self.geometry.rows.at(number);
        let sense = if walk.outward { 1.0 } else { -1.0 };
        let Some(crossing) = self.geometry.cross(&walk.state.helix, &row, walk.sector, sense) else {
            return Outcome::Ended;
        };
        walk.row = if walk.outward { number + 1 } else { number.wrapping_sub(1) };
        walk.sector = crossing.sector;

        let mut state = walk.state.transported(crossing.step);
        let normal = self.geometry.normal(&row, crossing.sector, state.helix.x, state.helix.y);
        let (ahead, left) = state.helix.components_of(normal.cos, normal.sin);
        if ahead.abs() < self.cuts.min_cosine || state.helix.curvature.abs() > self.cuts.max_curvature {
            return Outcome::Ended;
        }
        let matter = self.geometry.matter(crossing.step.length, walk.hit_shells, row.shells, ahead);
        state.scatter(walk.response, matter);
        state.doubt_energy(walk.response, matter);

        let spread = state.spread_with(row.error.spread(ahead, left, state.helix.tan_lambda));
        let secant = 1.0 / ahead.abs();
        let width = (self.cuts.gate * spread.u_u).sqrt() * secant;
        let rise = state.helix.tan_lambda.abs() * width.mul_add(left.abs(), row.slack * secant);
        let height = (self.cuts.gate * spread.z_z).sqrt() + rise;
        let choice =
            self.choose(walk.volume, number, &row, crossing, &state.helix, spread.inverse(), width, height);
        if choice.hit == NONE {
            let live = crossing.lateral.abs() + 0.5 * width < row.live;
            walk.misses += if choice.shadowed { 1 } else { 2 * u32::from(live) };
            let lost = max(state.covariance.u_u, state.covariance.z_z) > self.cuts.max_variance;
            return if lost || walk.misses > 2 * max_misses { Outcome::Ended } else { Outcome::Passed };
        }

        let hit = self.index.hits.at(choice.hit);
        let error = hit.error(row.error).spread(ahead, left, state.helix.tan_lambda);
        state.update(state.helix.residual(hit.x, hit.y, hit.z), state.spread_with(error).inverse());
        walk.state = state;
        walk.hit = choice.hit;
        walk.hit_row = number;
        walk.hit_sector = crossing.sector;
        walk.hit_shells = row.shells;
        walk.misses = 0;
        walk.hits += 1;
        walk.shadows += u32::from(choice.shadowed);
        walk.chi2 += choice.chi2;
        Outcome::Found
    }

    /// The free hit nearest to a crossing, in its sector and, if the window reaches it, the next.
    #[inline(always)]
    fn choose(
        &self,
        volume: u32,
        number: u32,
        row: &Row,
        crossing: Crossing,
        helix: &Helix,
        weight: Spread,
        width: f32,
        height: f32,
    ) -> Choice {
        let mut choice = Choice { hit: NONE, chi2: self.cuts.gate, shadowed: false };
        let mut sector = crossing.sector;
        let sectors = 1 + u32::from(crossing.lateral.abs() + width > 2.0 * row.edge - row.live);
        for _ in 0..sectors {
            let (first, end) =
                self.index.near(self.geometry.layout.line(volume, sector, number), helix.z, height);
            for candidate in first..end {
                let hit = self.index.hits.at(candidate);
                let chi2 = weight.weigh(helix.residual(hit.x, hit.y, hit.z));
                let near = hit.z <= helix.z + height
                    && hit.z >= helix.z - height
                    && helix.offset_of(hit.x, hit.y).0.abs() < width + row.pad_height;
                choice.shadowed |= near & hit.is_used() & (chi2 < SHADOW_GATES * self.cuts.gate);
                if near & !hit.is_used() & (chi2 < choice.chi2) {
                    choice.hit = candidate;
                    choice.chi2 = chi2;
                }
            }
            sector = self.geometry.neighbour(sector, crossing.lateral);
        }
        choice
    }
}
