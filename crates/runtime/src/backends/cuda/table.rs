//! Tables of C functions, filled at run time from NVIDIA's library or from AMD's.

use std::path::PathBuf;

use crate::Backend;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vendor {
    Nvidia,
    Amd,
}

impl Vendor {
    pub fn backend(self) -> Backend {
        self.pick(Backend::Cuda, Backend::Hip)
    }

    pub fn pick<T>(self, nvidia: T, amd: T) -> T {
        if self == Self::Nvidia { nvidia } else { amd }
    }

    /// The major versions of its toolkit that work, the preferred one first.
    pub fn versions(self) -> [i32; 2] {
        self.pick([13, 12], [7, 6])
    }

    /// Where to look for its toolkit; the empty path leaves it to the loader.
    pub fn folders(self) -> Vec<PathBuf> {
        let named = |variable| std::env::var_os(variable).filter(|home| !home.is_empty()).map(PathBuf::from);
        let homes = match self {
            Self::Nvidia => [Some(PathBuf::new()), named("CUDA_HOME"), Some("/usr/local/cuda".into())],
            Self::Amd => [named("ROCM_PATH"), Some(PathBuf::new()), Some("/opt/rocm".into())],
        };
        let below = |home: PathBuf| {
            if home.as_os_str().is_empty() { vec![home] } else { vec![home.join("lib64"), home.join("lib")] }
        };
        homes.into_iter().flatten().flat_map(below).collect()
    }
}

/// A function, with the name that it has in the library that it came from.
pub struct Symbol<F> {
    pub name: &'static str,
    pub call: F,
}

/// Declares a table of functions, each by NVIDIA's name and then AMD's if both have it, and `load`, which fills it.
macro_rules! function_table {
    ($table:ident {
        $(fn $name:ident $(| $twin:ident)? ($($parameter:ident: $kind:ty),*) -> $result:ty;)*
    }) => {
        #[allow(non_snake_case, dead_code)]
        pub struct $table {
            $(pub $name: super::table::Symbol<unsafe extern "C" fn($($parameter: $kind),*) -> $result>,)*
        }

        impl $table {
            /// The caller never unloads the library, since drivers leave threads and exit handlers behind.
            fn load(library: &libloading::Library, vendor: Vendor) -> Result<Self, String> {
                Ok(Self {
                    $($name: {
                        let names = [stringify!($name), $(stringify!($twin))?];
                        let name = vendor.pick(names[0], names[names.len() - 1]);
                        // SAFETY: the declarations follow the makers' headers.
                        let call = unsafe { library.get(name) };
                        let call = *call.map_err(|_| format!("the library has no {name}"))?;
                        super::table::Symbol { name, call }
                    },)*
                })
            }

            /// Each function's names, and the types of its result and parameters.
            #[cfg(test)]
            #[allow(dead_code)]
            pub const DECLARED: &[(&[&str], &[&str])] = &[$((
                &[stringify!($name), $(stringify!($twin))?],
                &[stringify!($result), $(stringify!($kind)),*],
            )),*];
        }
    };
}
pub(super) use function_table;
