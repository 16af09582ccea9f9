//! Links the library as C++ frameworks expect it.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "linux") {
        // Without a name, programs record the path that it was linked by. Its threads may outlive a `dlclose`.
        println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,libdriftline.so,-z,nodelete");
    }
}
