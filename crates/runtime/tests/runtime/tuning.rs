//! Launch shapes, and the search among them.

use std::time::Duration;

use driftline_runtime::tuning::{self, KernelId, Shape, Table};
use driftline_runtime::{Device, DeviceOptions, Error, Result, Segments, Stream, testing};

use crate::kernels::{increment, number_slots, summarise};
use crate::{SOURCES, on_each, on_fresh_devices};

const KERNELS: [&str; 3] = ["increment", "number_slots", "summarise"];

fn chain(stream: &Stream) -> Result<[Vec<u32>; 3]> {
    let mut values = stream.upload(&(0..300 * 11).collect::<Vec<u32>>())?;
    let (mut slots, mut summaries) = (stream.zeros(2 * 301)?, stream.zeros(5 * 11)?);
    increment::launch(stream, values.len() - 7, &mut values)?;
    number_slots::launch(stream, 301, Segments::fixed(&mut slots, 2))?;
    summarise::launch(stream, 11, &values, Segments::fixed(&mut summaries, 5))?;
    Ok([stream.read(&values)?, stream.read(&slots)?, stream.read(&summaries)?])
}

fn with_threads(threads: usize) -> Vec<Device> {
    testing::open_devices(&DeviceOptions { threads: Some(threads), ..Default::default() })
}

fn give(device: &Device, shape: Shape) {
    let mut table = Table::default();
    for name in KERNELS {
        table.slots(KernelId::new(&SOURCES, name))[0] = Some(shape);
    }
    tuning::set_table(device, table);
}

#[test]
fn no_shape_changes_a_result() {
    let none = Shape::default();
    let shapes = [
        Shape { block: 7, grid: 3, ..none },
        Shape { block: 256, resident_threads: 1536, spread: 50, ..none },
        Shape { block: 96, grid: 1, unroll: 4, ..none },
    ];
    on_fresh_devices(None, |device, stream| {
        let expected = chain(stream)?;
        for shape in shapes {
            assert_eq!(shape.check(device), Ok(()));
            give(device, shape);
            assert_eq!(chain(stream)?, expected, "{shape:?}");
        }
        Ok(())
    });
}

#[test]
fn preparing_compiles_the_given_shape_and_no_other() {
    on_fresh_devices(None, |device, stream| {
        give(device, Shape { grid: 2, ..Shape::default() });
        device.prepare(&SOURCES)?;
        let compiled = device.compile_counts();
        chain(stream)?;
        assert_eq!(device.compile_counts(), compiled);
        Ok(())
    });
}

#[test]
fn the_search_tries_each_kernel_and_leaves_the_device_as_it_was() {
    on_each(&with_threads(2), |device, stream| {
        let expected = chain(stream)?;
        let findings =
            tuning::tune(device, Duration::MAX, &mut || chain(stream).map(|found| found == expected))?;
        let mut names: Vec<_> = findings.kernels.iter().map(|finding| finding.kernel.name()).collect();
        names.sort_unstable();
        assert_eq!(names, KERNELS);
        assert!(findings.is_complete && findings.kernels.iter().all(|finding| finding.tried >= 2));
        assert!(tuning::table(device).kernels.is_empty());
        Ok(())
    });
}

#[test]
fn the_kernel_whose_shape_changes_the_result_is_named() {
    on_each(&with_threads(2), |device, stream| {
        let is_sound = || {
            let slots = tuning::table(device).kernels.remove(&KernelId::new(&SOURCES, "number_slots"));
            slots.and_then(|slots| slots[0]).is_none_or(|shape| shape.block != 8 && shape.block != 512)
        };
        chain(stream)?;
        let outcome = tuning::tune::<Error>(device, Duration::MAX, &mut || chain(stream).map(|_| is_sound()));
        let message = outcome.unwrap_err().to_string();
        assert!(message.contains("the checksum changed when `number_slots` was launched"), "{message}");
        Ok(())
    });
}
