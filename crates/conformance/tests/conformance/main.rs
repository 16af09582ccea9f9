//! Runs kernels as rustc compiles them and as they are translated, and compares the bits.
#![forbid(unsafe_code)]

mod aggregates;
mod amd;
mod blocks;
mod control;
mod floats;
mod integers;
mod record;
mod settings;

use std::collections::BTreeMap;

use driftline_kernel::{SourceFile, Sources, source};
use driftline_runtime::{Buffer, Constants, DeviceOptions, Result, Segments, Stream, testing};

use record::Case;

static SOURCES: Sources = Sources {
    files: &[
        source!("aggregates.rs"),
        source!("blocks.rs"),
        source!("control.rs"),
        source!("floats.rs"),
        source!("integers.rs"),
        source!("record.rs"),
        source!("settings.rs"),
        SourceFile { path: "integers.rs, expanded", text: integers::FOR_EACH_TYPE },
    ],
    dependencies: &[&driftline_kernel::SOURCES],
};

/// How many words one case may record.
const WORDS: u32 = 768;

/// Every pair of the edge values, then seeded random cases.
fn cases(edges: &[u64], random: usize) -> Vec<Case> {
    let mut state = 0x5eed_u64;
    let mut draw = move || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        state ^ state >> 32
    };
    let pairs = edges.iter().flat_map(|&a| edges.iter().map(move |&b| Case { a, b }));
    pairs.chain((0..random).map(|_| Case { a: draw(), b: draw() })).collect()
}

/// A line for each word that differs in any case, with the number of those cases and the first.
fn differences(cases: &[Case], found: &[u32], expected: &[u32]) -> Vec<String> {
    let words = found.len() / cases.len();
    let mut places = BTreeMap::<_, Vec<_>>::new();
    for at in (0..found.len()).filter(|&at| found[at] != expected[at]) {
        places.entry(at % words).or_default().push(at);
    }
    let describe = |(word, places): (usize, Vec<usize>)| {
        let (count, at) = (places.len(), places[0]);
        let (case, found, expected) = (cases[at / words], found[at], expected[at]);
        format!("word {word} differs in {count} cases; for {case:x?} it is {found:#x}, not {expected:#x}")
    };
    places.into_iter().map(describe).collect()
}

