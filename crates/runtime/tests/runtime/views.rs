//! Every kind of kernel parameter.

use driftline_runtime::{Backend, Device, DeviceOptions, Error, Fault, Result, Segments};

use crate::kernels::*;
use crate::on_every_device;

fn hits(len: u32) -> Vec<Hit> {
    let hit = |i| Hit { x: i as f32 * 0.1, y: 1.5, row: i as u16, flags: [i as u8, 0], word: i };
    (0..len).map(hit).collect()
}

#[test]
fn values_inputs_and_own_elements() {
    on_every_device(|_, stream| {
        let (hits, by) = (hits(1003), Hit { x: 0.3, y: -7.0, row: 2, ..Hit::default() });
        let mut moved = stream.upload(&hits)?;
        shift_hits::launch(stream, 1001, 5, by, 3 << 32, &stream.upload(&hits)?, &mut moved)?;
        let mut expected = hits;
        for hit in &mut expected[..1001] {
            let x = hit.x.mul_add(0.3, -7.0);
            *hit = Hit { x, y: 3.0, row: hit.row + 2, flags: [5, hit.flags[0]], word: 1006 };
        }
        assert_eq!(stream.read(&moved)?, expected);
        Ok(())
    });
}

#[test]
fn segments_are_fixed_or_placed_by_offsets() {
    on_every_device(|_, stream| {
        let mut slots = stream.filled(7, 9)?;
        number_slots::launch(stream, 3, Segments::fixed(&mut slots, 2))?;
        assert_eq!(stream.read(&slots)?, [0, 1, 100, 101, 200, 201, 9]);

        stream.fill(&mut slots, 9)?;
        number_slots::launch(stream, 3, Segments::at(&mut slots, &stream.upload(&[1, 4, 4, 6])?))?;
        assert_eq!(stream.read(&slots)?, [9, 0, 1, 2, 200, 201, 9]);

        let mut none = stream.buffer(0)?;
        number_slots::launch(stream, 2, Segments::at(&mut none, &stream.zeros(3)?))?;
        number_slots::launch(stream, 0, Segments::fixed(&mut none, 5))
    });
}

#[test]
fn a_launch_that_does_not_fit_its_buffers_is_refused() {
    on_every_device(|device, stream| {
        let refused = |result: Result<()>, why| {
            let message = result.unwrap_err().to_string();
            assert!(message.contains(why), "{message}");
        };
        let mut five = stream.zeros(5)?;
        refused(
            increment::launch(stream, 6, &mut five),
            "increment: a buffer of one element an item holds 5",
        );
        refused(number_slots::launch(stream, 3, Segments::fixed(&mut five, 2)), "needs 6");
        refused(
            number_slots::launch(stream, 1 << 16, Segments::fixed(&mut five, 1 << 16)),
            "needs 4294967296",
        );
        let mut placed = |offsets: &[u32]| {
            number_slots::launch(stream, 2, Segments::at(&mut five, &stream.upload(offsets)?))
        };
        refused(placed(&[0, 1]), "offsets holds 2");
        if device.backend() == Backend::Cpu {
            refused(placed(&[0, 4, 3]), "fall from 4 to 3 at item 1");
            refused(placed(&[0, 3, 6]), "needs 6");
        }
        assert_eq!(stream.read(&five)?, [0; 5]);

        let other = Device::open(Backend::Cpu, 0, &DeviceOptions::default())?.stream()?;
        refused(increment::launch(stream, 1, &mut other.zeros(1)?), "another device");
        refused(stream.wait(&other.record()?), "another device");
        Ok(())
    });
}

