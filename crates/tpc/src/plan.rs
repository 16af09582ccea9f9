//! Every estimate of device memory, and what follows from it: where clusters wait, how large windows
//! are, and how many are in flight. None of it changes a result.

use crate::digits::PackedDigits;
use crate::error::{Error, Result};
use crate::hits::windows::{self, Window};
use crate::input::Rows;
use crate::pass::Pass;
use crate::store::{Selection, Store};
use crate::{Cluster, Until};

/// Windows that keep a GPU busy while others wait for the host or for their last few tracks.
pub const MAX_IN_FLIGHT: u8 = 4;
/// Hits at which a window of triggered events, or a batch of given lists, is closed.
const USUAL_HITS: u64 = 1 << 23;
/// What tracking needs, with some to spare: for each hit, line and event of a window, and for any window.
const HIT_BYTES: u64 = 100;
const LINE_BYTES: u64 = 24;
const EVENT_BYTES: u64 = 12 << 10;
const WINDOW_BYTES: u64 = 1 << 20;
/// For each cluster or point that is given, while they are sorted and tracked.
const GIVEN_BYTES: u64 = 100;
/// For each hit and each list, while given lists are fitted.
const LISTED_BYTES: u64 = 200;
const LIST_BYTES: u64 = 1 << 10;
/// What a hand-over holds for each cluster: its share of the tracks, and its measurement and row.
const HANDED_TRACK_BYTES: u64 = 4;
pub const HANDED_HIT_BYTES: u64 = 36;
/// A head start takes at most one in so many parts of the memory for its clusters, and one for its windows.
const HEAD_START_PARTS: u64 = 12;
/// With fewer digits, a GPU loses more by its further launches than it gains by a head start.
const HEAD_START_DIGITS: u64 = 1 << 27;
/// Digits to a cluster, at the least.
const DIGITS_PER_CLUSTER: u64 = 4;

fn window_bytes(pass: &Pass, hits: u64, events: u32) -> u64 {
    let event_bytes = EVENT_BYTES + u64::from(pass.setup.lines_per_event()) * LINE_BYTES;
    WINDOW_BYTES + hits * HIT_BYTES + u64::from(events) * event_bytes
}

/// The memory that is enough for a frame, as far as its size alone tells.
pub fn foreseen_bytes(pass: &Pass, rows: &Rows) -> u64 {
    let (hits, besides) = match rows {
        Rows::Digits(digits) => {
            let count = digits.count();
            let seen = u64::from(pass.setup.window_bins + 2 * pass.setup.overlap_bins);
            let bins = if pass.events.is_some() { seen } else { seen.max(digits.times.len() as u64) };
            (count * seen / bins / DIGITS_PER_CLUSTER, 2 * first_chunk_bytes(rows))
        }
        Rows::Clusters { clusters, .. } => (clusters.len() as u64, GIVEN_BYTES * clusters.len() as u64),
        Rows::Points(points) => (points.len() as u64, GIVEN_BYTES * points.len() as u64),
    };
    window_bytes(pass, hits, 1) + besides
}

/// The memory of the largest chunk of digits, and some to spare. With less, every line would be clustered on
/// its own before the refusal came.
pub fn first_chunk_bytes(rows: &Rows) -> u64 {
    let Rows::Digits(digits) = rows else { return 0 };
    (0..digits.chunks.len()).map(|chunk| digits.device_bytes(chunk) * 4 / 3).max().unwrap_or(0)
}

/// Whether so many clusters can stay on the device while more are found. Joining their parts holds them
/// twice, and the sections need their share meanwhile.
pub fn clusters_can_stay(pass: &Pass, count: u64) -> bool {
    count * size_of::<Cluster>() as u64 <= pass.budget / 5 * 2
}

/// The first line of the far side, if the near one is worth a [head start](crate::head_start).
pub fn far_side(pass: &Pass, digits: &PackedDigits) -> Option<u32> {
    let (setup, device) = (pass.setup, pass.stream.device());
    let line = setup.lines_per_event() / 2;
    let is_apart = pass.events.is_none() && setup.layout.sides == 2 && digits.lines > line;
    let near_bytes = digits.count() / DIGITS_PER_CLUSTER * size_of::<Cluster>() as u64;
    // Without priorities, the search would hold up the cluster finder.
    let gpu_gains = device.has_priorities() && digits.count() >= HEAD_START_DIGITS;
    let is_worth = if device.info().is_gpu { gpu_gains } else { !device.is_host() };
    (is_apart && is_worth && pass.overlaps() && near_bytes <= pass.budget / HEAD_START_PARTS).then_some(line)
}

