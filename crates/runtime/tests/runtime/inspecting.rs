//! Checked launches, debug values and recorded buffers.

use std::sync::OnceLock;

use driftline_runtime::{Device, DeviceOptions, Recording, Result, Segments, Stream, testing};

use crate::faulty::{chatter, stray, stray_in_block};
use crate::kernels::{Hit, number_slots};
use crate::{SOURCES, on_each, on_every_device, on_fresh_devices};

fn checked_devices() -> Vec<Device> {
    testing::open_devices(&DeviceOptions { checked: true, ..Default::default() })
}

fn on_checked_devices(body: impl Fn(&Device, &Stream) -> Result<()>) {
    static DEVICES: OnceLock<Vec<Device>> = OnceLock::new();
    on_each(DEVICES.get_or_init(checked_devices), body);
}

fn out_of_bounds(thread: &str, comment: &str, len: u32, index: u32) -> String {
    let line = include_str!("faulty.rs").lines().position(|line| line.ends_with(comment)).unwrap() + 1;
    format!("{thread}, at faulty.rs:{line}: index out of bounds: the len is {len} but the index is {index}")
}

#[test]
fn every_kind_of_access_is_named_by_kernel_and_line() {
    on_checked_devices(|_, stream| {
        let (values, mut sums, mut own) =
            (stream.upload(&[1, 0, 0, 0, 0])?, stream.zeros(6)?, stream.zeros(600)?);
        let mut launch = |which, bad| {
            stray::launch(stream, 300, 290, which, bad, &values, &mut sums, Segments::fixed(&mut own, 2))
        };
        let accesses = [
            ("a read", 5),
            ("an atomic", 6),
            ("an array", 3),
            ("a table", 4),
            ("a swap", 3),
            ("a segment", 2),
        ];
        for (which, (comment, len)) in (0..).zip(accesses) {
            launch(which, len - 1)?;
            for bad in [len, u32::MAX] {
                let expected = out_of_bounds("kernel `stray`, item 290", comment, len, bad);
                assert_eq!(launch(which, bad).unwrap_err().to_string(), expected);
            }
        }
        let expected = out_of_bounds("kernel `stray`, item 290", "a search", 5, 5);
        assert_eq!(launch(6, 1).unwrap_err().to_string(), expected);

        stray_in_block::launch(stream, 3, 38, Segments::fixed(&mut own, 1))?;
        let error = stray_in_block::launch(stream, 3, 39, Segments::fixed(&mut own, 1)).unwrap_err();
        assert_eq!(
            error.to_string(),
            out_of_bounds("kernel `stray_in_block`, block 2", "block memory", 40, 40)
        );
        Ok(())
    });
}

#[test]
fn a_write_out_of_range_harms_no_neighbour() {
    on_checked_devices(|_, stream| {
        let (values, mut sums, mut own) = (stream.upload(&[1])?, stream.zeros(1)?, stream.filled(2, 9)?);
        assert!(stray::launch(stream, 1, 0, 5, 1, &values, &mut sums, Segments::fixed(&mut own, 1)).is_err());
        assert_eq!(stream.read(&own)?, [9, 9]);
        Ok(())
    });
}

#[test]
fn checks_compile_for_cuda() {
    testing::assert_checks_compile_for_cuda(&SOURCES);
}

#[test]
fn bad_offsets_are_refused() {
    on_checked_devices(|_, stream| {
        let mut five = stream.zeros(5)?;
        for (offsets, why) in [([0, 4, 3], "fall from 4 to 3 at item 1"), ([0, 3, 6], "needs 6")] {
            let refusal = number_slots::launch(stream, 2, Segments::at(&mut five, &stream.upload(&offsets)?));
            assert!(refusal.unwrap_err().to_string().contains(why));
        }
        Ok(())
    });
}

#[test]
fn debug_values_are_bounded_and_the_rest_counted() {
    on_each(&checked_devices(), |device, stream| {
        let mut own = stream.buffer(5000)?;
        chatter::launch(stream, 1000, 999, &mut own)?;
        let values = device.take_debug_values();
        let expected = [
            "kernel `chatter`, item 0: kinds 0 0.0 0 18446744073709551615 0 -1 7",
            "kernel `chatter`, item 0: a \"bare\" tag */",
            "kernel `chatter`, item 999: kinds 999 499.5 -2997 18446744073709551615 1 -1 7",
            "kernel `chatter`, item 999: a \"bare\" tag */",
        ];
        assert_eq!(values.kept.iter().map(ToString::to_string).collect::<Vec<_>>(), expected);
        assert_eq!(values.dropped, 0);

        chatter::launch(stream, 5000, 1, &mut own)?;
        chatter::launch(stream, 10, 1, &mut own)?;
        let values = device.take_debug_values();
        assert_eq!((values.kept.len(), values.dropped), (1024, 2 * 5010 - 1024));
        Ok(())
    });
}

#[test]
fn unchecked_devices_collect_no_values() {
    on_every_device(|device, stream| {
        let mut own = stream.buffer(3)?;
        chatter::launch(stream, 3, 1, &mut own)?;
        assert_eq!(stream.read(&own)?, [0, 1, 2]);
        assert_eq!(device.take_debug_values(), Default::default());
        Ok(())
    });
}

#[test]
fn buffers_are_recorded_with_their_fields() {
    on_fresh_devices(None, |device, stream| {
        let (recording, words) = (Recording::default(), stream.upload(&[7_u32, 8])?);
        stream.keep(&SOURCES, "unheard", &words)?;
        device.set_recording(Some(&recording));
        stream.keep(&SOURCES, "words", &words)?;
        stream.keep(&SOURCES, "words", &words)?;
        stream.keep(&SOURCES, "hits", &stream.zeros::<Hit>(0)?)?;
        stream.keep(&SOURCES, "words", &stream.upload(&[9_u32])?)?;
        let recorded = recording.take()?;
        assert_eq!(recorded.parts, [("words", 4), ("hits", 0), ("words", 1)]);
        assert_eq!(recorded.buffers[0].bytes, [7, 8, 7, 8, 9].map(u32::to_le_bytes).concat());
        let fields = recorded.buffers[1].fields.iter().map(|field| (&*field.name, field.bytes.clone()));
        let expected = [
            ("x", 0..4),
            ("y", 4..8),
            ("row", 8..10),
            ("flags.0", 10..11),
            ("flags.1", 11..12),
            ("word", 12..16),
        ];
        assert_eq!(fields.collect::<Vec<_>>(), expected);
        Ok(())
    });
}
