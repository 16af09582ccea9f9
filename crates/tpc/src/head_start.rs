//! Searches the near side of a continuous frame while the digits of the far side are still on the bus.

use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread::Scope;

use driftline_runtime::Stream;

use crate::error::Result;
use crate::finder::{self, Pieces};
use crate::hits::windows::{self, Window};
use crate::hits::{LineRanges, Ordered};
use crate::pass::Pass;
use crate::plan;
use crate::setup::Setup;
use crate::tally::Tallies;

/// The pieces of a window's near side, and what their search dropped.
type NearSide = (Pieces, Tallies);

/// The searches that are under way, for the first windows.
#[derive(Default)]
pub struct HeadStart(Mutex<Vec<(Window, Receiver<NearSide>)>>);

impl HeadStart {
    /// Starts as many as fit. `near` holds all the clusters of side 0.
    pub fn begin<'a>(&self, scope: &'a Scope<'a, '_>, pass: &Pass<'a>, near: Ordered) -> Result<()> {
        let setup = pass.setup;
        let windows = windows::continuous(&near.times, setup.window_bins, setup.overlap_bins);
        let (near, mut hits) = (Arc::new(near), Vec::new());
        for (window, priority) in windows.into_iter().zip((1..=plan::MAX_IN_FLIGHT).rev()) {
            let (side, near) = (window.on_side(0), near.clone());
            // This waits for the stream, so the search's own finds the clusters in place.
            let ranges = near.ranges(&pass.stream, setup, &side)?;
            hits.push(ranges.count);
            if !plan::fit_ahead(pass, &hits) {
                break;
            }
            let stream = pass.stream.device().stream_with_priority(priority)?;
            let (sender, receiver) = mpsc::channel();
            // After a failure the whole window is searched again, which reports it.
            scope.spawn(move || {
                if let Ok(Some(found)) = search(&stream, setup, &near, &side, &ranges) {
                    sender.send(found).ok();
                }
            });
            self.started().push((window, receiver));
        }
        Ok(())
    }

    /// Where a window's near side will arrive, if its search was started and succeeds.
    pub fn take(&self, window: &Window) -> Option<Receiver<NearSide>> {
        let mut started = self.started();
        let place = started.iter().position(|(own, _)| own == window)?;
        Some(started.swap_remove(place).1)
    }

    /// Whether no search is left to take.
    pub fn is_empty(&self) -> bool {
        self.started().is_empty()
    }

    /// Waits for the searches that are left, and frees their memory.
    pub fn abandon(&self) {
        self.started().drain(..).for_each(|(_, receiver)| drop(receiver.recv()));
    }

    fn started(&self) -> MutexGuard<'_, Vec<(Window, Receiver<NearSide>)>> {
        self.0.lock().expect("nothing panics under the lock")
    }
}

fn search(
    stream: &Stream,
    setup: &Setup,
    near: &Ordered,
    window: &Window,
    ranges: &LineRanges,
) -> Result<Option<NearSide>> {
    stream.stage("hits");
    let Some(hits) = near.hits(stream, setup, window, ranges)? else {
        return Ok(None);
    };
    let (mut counters, mut tallies) = (Tallies::counters(stream)?, Tallies::default());
    let pieces = finder::find(stream, setup, hits, &mut counters)?;
    tallies.add(stream, &counters)?;
    stream.synchronize()?;
    Ok(Some((pieces, tallies)))
}
