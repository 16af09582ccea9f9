//! What can be varied on each kind of device, and the values worth trying.

use super::shape::{Launch, MOST_RESIDENT_THREADS, Shape};

/// Of an NVIDIA multiprocessor.
const REGISTERS: u32 = 1 << 16;
const MOST_RESIDENT_BLOCKS: u32 = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Hardware {
    Cpu,
    /// With one thread there is no work to share out, and so nothing to vary.
    LoneCpu,
    /// It compiles a kernel again for each block size, slowly, and has neither warps nor a limit on registers.
    OpenClOnCpu,
    Gpu {
        multiprocessors: u32,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Knob {
    Block,
    Registers,
    Unroll,
    Spread,
    Grid,
}

/// A kernel as the first runs showed it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Subject {
    pub launch: Launch,
    pub registers: Option<u32>,
}

impl Hardware {
    /// In the order of their promise.
    pub fn knobs(self, subject: &Subject) -> &'static [Knob] {
        match self {
            Self::LoneCpu => &[],
            Self::Cpu | Self::OpenClOnCpu => &[Knob::Block],
            Self::Gpu { .. } if subject.launch.is_block => {
                &[Knob::Block, Knob::Unroll, Knob::Registers, Knob::Grid]
            }
            Self::Gpu { .. } => &[Knob::Block, Knob::Registers, Knob::Spread, Knob::Grid],
        }
    }

    /// How many kernels to try at once. The slowest should not wait long for the others to compile.
    pub fn width(self) -> usize {
        match self {
            Self::Cpu | Self::LoneCpu => usize::MAX,
            Self::OpenClOnCpu => 3,
            Self::Gpu { .. } => 32,
        }
    }

    /// The shapes that differ from `best` in one knob.
    pub fn candidates(self, knob: Knob, subject: &Subject, best: Shape) -> Vec<Shape> {
        let multiprocessors = if let Self::Gpu { multiprocessors } = self { multiprocessors } else { 1 };
        let by_registers =
            subject.registers.map(|registers| REGISTERS / registers.max(1).next_multiple_of(8));
        let resident = match best.resident_threads {
            0 => by_registers.unwrap_or(1024).min(MOST_RESIDENT_THREADS),
            resident => resident,
        };
        let values = match (knob, self) {
            (Knob::Block, Self::Cpu) => vec![0, 1, 8, 64, 512, 4096],
            (Knob::Block, Self::OpenClOnCpu) => vec![8, 64, 256],
            (Knob::Block, _) if subject.launch.is_block => vec![32, 64, 96, 128, 192, 256, 512, 1024],
            // Half a warp can win where each thread walks its own stretch of memory.
            (Knob::Block, _) => vec![16, 32, 64, 128, 256, 512, 1024],
            // One for each step in which registers are allotted, from twice as many to about half.
            (Knob::Registers, _) => [0, 256, 384, 512, 640, 768, 896, 1024, 1152, 1280, 1536, 2048]
                .into_iter()
                .filter(|&threads| threads == 0 || (resident / 2..=resident * 7 / 4).contains(&threads))
                .collect(),
            (Knob::Unroll, _) => vec![0, 1, 2, 4],
            (Knob::Spread, _) => [0, 2, 4, 8, 16, 32].map(|blocks| blocks * multiprocessors).into(),
            (Knob::Grid, _) => {
                let filling = multiprocessors * (resident / best.block).clamp(1, MOST_RESIDENT_BLOCKS);
                vec![0, filling.div_ceil(2), filling, 2 * filling, 4 * filling, 16 * filling]
            }
        };
        let turned = values.into_iter().map(|value| match knob {
            Knob::Block => Shape { block: value, ..best },
            Knob::Registers => Shape { resident_threads: value, ..best },
            Knob::Unroll => Shape { unroll: value, ..best },
            Knob::Spread => Shape { spread: value, ..best },
            Knob::Grid => Shape { grid: value, ..best },
        });
        turned.filter(|shape| *shape != best).collect()
    }
}