/// Whether there is room for that head start in windows with so many `hits`.
pub fn fit_ahead(pass: &Pass, hits: &[u32]) -> bool {
    let bytes: u64 = hits.iter().map(|&hits| window_bytes(pass, hits.into(), 1)).sum();
    bytes <= pass.budget / HEAD_START_PARTS
}

/// What a hand-over of so many hits keeps on the device, and whether the hits themselves are among it.
fn handed_bytes(until: Until, hits: u64, room: u64) -> (u64, bool) {
    let stay = hits * HANDED_HIT_BYTES <= room / 4;
    let each = HANDED_TRACK_BYTES + if stay { HANDED_HIT_BYTES } else { 0 };
    (if until == Until::Handover { hits * each } else { 0 }, stay)
}

/// For given lists: whether a batch of so many lists and hits fits, and whether handed hits stay on the device.
pub fn for_lists(pass: &Pass, until: Until, hits: u64) -> (impl Fn(u64, u64) -> bool + use<>, bool) {
    let (handed, stay) = handed_bytes(until, hits, pass.budget);
    let bytes = pass.budget.saturating_sub(handed + WINDOW_BYTES).min(USUAL_HITS * LISTED_BYTES);
    (move |lists, hits| lists * LIST_BYTES + hits * LISTED_BYTES <= bytes, stay)
}

/// A window, with its clusters if they had to be found to count them.
pub struct Task {
    pub window: Window,
    pub selection: Option<Selection>,
}

/// How a frame's clusters are tracked.
pub struct Plan {
    pub tasks: Vec<Task>,
    /// 0 if memory seems too short even for one window; then one is tried.
    pub in_flight: usize,
    /// Whether the hits of a hand-over stay on the device.
    pub hits_stay: bool,
    /// The limit that is enough for the largest window.
    needed: u64,
}

impl Plan {
    /// Moves the clusters off the device if no window fits beside them.
    pub fn new(pass: &Pass, store: &mut Store, until: Until) -> Result<Self> {
        loop {
            let plan = Self::beside(pass, store, until)?;
            if plan.in_flight > 0 || !store.evict()? {
                return Ok(plan);
            }
        }
    }

    fn beside(pass: &Pass, store: &Store, until: Until) -> Result<Self> {
        let (stream, setup, device) = (&pass.stream, pass.setup, pass.stream.device());
        stream.synchronize()?;
        let (handed, hits_stay) = handed_bytes(until, store.len().into(), device.free_bytes());
        let (mut tasks, mut largest) = (Vec::new(), 1);
        if let Some(events) = pass.events {
            let starts = store.event_starts(stream, setup, events)?;
            let bytes = |first: u32, end: u32| {
                window_bytes(pass, (starts[end as usize] - starts[first as usize]).into(), end - first)
            };
            let most = device.free_bytes().saturating_sub(handed).min(USUAL_HITS * HIT_BYTES);
            for window in windows::triggered(events, |first, end| bytes(first, end) <= most) {
                largest = bytes(window.events.start, window.events.end).max(largest);
                tasks.push(Task { window, selection: None });
            }
        } else {
            for window in windows::continuous(store.times(), setup.window_bins, setup.overlap_bins) {
                let selection = store.select(stream, setup, &window)?;
                largest = window_bytes(pass, selection.len(), 1).max(largest);
                tasks.push(Task { window, selection: (selection.len() > 0).then_some(selection) });
            }
        }
        // A CPU's cores are busy with one window.
        let most = if pass.overlaps() && device.info().is_gpu { MAX_IN_FLIGHT.into() } else { 1 };
        let fitting = device.free_bytes().saturating_sub(handed) / largest;
        let in_flight = fitting.min(most).min(tasks.len().max(1) as u64) as usize;
        Ok(Self { tasks, in_flight, hits_stay, needed: device.used_bytes() + handed + largest })
    }

    /// Says what this plan needs, if the error is for want of memory.
    pub fn explain(&self, error: Error) -> Error {
        with_need(error, self.needed)
    }
}

/// Turns a buffer that passed the memory limit into the limit to ask for.
pub fn with_need(error: Error, needed: u64) -> Error {
    match error {
        Error::Runtime(driftline_runtime::Error::MemoryLimit { needed: reached, limit }) => {
            Error::MemoryLimit { limit, needed: needed.max(reached + reached / 2) }
        }
        other => other,
    }
}
