//! Follows one track through the layers for one trigger, keeping several hypotheses.

use bytemuck::{Pod, Zeroable};
use driftline_kernel::math::{atan2, max, min, square};
use driftline_track::{NONE, Response, State};

use crate::geometry::Stub;
use crate::road::Chambers;

/// The most hypotheses that a track keeps.
pub const MAX_BRANCHES: usize = 4;
/// The most layers.
pub const LAYER_SLOTS: usize = 8;
/// A hypothesis is given up once it lags the best by this many holes.
const MOST_LAG: f32 = 1.5;

/// The settings, as kernels take them.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Rules {
    pub min_tracklets: u32,
    pub max_chi2: f32,
    pub branches: u32,
    pub ambiguity_chi2: f32,
    pub max_triggers: u32,
    pub time_margin: f32,
    pub position_variance: f32,
}

/// A choice of tracklets.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Picks {
    /// For each layer, a place in the index or `NONE`.
    pub stubs: [u32; LAYER_SLOTS],
    pub count: u32,
    /// Their χ², and `max_chi2` for each layer passed with none.
    pub cost: f32,
}

impl Picks {
    #[inline(always)]
    pub fn none(cost: f32) -> Picks {
        Picks { stubs: [NONE; LAYER_SLOTS], count: 0, cost }
    }
}

/// The best choice so far, and what else was learnt.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Contest {
    pub best: Picks,
    pub trigger: u32,
    pub runner_up: f32,
    /// 1 if a road was narrowed.
    pub narrowed: u32,
}

#[derive(Clone, Copy, Default)]
struct Offer {
    cost: f32,
    /// Breaks ties by content.
    z: f32,
    parent: u32,
    stub: u32,
}

/// The cheapest continuations, in rising order.
struct Shortlist {
    offers: [Offer; MAX_BRANCHES],
}

impl Shortlist {
    #[inline(always)]
    fn consider(&mut self, offer: Offer) {
        let mut loser = offer;
        for rank in 0..MAX_BRANCHES {
            let held = self.offers[rank];
            if loser.cost < held.cost || (loser.cost == held.cost && loser.z < held.z) {
                self.offers[rank] = loser;
                loser = held;
            }
        }
    }
}

/// The χ² of a tracklet's position and direction.
#[inline(always)]
fn tracklet_chi2(state: &State, stub: &Stub) -> f32 {
    let (residual, error) = stub.seen_from(&state.helix);
    let (cos, sin) = state.helix.components_of(stub.cos, stub.sin);
    let turn = state.helix.curvature * state.helix.offset_of(stub.x, stub.y).0;
    let direction = square(atan2(sin, cos) - turn) / (stub.angle_variance + state.covariance.phi_phi);
    // A pad has edges: within it any z is as likely, and beyond it only the track's own error helps.
    let beyond = square(max(residual.z.abs() - 0.5 * stub.pad_length, 0.0)) / state.covariance.z_z;
    state.spread_with(error).inverse().weigh(residual) + direction + beyond
}

/// Takes a tracklet into a state that is near it.
#[inline(always)]
pub fn absorb_stub(state: &mut State, stub: &Stub) {
    let (residual, error) = stub.seen_from(&state.helix);
    let weight = state.spread_with(error).inverse();
    state.update(residual, weight);
}

/// The hypotheses that are alive, from the cheapest on.
struct Branches {
    states: [State; MAX_BRANCHES],
    picks: [Picks; MAX_BRANCHES],
    count: u32,
}

impl Contest {
    #[inline(always)]
    pub fn open() -> Contest {
        Contest { best: Picks::none(f32::MAX), trigger: 0, runner_up: f32::MAX, narrowed: 0 }
    }

    /// Takes in the outcome for another trigger.
    #[inline(always)]
    pub fn join(&mut self, other: &Contest) {
        let narrowed = self.narrowed | other.narrowed;
        let (winner, loser) =
            if other.best.cost < self.best.cost { (*other, *self) } else { (*self, *other) };
        *self = Contest { runner_up: min(winner.runner_up, loser.best.cost), narrowed, ..winner };
    }

