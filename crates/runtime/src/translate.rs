//! From a crate's Rust text to the variants of its kernels in C.

use driftline_codegen::{Library, Target, Translation};
use driftline_kernel::Sources;

use crate::constants::Fixed;
use crate::{Constants, Error, Result};

/// A kernel with some of its arguments, or none, as constants.
pub(crate) struct Variant {
    pub kernel: String,
    pub fixed: Fixed,
    /// False for a general kernel that only launches with unforeseen values need.
    pub is_wanted: bool,
    pub translation: Result<Translation>,
}

impl Variant {
    pub fn suits(&self, arguments: &[&[u8]]) -> bool {
        self.fixed.iter().all(|(position, bytes)| arguments[*position] == bytes)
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

pub(crate) fn parse(roots: &[&'static Sources]) -> Result<Library> {
    let files = reachable(roots).into_iter().flat_map(|sources| sources.files);
    let mut files: Vec<_> = files.map(|file| (file.path, file.text)).collect();
    files.sort_unstable();
    files.dedup();
    Library::parse(&files).map_err(|error| compile_error("*", error))
}

/// The kernels of the crate's own files: each in its general form, and in every other that `sets` call for.
///
/// A `Library` cannot be kept across threads, so all are translated while it is at hand.
pub(crate) fn translate(
    sources: &'static Sources,
    target: Target,
    sets: &[Constants],
    is_checked: bool,
) -> Result<Vec<Variant>> {
    let (library, inherited) =
        (parse(&[sources])?.checked(is_checked), parse(sources.dependencies)?.kernels());
    let mut variants = Vec::new();
    for kernel in library.kernels().into_iter().filter(|name| !inherited.contains(name)) {
        let variant = |fixed: Fixed| {
            let translation =
                library.specialise(&kernel, target, &fixed).map_err(|error| compile_error(&kernel, error));
            Variant { kernel: kernel.clone(), fixed, is_wanted: true, translation }
        };
        let general = variant(Fixed::new());
        let settings = general.translation.as_ref().map_or(&[][..], |translation| &translation.settings);
        let mut choices: Vec<_> = sets.iter().flat_map(|set| set.choices(settings)).collect();
        choices.sort_unstable();
        choices.dedup();
        variants.push(Variant { is_wanted: choices.first().is_none_or(Vec::is_empty), ..general });
        variants.extend(choices.into_iter().filter(|fixed| !fixed.is_empty()).map(variant));
    }
    Ok(variants)
}
