//! What `debug_values!` leaves in a translation.

use driftline_codegen::{Library, Target};

fn translate(first: &str, body: &str, is_checked: bool) -> Result<String, String> {
    let text = format!("#[kernel] fn k({first}, values: In<f32>) {{ {body} }}");
    let library = Library::parse(&[("k.rs", &text)]).unwrap().checked(is_checked);
    library.translate("k", Target::Cuda).map(|kernel| kernel.source).map_err(|error| error.to_string())
}

#[test]
fn only_a_checked_kernel_holds_its_debug_values() {
    let line = r#"debug_values!("tag", index, values.at(index));"#;
    assert_eq!(translate("index: u32", line, false), translate("index: u32", "", false));
    assert!(translate("index: u32", line, true).unwrap().contains("= RECORD(probe"));
}

#[test]
fn values_are_emitted_within_a_phase() {
    let refusal = translate("block: Block", r#"driftline_kernel::debug_values!("tag");"#, false).unwrap_err();
    assert!(refusal.starts_with("k.rs:1: every thread would"), "{refusal}");
    translate("block: Block", r#"block.phase(2, |i| debug_values!("tag", i));"#, true).unwrap();
}
