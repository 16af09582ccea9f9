//! Runs the rounds of a kernel that takes a [`Round`]: in one cooperative launch, or in one launch each.

use driftline_kernel::{Block, Round, Scatter};

use super::{Arguments, Kernel, Parameter};
use crate::{Buffer, Result, Stream};

/// The translator's `rounds.h` has the layout of a GPU's ledger.
const LEDGER_WORDS: u32 = 64;
const COUNTS: u32 = 3;
/// Asking a GPU whether work is left costs as much as several rounds, and a round without work changes nothing.
const BATCH: u32 = 12;
/// The fewest and the most threads for each multiprocessor. A later round may be far wider than the first, but each
/// block makes the barrier slower, and keeps other streams' work out.
const THREADS: (u32, u32) = (128, 1024);

/// A launch's part in the loop.
struct Turn<'b> {
    ledger: &'b mut Buffer<u32>,
    /// Where the items end: on the CPU those of this round, and on a GPU those of round 0.
    end: u32,
    number: u32,
    is_cooperative: u32,
}

impl Kernel {
    /// As [`launch`](Self::launch), until a round appends nothing. Unless it is cooperative, it waits for the stream.
    pub fn launch_rounds<P, F>(self, stream: &Stream, count: u32, mut parameters: P, body: F) -> Result<()>
    where
        P: Parameter,
        F: for<'a> Fn(Block, (Round<'a>, P::View<'a>)) + Sync,
    {
        if count == 0 {
            return Ok(());
        }
        let (device, ledger) = (&stream.device, &mut stream.zeros(LEDGER_WORDS)?);
        let (units, is_cooperative) = (device.info().compute_units, device.0.is_cooperative);
        let mut launch = |threads, first, turn: Turn| {
            self.launch(
                stream,
                threads,
                (turn, &mut parameters),
                #[inline(always)]
                |block, views| body(Block::new(first + block.index()), views),
            )
        };
        let threads = count.clamp(units * THREADS.0, units * THREADS.1);
        // Measured on an H100: long rounds gain nothing from it, and its waiting blocks hold up other streams.
        if is_cooperative && count <= threads && !stream.has_company {
            return launch(threads, 0, Turn { ledger, end: count, number: 0, is_cooperative: 1 });
        }
        let (mut items, mut number) = (0..count, 0);
        while !items.is_empty() {
            let (batch, threads, end) = match device.cpu() {
                Some(_) => (1, items.len() as u32, items.end),
                None => (BATCH, threads, count),
            };
            for number in number..number + batch {
                launch(threads, items.start, Turn { ledger, end, number, is_cooperative: 0 })?;
            }
            number += batch;
            items = items.end..items.end + stream.read_at(ledger, number % COUNTS)?;
        }
        Ok(())
    }
}

// SAFETY: items reach the ledger only through a `Scatter`.
unsafe impl Parameter for Turn<'_> {
    type Raw = (*mut u32, u32, u32);
    type View<'a> = Round<'a>;

    fn admit(&mut self, stream: &Stream, kernel: &'static str, _: u32) -> Result<()> {
        stream.admit_mut(kernel, self.ledger)?;
        if stream.device.is_host() {
            stream.fill(self.ledger, 0)?;
        }
        Ok(())
    }

    fn push<'a>(&'a self, arguments: &mut Arguments<'a>) {
        arguments.pointer(Some(self.ledger));
        [&self.end, &self.number, &self.is_cooperative].into_iter().for_each(|word| arguments.value(word));
        arguments.is_cooperative = self.is_cooperative != 0;
    }

    fn raw(&self) -> Self::Raw {
        (self.ledger.first().wrapping_add(((self.number + 1) % COUNTS) as usize), self.number, self.end)
    }

    #[inline(always)]
    unsafe fn view<'a>(&(appended, number, end): &Self::Raw, _: u32, alone: bool) -> Round<'a> {
        // SAFETY: the word lies in the ledger, which the launch has to itself.
        Round::new(number, end, unsafe { Scatter::from_raw(appended, 1, alone) })
    }
}

// SAFETY: it is the same parameter, lent to one launch.
unsafe impl<P: Parameter> Parameter for &mut P {
    type Raw = P::Raw;
    type View<'a> = P::View<'a>;
    const REPORTS: bool = P::REPORTS;

    fn admit(&mut self, stream: &Stream, kernel: &'static str, count: u32) -> Result<()> {
        P::admit(self, stream, kernel, count)
    }

    fn push<'a>(&'a self, arguments: &mut Arguments<'a>) {
        P::push(self, arguments);
    }

    fn raw(&self) -> P::Raw {
        P::raw(self)
    }

    #[inline(always)]
    unsafe fn view<'a>(raw: &P::Raw, index: u32, alone: bool) -> P::View<'a> {
        // SAFETY: passed on from the caller.
        unsafe { P::view(raw, index, alone) }
    }
}
