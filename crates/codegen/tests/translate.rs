//! What is refused, and what the output must look like. `driftline-conformance` runs the output.

use driftline_codegen::{Error, Library, Target};

fn translate(files: &[(&str, &str)]) -> Result<String, Error> {
    Ok(Library::parse(files)?.translate("k", Target::Cuda)?.source)
}

const ITEM: &str = "#[kernel] fn k(index: u32, x: f32, own: &mut u32) {";
const BLOCK: &str = "#[kernel] fn k(block: Block, n: u32, mut out: Out<u32>) {";

/// A file with the kernel's body on line 2, and other items on line 4.
fn file(head: &str, body: &str, items: &str) -> String {
    format!("{head}\n{body}\n}}\n{items}")
}

#[track_caller]
fn assert_refused(head: &str, body: &str, items: &str, line: u32, cause: &str) {
    let message = translate(&[("k.rs", &file(head, body, items))]).unwrap_err().to_string();
    assert!(message.starts_with(&format!("k.rs:{line}: ")) && message.contains(cause), "{body}: {message}");
}

#[test]
fn what_is_outside_the_subset_is_named_with_its_line() {
    for (body, cause) in [
        ("let y = x.min(1.0);", "use `math::min`"),
        ("let y = f32::sin(x);", "use `math::sin_cos`"),
        ("let y = x.signum();", "copysign"),
        ("let y = x.tanh();", "`f32::tanh` is in neither"),
        ("let y = x % 2.0;", "`%` on floats"),
        ("let y = x as f64;", "the type `f64`"),
        ("let y = 0.1; *own = y as u32;", "it is an f64"),
        ("let y = None;", "cannot be inferred"),
        ("let y = Vec::new();", "no kernel file defines the type `Vec`"),
        ("*own = missing(index);", "no kernel file defines `missing`"),
        ("*own = x;", "expected `u32`, found `f32`"),
        ("let f = |a: u32| a;", "`|a: u32| a` is outside"),
        ("assert!(index > 0);", "`assert!(index > 0)` is outside"),
        ("#[cfg(test)] let y = 1;", "is outside"),
        ("for i in 0.. {}", "`0..` is outside"),
        ("let y = [index; 0];", "cannot be empty"),
        ("let y = f32::from_bits(1, 2);", "expected 1 arguments, found 2"),
        ("let y = ;", "expected an expression"),
    ] {
        assert_refused(ITEM, body, "", 2, cause);
    }
    assert_refused(ITEM, "f(1);", "fn f(n: u32) { f(n) }", 4, "`f` is recursive");
    assert_refused(ITEM, "*own = A;", "const A: u32 = A + 1;", 4, "`A` is recursive");
    assert_refused(ITEM, "*own = A;", "const A: u32 = 1 / 0;", 4, "cannot be computed");
    assert_refused(ITEM, "let y = A;", "const A: f32 = 0.0 / 0.0;", 2, "NaN");
    assert_refused(ITEM, "let y = E::A;", "enum E { A, B(u32) }", 2, "`E` has fields");
    assert_refused(ITEM, "let y = S::default();", "struct S(u32);", 2, "`Default` for `S`");
}

#[test]
fn parameters_need_a_fixed_layout() {
    for ty in ["usize", "bool", "In<(u32, u32)>", "Out<Loose>"] {
        let head = format!("#[kernel] fn k(index: u32, p: {ty}) {{");
        assert_refused(&head, "", "struct Loose { a: u8, b: u32 }", 1, "no fixed layout");
    }
    assert_refused(
        "#[kernel] fn k(index: u32, p: P) {",
        "",
        "#[repr(C, packed)] struct P(u32);",
        4,
        "repr(C)",
    );
    assert_refused("#[kernel] fn k(x: f32) {", "", "", 1, "first parameter");
    assert_refused("#[kernel] fn k(block: Block, own: &mut u32) {", "", "", 1, "use `Out`");
}

