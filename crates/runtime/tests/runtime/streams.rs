//! Copies, events and the profile.

use std::sync::Arc;

use driftline_runtime::{Backend, Error, Result};

use crate::kernels::{churn, increment};
use crate::{on_every_device, on_fresh_devices};

const STEPS: u32 = 20_000;

/// What `churn` makes of seeds that are all `seed`.
fn churned(seed: u32) -> u32 {
    (0..STEPS).fold(0, |state: u32, _| state.wrapping_mul(31).wrapping_add(seed))
}

#[test]
fn fills_copies_and_reads() {
    on_every_device(|_, stream| {
        drop(stream.filled(9, u32::MAX)?);
        assert_eq!(stream.read(&stream.zeros::<u8>(7)?)?, [0; 7]);
        let (from, mut to) = (stream.upload(&[1u16, 2, 3, 4, 5])?, stream.zeros(6)?);
        stream.copy(&from, 1, &mut to, 3, 3)?;
        stream.copy(&from, 5, &mut to, 6, 0)?;
        assert_eq!(*stream.download(&to)?.wait()?, [0, 0, 0, 2, 3, 4]);
        assert_eq!(stream.read_at(&to, 4)?, 3);
        assert!(matches!(stream.copy(&from, 3, &mut to, 0, 3), Err(Error::Argument { .. })));
        assert!(matches!(stream.copy(&from, 0, &mut to, u32::MAX, 2), Err(Error::Argument { .. })));
        to.truncate(4);
        assert_eq!(stream.read(&to)?, [0, 0, 0, 2]);
        assert!(matches!(stream.read_at(&to, 4), Err(Error::Argument { .. })));

        assert!(stream.download(&stream.upload::<u64>(&[])?)?.wait()?.is_empty());
        assert!(stream.read(&stream.filled(1_000_003, 0x0102_0304)?)? == vec![0x0102_0304; 1_000_003]);
        Ok(())
    });
}

#[test]
fn an_interrupted_device_launches_nothing_and_then_works_again() {
    on_fresh_devices(None, |device, stream| {
        let mut values = stream.upload(&[1u32, 2])?;
        device.set_interrupted(true);
        assert_eq!(increment::launch(stream, 2, &mut values), Err(Error::Interrupted));
        device.set_interrupted(false);
        increment::launch(stream, 2, &mut values)?;
        assert_eq!(stream.read(&values)?, [2, 3]);
        Ok(())
    });
}

#[test]
fn a_shared_upload_is_never_written_and_is_let_go() {
    on_every_device(|device, stream| {
        let mut host = device.host_buffer(3)?;
        host.copy_from_slice(&[1, 2, 3]);
        let host = Arc::new(host);
        let mut values = stream.upload_shared(&host)?;
        increment::launch(stream, 2, &mut values)?;
        assert_eq!(stream.read(&values)?, [2, 3, 3]);
        assert_eq!(**host, [1, 2, 3]);
        assert_eq!(Arc::strong_count(&host), 1);
        Ok(())
    });
}

#[test]
fn events_order_a_pipeline_whose_buffers_are_dropped_in_flight() {
    on_every_device(|device, compute| {
        let (up, down) = (device.stream()?, device.stream()?);
        let mut downloads = Vec::new();
        for seed in 1..=8 {
            let mut host = device.host_buffer(512)?;
            host.fill(seed);
            let seeds = up.upload_shared(&Arc::new(host))?;
            compute.wait(&up.record()?)?;
            let mut results = compute.buffer(512)?;
            churn::launch(compute, 512, STEPS, &seeds, &mut results)?;
            down.wait(&compute.record()?)?;
            drop(down.download(&seeds)?);
            downloads.push(down.download(&results)?);
        }
        for (download, seed) in downloads.into_iter().zip(1..) {
            assert_eq!(*download.wait()?, [churned(seed); 512]);
        }
        Ok(())
    });
}

