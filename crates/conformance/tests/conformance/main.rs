//! Runs kernels as rustc compiles them and as they are translated, and compares the bits.
#![forbid(unsafe_code)]

mod aggregates;
mod blocks;
mod control;
mod floats;
mod integers;
mod record;
mod settings;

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
const WORDS: u32 = 640;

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

/// Requires every device to record what the CPU does.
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
    let mut expected = None;
    for device in testing::devices() {
        let found = device.stream().and_then(run).unwrap_or_else(|error| panic!("{device}: {error}"));
        let expected: &Vec<u32> = expected.get_or_insert_with(|| found.clone());
        assert!(expected.iter().any(|&word| word != 0), "nothing was recorded");
        if let Some(at) = (0..found.len()).find(|&at| found[at] != expected[at]) {
            let (case, word) = (cases[at / WORDS as usize], at % WORDS as usize);
            panic!("{device}: word {word} of {case:x?} is {:#x}, not {:#x}", found[at], expected[at]);
        }
    }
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
    for device in testing::open_devices(&DeviceOptions { as_gpu: true, ..Default::default() }) {
        device.specialise(&SOURCES, &sets)?;
        let (stream, count, (_, compiled)) = (device.stream()?, cases.len() as u32, device.compile_counts());
        let (cases, mut found) = (stream.upload(&cases)?, Vec::new());
        for &(cuts, table) in &launches {
            let mut words = stream.zeros(count * 16)?;
            settings::settings::launch(
                &stream,
                count,
                &cases,
                Segments::fixed(&mut words, 16),
                cuts,
                3,
                table,
            )?;
            found.push(stream.read(&words)?);
        }
        assert!(found[1] != found[5] && found == *expected.get_or_insert_with(|| found.clone()), "{device}");
        if device.simd().is_none() {
            assert_eq!(device.compile_counts(), (5, compiled + 1), "{device}");
        }
    }
    testing::assert_variants_compile_for_cuda(&SOURCES, &sets);
    Ok(())
}
