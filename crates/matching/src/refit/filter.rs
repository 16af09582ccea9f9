//! The Kalman filter over a route: inward, and then outward if asked.

use bytemuck::{Pod, Zeroable};
use driftline_calibration::{Atlas, Chart, Knot, Span};
use driftline_kernel::math::{max, square};
use driftline_kernel::{In, Scatter, kernel};
use driftline_track::{
    Covariance, FieldStep, Helix, Matter, Measurement, Medium, NONE, Residual, Sheet, State, Trajectory,
};

use super::route::{Lists, Route};
use crate::HitResidual;
use driftline_track::unbiased;

/// Hits between updates of the scattering angle and the energy loss.
const REFRESH_HITS: u32 = 16;
/// The running curvature sets them only once its relative variance is below this.
const SETTLED: f32 = 0.01;
/// A fit starts as wide as for a hit of at least this variance, in cm²: a few precise hits in a row
/// predict the next far worse than they measure themselves.
const LEAST_VARIANCE: f32 = 2e-5;

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct RefitCuts {
    /// 1 if the outer state is fitted too.
    pub outward: u32,
    /// 1 if residuals are wanted.
    pub residuals: u32,
    /// 1 if there is a field map.
    pub in_field: u32,
}

/// The start of a pass: a helix at its first hit, with errors too wide to count.
#[inline(always)]
fn open_state(guess: &Helix, hit: &Measurement, length: f32, has_field: bool) -> State {
    let helix = guess.advanced(guess.step_towards(hit.x, hit.y));
    let across = max(hit.error.x_x + hit.error.y_y, LEAST_VARIANCE);
    let rising = Covariance::vague(&helix, max(across, hit.error.z_z), length, has_field);
    let bending = Covariance::vague(&helix, across, length, has_field);
    State { helix, covariance: Covariance { z_z: rising.z_z, t_t: rising.t_t, ..bending } }
}

#[inline(always)]
fn is_usable(state: &State) -> bool {
    let helix = state.helix;
    (helix.x + helix.y + helix.z + helix.cos + helix.curvature + helix.tan_lambda).is_finite()
        && state.covariance.is_sound()
}

/// One track's way through the filter.
#[derive(Clone, Copy)]
struct Journey<'a> {
    matter: Matter<'a>,
    in_field: bool,
    atlas: Atlas<'a>,
    lists: Lists<'a, Measurement>,
    route: Route,
    /// Where its predictions and residuals start; `NONE` if none are wanted.
    first_slot: u32,
    predictions: Scatter<'a, State>,
    residuals: Scatter<'a, HitResidual>,
}

impl Journey<'_> {
    /// The state after all hits, and their χ². `guess` points the way of the pass.
    #[inline(always)]
    fn pass(&self, guess: &Helix, inward: bool) -> (State, f32) {
        let (route, particle, last) = (self.route, self.matter.medium.particle, self.route.count - 1);
        let start = route.hit(self.lists, if inward { last } else { 0 });
        let stop = route.hit(self.lists, if inward { 0 } else { last });
        let length = max(0.5 * (square(stop.x - start.x) + square(stop.y - start.y)).sqrt(), 0.1);
        let mut state = open_state(guess, &start, length, particle.has_field());
        let (mut from, mut response, mut chi2) = (start.place(), particle.response(guess), 0.0);
        for count in 0..route.count {
            let place = if inward { last - count } else { count };
            let due = place < route.tpc_from || count.is_multiple_of(REFRESH_HITS);
            if due && state.covariance.k_k < SETTLED * square(state.helix.curvature) {
                response = particle.response(&state.helix);
            }
            let hit = route.hit(self.lists, place);
            let mut step = FieldStep::zeroed();
            if self.in_field {
                let Helix { x, y, z, .. } = state.helix;
                let field =
                    self.atlas.relative_field([0.5 * (x + hit.x), 0.5 * (y + hit.y), 0.5 * (z + hit.z)]);
                step = FieldStep::new(&state.helix, hit.x, hit.y, field);
                state = step.enter(&state);
            }
            state = self.matter.carry_to(&state, from, &hit, response, if inward { -1.0 } else { 1.0 });
            if self.in_field {
                state = step.leave(&state);
            }
            from = hit.place();
            if count > 0 && place + u32::from(inward) == route.tpc_from {
                state.covariance.z_z += route.rise_variance;
            }
            if self.first_slot != NONE {
                self.note(place, &state, &hit, inward);
            }
            chi2 += state.absorb(&hit);
        }
        (state, chi2)
    }

    /// Keeps the inward prediction of a hit, and on the way out makes the residual from both.
    #[inline(always)]
    fn note(&self, place: u32, predicted: &State, hit: &Measurement, inward: bool) {
        let slot = self.first_slot + place;
        if inward {
            self.predictions.set(slot, predicted.reversed());
            return;
        }
        let (first, last) = (place == 0, place + 1 == self.route.count);
        let (Residual { u, z }, spread) = unbiased(predicted, &self.predictions.get(slot), hit, first, last);
        let (sigma_u, sigma_z) = (spread.u_u.sqrt(), spread.z_z.sqrt());
        if (u + z + sigma_u + sigma_z).is_finite() {
            self.residuals.set(slot, HitResidual { u, z, sigma_u, sigma_z, ..self.residuals.get(slot) });
        }
    }
}

