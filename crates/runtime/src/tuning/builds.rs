//! One translation's compiled variations, and the block size of an untuned kernel.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};

use driftline_codegen::{Translation, Variation};

use super::Shape;
use crate::backends::{Compiler, Function};
use crate::cache::Cache;
use crate::translate::compile_error;
use crate::{Error, Result, lock};

/// No GPU runs fewer threads in step.
const SMALLEST_WARP: u32 = 32;

#[derive(Default)]
pub(crate) struct Builds {
    compiled: Mutex<HashMap<Variation, Arc<OnceLock<Result<Function>>>>>,
    /// A driver keeps one block size's settings with each function, so only the latest is ready.
    ready: Mutex<Option<(Shape, Function)>>,
}

impl Builds {
    /// Compiles what `shape` calls for, unless that has been done.
    pub fn function(
        &self,
        compiler: &dyn Compiler,
        cache: &Cache,
        kernel: &str,
        translation: &Translation,
        shape: Shape,
    ) -> Result<Function> {
        if let Some((_, function)) = lock(&self.ready).filter(|(ready, _)| *ready == shape) {
            return Ok(function);
        }
        let variation = shape.variation(translation);
        let build = lock(&self.compiled).entry(variation).or_default().clone();
        let compile =
            || cache.function(compiler, &variation.of(translation)).map_err(|log| compile_error(kernel, log));
        let compiled = build.get_or_init(compile).clone()?;

        let mut ready = lock(&self.ready);
        *ready = None;
        let function = match shape.block {
            0 if variation.bounds.is_none() => best_occupied(compiler, compiled, compiled.threads)?,
            0 => best_occupied(compiler, compiled, translation.threads.min(compiled.threads))?,
            threads => compiler.resize(compiled, threads)?,
        };
        if function.threads < shape.block {
            let (most, asked) = (function.threads, shape.block);
            let reason =
                format!("the device launches `{kernel}` with at most {most} in a block, not {asked}");
            return Err(Error::Argument { operation: "tuning", reason });
        }
        Ok(ready.insert((shape, function)).1)
    }
}

/// Of `most` threads and its halves, the largest block with which the driver's calculator keeps the most resident.
fn best_occupied(compiler: &dyn Compiler, compiled: Function, most: u32) -> Result<Function> {
    let occupancy = |function: &Function| function.usage.map_or(1.0, |usage| usage.occupancy);
    let (mut best, mut threads) = (compiler.resize(compiled, most)?, most);
    while occupancy(&best) < 1.0 && threads / 2 >= SMALLEST_WARP {
        threads /= 2;
        let smaller = compiler.resize(compiled, threads)?;
        if occupancy(&smaller) > occupancy(&best) {
            best = smaller;
        }
    }
    if best.threads == threads { Ok(best) } else { compiler.resize(compiled, best.threads) }
}

#[cfg(test)]
mod tests {
    use driftline_codegen::Target;

    use super::*;
    use crate::backends::Usage;

    /// Holds 2,048 threads in at most 32 blocks, and registers for so many threads.
    struct Multiprocessor(u32);

    impl Compiler for Multiprocessor {
        fn target(&self) -> Target {
            Target::Cuda
        }

        fn identity(&self) -> &str {
            ""
        }

        fn compile(&self, _: &Translation, _: bool) -> Result<(Function, Option<Vec<u8>>), String> {
            Err("it only calculates".into())
        }

        fn load(&self, _: &Translation, _: &[u8]) -> Result<Function, String> {
            Err("it only calculates".into())
        }

        fn resize(&self, function: Function, threads: u32) -> Result<Function> {
            let occupancy = ((self.0 / threads).min(32) * threads) as f32 / 2048.0;
            Ok(Function { threads, usage: Some(Usage { registers: 0, occupancy }), ..function })
        }
    }

    #[test]
    fn an_untuned_block_is_the_largest_with_the_best_occupancy() {
        let block =
            |fitting| best_occupied(&Multiprocessor(fitting), Function::default(), 256).unwrap().threads;
        assert_eq!([2048, 1280, 896, 448].map(block), [256, 256, 128, 64]);
    }
}
