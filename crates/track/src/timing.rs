//! Which collisions a track may come from.

use driftline_kernel::In;

use crate::{Collision, Timing, to_ticks};

/// Beyond any frame, in ticks, yet safe to subtract from.
const FOREVER: i64 = 1 << 61;

impl Timing {
    /// The first and last time that the collision may have, in ticks: within `sigmas` errors of a time that
    /// is fixed, else the range, and `margin` µs more. With neither, as in a triggered event, any time.
    #[inline(always)]
    pub fn allowed(&self, sigmas: f32, margin: f32) -> (i64, i64) {
        if self.sigma > 0.0 && self.drift == 0.0 {
            let reach = to_ticks(sigmas.mul_add(self.sigma, margin));
            (self.estimate - reach, self.estimate + reach)
        } else if self.earliest < self.latest {
            (self.earliest - to_ticks(margin), self.latest + to_ticks(margin))
        } else {
            (-FOREVER, FOREVER)
        }
    }
}

/// How many of `collisions`, which are sorted by event and time, come before `time` in `event`.
#[inline(always)]
pub fn collisions_before(collisions: In<Collision>, event: u32, time: i64) -> u32 {
    let (mut low, mut high) = (0, collisions.len());
    while low < high {
        let middle = low + (high - low) / 2;
        let collision = collisions.at(middle);
        if collision.event < event || (collision.event == event && collision.time < time) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    low
}
