//! Holds the declarations to HIP's own headers, by having a C++ compiler compare them.

use std::io::Write;
use std::mem::offset_of;
use std::process::{Command, Stdio};

use super::api::{Common, HIP_CONSTANTS, HipOnly, HipProperties};
use super::rtc::{Rtc, RtcCalls};
use super::table::Vendor;
use crate::testing::{hip_headers, skip};

/// `agree<Ours, Theirs>` tells whether a value of our type can be passed as one of theirs.
const COMPARISON: &str = r"
#define __HIP_PLATFORM_AMD__
#define __HIP_DISABLE_CPP_FUNCTIONS__
#include <hip/hip_runtime_api.h>
#include <hip/hiprtc.h>
#include <cstddef>
#include <type_traits>
using namespace std;

struct Handle; struct Word;
using c_int = Word; using c_uint = Word; using Status = Word;
using c_void = void; using c_char = char; using u8 = char; using usize = size_t; using f32 = float;
using HipProperties = hipDeviceProp_tR0600;

template <class Ours, class Theirs> constexpr bool agree = is_same_v<Ours, Theirs>;
template <class T> constexpr bool is_word() {
    if constexpr (is_integral_v<T> || is_enum_v<T>) return sizeof(T) == 4; else return false;
}
template <class T> constexpr bool agree<Word, T> = is_word<T>();
template <class T> constexpr bool agree<Handle, T*> = is_void_v<T> || is_class_v<T>;
template <class Ours, class Theirs> constexpr bool agree<Ours*, Theirs*> = agree<Ours, remove_cv_t<Theirs>>;

template <class Result, class... Ours, class TheirResult, class... Theirs>
constexpr bool is_declared_as(TheirResult (*)(Theirs...)) {
    if constexpr (sizeof...(Ours) != sizeof...(Theirs)) return false;
    else return agree<Result, TheirResult> && (agree<Ours, Theirs> && ...);
}
";

/// The compiler's complaints, if a claim is false. None without the headers.
fn verify(claims: &[String]) -> Option<Result<(), String>> {
    let mut compiler = Command::new("c++");
    compiler.args(["-std=c++17", "-fsyntax-only", "-xc++", "-", "-I"]).arg(hip_headers()?);
    let mut compiler = compiler.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let claims: String = claims.iter().map(|claim| format!("static_assert({claim}, {claim:?});\n")).collect();
    compiler.stdin.take().unwrap().write_all(format!("{COMPARISON}{claims}").as_bytes()).unwrap();
    let output = compiler.wait_with_output().unwrap();
    Some(if output.status.success() { Ok(()) } else { Err(String::from_utf8_lossy(&output.stderr).into()) })
}

fn assert_true(claims: &[String]) {
    if let Some(Err(complaints)) = verify(claims) {
        panic!("{complaints}");
    }
}

fn signature(name: &str, types: &[&str]) -> String {
    let in_cxx =
        |rust: &&str| rust.rsplit(' ').next().unwrap().to_owned() + &"*".repeat(rust.matches('*').count());
    format!("is_declared_as<{}>({name})", types.iter().map(in_cxx).collect::<Vec<_>>().join(", "))
}

#[test]
fn each_call_is_as_in_the_headers() {
    let calls = [Common::DECLARED, HipOnly::DECLARED, RtcCalls::DECLARED].concat();
    assert_true(
        &calls.iter().map(|(names, types)| signature(names[names.len() - 1], types)).collect::<Vec<_>>(),
    );
}

#[test]
fn each_constant_and_struct_is_as_in_the_headers() {
    let layout = [
        ("sizeof(HipProperties)", size_of::<HipProperties>()),
        ("alignof(HipProperties)", align_of::<HipProperties>()),
        ("offsetof(HipProperties, gcnArchName)", offset_of!(HipProperties, architecture)),
        ("sizeof(HipProperties::gcnArchName)", HipProperties::default().architecture.len()),
    ];
    let values = layout.map(|(theirs, ours)| (theirs, ours as i64)).into_iter().chain(HIP_CONSTANTS.to_vec());
    assert_true(&values.map(|(theirs, ours)| format!("({theirs}) == {ours}")).collect::<Vec<_>>());
}

#[test]
fn a_wrong_declaration_is_noticed() {
    let wrong: [&[&str]; 4] = [
        &["Status", "*mut Handle"],
        &["Status", "Handle", "usize"],
        &["Status", "*mut c_int", "usize"],
        &["Status", "*mut Handle", "c_uint"],
    ];
    let Some(outcome) = verify(&wrong.map(|types| signature("hipMalloc", types))) else { return };
    assert_eq!(outcome.unwrap_err().matches("static assertion failed").count(), wrong.len());
}

#[test]
fn hiprtc_gives_a_code_object_or_the_log() {
    let hiprtc = match Rtc::find(Vendor::Amd, |_| true) {
        Ok(hiprtc) => hiprtc,
        Err(reason) => return skip("hiprtc", &reason),
    };
    let compile = |body: &str, architecture| {
        hiprtc.compile(&format!("extern \"C\" __attribute__((global)) void k() {{ {body} }}"), architecture)
    };
    // With its features, as a device names itself.
    assert!(compile("", "gfx90a:sramecc+:xnack-").unwrap().starts_with(b"\x7fELF"));
    assert!(compile("misspelt();", "gfx90a").unwrap_err().contains("misspelt"));
}
