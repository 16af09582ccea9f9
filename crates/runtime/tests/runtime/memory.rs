//! The pools and their limit.

use driftline_runtime::{Error, primitives};

use crate::kernels::report_multiples;
use crate::on_fresh_devices;

const MIB: u32 = 1 << 20;

#[test]
fn a_warm_run_allocates_nothing() {
    on_fresh_devices(None, |device, _| {
        let run = || {
            let stream = device.stream()?;
            for len in [100_000, 3000, 70_000] {
                let keys = stream.upload(&(0..len).rev().collect::<Vec<u32>>())?;
                let order = primitives::sort(&stream, &keys, 17, None)?;
                assert_eq!(stream.download(&order)?.wait()?[0], len - 1);
            }
            report_multiples::launch(&stream, 1, 1)?;
            assert!(stream.synchronize().is_err());
            Ok::<_, Error>(device.allocations())
        };
        let cold = run()?;
        assert_eq!([run()?, run()?], [cold; 2]);
        Ok(())
    });
}

#[test]
fn the_peak_follows_live_buffers() {
    on_fresh_devices(None, |device, stream| {
        assert_eq!(device.peak_bytes(), 0);
        let kept = stream.buffer::<u8>(MIB)?;
        drop(stream.buffer::<u16>(MIB)?);
        drop(stream.buffer::<u8>(MIB)?);
        assert_eq!(device.peak_bytes(), u64::from(3 * MIB));
        device.reset_peak();
        assert_eq!(device.peak_bytes(), kept.len().into());
        Ok(())
    });
}

#[test]
fn the_limit_trims_the_pool_and_then_names_the_size_needed() {
    on_fresh_devices(Some(u64::from(4 * MIB)), |device, stream| {
        let other = device.stream()?;
        for (mebibytes, stream) in [(3, stream), (3, &other), (2, stream), (4, &other), (1, stream)] {
            stream.zeros::<u8>(mebibytes * MIB)?;
        }
        let kept = stream.filled(MIB / 2, 6)?;
        let error = stream.buffer::<u8>(3 * MIB).unwrap_err();
        assert_eq!(error, Error::MemoryLimit { needed: u64::from(5 * MIB), limit: u64::from(4 * MIB) });
        assert_eq!(error.to_string(), "at least 5 MiB of device memory are needed, but the limit is 4 MiB");
        stream.zeros::<u8>(2 * MIB)?;
        assert_eq!(stream.read_at(&kept, 77)?, 6);
        Ok(())
    });
}

#[test]
fn buffers_of_odd_sizes_fill_the_limit_while_others_are_in_flight() {
    const ODD: u32 = MIB + 512;
    on_fresh_devices(Some(u64::from(5 * ODD)), |device, stream| {
        assert_eq!(device.memory_budget(), u64::from(5 * ODD));
        let other = device.stream()?;
        for stream in [stream, &other, stream] {
            let buffers = [ODD, 3 * ODD, ODD].map(|len| stream.zeros::<u8>(len));
            assert_eq!(buffers.iter().find_map(|buffer| buffer.as_ref().err()), None);
            assert_eq!(device.used_bytes(), device.memory_budget());
        }
        assert_eq!(device.used_bytes(), 0);
        Ok(())
    });
}

#[test]
fn running_out_of_memory_is_an_error_that_the_device_survives() {
    on_fresh_devices(None, |device, stream| {
        let error = stream.buffer::<[u64; 1 << 16]>(1 << 31).unwrap_err();
        assert!(
            matches!(error, Error::OutOfMemory { memory: "device", request, .. } if request == 1 << 50),
            "{error}"
        );
        assert!(matches!(
            device.host_buffer::<u64>(usize::MAX),
            Err(Error::OutOfMemory { memory: "host", .. })
        ));
        assert_eq!(stream.read(&stream.filled(2, 8)?)?, [8, 8]);
        Ok(())
    });
}

#[test]
fn any_device_reads_the_host_memory_of_any_other() {
    crate::on_every_device(|_, owner| {
        let host = std::sync::Arc::new(owner.download(&owner.upload(&[3_u32, 1, 4])?)?.wait()?);
        for device in driftline_runtime::testing::devices() {
            let stream = device.stream()?;
            let (shared, mut copy) = (stream.upload_shared(&host)?, stream.zeros(2)?);
            stream.copy(&shared, 1, &mut copy, 0, 2)?;
            assert_eq!((stream.read(&shared)?, stream.read(&copy)?), (vec![3, 1, 4], vec![1, 4]), "{device}");
        }
        Ok(())
    });
}
