//! The primitives against the standard library.

use driftline_runtime::primitives::{compact, scan, sort};
use fastrand::Rng;

use crate::on_every_device;

/// Lengths around the edges of rounds, tiles and a thread's part, and some at random.
fn lengths(random: &mut Rng) -> Vec<usize> {
    let edges = [0, 1, 2, 255, 256, 257, 2047, 2048, 2049, 4095, 4096, 4097, 8192, 32_769, 150_001];
    edges.into_iter().chain((0..6).map(|_| random.usize(..40_000))).collect()
}

/// So long that a block takes several tiles.
const MANY_TILES: usize = 2048 * 4096 + 5000;

#[test]
fn scan_gives_exclusive_sums_and_the_total() {
    on_every_device(|_, stream| {
        let mut random = Rng::with_seed(3);
        for len in lengths(&mut random).into_iter().chain([MANY_TILES]) {
            let values: Vec<u32> = (0..len).map(|_| random.u32(..)).collect();
            let mut expected = vec![0u32];
            values.iter().for_each(|&value| expected.push(value.wrapping_add(expected[expected.len() - 1])));
            assert!(stream.read(&scan(stream, &stream.upload(&values)?)?)? == expected, "{len} values");
        }
        Ok(())
    });
}

#[test]
fn compact_lists_the_set_flags() {
    on_every_device(|_, stream| {
        let mut random = Rng::with_seed(4);
        let cases =
            lengths(&mut random).into_iter().flat_map(|len| [0.0, 0.02, 0.6, 1.0].map(|set| (len, set)));
        for (len, set) in cases.chain([(MANY_TILES, 0.3)]) {
            let flags: Vec<u32> =
                (0..len).map(|_| if random.f32() < set { random.u32(1..) } else { 0 }).collect();
            let expected = (0..len as u32).filter(|&index| flags[index as usize] != 0);
            let found = stream.read(&compact(stream, &stream.upload(&flags)?)?)?;
            assert!(found.into_iter().eq(expected), "{len} flags, {set} of them set");
        }
        Ok(())
    });
}

#[test]
fn sort_is_stable_and_reads_only_the_low_bits() {
    on_every_device(|_, stream| {
        let mut random = Rng::with_seed(5);
        for len in lengths(&mut random) {
            for bits in [0, 1, 8, random.u32(2..32), 32] {
                // Half of the cases have few different keys.
                let variety = if random.bool() { u32::MAX } else { 0x8001_0101 };
                let keys: Vec<u32> = (0..len).map(|_| random.u32(..) & variety).collect();
                let mut expected: Vec<u32> = (0..len as u32).collect();
                expected.sort_by_key(|&index| u64::from(keys[index as usize]) % (1 << bits));
                let found = stream.read(&sort(stream, &stream.upload(&keys)?, bits, None)?)?;
                assert!(found == expected, "{len} keys of {bits} bits");
            }
        }
        assert!(sort(stream, &stream.zeros(1)?, 33, None).is_err());
        Ok(())
    });
}

#[test]
fn sorts_chain_over_a_subset() {
    on_every_device(|_, stream| {
        let mut random = Rng::with_seed(6);
        for len in lengths(&mut random) {
            let [major, minor] =
                [50, 3000].map(|end| (0..len).map(|_| random.u32(..end)).collect::<Vec<_>>());
            let mut subset: Vec<u32> = (0..len as u32).filter(|_| random.f32() < 0.7).collect();
            random.shuffle(&mut subset);
            let order = sort(stream, &stream.upload(&minor)?, 12, Some(&stream.upload(&subset)?))?;
            let order = sort(stream, &stream.upload(&major)?, 6, Some(&order))?;
            subset.sort_by_key(|&index| (major[index as usize], minor[index as usize]));
            assert!(stream.read(&order)? == subset, "{len} keys");
        }
        Ok(())
    });
}

#[test]
fn tasks_side_by_side_keep_their_order_and_pass_on_the_first_error() {
    use driftline_runtime::primitives::{offsets, side_by_side};
    use driftline_runtime::{Error, Stream};

    let lengths = Vec::from_iter((0..9).map(|task| 10_000 * task));
    on_every_device(|device, _| {
        let total = |stream: &Stream, &len: &u32| Ok(offsets(stream, &stream.filled(len, 1)?)?.1);
        for most in [0, 1, 9] {
            assert_eq!(side_by_side(device, &lengths, most, total)?, lengths);
        }
        let refusal = |len: u32| Error::Argument { operation: "task", reason: len.to_string() };
        let fail = |_: &Stream, &len: &u32| if len < 30_000 { Ok(()) } else { Err(refusal(len)) };
        assert_eq!(side_by_side(device, &lengths, 9, fail), Err(refusal(30_000)));
        Ok(())
    });
}
