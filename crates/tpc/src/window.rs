//! The stages of one window, from its clusters to its fitted chains.

use driftline_runtime::{Buffer, Device, Stream};

use crate::error::Result;
use crate::finder::{self, Pieces};
use crate::head_start::HeadStart;
use crate::merge::{self, Chains};
use crate::plan::Task;
use crate::setup::Setup;
use crate::store::Store;
use crate::tally::Tallies;
use crate::{correct, fit};

pub struct Tracked {
    pub chains: Chains,
    /// What was dropped, as far as it is still counted on the device.
    pub counters: Buffer<u32>,
    /// The rest of that.
    pub tallies: Tallies,
}

/// None if the window has no hits.
pub fn track_window(
    device: &Device,
    priority: u8,
    setup: &Setup,
    store: &Store,
    head_start: &HeadStart,
    task: &Task,
) -> Result<Option<Tracked>> {
    let (stream, window) = (&device.stream_with_priority(priority)?, &task.window);
    let Some((pieces, mut counters, tallies)) = find_pieces(stream, setup, store, head_start, task)? else {
        return Ok(None);
    };
    let (triggered, volumes) = (window.stretch.is_none(), window.events.len() as u32 * setup.layout.sides);
    let (pieces, fits) = fit::fit_pieces(stream, setup, triggered, pieces.in_order(stream, setup)?)?;
    let mut chains = merge::merge(stream, setup, triggered, volumes, pieces, &fits, &mut counters)?;
    let fields = correct::chains(stream, setup, triggered, &chains.chains, &mut chains.runs)?;
    let Chains { runs, fits, .. } = &mut chains;
    fit::fit(stream, setup, setup.particle, &runs.runs, &fields, &mut runs.slots, fits)?;
    stream.synchronize()?;
    Ok(Some(Tracked { chains, counters, tallies }))
}

/// After a head start, only the far side is left to search.
fn find_pieces(
    stream: &Stream,
    setup: &Setup,
    store: &Store,
    head_start: &HeadStart,
    Task { window, selection }: &Task,
) -> Result<Option<(Pieces, Buffer<u32>, Tallies)>> {
    let search = |window, selection| -> Result<_> {
        stream.stage("hits");
        let hits = match selection {
            Some(selection) => store.hits(stream, setup, window, selection),
            None => store.hits(stream, setup, window, &store.select(stream, setup, window)?),
        };
        let mut counters = Tallies::counters(stream)?;
        Ok((hits?.map(|hits| finder::find(stream, setup, hits, &mut counters)).transpose()?, counters))
    };
    let far_side = window.on_side(1);
    if let Some(near) = head_start.take(window) {
        let (far, counters) = search(&far_side, None)?;
        if let Ok((near, tallies)) = near.recv() {
            let both = match far {
                Some(far) => near.with_far_side(stream, far)?,
                None => near,
            };
            return Ok(Some((both, counters, tallies)));
        }
    }
    let (pieces, counters) = search(window, selection.as_ref())?;
    Ok(pieces.map(|pieces| (pieces, counters, Tallies::default())))
}
