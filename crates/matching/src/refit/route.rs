//! A combined track's hits as one list in flight order: silicon, TPC, TRD.

use driftline_kernel::math::square;
use driftline_kernel::{In, kernel};
use driftline_track::{Measurement, NONE, Timing, Trajectory};

use crate::combine::{retimed, rise_between};
use crate::{HitResidual, Source};
use bytemuck::{Pod, Zeroable};

/// A time that was read off the match is no second measurement of z, so its error is widened this much.
const FREE_TIME: f32 = 20.0;
/// Routes are ordered by their hits, up to this many.
pub const LONGEST_KEY: u32 = 255;

/// Where a track's hits lie in the detectors' lists.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Route {
    pub silicon_first: u32,
    pub tpc_first: u32,
    pub trd_first: u32,
    /// Places on the route at which the TPC's hits start, the TRD's start, and all end.
    pub tpc_from: u32,
    pub trd_from: u32,
    pub count: u32,
    /// 1 if its silicon hits are an extension's.
    pub extended: u32,
    /// What its final time adds to the z of its TPC hits, in cm.
    pub rise: f32,
    /// The variance of that, in cm².
    pub rise_variance: f32,
    /// The side that saw them, unless `rise` is 0.
    pub side: u32,
}

/// One kind of thing for each hit of each detector.
#[derive(Clone, Copy)]
pub struct Lists<'a, T> {
    pub silicon: In<'a, T>,
    pub extensions: In<'a, T>,
    pub tpc: In<'a, T>,
    pub trd: In<'a, T>,
}

impl Route {
    #[inline(always)]
    pub fn detector(&self, place: u32) -> u32 {
        if place < self.tpc_from {
            HitResidual::SILICON
        } else if place < self.trd_from {
            HitResidual::TPC
        } else {
            HitResidual::TRD
        }
    }

    #[inline(always)]
    pub fn pick<T: Pod>(&self, lists: Lists<T>, place: u32) -> T {
        if place >= self.trd_from {
            lists.trd.at(self.trd_first + place - self.trd_from)
        } else if place >= self.tpc_from {
            lists.tpc.at(self.tpc_first + place - self.tpc_from)
        } else if self.extended == 1 {
            lists.extensions.at(self.silicon_first + place)
        } else {
            lists.silicon.at(self.silicon_first + place)
        }
    }

    /// A hit, at the track's final time.
    #[inline(always)]
    pub fn hit(&self, lists: Lists<Measurement>, place: u32) -> Measurement {
        let hit = self.pick(lists, place);
        let rise = if self.detector(place) == HitResidual::TPC { self.rise } else { 0.0 };
        Measurement { z: hit.z + rise, ..hit }
    }
}

/// A list's first place and its length. `starts` is empty if there are no lists.
#[inline(always)]
fn span_of(starts: In<u32>, list: u32) -> (u32, u32) {
    if list == NONE || starts.is_empty() {
        return (0, 0);
    }
    (starts.at(list), starts.at(list + 1) - starts.at(list))
}

/// One thread a row from `first_row` on: its route, and the track that stands if the refit fails.
/// The TPC's lists start with that of `first_list`. A track whose own fit failed has no hits here.
#[kernel]
pub fn plan_routes(
    index: u32,
    first_row: u32,
    first_list: u32,
    fits_trd: u32,
    sources: In<Source>,
    tpc: In<Trajectory>,
    first_timings: In<Timing>,
    silicon: In<Trajectory>,
    trd_timings: In<Timing>,
    silicon_starts: In<u32>,
    extension_starts: In<u32>,
    tpc_starts: In<u32>,
    trd_starts: In<u32>,
    route: &mut Route,
    track: &mut Trajectory,
    count: &mut u32,
    key: &mut u32,
) {
    let source = sources.at(first_row + index);
    let extended = source.extension_hits > 0;
    let (silicon_first, silicon_hits) = if extended {
        span_of(extension_starts, source.tpc)
    } else {
        span_of(silicon_starts, source.silicon)
    };
    *route =
        Route { silicon_first, tpc_from: silicon_hits, extended: u32::from(extended), ..Route::zeroed() };
    let (mut tpc_hits, mut trd_hits) = (0, 0);
    if source.tpc == NONE {
        *track = silicon.at(source.silicon);
    } else {
        *track = tpc.at(source.tpc);
        (route.tpc_first, tpc_hits) = span_of(tpc_starts, source.tpc - first_list);
        (route.trd_first, trd_hits) = span_of(trd_starts, source.tpc);
        if trd_hits > 0 && track.timing.drift != 0.0 {
            *track = retimed(track, trd_timings.at(source.tpc));
        }
        let placed = first_timings.at(source.tpc);
        let doubt = if source.silicon == NONE { 1.0 } else { FREE_TIME };
        route.rise = rise_between(placed, track.timing);
        route.side = u32::from(placed.drift < 0.0);
        route.rise_variance = square(doubt * placed.drift * track.timing.sigma);
        if source.silicon != NONE {
            track.inner = silicon.at(source.silicon).inner;
        }
    }
    route.trd_from = silicon_hits + tpc_hits;
    route.count = if track.ndf == 0 { 0 } else { route.trd_from + fits_trd * trd_hits };
    *count = route.count;
    *key = LONGEST_KEY.saturating_sub(route.count);
}