    /// Lets the hypotheses of one trigger compete.
    #[inline(always)]
    pub fn try_trigger(&mut self, chambers: &Chambers, rules: &Rules, start: &State, trigger: u32) {
        let response = chambers.matter.medium.particle.response(&start.helix);
        let mut alive =
            Branches { states: [*start; MAX_BRANCHES], picks: [Picks::none(0.0); MAX_BRANCHES], count: 1 };
        for layer in 0..chambers.planes.len() {
            let shortlist = self.gather_offers(chambers, rules, &mut alive, response, trigger, layer);
            let (states, picks) = (alive.states, alive.picks);
            alive.count = 0;
            for offer in shortlist.offers {
                let keeps_up = offer.cost <= MOST_LAG.mul_add(rules.max_chi2, shortlist.offers[0].cost);
                if alive.count < rules.branches && offer.cost < f32::MAX && keeps_up {
                    let (mut state, mut chosen) =
                        (states[offer.parent as usize], picks[offer.parent as usize]);
                    if offer.stub != NONE {
                        absorb_stub(&mut state, &chambers.stubs.at(offer.stub));
                        chosen.stubs[layer as usize] = offer.stub;
                        chosen.count += 1;
                    }
                    chosen.cost = offer.cost;
                    alive.states[alive.count as usize] = state;
                    alive.picks[alive.count as usize] = chosen;
                    alive.count += 1;
                }
            }
        }
        for branch in 0..alive.count {
            self.enter(&alive.picks[branch as usize], trigger);
        }
    }

    /// Carries each hypothesis to a layer, where it may take a tracklet or, while it can afford one, a hole.
    #[inline(always)]
    fn gather_offers(
        &mut self,
        chambers: &Chambers,
        rules: &Rules,
        alive: &mut Branches,
        response: Response,
        trigger: u32,
        layer: u32,
    ) -> Shortlist {
        let mut list = Shortlist { offers: [Offer { cost: f32::MAX, ..Offer::default() }; MAX_BRANCHES] };
        for parent in 0..alive.count {
            let (from, picks) = (alive.states[parent as usize], alive.picks[parent as usize]);
            if picks.count + chambers.planes.len() - layer > rules.min_tracklets {
                list.consider(Offer { cost: picks.cost + rules.max_chi2, z: 0.0, parent, stub: NONE });
            }
            let Some((state, road)) = chambers.reach(&from, response, layer, rules.max_chi2.sqrt()) else {
                continue;
            };
            alive.states[parent as usize] = state;
            let candidates = chambers.candidates(trigger, layer, &road);
            self.narrowed |= u32::from(candidates.narrowed);
            for number in 0..candidates.count {
                let place = candidates.place(number);
                let stub = chambers.stubs.at(place);
                if (stub.z - road.z).abs() < road.half_length {
                    let chi2 = tracklet_chi2(&state, &stub);
                    if chi2 >= 0.0 && chi2 < rules.max_chi2 {
                        list.consider(Offer { cost: picks.cost + chi2, z: stub.z, parent, stub: place });
                    }
                }
            }
        }
        list
    }

    /// A choice that only leaves out some tracklets of the best is no rival to it.
    #[inline(always)]
    fn enter(&mut self, picks: &Picks, trigger: u32) {
        let mut differs = false;
        for layer in 0..LAYER_SLOTS {
            differs = differs || (picks.stubs[layer] != NONE && picks.stubs[layer] != self.best.stubs[layer]);
        }
        if picks.cost < self.best.cost {
            self.runner_up = self.best.cost;
            self.best = *picks;
            self.trigger = trigger;
        } else if differs && picks.cost < self.runner_up {
            self.runner_up = picks.cost;
        }
    }
}