#[test]
fn recycled_memory_may_be_used_first_on_another_stream() {
    on_fresh_devices(None, |device, stream| {
        let other = device.stream()?;
        let (seeds, mut results) = (stream.filled(512, 3)?, stream.buffer(512)?);
        churn::launch(stream, 512, STEPS, &seeds, &mut results)?;
        drop(seeds);
        let mut recycled = stream.buffer(512)?;
        other.fill(&mut recycled, 4)?;
        assert_eq!(other.read(&recycled)?, [4; 512]);
        assert_eq!(stream.read(&results)?, [churned(3); 512]);
        Ok(())
    });
}

#[test]
fn threads_share_a_device() {
    on_every_device(|device, _| {
        let count_up = |start| -> Result<()> {
            let stream = device.stream()?;
            for _ in 0..20 {
                let mut values = stream.filled(1000, start)?;
                (0..5).try_for_each(|_| increment::launch(&stream, 1000, &mut values))?;
                assert_eq!(stream.read(&values)?, [start + 5; 1000]);
            }
            Ok(())
        };
        std::thread::scope(|scope| {
            let threads = [10, 20, 30, 40].map(|start| scope.spawn(move || count_up(start)));
            threads.into_iter().try_for_each(|thread| thread.join().unwrap())
        })
    });
}

#[test]
fn a_trace_puts_all_streams_on_one_clock() {
    on_fresh_devices(None, |device, stream| {
        let (other, mut results) = (device.stream()?, stream.zeros(512)?);
        device.start_trace();
        device.set_profiling(true);
        stream.stage("first");
        other.stage("second");
        churn::launch(stream, 512, STEPS, &stream.upload(&[1; 512])?, &mut results)?;
        other.wait(&stream.record()?)?;
        increment::launch(&other, 512, &mut results)?;
        assert_eq!(device.take_profile()?.len(), 3);

        let trace = device.take_trace()?;
        let names: Vec<_> = trace.iter().map(|event| (&*event.stage, &*event.name)).collect();
        assert_eq!(names, [("first", "upload"), ("first", "churn"), ("second", "increment")]);
        assert!(trace[0].stream == trace[1].stream && trace[1].stream != trace[2].stream);
        assert!(trace[0].start >= 0.0 && trace[1].seconds > 0.0);
        // Clocks round, so the wait is asked to show only in part.
        assert!(trace[2].start > trace[1].start + 0.5 * trace[1].seconds);
        other.read(&results)?;
        assert_eq!(device.take_trace()?, []);
        Ok(())
    });
}

#[test]
fn the_profile_counts_launches_by_stage() {
    on_fresh_devices(None, |device, stream| {
        let mut results = stream.zeros(512)?;
        device.set_profiling(true);
        stream.stage("first");
        let seeds = stream.upload(&[1; 512])?;
        churn::launch(stream, 512, STEPS, &seeds, &mut results)?;
        churn::launch(stream, 512, STEPS, &seeds, &mut results)?;
        stream.stage("second");
        churn::launch(stream, 512, STEPS, &seeds, &mut results)?;
        stream.read(&results)?;
        device.set_profiling(false);
        stream.read(&results)?;

        let profile = device.take_profile()?;
        let rows: Vec<_> = profile.iter().map(|row| (&*row.stage, &*row.kernel, row.launches)).collect();
        let expected = [
            ("first", "upload", 1),
            ("first", "churn", 2),
            ("second", "churn", 1),
            ("second", "download", 1),
        ];
        assert_eq!(rows, expected);
        assert!(profile[1].seconds > 0.0);
        let is_told = matches!(device.backend(), Backend::Cuda | Backend::Hip);
        assert_eq!(profile[1].registers.is_some_and(|registers| (1..256).contains(&registers)), is_told);
        assert_eq!(profile[1].occupancy.is_some_and(|share| share > 0.0 && share <= 1.0), is_told);
        assert_eq!(device.take_profile()?, []);
        Ok(())
    });
}
