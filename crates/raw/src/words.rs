//! Where the pages of a part lie on the host.

use std::sync::Arc;

use driftline_runtime::{Buffer, HostBuffer, Registered, Result, Stream};

/// Where a page lies in its part.
#[derive(Clone, Copy, Debug, Default)]
pub struct Slot {
    pub word: u32,
    pub bytes: u32,
}

/// A page in the caller's memory: `len` bytes from `start` of one of its pieces.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub piece: usize,
    pub start: usize,
    pub len: usize,
}

#[derive(Clone)]
pub enum Words {
    Copied(Arc<HostBuffer<u32>>),
    /// Stretches of the caller's memory, and the word at which each starts on the device.
    Lent {
        runs: Arc<[Registered]>,
        starts: Arc<[u32]>,
    },
}

impl Words {
    /// Joins neighbouring pages into runs, which are one transfer each. A gap is sent too if it is no longer than the
    /// page after it.
    pub fn lent(pieces: &[Registered], streams: &[Vec<Place>]) -> (Self, Vec<Vec<Slot>>) {
        let mut slots: Vec<_> = streams.iter().map(|pages| vec![Slot::default(); pages.len()]).collect();
        let mut pages: Vec<_> = streams.iter().flatten().zip(slots.iter_mut().flatten()).collect();
        pages.sort_unstable_by_key(|(page, _)| **page);
        let mut runs: Vec<(u32, Place)> = Vec::new();
        for (page, slot) in pages {
            let continues = |run: &Place| {
                let is_near = (run.start + run.len..=run.start + run.len + page.len).contains(&page.start);
                run.piece == page.piece && is_near && (page.start - run.start).is_multiple_of(4)
            };
            if !runs.last().is_some_and(|(_, run)| continues(run)) {
                runs.push((runs.last().map_or(0, |(word, run)| word + run.len.div_ceil(4) as u32), *page));
            }
            let (word, run) = runs.last_mut().expect("there is one now");
            run.len = page.start + page.len - run.start;
            *slot = Slot { word: *word + ((page.start - run.start) / 4) as u32, bytes: page.len as u32 };
        }
        let cut = |&(_, Place { piece, start, len }): &(u32, Place)| {
            pieces[piece].slice(start..start + len).expect("its pages lie in the piece")
        };
        (
            Self::Lent {
                runs: runs.iter().map(cut).collect(),
                starts: runs.iter().map(|run| run.0).collect(),
            },
            slots,
        )
    }

    pub fn page(&self, slot: Slot) -> &[u8] {
        let rest = match self {
            Self::Copied(words) => bytemuck::cast_slice(&words[slot.word as usize..]),
            Self::Lent { runs, starts } => {
                let run = starts.partition_point(|&start| start <= slot.word) - 1;
                &runs[run][4 * (slot.word - starts[run]) as usize..]
            }
        };
        &rest[..slot.bytes as usize]
    }

    pub fn bytes(&self) -> usize {
        match self {
            Self::Copied(words) => 4 * words.len(),
            Self::Lent { runs, .. } => runs.iter().map(|run| run.len().next_multiple_of(4)).sum(),
        }
    }

    pub fn upload(&self, stream: &Stream) -> Result<Buffer<u32>> {
        match self {
            Self::Copied(words) => stream.upload_shared(words),
            Self::Lent { runs, .. } => stream.upload_registered(runs),
        }
    }
}
