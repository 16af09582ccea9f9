//! Launches that repeat until one leaves nothing to do.
//!
//! They share a ledger of three counts that take turns: a round reads its own, raises the next and clears the third.

use driftline_kernel::Scatter;
use driftline_runtime::{Backend, Buffer, Result, Stream};

pub const TURNS: u32 = 3;

/// How much the rounds before have left for this one. Each item calls it once.
#[inline(always)]
pub fn begin_round(ledger: Scatter<u32>, round: u32, item: u32) -> u32 {
    if item == 0 {
        ledger.set((round + 2) % TURNS, 0);
    }
    ledger.get(round % TURNS)
}

/// Where a round counts what it leaves for the next.
#[inline(always)]
pub fn next_turn(round: u32) -> u32 {
    (round + 1) % TURNS
}

/// Launches rounds until one leaves nothing; the first has `work`. Asking a GPU costs as much as several rounds,
/// and one with nothing to do changes nothing, so it is asked only after each `batch`.
///
/// Beside each count the ledger has a word for the rounds' own use. The one beside the last count is returned.
pub fn until_settled(
    stream: &Stream,
    work: u32,
    batch: u32,
    mut launch: impl FnMut(u32, &mut Buffer<u32>) -> Result<()>,
) -> Result<u32> {
    let batch = if stream.device().backend() == Backend::Cpu { 1 } else { batch };
    let (mut ledger, mut round) = (stream.upload(&[work, 0, 0, 0, 0, 0])?, 0);
    loop {
        (round..round + batch).try_for_each(|round| launch(round, &mut ledger))?;
        round += batch;
        let (words, turn) = (stream.read(&ledger)?, (round % TURNS) as usize);
        if words[turn] == 0 {
            return Ok(words[TURNS as usize + turn]);
        }
    }
}
