//! The sizes of a launch, and the build of its kernel that they call for.

use driftline_codegen::{Translation, Variation};

use crate::Device;
use crate::backends::cpu::LONGEST_CHUNK;

/// The largest block of any GPU.
const MOST_THREADS: u32 = 1024;
/// In a block of up to this many threads, each may have all the registers that a thread can.
const UNCRAMPED_THREADS: u32 = 256;
pub(super) const MOST_RESIDENT_THREADS: u32 = 2048;
const MOST_UNROLL: u32 = 16;

/// How to launch a kernel. Each 0 leaves that choice to the default. `cpu` heeds only `block`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Shape {
    /// The threads of a block. On `cpu`, the items that a worker claims at once.
    pub block: u32,
    /// The most blocks of a launch, which then loop over the work.
    pub grid: u32,
    /// The threads that should fit a multiprocessor at once, which bounds the registers of each.
    pub resident_threads: u32,
    /// The rounds of each phase that are unrolled. It needs `block`.
    pub unroll: u32,
    /// An item kernel's blocks are halved until there are this many: in a short launch, fewer threads of a warp then
    /// wait for each other.
    pub spread: u32,
}

impl Shape {
    /// Why `device` can launch no kernel so.
    pub fn check(&self, device: &Device) -> Result<(), String> {
        let most_block = if device.is_host() { LONGEST_CHUNK as u32 } else { MOST_THREADS };
        let limits = [
            (self.block, most_block, "in a block"),
            (self.grid, i32::MAX as u32, "blocks in a grid"),
            (self.resident_threads, MOST_RESIDENT_THREADS, "resident threads"),
            (self.unroll, MOST_UNROLL, "unrolled rounds"),
        ];
        match limits.into_iter().find(|(value, most, _)| value > most) {
            Some((value, most, what)) => Err(format!("it takes at most {most} {what}, not {value}")),
            None if self.unroll > 0 && self.block == 0 => Err("unrolling needs the size of a block".into()),
            None => Ok(()),
        }
    }

    /// The build to launch so. Its bounds are roomy, so that other block sizes can share it.
    pub(super) fn variation(&self, own: &Translation) -> Variation {
        let fitting = |resident: u32| {
            let most =
                (resident / resident.div_ceil(MOST_THREADS)).max(self.block).max(own.threads.min(resident));
            (most, Some((resident / most).max(1)))
        };
        let bounds = match (self.resident_threads, own.resident_blocks) {
            (0, _) if self.block <= own.threads => None,
            (0, None) => Some((self.block.max(UNCRAMPED_THREADS), None)),
            (0, Some(blocks)) => Some(fitting(own.threads * blocks)),
            (resident, _) => Some(fitting(resident)),
        };
        let unrolling = (self.unroll > 0).then_some((self.block, self.unroll));
        Variation { bounds, strides: self.grid > 0, unrolling }
    }
}

/// A shape as it is used: on a GPU, its block is known.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Launch {
    pub shape: Shape,
    pub is_block: bool,
}

impl Launch {
    /// The blocks for `count` items or blocks, and the threads of each.
    pub fn sizes(&self, count: u32) -> (u32, u32) {
        let Shape { block: mut threads, grid, spread, .. } = self.shape;
        while !self.is_block && threads > 1 && count.div_ceil(threads) < spread {
            threads /= 2;
        }
        let needed = if self.is_block { count } else { count.div_ceil(threads) };
        (if grid == 0 { needed } else { needed.min(grid) }, threads)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_follow_the_work() {
        let sizes = |is_block, grid, spread, count| {
            Launch { shape: Shape { block: 64, grid, spread, ..Shape::default() }, is_block }.sizes(count)
        };
        assert_eq!([sizes(false, 0, 0, 650), sizes(true, 0, 0, 650)], [(11, 64), (650, 64)]);
        assert_eq!([sizes(false, 20, 0, 650), sizes(true, 20, 0, 650)], [(11, 64), (20, 64)]);
        assert_eq!([sizes(false, 0, 40, 650), sizes(false, 0, 40, 7)], [(41, 16), (7, 1)]);
        assert_eq!([sizes(false, 0, 40, 6500), sizes(true, 0, 40, 7)], [(102, 64), (7, 64)]);
    }
}
