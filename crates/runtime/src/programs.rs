//! A device's compiled kernels: each variant is built once, and a launch finds the one that suits its arguments.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::num::NonZero;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use driftline_codegen::checks::Site;
use driftline_kernel::Sources;

use crate::backends::{Compiler, Function};
use crate::cache::Cache;
use crate::translate::{Variant, compile_error, reachable, translate};
use crate::tuning::{Builds, KernelId, Shape, Shapes};
use crate::{Constants, Error, Result, lock};

/// Compilers recurse deeply on long kernels.
const COMPILER_STACK: usize = 64 << 20;

pub(crate) struct Programs {
    compiler: Arc<dyn Compiler>,
    cache: Cache,
    specialise: bool,
    is_checked: bool,
    specialised_launches: AtomicU64,
    /// By the address of their `Sources`, since two crates may use one kernel name.
    crates: Mutex<HashMap<usize, Kernels>>,
    /// The roots' addresses and the sets of each call of `prepare`, as translating again would take long.
    prepared: Mutex<Vec<(Vec<usize>, Vec<Constants>)>>,
}

/// The variants of one crate's own kernels, by name.
type Kernels = HashMap<String, Vec<Arc<Program>>>;

struct Program {
    variant: Variant,
    builds: Builds,
    was_launched: AtomicBool,
}

pub(crate) fn address(sources: &'static Sources) -> usize {
    std::ptr::from_ref(sources).addr()
}

impl Programs {
    pub fn new(compiler: Arc<dyn Compiler>, cache: Cache, specialise: bool, is_checked: bool) -> Self {
        Self {
            compiler,
            cache,
            specialise,
            is_checked,
            specialised_launches: AtomicU64::new(0),
            crates: Mutex::default(),
            prepared: Mutex::default(),
        }
    }

    /// The variant that has the most of `arguments` as constants, ready for `shape`.
    pub fn function(
        &self,
        sources: &'static Sources,
        name: &str,
        arguments: &[&[u8]],
        shape: Shape,
    ) -> Result<Function> {
        self.know(sources)?;
        let suitable = lock(&self.crates)[&address(sources)].get(name).and_then(|programs| {
            let suitable = programs.iter().filter(|program| program.variant.suits(arguments));
            suitable.max_by_key(|program| program.variant.fixed.len()).cloned()
        });
        let program =
            suitable.ok_or_else(|| compile_error(name, "its file is not listed in its crate's SOURCES"))?;
        self.specialised_launches.fetch_add((!program.variant.fixed.is_empty()).into(), Relaxed);
        program.was_launched.store(true, Relaxed);
        self.compile(&program, shape)
    }

    /// Compiles what `sets` call for of every kernel of `roots` and of all that they depend on.
    pub fn prepare(&self, roots: &[&'static Sources], sets: &[Constants], shapes: &Shapes) -> Result<()> {
        let sets = if self.specialise { sets } else { &[] };
        let call = (roots.iter().copied().map(address).collect(), sets.to_vec());
        if lock(&self.prepared).contains(&call) {
            return Ok(());
        }
        let mut programs = Vec::new();
        for sources in reachable(roots) {
            programs.extend(self.register(sources, sets)?.into_iter().map(|program| {
                let shape = shapes.of(&KernelId::new(sources, program.variant.kernel.clone()));
                (program, shape)
            }));
        }
        // The longest first, so that none starts last and runs alone.
        programs.sort_by_key(|(program, _)| {
            Reverse(program.variant.translation.as_ref().map_or(usize::MAX, |text| text.source.len()))
        });
        in_parallel(&programs, |(program, shape)| self.compile(program, *shape).map(drop))?;
        lock(&self.prepared).push(call);
        Ok(())
    }

    /// Makes each variant of `kernel` that has run ready for `shape`, or says why it cannot be launched so.
    pub fn rehearse(&self, kernel: &KernelId, shape: Shape) -> Result<()> {
        let programs = lock(&self.crates)[&kernel.sources][kernel.name()].clone();
        let mut launched = programs.iter().filter(|program| program.was_launched.load(Relaxed));
        launched.try_for_each(|program| self.compile(program, shape).map(drop))
    }

    /// The lines that a checked kernel's log refers to, which are the same in all its variants.
    pub fn sites(&self, sources: &'static Sources, name: &str) -> Result<Vec<Site>> {
        self.know(sources)?;
        let program = lock(&self.crates)[&address(sources)].get(name).map(|programs| programs[0].clone());
        let translation = program.as_ref().and_then(|program| program.variant.translation.as_ref().ok());
        Ok(translation.map(|translation| translation.sites.clone()).unwrap_or_default())
    }

    fn know(&self, sources: &'static Sources) -> Result<()> {
        let is_known = lock(&self.crates).contains_key(&address(sources));
        if is_known { Ok(()) } else { self.register(sources, &[]).map(drop) }
    }

    /// Specialised launches and compilations so far.
    pub fn counts(&self) -> (u64, u64) {
        (self.specialised_launches.load(Relaxed), self.cache.misses())
    }

    /// Translates a crate's kernels, adds the variants that are new, and returns those that `sets` call for.
    fn register(&self, sources: &'static Sources, sets: &[Constants]) -> Result<Vec<Arc<Program>>> {
        let variants = translate(sources, self.compiler.target(), sets, self.is_checked)?;
        let (mut crates, mut wanted) = (lock(&self.crates), Vec::new());
        let kernels = crates.entry(address(sources)).or_default();
        for variant in variants {
            let (programs, is_wanted) =
                (kernels.entry(variant.kernel.clone()).or_default(), variant.is_wanted);
            let known = programs.iter().position(|program| program.variant.fixed == variant.fixed);
            let position = known.unwrap_or_else(|| {
                let (builds, was_launched) = Default::default();
                programs.push(Arc::new(Program { variant, builds, was_launched }));
                programs.len() - 1
            });
            wanted.extend(is_wanted.then(|| programs[position].clone()));
        }
        Ok(wanted)
    }

    fn compile(&self, Program { variant, builds, .. }: &Program, shape: Shape) -> Result<Function> {
        let translation = variant.translation.as_ref().map_err(Error::clone)?;
        builds.function(&*self.compiler, &self.cache, &variant.kernel, translation, shape)
    }
}

/// Runs `job` on each task, in order of starting, and returns the error of the first task that failed.
pub(crate) fn in_parallel<T: Sync>(tasks: &[T], job: impl Fn(&T) -> Result<()> + Sync) -> Result<()> {
    let (next, failures) = (AtomicUsize::new(0), Mutex::new(Vec::new()));
    let work = || {
        while let index = next.fetch_add(1, Relaxed)
            && let Some(task) = tasks.get(index)
        {
            if let Err(error) = job(task) {
                lock(&failures).push((index, error));
            }
        }
    };
    let threads = std::thread::available_parallelism().map_or(1, NonZero::get).min(tasks.len());
    std::thread::scope(|scope| {
        for _ in 0..threads {
            if std::thread::Builder::new().stack_size(COMPILER_STACK).spawn_scoped(scope, work).is_err() {
                work();
            }
        }
    });
    let first = lock(&failures).drain(..).min_by_key(|&(index, _)| index);
    first.map_or(Ok(()), |(_, error)| Err(error))
}
