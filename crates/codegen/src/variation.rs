//! Other ways to build a translated kernel. Each is a few macros before the same text, and gives the same bits.

use crate::Translation;

/// How a build differs from the one that the kernel's attribute asks for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[doc(hidden)]
pub struct Variation {
    /// In place of the `N` and `M` of `#[kernel(block = N, blocks = M)]`.
    pub bounds: Option<(u32, Option<u32>)>,
    /// Whether a grid of any size covers all items or blocks, by looping over them.
    pub strides: bool,
    /// The exact threads of a block, and how many rounds of each phase to unroll.
    pub unrolling: Option<(u32, u32)>,
}

/// The macro call that tells the compiler of these bounds.
pub(crate) fn hint(threads: u32, blocks: Option<u32>) -> String {
    match blocks {
        Some(blocks) => format!("RESIDENT_HINT({threads}, {blocks})"),
        None => format!("BLOCK_HINT({threads})"),
    }
}

impl Variation {
    /// `translation` is as the library gave it.
    pub fn of(&self, translation: &Translation) -> Translation {
        let (mut varied, mut macros) = (translation.clone(), String::new());
        if let Some((threads, blocks)) = self.bounds {
            (varied.threads, varied.resident_blocks) = (threads, blocks);
            macros += &format!("#define BOUNDS {}\n", hint(threads, blocks));
        }
        if self.strides {
            macros += "#define STRIDES\n";
        }
        if let Some((threads, rounds)) = self.unrolling {
            macros += &format!("#define PHASE_THREADS {threads}u\n");
            macros += &format!("#define PHASE_UNROLL _Pragma(\"unroll {rounds}\")\n");
        }
        varied.source.insert_str(0, &macros);
        varied
    }
}
