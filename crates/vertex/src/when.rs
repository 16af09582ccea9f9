//! What is known of the time of a track or a vertex.

use bytemuck::{Pod, Zeroable};
use driftline_kernel::math::{exp, max, min, square};
use driftline_track::{Timing, to_microseconds};

/// What has no time of its own is taken to be within this many µs of its trigger.
pub const TRIGGER_REACH: f32 = 0.004;
/// A measured time is within this many errors of the collision's.
const TIME_SIGMAS: f32 = 4.0;
/// No time is known better than a tick, in µs².
const LEAST_TIME_VARIANCE: f32 = 1e-12;

/// The height of the tail of times, against the peak's, and the χ² at which it has halved.
const TIME_TAIL: f32 = 0.1;
const TIME_TAIL_CHI2: f32 = 16.0;
/// The height of the flat floor that wrong matches give.
const WRONG_TIME: f32 = 0.004;

/// A time in µs after the start of its group.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct When {
    pub time: f32,
    /// 0 if only the range is known.
    pub variance: f32,
    pub from: f32,
    pub to: f32,
}

impl When {
    #[inline(always)]
    pub fn new(timing: &Timing, origin: i64) -> When {
        let time = to_microseconds(timing.estimate - origin);
        let has_range = timing.earliest < timing.latest;
        let reach = if timing.sigma > 0.0 || has_range { TIME_SIGMAS * timing.sigma } else { TRIGGER_REACH };
        let variance = if timing.sigma > 0.0 { max(square(timing.sigma), LEAST_TIME_VARIANCE) } else { 0.0 };
        let mut when = When { time, variance, from: time - reach, to: time + reach };
        if has_range {
            when.from = min(when.from, to_microseconds(timing.earliest - origin));
            when.to = max(when.to, to_microseconds(timing.latest - origin));
        }
        when
    }

    #[inline(always)]
    pub fn is_sharp(&self) -> bool {
        self.variance > 0.0
    }

    /// Whether both can be of one collision.
    #[inline(always)]
    pub fn meets(&self, other: &When) -> bool {
        (self.from <= other.time && other.time <= self.to)
            || (other.from <= self.time && self.time <= other.to)
    }

    /// 0 unless both are sharp. `blur` is added to the variance.
    #[inline(always)]
    pub fn chi2(&self, other: &When, blur: f32) -> f32 {
        if self.is_sharp() && other.is_sharp() {
            square(self.time - other.time) / (self.variance + other.variance + blur)
        } else {
            0.0
        }
    }
}

/// How likely a time with this χ² is, against one that fits.
#[inline(always)]
pub fn time_likelihood(chi2: f32) -> f32 {
    if chi2 == 0.0 {
        return 1.0;
    }
    let core = (1.0 - TIME_TAIL - WRONG_TIME) * exp(-0.5 * min(chi2, 60.0));
    core + TIME_TAIL * TIME_TAIL_CHI2 / (TIME_TAIL_CHI2 + chi2) + WRONG_TIME
}
