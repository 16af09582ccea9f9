//! Which collisions a track may come from.

use driftline_kernel::{Bisection, In};

use crate::{Collision, Timing, to_ticks};

/// Beyond any frame, in ticks, yet safe to subtract from.
const FOREVER: i64 = 1 << 61;

impl Timing {
    /// False for triggered tracks and those of points, which agree with any time.
    #[inline(always)]
    pub fn has_clock(&self) -> bool {
        self.earliest != 0 || self.latest != 0 || self.sigma > 0.0 || self.drift != 0.0
    }

    /// The first and last time that the collision may have, in ticks: within `sigmas` errors of a time that
    /// is fixed, else the range, and `margin` µs more. With no clock, any time.
    #[inline(always)]
    pub fn allowed(&self, sigmas: f32, margin: f32) -> (i64, i64) {
        if self.sigma > 0.0 && self.drift == 0.0 {
            let reach = to_ticks(sigmas.mul_add(self.sigma, margin));
            (self.estimate - reach, self.estimate + reach)
        } else if self.has_clock() {
            (self.earliest - to_ticks(margin), self.latest + to_ticks(margin))
        } else {
            (-FOREVER, FOREVER)
        }
    }
}

/// How many of `collisions`, which are sorted by event and time, come before `time` in `event`.
#[inline(always)]
pub fn collisions_before(collisions: In<Collision>, event: u32, time: i64) -> u32 {
    let mut search = Bisection::new(0, collisions.len());
    while search.is_open() {
        let collision = collisions.at(search.middle());
        search.narrow(collision.event < event || (collision.event == event && collision.time < time));
    }
    search.place()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_track_over_the_whole_drift_has_one_time() {
        let time = to_ticks(50.0);
        let whole = Timing { estimate: time, earliest: time, latest: time, sigma: 0.0, drift: 2.58 };
        assert_eq!(whole.allowed(5.0, 0.5), (to_ticks(49.5), to_ticks(50.5)));
        assert_eq!(Timing::default().allowed(5.0, 0.5), (-FOREVER, FOREVER));
    }
}
