//! Every kernel of the project, for AMD's architectures. Each crate's own tests compile its kernels for NVIDIA's.

use std::fs;
use std::path::Path;

use super::CRATES;

#[test]
fn no_crate_with_kernel_text_is_left_out() {
    // The others take these in.
    let listed: Vec<_> = CRATES.iter().map(|(name, _)| *name).chain(["kernel", "track"]).collect();
    for folder in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("..")).unwrap().flatten() {
        let root = fs::read_to_string(folder.path().join("src/lib.rs")).unwrap_or_default();
        let name = folder.file_name().into_string().unwrap();
        assert_eq!(root.contains("\npub static SOURCES"), listed.contains(&&*name), "{name}");
    }
}

mod amd {
    fn compile(architecture: &str) {
        let roots: Vec<_> = super::CRATES.iter().map(|(_, sources)| *sources).collect();
        driftline_runtime::testing::assert_compiles_for_hip(&roots, &[], false, architecture);
    }

    #[test]
    fn gfx906() {
        compile("gfx906");
    }

    #[test]
    fn gfx90a() {
        compile("gfx90a");
    }

    #[test]
    fn gfx942() {
        compile("gfx942");
    }

    #[test]
    fn gfx1100() {
        compile("gfx1100");
    }
}
