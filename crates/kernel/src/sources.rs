//! The text of kernel files, carried in the binary for translation at run time.

/// One kernel file.
#[derive(Clone, Copy, Debug)]
pub struct SourceFile {
    /// The name that error messages give it.
    pub path: &'static str,
    /// Its Rust text.
    pub text: &'static str,
}

/// A crate's kernel files. A crate with kernels keeps one at its root, as `static SOURCES`.
#[derive(Debug)]
pub struct Sources {
    /// The crate's own files.
    pub files: &'static [SourceFile],
    /// The sources of the crates that those files call into.
    pub dependencies: &'static [&'static Sources],
}

/// Embeds a kernel file as a [`SourceFile`]. The path is relative to the calling file.
#[macro_export]
macro_rules! source {
    ($path:literal) => {
        $crate::SourceFile { path: $path, text: include_str!($path) }
    };
}
