//! Each kernel is compiled for several sets of vector instructions, and the processor decides which runs.

use crate::{Error, Result};

/// A set of instructions that includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Simd {
    /// What the build assumes: SSE2 on x86-64, NEON with FMA on Arm.
    Baseline,
    Avx2,
    Avx512,
}

impl Simd {
    const ALL: [Self; 3] = [Self::Baseline, Self::Avx2, Self::Avx512];

    pub fn name(self) -> &'static str {
        match self {
            Self::Baseline => "baseline",
            Self::Avx2 => "avx2",
            Self::Avx512 => "avx512",
        }
    }

    /// The best of this processor, but none above the one named.
    pub fn choose(cap: Option<&str>) -> Result<Self> {
        let Some(cap) = cap else { return Ok(Self::detect()) };
        let named = Self::ALL.into_iter().find(|level| level.name().eq_ignore_ascii_case(cap.trim()));
        named.map(|cap| cap.min(Self::detect())).ok_or_else(|| Error::Argument {
            operation: "DRIFTLINE_SIMD",
            reason: format!("expected baseline, avx2 or avx512, found `{cap}`"),
        })
    }

    fn detect() -> Self {
        #[cfg(target_arch = "x86_64")]
        {
            macro_rules! has {
                ($($feature:tt),*) => { $(is_x86_feature_detected!($feature))&&* };
            }
            if has!("avx2", "fma", "bmi1", "bmi2", "popcnt", "lzcnt") {
                let is_wide = has!("avx512f", "avx512vl", "avx512bw", "avx512dq", "avx512cd");
                return if is_wide { Self::Avx512 } else { Self::Avx2 };
            }
        }
        Self::Baseline
    }
}
