//! Listing devices, and falling back from one to the next.

use driftline_runtime::{Backend, BackendList, Device, DeviceEntry, DeviceOptions, Error, Result, devices};

fn select(list: &str) -> Result<(Device, Vec<String>)> {
    Device::select(&list.parse()?, &DeviceOptions { cache: None, ..Default::default() })
}

#[test]
fn the_instruction_set_can_be_capped() {
    let open = |simd: Option<&str>| {
        let options = DeviceOptions { simd: simd.map(String::from), ..Default::default() };
        Device::open(Backend::Cpu, 0, &options).map(|device| device.simd())
    };
    assert_eq!(open(Some(" Baseline")), Ok(Some("baseline")));
    assert_eq!(open(Some("avx512")), open(None));
    assert_ne!(open(Some("avx2")).unwrap(), Some("avx512"));
    assert!(open(Some("sse")).unwrap_err().to_string().contains("avx2 or avx512, found `sse`"));
}

#[test]
fn every_back_end_has_a_device_or_a_reason() {
    let mut backends = Vec::new();
    for entry in devices() {
        match entry {
            DeviceEntry::Available(info) => {
                assert!(!info.name.is_empty() && info.compute_units > 0, "{info:?}");
                backends.push(info.backend);
            }
            DeviceEntry::Absent { backend, reason } => {
                assert!(!reason.is_empty() && backend != Backend::Cpu);
                backends.push(backend);
            }
        }
    }
    backends.dedup();
    assert_eq!(backends, [Backend::Cpu, Backend::Cuda, Backend::Hip, Backend::OpenCl]);
}

#[test]
fn lists_parse_as_users_type_them() {
    assert_eq!(" CUDA:1, OpenCL:0 ,auto".parse::<BackendList>().unwrap().to_string(), "cuda:1,opencl,auto");
    assert_eq!("auto".parse(), Ok(BackendList::default()));
    for (list, culprit) in [("", ""), ("cpu,metal", "metal"), ("cuda:x", "cuda:x"), ("auto:1", "auto:1")] {
        assert_eq!(list.parse::<BackendList>(), Err(Error::UnknownBackend(culprit.into())));
    }
}

#[test]
fn a_list_falls_back_and_says_so() -> Result<()> {
    let (device, notes) = select("hip:99,cuda:99,cpu")?;
    assert_eq!((device.backend(), notes.len()), (Backend::Cpu, 2));
    assert!(notes[0].starts_with("hip is not available: ") && notes[0].ends_with("; using cpu instead"));
    assert!(select("cpu,hip")?.1.is_empty());
    Ok(())
}

#[test]
fn a_list_with_no_working_device_fails() {
    assert!(matches!(select("hip:99"), Err(Error::Unavailable { backend: Backend::Hip, .. })));
    assert!(select("cpu:1").unwrap_err().to_string().contains("the last is cpu:0"));
    assert!(matches!(select("hip:99,opencl:99"), Err(Error::NoDevice(reasons)) if reasons.len() == 2));
    for threads in [0, usize::MAX] {
        assert!(
            Device::open(Backend::Cpu, 0, &DeviceOptions { threads: Some(threads), ..Default::default() })
                .is_err()
        );
    }
}

#[test]
fn auto_takes_a_real_gpu_or_else_the_cpu() -> Result<()> {
    let has_gpu = devices().iter().any(|entry| matches!(entry, DeviceEntry::Available(info) if info.is_gpu));
    let (device, _) = select("auto")?;
    assert_eq!(device.info().is_gpu, has_gpu);
    assert_eq!(device.backend() == Backend::Cpu, !has_gpu);
    Ok(())
}