#[test]
fn scattered_updates_are_atomic() {
    let mut random = fastrand::Rng::with_seed(1);
    let values: Vec<u32> = (0..200_000).map(|_| random.u32(5..)).collect();
    let sum = values.iter().fold(0, |sum: u32, &value| sum.wrapping_add(value));
    let expected = [sum, *values.iter().max().unwrap(), *values.iter().min().unwrap(), 0x0f0f, 200_000];
    let body = |_: &Device, stream: &driftline_runtime::Stream| {
        let (mut sums, mut tickets) = (stream.upload(&[0, 0, u32::MAX, 0, 0])?, stream.buffer(200_000)?);
        tally::launch(stream, 200_000, &stream.upload(&values)?, &mut sums, &mut tickets)?;
        assert_eq!(stream.read(&sums)?, expected);
        let mut holders = stream.read(&tickets)?;
        holders.sort_unstable();
        assert!(holders.into_iter().eq(0..200_000));
        Ok(())
    };
    on_every_device(body);
    let open =
        |threads| Device::open(Backend::Cpu, 0, &DeviceOptions { threads, ..Default::default() }).unwrap();
    crate::on_each(&[open(Some(1)), open(Some(5))], body);
}

#[test]
fn elements_of_any_size_scatter() {
    on_every_device(|_, stream| {
        let mut on_device = stream.upload(&hits(301))?;
        let (mut rows, mut flags) = (stream.buffer(301)?, stream.buffer(301)?);
        mirror::launch(stream, 301, &mut on_device, &mut rows, &mut flags)?;
        let expected = hits(301).into_iter().map(|hit| Hit { word: hit.word + 1, ..hit });
        assert!(stream.read(&on_device)?.into_iter().eq(expected));
        assert!(stream.read(&rows)?.into_iter().eq((0..301).rev()));
        assert!(stream.read(&flags)?.into_iter().eq((0..301).rev().map(|i| i as u8)));
        Ok(())
    });
}

#[test]
fn phases_share_block_memory() {
    let mut random = fastrand::Rng::with_seed(2);
    let values: Vec<u32> = (0..300 * 7).map(|_| random.u32(..100_000) * 4).collect();
    let summary = |values: &[u32]| {
        let (least, most) = (*values.iter().min().unwrap(), *values.iter().max().unwrap());
        [least, most, values.iter().fold(0, |bits, value| bits | value), 300, values.iter().sum()]
    };
    on_every_device(|_, stream| {
        let mut summaries = stream.buffer(35)?;
        summarise::launch(stream, 7, &stream.upload(&values)?, Segments::fixed(&mut summaries, 5))?;
        assert_eq!(stream.read(&summaries)?, values.chunks(300).flat_map(summary).collect::<Vec<_>>());
        Ok(())
    });
}

#[test]
fn faults_reach_the_caller_once() {
    on_every_device(|device, stream| {
        report_multiples::launch(stream, 1000, 400)?;
        report_multiples::launch(stream, 1, 3)?;
        device.stream()?.synchronize()?;
        let faults =
            [[0, 3, 9], [0, 400, 9], [400, 400, 9], [800, 400, 9]].map(|values| Fault { code: 7, values });
        assert_eq!(stream.synchronize(), Err(Error::Kernel { faults: faults.into(), total: 4 }));
        stream.synchronize()?;

        report_multiples::launch(stream, 100_000, 2)?;
        let Err(Error::Kernel { faults, total }) = stream.synchronize() else { panic!("no faults") };
        assert_eq!((faults.len(), total), (64, 50_000));
        assert!(faults.is_sorted_by(|a, b| a < b) && faults.iter().all(|fault| fault.values[0] % 2 == 0));
        Ok(())
    });
}

#[test]
fn running_backwards_exposes_a_race() -> Result<()> {
    for (backwards, expected) in [(false, 9999), (true, 0)] {
        let options = DeviceOptions { threads: Some(1), backwards, ..Default::default() };
        let stream = Device::open(Backend::Cpu, 0, &options)?.stream()?;
        let mut last = stream.buffer(1)?;
        assert_eq!(stream.read_at(&last, 0)? == 0xcdcd_cdcd, backwards);
        race::launch(&stream, 1000, &mut last)?;
        assert_eq!(stream.read_at(&last, 0)?, expected);
    }
    Ok(())
}

#[test]
fn all_kernels_compile_ahead() {
    on_every_device(|device, _| device.prepare(&crate::SOURCES));
}

#[test]
fn all_kernels_compile_for_cuda() {
    driftline_runtime::testing::assert_compiles_for_cuda(&crate::SOURCES);
    driftline_runtime::testing::assert_compiles_for_cuda(&driftline_runtime::SOURCES);
}