#[test]
fn block_rules_are_enforced_through_calls() {
    let helpers = "fn step(block: Block) { block.phase(1, |_| {}); } fn bump(n: &mut u32) { *n += 1; } \
                   fn put(out: &mut Out<u32>) { out.set(0, 1); }";
    for (body, cause) in [
        ("if n > 0 { block.phase(n, |i| {}); }", "under a condition"),
        ("for _ in 0..2 { step(block); }", "in a loop"),
        ("block.phase(n, |i| step(block));", "cannot hold another"),
        ("if n == 0 { return; } step(block);", "cannot return early"),
        ("block.repeat(|| { return false; });", "cannot return early"),
        ("let mut sum = 0; block.phase(n, |i| sum += i);", "cannot change `sum`"),
        ("let mut a = [0; 2]; block.phase(n, |i| bump(&mut a[0]));", "cannot change `a`"),
        ("let mut a = 0; let r = &mut a; block.phase(n, |i| bump(r));", "cannot change `r`"),
        ("put(&mut out);", "every thread would make this write"),
        ("block.phase(n, |i| { let a = block.local::<u32, 1>(); });", "declared in the kernel itself"),
    ] {
        assert_refused(BLOCK, body, helpers, 2, cause);
    }
    let arrays = |bytes: u32| format!("block.local::<u64, 4000>(); block.local::<u8, {bytes}>();");
    assert_refused(BLOCK, &arrays(769), "", 1, "32769 bytes");
    assert!(translate(&[("k.rs", &file(BLOCK, &arrays(768), ""))]).is_ok());
}

#[test]
fn a_read_between_phases_gets_a_barrier_of_its_own() {
    let barriers = |between: &str| {
        let body = format!("block.phase(n, |i| out.set(i, 1)); {between} block.phase(n, |i| out.set(i, a));");
        translate(&[("k.rs", &file(BLOCK, &body, ""))]).unwrap().matches("BARRIER;").count()
    };
    assert_eq!(barriers("let a = out.len();"), 2);
    assert_eq!(barriers("let a = out.get(0);"), 3);
}

#[test]
fn only_short_loops_over_arrays_are_unrolled() {
    let unrolled = |body: &str| {
        let text = file(ITEM, &format!("let a = [[x, x], [x, x]]; let mut sum = x; {body}"), "");
        translate(&[("k.rs", &text)]).unwrap().matches("  UNROLL for").count()
    };
    assert_eq!(unrolled("for i in 0..2 { for j in 0..=i { sum += a[i][j]; } }"), 2);
    assert_eq!(unrolled("for i in 0..1000 { sum += a[i % 2][0]; }"), 0);
    assert_eq!(unrolled("for i in 0..index { sum += a[i as usize][0]; }"), 0);
    assert_eq!(unrolled("for i in 0..2 { sum *= sum; }"), 0);
}

#[test]
fn files_share_one_namespace() {
    let kernel = |items| file(ITEM, "*own = SIZE;", items);
    let other =
        "const SIZE: u32 = 41; fn host() -> String { format!(\"\") } #[cfg(test)] const SIZE: u32 = 0;";
    assert!(translate(&[("k.rs", &kernel("")), ("a.rs", other)]).unwrap().contains("= 41u;"));
    let own = kernel("const SIZE: u32 = 6 * 7;");
    assert!(translate(&[("k.rs", &own), ("a.rs", other)]).unwrap().contains("= 42u;"));

    let message = |files: &[(&str, &str)]| translate(files).unwrap_err().to_string();
    assert_eq!(
        message(&[("k.rs", &kernel("")), ("a.rs", other), ("b.rs", other)]),
        "k.rs:2: `SIZE` is defined twice, at a.rs:1 and b.rs:1"
    );
    assert_eq!(
        message(&[("a.rs", &own), ("b.rs", &own)]),
        "b.rs:1: `k` is defined twice, at a.rs:1 and b.rs:1"
    );
    assert_eq!(message(&[("a.rs", other)]), "no kernel file defines the kernel `k`");
    assert_eq!(Library::parse(&[("k.rs", &own), ("a.rs", other)]).unwrap().kernels(), ["k"]);
}
