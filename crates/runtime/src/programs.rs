//! Translates and compiles kernels, each once for a device.

use std::collections::HashMap;
use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

use driftline_codegen::{Library, Target, Translation};
use driftline_kernel::Sources;

use crate::backends::{Compiler, Function};
use crate::{Error, Result, lock};

/// Compilers recurse deeply on long kernels.
const COMPILER_STACK: usize = 64 << 20;

pub(crate) struct Programs {
    compiler: Arc<dyn Compiler>,
    /// By the address of their `Sources`, since two crates may use one kernel name.
    crates: Mutex<HashMap<usize, Arc<Kernels>>>,
}

/// One crate's own kernels, by name.
type Kernels = HashMap<String, Program>;

struct Program {
    translation: Result<Translation>,
    function: OnceLock<Result<Function>>,
}

impl Programs {
    pub fn new(compiler: Arc<dyn Compiler>) -> Self {
        Self { compiler, crates: Mutex::default() }
    }

    pub fn function(&self, sources: &'static Sources, name: &str) -> Result<Function> {
        let kernels = self.kernels(sources)?;
        let missing = || compile_error(name, "its file is not listed in its crate's SOURCES");
        self.compile(name, kernels.get(name).ok_or_else(missing)?)
    }

    /// Compiles every kernel of `roots` and of all that they depend on.
    pub fn prepare(&self, roots: &[&'static Sources]) -> Result<()> {
        let crates = reachable(roots).into_iter().map(|sources| self.kernels(sources));
        let crates = crates.collect::<Result<Vec<_>>>()?;
        let mut programs: Vec<_> = crates.iter().flat_map(|kernels| kernels.iter()).collect();
        // The longest first, so that none starts last and runs alone.
        programs.sort_by_key(|&(name, program)| {
            (
                std::cmp::Reverse(program.translation.as_ref().map_or(usize::MAX, |text| text.source.len())),
                name,
            )
        });
        in_parallel(&programs, |(name, program)| self.compile(name, program).map(drop))
    }

    /// A `Library` cannot be kept across threads, so all of a crate's kernels are translated while it is at hand.
    fn kernels(&self, sources: &'static Sources) -> Result<Arc<Kernels>> {
        let mut crates = lock(&self.crates);
        let key = std::ptr::from_ref(sources).addr();
        if let Some(kernels) = crates.get(&key) {
            return Ok(kernels.clone());
        }
        let program = |(name, translation)| (name, Program { translation, function: OnceLock::new() });
        let kernels = translate(sources, self.compiler.target())?.into_iter().map(program).collect();
        Ok(crates.entry(key).or_insert(Arc::new(kernels)).clone())
    }

    fn compile(&self, name: &str, program: &Program) -> Result<Function> {
        let compile = || {
            let translation = program.translation.as_ref().map_err(Error::clone)?;
            self.compiler.compile(translation).map_err(|log| compile_error(name, log))
        };
        program.function.get_or_init(compile).clone()
    }
}

pub(crate) fn compile_error(kernel: &str, log: impl ToString) -> Error {
    Error::Compile { kernel: kernel.into(), log: log.to_string() }
}

/// `roots` and all that they depend on, each once.
pub(crate) fn reachable(roots: &[&'static Sources]) -> Vec<&'static Sources> {
    let (mut found, mut waiting) = (Vec::<&Sources>::new(), roots.to_vec());
    while let Some(sources) = waiting.pop() {
        if !found.iter().any(|known| std::ptr::eq(*known, sources)) {
            found.push(sources);
            waiting.extend(sources.dependencies);
        }
    }
    found
}

/// The kernels of the crate's own files, by name.
pub(crate) fn translate(
    sources: &'static Sources,
    target: Target,
) -> Result<Vec<(String, Result<Translation>)>> {
    let parse = |roots| {
        let files = reachable(roots).into_iter().flat_map(|sources| sources.files);
        let mut files: Vec<_> = files.map(|file| (file.path, file.text)).collect();
        files.sort_unstable();
        files.dedup();
        Library::parse(&files).map_err(|error| compile_error("*", error))
    };
    let roots = [sources];
    let (library, inherited) = (parse(&roots)?, parse(sources.dependencies)?.kernels());
    let own = library.kernels().into_iter().filter(|name| !inherited.contains(name));
    let translate = |name: String| {
        let translation = library.translate(&name, target).map_err(|error| compile_error(&name, error));
        (name, translation)
    };
    Ok(own.map(translate).collect())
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
