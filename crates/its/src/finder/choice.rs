//! The likeliest hit of one layer, for a track that has reached it.

use driftline_kernel::math::{max, square};
use driftline_track::{NONE, Residual, Spread, State};

use super::odds::{falloff, peak_density};
use super::walk::Walker;
use crate::surfaces::{PLANE, Surface};

/// A layer is not searched if the track is so vague that no hit near it could have better odds.
const LEAST_USEFUL_ODDS: f32 = 0.3;

/// A layer's likeliest hit.
#[derive(Clone, Copy)]
pub struct Choice {
    pub hit: u32,
    pub odds: f32,
    /// The odds of the next likeliest on the same module.
    pub rival: f32,
    /// Whether one on another module fits too.
    pub overlaps: bool,
}

/// Whether a track is too vague for hits that each have so much room.
#[inline(always)]
fn is_useless(room: f32, weight: Spread) -> bool {
    room * peak_density(weight) < LEAST_USEFUL_ODDS
}

impl Walker<'_> {
    /// A hit's residual and its error. The state stays on the mean surface, so its way to the hit adds to that.
    #[inline(always)]
    pub fn view(&self, state: &State, surface: &Surface, at: u32, kink: f32) -> (Residual, Spread) {
        let hit = self.index.hits.at(at);
        let measured = surface.measurement(hit.x, hit.y, hit.z, self.index.origins.at(at).variances);
        let (residual, mut error) = measured.seen_from(&state.helix);
        let lever2 = square(state.helix.offset_of(hit.x, hit.y).0);
        error.u_u = lever2.mul_add(state.covariance.phi_phi + kink, error.u_u);
        error.z_z = lever2
            .mul_add(kink.mul_add(square(state.helix.tan_lambda), state.covariance.t_t + kink), error.z_z);
        (residual, error)
    }

    /// The likeliest hit whose odds are below `ceiling`, on another module than the first `count` of `taken`,
    /// which holds the hits' depths.
    #[inline(always)]
    pub fn choose(
        &mut self,
        state: &State,
        number: u32,
        kink: f32,
        ceiling: f32,
        taken: &[f32; 3],
        count: u32,
    ) -> Choice {
        let (surface, grid) = (self.geometry.surfaces.at(number), self.index.grids.at(self.grids + number));
        let helix = state.helix;
        let (cos, sin) = surface.axis(helix.x, helix.y);
        let (ahead, left) = helix.components_of(cos, sin);
        let steepness = surface.steepness(ahead, helix.tan_lambda);
        let mut widest =
            state.spread_with(surface.error(grid.variances).spread(ahead, left, helix.tan_lambda));
        let lever2 = square(2.0 * surface.depth / steepness);
        widest.u_u = lever2.mul_add(state.covariance.phi_phi + kink, widest.u_u);
        widest.z_z =
            lever2.mul_add(kink.mul_add(square(helix.tan_lambda), state.covariance.t_t + kink), widest.z_z);
        let mut scan =
            grid.scan(surface.window_of(&helix, ahead, left, widest, self.cuts.gate), surface.kind != PLANE);
        let coarse = widest.inverse();
        let mut choice = Choice { hit: NONE, odds: 0.0, rival: 0.0, overlaps: false };
        let mut chosen_depth = 0.0;
        if is_useless(grid.room * steepness, coarse) {
            return choice;
        }
        loop {
            // Neighbouring threads first each find a hit, and then weigh them together.
            let mut at = scan.next(self.index, &mut self.trials);
            while at != NONE {
                let hit = self.index.hits.at(at);
                if is_useless(hit.room * steepness, coarse) {
                    return choice;
                }
                if coarse.weigh(helix.residual(hit.x, hit.y, hit.z)) <= self.cuts.gate {
                    break;
                }
                at = scan.next(self.index, &mut self.trials);
            }
            if at == NONE {
                return choice;
            }
            let hit = self.index.hits.at(at);
            let (residual, error) = self.view(state, &surface, at, kink);
            let weight = state.spread_with(error).inverse();
            let chi2 = weight.weigh(residual);
            let odds = hit.room * steepness * peak_density(weight) * falloff(chi2);
            let depth = surface.depth_of(hit);
            let mut free = chi2 < self.cuts.gate && odds < ceiling;
            for place in 0..3 {
                free &= place as u32 >= count || surface.are_apart(depth, taken[place]);
            }
            if free {
                if choice.hit != NONE && surface.are_apart(depth, chosen_depth) {
                    choice.overlaps = true;
                } else {
                    choice.rival = max(choice.rival, if odds > choice.odds { choice.odds } else { odds });
                }
                if odds > choice.odds {
                    choice = Choice { hit: at, odds, ..choice };
                    chosen_depth = depth;
                }
            }
        }
    }
}
