//! Cuts a frame into windows, each of which is tracked on its own.

use std::ops::Range;

/// Hits and lines at which a window of triggered events is closed. Events are independent, so these
/// change no result.
const USUAL_HITS: u32 = 1 << 24;
const USUAL_LINES: u32 = 1 << 24;
/// A hit names its volume in 16 bits, and an event has two at most.
const MAX_EVENTS: u32 = 1 << 15;

/// Whole events, or a stretch of a continuous frame.
#[derive(Clone, Debug, PartialEq)]
pub struct Window {
    pub events: Range<u32>,
    pub stretch: Option<Stretch>,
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
    /// The time bin from which hits' positions are computed.
    pub fn origin_bin(&self) -> u32 {
        self.stretch.as_ref().map_or(0, |stretch| stretch.core.start)
    }
}

/// Windows on a grid of `length` bins from time 0, so that none depends on where the frame starts.
pub fn continuous(times: &Range<u32>, length: u32, overlap: u32) -> Vec<Window> {
    let window = |number: u32| {
        let core = number * length..(number + 1) * length;
        let seen = core.start.saturating_sub(overlap)..core.end + overlap;
        Window { events: 0..1, stretch: Some(Stretch { core, seen }) }
    };
    (times.start / length..times.end.div_ceil(length)).map(window).collect()
}

/// Windows of whole events, given each event's first hit and the end of the last.
pub fn triggered(starts: &[u32], lines_per_event: u32) -> Vec<Window> {
    let max_events = (USUAL_LINES / lines_per_event).clamp(1, MAX_EVENTS);
    let mut windows = Vec::new();
    let mut first = 0;
    for end in 1..starts.len() as u32 {
        let hits = starts[end as usize] - starts[first as usize];
        if hits >= USUAL_HITS || end - first == max_events || end as usize + 1 == starts.len() {
            windows.push(Window { events: first..end, stretch: None });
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
            [Stretch { core: 200..400, seen: 150..450 }, Stretch { core: 400..600, seen: 350..650 }]
        );
    }

    #[test]
    fn every_event_is_in_one_window() {
        let events = |starts: &[u32], lines| {
            triggered(starts, lines).into_iter().map(|w| w.events).collect::<Vec<_>>()
        };
        assert_eq!(events(&[0, 5, USUAL_HITS, USUAL_HITS + 1], 100), [0..2, 2..3]);
        assert_eq!(events(&[0, 1, 2, 3], USUAL_LINES / 2), [0..2, 2..3]);
        assert!(events(&[0], 100).is_empty());
    }
}
