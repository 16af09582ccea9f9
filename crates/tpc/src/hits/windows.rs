//! Cuts a frame into windows, each of which is tracked on its own.

use std::ops::Range;

use crate::records::POSITION_STEPS;

/// A hit names its volume in 16 bits, and an event has two at most.
const MAX_EVENTS: u32 = 1 << 15;

/// Whole events, or a stretch of a continuous frame.
#[derive(Clone, Debug, PartialEq)]
pub struct Window {
    pub events: Range<u32>,
    pub stretch: Option<Stretch>,
    /// In a stretch, the only side of the cathode that it sees.
    pub side: Option<u32>,
}

/// Time bins of a continuous frame.
#[derive(Clone, Debug, PartialEq)]
pub struct Stretch {
    /// The window reports the tracks whose earliest cluster is here.
    pub core: Range<u32>,
    /// It sees the clusters here.
    pub seen: Range<u32>,
}

impl Window {
    pub fn on_side(&self, side: u32) -> Self {
        Self { side: Some(side), ..self.clone() }
    }

    pub fn lines(&self, lines_per_event: u32) -> Range<u32> {
        self.events.start * lines_per_event..self.events.end * lines_per_event
    }

    /// The first and last time that it sees, in a cluster's steps.
    pub fn time_steps(&self) -> (u32, u32) {
        let steps =
            |Stretch { seen, .. }: &Stretch| (seen.start * POSITION_STEPS, seen.end * POSITION_STEPS - 1);
        self.stretch.as_ref().map_or((0, u32::MAX), steps)
    }

    /// The time bin from which hits' positions are computed.
    pub fn origin_bin(&self) -> u32 {
        self.stretch.as_ref().map_or(0, |stretch| stretch.core.start)
    }
}

/// Windows on a grid of `length` bins from time 0, so that none depends on where the frame starts.
pub fn continuous(times: &Range<u32>, length: u32, overlap: u32) -> Vec<Window> {
    let window = |number: u32| {
        let core = number * length..(number + 1) * length;
        let seen = core.start.saturating_sub(overlap / 4)..core.end + overlap;
        Window { events: 0..1, stretch: Some(Stretch { core, seen }), side: None }
    };
    (times.start / length..times.end.div_ceil(length)).map(window).collect()
}

/// Windows of whole events, each as long as `fits` its first and its end. Events are independent, so where
/// a window is closed changes no result.
pub fn triggered(events: u32, fits: impl Fn(u32, u32) -> bool) -> Vec<Window> {
    let mut windows = Vec::new();
    let mut first = 0;
    for end in 1..=events {
        if end == events || end - first == MAX_EVENTS || !fits(first, end + 1) {
            windows.push(Window { events: first..end, stretch: None, side: None });
            first = end;
        }
    }
    windows
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn continuous_windows_lie_on_an_absolute_grid() {
        let stretches: Vec<_> =
            continuous(&(250..401), 200, 50).into_iter().filter_map(|w| w.stretch).collect();
        assert_eq!(
            stretches,
            [Stretch { core: 200..400, seen: 188..450 }, Stretch { core: 400..600, seen: 388..650 }]
        );
    }

    #[test]
    fn every_event_is_in_one_window_however_large() {
        let events = |starts: &[u32], most| {
            let fits = |first: u32, end: u32| starts[end as usize] - starts[first as usize] <= most;
            triggered(starts.len() as u32 - 1, fits).into_iter().map(|w| w.events).collect::<Vec<_>>()
        };
        assert_eq!(events(&[0, 5, 10, 1 << 24, 1 << 24], 1 << 23), [0..2, 2..3, 3..4]);
        assert_eq!(events(&[0, 1, 2, 3], 2), [0..2, 2..3]);
        assert_eq!(events(&vec![0; MAX_EVENTS as usize + 2], 0), [0..MAX_EVENTS, MAX_EVENTS..MAX_EVENTS + 1]);
        assert!(events(&[0], 0).is_empty());
    }
}