/// Requires every device to record what the CPU does, and lists all that do not.
fn assert_same_bits(
    cases: &[Case],
    launch: impl Fn(&Stream, u32, &Buffer<Case>, Segments<u32>) -> Result<()>,
) {
    let run = |stream: Stream| {
        let count = cases.len() as u32;
        let mut words = stream.zeros(count * WORDS)?;
        launch(&stream, count, &stream.upload(cases)?, Segments::fixed(&mut words, WORDS))?;
        stream.read(&words)
    };
    let (mut expected, mut failures) = (None, Vec::new());
    for device in testing::devices() {
        let lines = match device.stream().and_then(run) {
            Ok(found) => differences(cases, &found, expected.get_or_insert_with(|| found.clone())),
            Err(error) => vec![error.to_string()],
        };
        failures.extend(lines.iter().map(|line| format!("{device}: {line}")));
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    assert!(expected.iter().flatten().any(|&word| word != 0), "nothing was recorded");
}

#[test]
fn every_differing_word_is_reported() {
    let lines = differences(&cases(&[], 2), &[1, 2, 3, 4, 5, 6], &[0, 2, 3, 0, 5, 0]);
    assert_eq!(lines.len(), 2);
    assert!(lines[0].starts_with("word 0 differs in 2 cases") && lines[1].ends_with("it is 0x6, not 0x0"));
}

#[test]
fn integers() {
    let around = |bits: u32| [(1 << bits) - 1, 1 << bits, (1 << bits) + 1];
    let mut edges = vec![0, 1, 2, 3, 33, 1_u64.wrapping_neg(), 2_u64.wrapping_neg(), 7_u64.wrapping_neg()];
    edges.extend([7, 8, 15, 16, 24, 31, 32, 63].into_iter().flat_map(around));
    assert_same_bits(&cases(&edges, 2000), integers::integers::launch);
}

#[test]
fn floats() {
    let limits =
        [127.5, 255.5, 32_767.5, 65_536.0, 2_f32.powi(31), 2_f32.powi(32), 2_f32.powi(63), 2_f32.powi(64)];
    let sizes = [
        0.0,
        1e-45,
        1e-39,
        f32::MIN_POSITIVE,
        0.499_999_97,
        0.5,
        0.6,
        1.0,
        2.5,
        88.8,
        f32::MAX,
        f32::INFINITY,
    ];
    let signed = sizes.into_iter().chain(limits).flat_map(|x| [x, -x]).chain([f32::NAN]);
    let edges: Vec<u64> = signed.map(|x| x.to_bits().into()).collect();
    assert_same_bits(&cases(&edges, 8000), floats::floats::launch);
}

#[test]
fn control_flow() {
    assert_same_bits(&cases(&[0, 1, 2, 3, 4, 5, 7, 12, 254, 255, u64::MAX], 500), control::control::launch);
}

#[test]
fn aggregates() {
    assert_same_bits(&cases(&[0, 1, 2, 3, u64::MAX], 500), |stream, count, cases, words| {
        let padded = |i: u32| aggregates::Wide { bytes: [i as u8, 2], half: -3, word: i, long: u64::MAX / 3 };
        let mut own = stream.upload(&(0..count).map(padded).collect::<Vec<_>>())?;
        for _ in 0..2 {
            aggregates::advance::launch(stream, count, 5, padded(9), -1 << 40, &mut own)?;
        }
        aggregates::aggregates::launch(stream, count, cases, &own, words)
    });
}

#[test]
fn blocks() {
    assert_same_bits(&cases(&[0, 1, 299, u64::MAX], 24), |stream, count, cases, words| {
        let mut totals = stream.zeros(8)?;
        blocks::tally::launch(stream, count, cases, &mut totals)?;
        blocks::blocks::launch(stream, count, cases, &totals, words)
    });
}

#[test]
fn specialised_kernels_give_the_same_bits() -> Result<()> {
    use settings::{Cuts, Divisors, Table};

    let cuts = |shape, scale, signed| Cuts {
        shape,
        small: i8::MIN,
        half: u16::MAX,
        scale,
        divisors: Divisors { signed, unsigned: 152 },
        long: i64::MIN,
    };
    let foreseen =
        [cuts(0, 0.1, 7), cuts(1, -0.0, -1), cuts(2, 1e-41, i32::MIN), cuts(1, f32::NEG_INFINITY, 0)];
    let tables = [
        Table { weights: [0.3, -1e-45, f32::MAX, f32::INFINITY] },
        Table { weights: [0.5, f32::NAN, 1.0, 2.0] },
    ];
    let sets = [
        foreseen.into_iter().fold(Constants::default(), Constants::with).with(tables[0]),
        Constants::default().with(foreseen[0]).with(tables[0]).with(tables[1]),
    ];
    // The last two differ from a variant in one bit, and in their combination.
    let mut launches = foreseen.map(|cuts| (cuts, tables[0])).to_vec();
    launches.extend([(foreseen[0], tables[1]), (cuts(1, 0.0, -1), tables[0]), (foreseen[1], tables[1])]);

    let (cases, mut expected) = (cases(&[0, 1, 0x3f80_0000, 0x8000_0000, u64::MAX], 300), None);
    let mut failures = Vec::new();
    for device in testing::open_devices(&DeviceOptions { as_gpu: true, ..Default::default() }) {
        device.specialise(&SOURCES, &sets)?;
        let (stream, count, (_, compiled)) = (device.stream()?, cases.len() as u32, device.compile_counts());
        let (sent, mut found) = (stream.upload(&cases)?, Vec::new());
        for &(cuts, table) in &launches {
            let mut words = stream.zeros(count * 16)?;
            settings::settings::launch(
                &stream,
                count,
                &sent,
                Segments::fixed(&mut words, 16),
                cuts,
                3,
                table,
            )?;
            found.push(stream.read(&words)?);
        }
        let expected: &Vec<_> = expected.get_or_insert_with(|| found.clone());
        assert!(expected[1] != expected[5]);
        for (launch, (found, expected)) in found.iter().zip(expected).enumerate() {
            let lines = differences(&cases, found, expected);
            failures.extend(lines.iter().map(|line| format!("{device}, launch {launch}: {line}")));
        }
        if device.simd().is_none() {
            assert_eq!(device.compile_counts(), (5, compiled + 1), "{device}");
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    testing::assert_variants_compile_for_cuda(&SOURCES, &sets);
    Ok(())
}
