//! Counts the tracklets that repeat another. They stay candidates, of which a track takes one in a layer.

use driftline_runtime::Tally;
use rayon::prelude::*;

use super::{Kind, Origin};

const REPEATS: Tally = Tally::kind(
    "repeated_tracklets",
    "tracklets repeated another's time, position and slope, and were used all the same",
    true,
);

impl Origin {
    pub(super) fn count_repeated_tracklets(&mut self) {
        let Some(table) = self.tables.iter_mut().find(|table| table.source.kind == Kind::Tracklets) else {
            return;
        };
        // Adding 0 turns -0 into 0.
        let bits = |values: [f32; 4]| values.map(|value| (value + 0.0).to_bits());
        let rows = self.tracklets.iter().flatten();
        let mut keys: Vec<_> = rows
            .map(|it| (it.event, it.time, it.sector, it.layer, bits([it.x, it.y, it.z, it.slope])))
            .collect();
        keys.par_sort_unstable();
        let count = keys.windows(2).filter(|pair| pair[0] == pair[1]).count() as u64;
        table.tallies.push(Tally { count, ..REPEATS });
    }
}