/// One thread a track, in an order that gives a warp routes of like length. `places` says where each
/// track's predictions and residuals start, if those are wanted.
#[kernel(block = 64)]
pub fn refit_routes(
    index: u32,
    cuts: RefitCuts,
    medium: Medium,
    sheets: In<Sheet>,
    charts: In<Chart>,
    spans: In<Span>,
    knots: In<Knot>,
    order: In<u32>,
    routes: In<Route>,
    places: In<u32>,
    silicon: In<Measurement>,
    extensions: In<Measurement>,
    tpc: In<Measurement>,
    trd: In<Measurement>,
    tracks: Scatter<Trajectory>,
    predictions: Scatter<State>,
    residuals: Scatter<HitResidual>,
    failures: Scatter<u32>,
) {
    let number = order.at(index);
    let route = routes.at(number);
    if route.count == 0 {
        return;
    }
    let (matter, lists) = (Matter { medium, sheets }, Lists { silicon, extensions, tpc, trd });
    let first_slot = if cuts.residuals == 1 { places.at(number) } else { NONE };
    let (in_field, atlas) = (cuts.in_field == 1, Atlas { charts, spans, knots });
    let journey = Journey { matter, in_field, atlas, lists, route, first_slot, predictions, residuals };
    let mut guess = tracks.get(number).outer.helix;
    for pass in 0..1 + (cuts.outward | cuts.residuals) {
        let (state, chi2) = journey.pass(&guess.reversed(), pass == 0);
        if !(is_usable(&state) && chi2.is_finite() && chi2 >= 0.0) {
            failures.add(0, u32::from(pass == 0) | cuts.outward);
            return;
        }
        guess = state.helix;
        if pass == 0 {
            let ndf = (2 * route.count).saturating_sub(if medium.particle.has_field() { 5 } else { 4 });
            tracks.set(
                number,
                Trajectory { inner: state.reversed(), hits: route.count, chi2, ndf, ..tracks.get(number) },
            );
        } else if cuts.outward == 1 {
            tracks.set(number, Trajectory { outer: state, ..tracks.get(number) });
        }
    }
}

/// One thread a track: says whose each residual is, and leaves its errors 0.
#[kernel]
pub fn name_residuals(
    index: u32,
    first_row: u32,
    routes: In<Route>,
    places: In<u32>,
    silicon: In<u32>,
    extensions: In<u32>,
    tpc: In<u32>,
    trd: In<u32>,
    residuals: Scatter<HitResidual>,
) {
    let route = routes.at(index);
    for place in 0..route.count {
        let (detector, row) =
            (route.detector(place), route.pick(Lists { silicon, extensions, tpc, trd }, place));
        let named = HitResidual { track: first_row + index, detector, row, ..HitResidual::zeroed() };
        residuals.set(places.at(index) + place, named);
    }
}
