//! Translates Driftline kernels from Rust to CUDA and OpenCL C.

/// A dialect of C.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    /// CUDA C++, for NVRTC.
    Cuda,
    /// OpenCL C 1.2.
    OpenCl,
}

/// Why a kernel cannot be translated.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

/// One kernel as a self-contained program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Translation {
    /// The program's text.
    pub source: String,
    /// The name of its entry function.
    pub entry: String,
}

/// Parsed kernel files.
pub struct Library(Vec<syn::File>);

impl Library {
    /// Parses `(path, text)` pairs into one namespace.
    pub fn parse(files: &[(&str, &str)]) -> Result<Library, Error> {
        let parse = |(path, text): &(&str, &str)| syn::parse_file(text).map_err(|e| Error(format!("{path}: {e}")));
        files.iter().map(parse).collect::<Result<_, _>>().map(Library)
    }

    /// The names of all kernels.
    pub fn kernels(&self) -> Vec<String> {
        Vec::with_capacity(self.0.len())
    }

    /// Translates a kernel and all that it reaches.
    pub fn translate(&self, kernel: &str, target: Target) -> Result<Translation, Error> {
        Err(Error(format!("{kernel}: translation to {target:?} is not implemented")))
    }
}
