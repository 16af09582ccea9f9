//! Variants and the disk cache, with each real compiler.

use driftline_runtime::{Backend, Constants, Device, DeviceEntry, DeviceOptions, Result, devices};

use crate::kernels::{Hit, shift_hits};

const BY: Hit = Hit { x: 2.0, y: 0.5, row: 3, flags: [0; 2], word: 0 };

/// Launches `shift_hits`, and checks its result.
fn shift(device: &Device) -> Result<()> {
    let stream = device.stream()?;
    let mut moved = stream.zeros(1)?;
    shift_hits::launch(&stream, 1, 0, BY, 0, &stream.upload(&[BY])?, &mut moved)?;
    assert_eq!(stream.read(&moved)?, [Hit { x: 4.5, row: 6, word: 1, ..BY }]);
    Ok(())
}

/// Runs `body` with a way to open each device that compiles.
fn on_each_compiler(body: impl Fn(&dyn Fn(DeviceOptions) -> Result<Device>) -> Result<()>) -> Result<()> {
    devices().into_iter().try_for_each(|entry| match entry {
        DeviceEntry::Available(info) if info.backend != Backend::Cpu => body(&|options| {
            Device::open(info.backend, info.index, &DeviceOptions { as_gpu: true, ..options })
        }),
        _ => Ok(()),
    })
}

#[test]
fn a_warm_start_compiles_nothing_and_a_damaged_cache_is_rebuilt() -> Result<()> {
    on_each_compiler(|open| {
        let folder = tempfile::tempdir().unwrap();
        let compiled = || {
            let device = open(DeviceOptions { cache: Some(folder.path().into()), ..Default::default() })?;
            shift(&device).map(|()| device.compile_counts().1)
        };
        let cold = compiled()?;
        assert!(cold >= 2);
        assert_eq!(compiled()?, 0);
        for file in std::fs::read_dir(&folder).unwrap() {
            std::fs::File::options().write(true).open(file.unwrap().path()).unwrap().set_len(100).unwrap();
        }
        assert_eq!([compiled()?, compiled()?], [cold, 0]);
        Ok(())
    })
}

#[test]
fn specialising_can_be_switched_off() -> Result<()> {
    on_each_compiler(|open| {
        for specialise in [true, false] {
            let device = open(DeviceOptions { specialise, cache: None, ..Default::default() })?;
            device.specialise(&crate::SOURCES, &[Constants::default().with(BY)])?;
            let (_, compiled) = device.compile_counts();
            shift(&device)?;
            assert_eq!(device.compile_counts(), (specialise.into(), compiled));
        }
        Ok(())
    })
}
