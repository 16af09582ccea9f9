//! Several users of one device, and a caller's own memory.

use std::sync::Arc;
use std::thread;

use driftline_runtime::{Device, Error, Result, primitives};

use crate::{on_every_device, on_fresh_devices};

const MIB: u32 = 1 << 20;
const LIMIT: u64 = 8 * MIB as u64;

fn take(device: &Device, bytes: u32) -> Result<impl Sized + use<>> {
    device.stream()?.buffer::<u8>(bytes)
}

#[test]
fn a_share_takes_its_limit_from_the_device_and_gives_it_back() {
    on_fresh_devices(Some(LIMIT), |device, _| {
        let refusal =
            |needed: u32, limit: u32| Some(Error::MemoryLimit { needed: needed.into(), limit: limit.into() });
        let share = device.share((3 * MIB).into())?;
        assert_eq!([device, &share].map(Device::memory_budget), [5 * MIB, 3 * MIB].map(u64::from));
        let (ours, theirs) = (take(device, 4 * MIB)?, take(&share, 3 * MIB)?);
        assert_eq!(take(device, 2 * MIB).err(), refusal(6 * MIB, 5 * MIB));
        assert_eq!(take(&share, MIB).err(), refusal(4 * MIB, 3 * MIB));
        assert_eq!(device.share((2 * MIB).into()).err(), refusal(6 * MIB, 5 * MIB));
        assert_eq!([device, &share].map(Device::peak_bytes), [4 * MIB, 3 * MIB].map(u64::from));
        drop((ours, share));
        assert!(take(device, 8 * MIB).is_err(), "a buffer of the share still lives");
        drop(theirs);
        take(device, 8 * MIB).map(drop)
    });
}

#[test]
fn shares_reuse_blocks_and_kernels_but_are_interrupted_apart() {
    on_fresh_devices(None, |device, _| {
        let scan = |device: &Device| {
            let stream = device.stream()?;
            stream.read(&primitives::scan(&stream, &stream.upload(&[3, 0, 2])?)?)
        };
        scan(device)?;
        let (share, before) = (device.share(LIMIT)?, (device.allocations(), device.compile_counts()));
        device.set_interrupted(true);
        assert_eq!(scan(&share)?, [0, 3, 3, 5]);
        assert_eq!((share.allocations(), share.compile_counts()), before);
        share.set_interrupted(true);
        device.set_interrupted(false);
        assert_eq!(scan(device)?, [0, 3, 3, 5]);
        Ok(())
    });
}

#[test]
fn threads_can_each_fill_their_share_at_once() {
    on_fresh_devices(Some(LIMIT), |device, _| {
        let shares: Vec<_> = (0..4).map(|_| device.share(LIMIT / 4)).collect::<Result<_>>()?;
        let work = |share: &Device, seed: u32| {
            let (stream, mut random) = (share.stream()?, fastrand::Rng::with_seed(seed.into()));
            for round in 0..40 {
                let (words, value) = (128 * random.u32(1..MIB / 256), 100 * seed + round);
                let buffers = [stream.filled(words, value)?, stream.filled(MIB / 2 - words, value)?];
                assert_eq!(share.free_bytes(), 0);
                for buffer in &buffers {
                    assert!(stream.read(buffer)?.iter().all(|&word| word == value));
                }
            }
            Ok(())
        };
        thread::scope(|scope| {
            let threads: Vec<_> =
                shares.iter().zip(0..).map(|(share, seed)| scope.spawn(move || work(share, seed))).collect();
            threads.into_iter().try_for_each(|thread| thread.join().unwrap())
        })
    });
}

#[test]
fn registered_memory_is_uploaded_in_pieces_and_can_be_filled_again() {
    on_every_device(|device, stream| {
        let mut memory = device.register(vec![0_u8; MIB as usize + 7])?;
        for round in [1, 2] {
            let bytes = memory.get_mut().expect("the stream has been waited for");
            bytes.iter_mut().zip(0_u32..).for_each(|(byte, at)| *byte = (at % 251 * round) as u8);
            let pieces = [9..14, 3..3, 1..MIB as usize + 1].map(|range| memory.slice(range).unwrap());
            assert!(memory.get_mut().is_none());
            let words = stream.read(&stream.upload_registered::<u32>(&pieces)?)?;
            let found: &[u8] = bytemuck::cast_slice(&words);
            assert!(found[..5] == memory[9..14] && found[8..] == memory[1..=MIB as usize]);
        }
        assert_eq!(*memory.slice(5..9).unwrap().slice(1..3).unwrap(), [12, 14]);
        assert!(memory.slice(5..9).unwrap().slice(1..5).is_none());
        assert!(device.register(Vec::new())?.is_empty());
        Ok(())
    });
}

#[test]
fn registered_memory_outlives_its_upload() {
    struct Owner(Vec<u8>, #[expect(dead_code)] Arc<()>);
    impl AsMut<[u8]> for Owner {
        fn as_mut(&mut self) -> &mut [u8] {
            &mut self.0
        }
    }
    impl Drop for Owner {
        fn drop(&mut self) {
            self.0.fill(0);
        }
    }
    on_every_device(|device, stream| {
        let alive = Arc::new(());
        let buffer =
            stream.upload_registered(&[device.register(Owner(vec![7; MIB as usize], alive.clone()))?])?;
        assert!(stream.read(&buffer)?.iter().all(|&byte: &u8| byte == 7));
        assert_eq!(Arc::strong_count(&alive), 1);
        Ok(())
    });
}
