use driftline_runtime::{Backend, DeviceOptions};

use super::*;

#[test]
fn packing_keeps_every_field_in_either_width() {
    let device = Device::open(Backend::Cpu, 0, &DeviceOptions::default()).unwrap();
    for (line, charge, top_at) in [(5471, 1023 * 16, 32), (3_000_000, 65_535, 48)] {
        let digits = [
            Digit { line, time: 114_000, pad: 137, charge },
            Digit { line: 40, time: 100_000, pad: 0, charge: 48 },
        ];
        let packed = PackedDigits::new(&device, &[vec![digits[0]], vec![], vec![digits[1]]]).unwrap();
        assert_eq!(packed.format.top_at, top_at);
        assert_eq!(packed.digits_of(&packed.chunks[0]).collect::<Vec<_>>(), digits);
        let lines = &packed.chunks[0].lines;
        assert!(lines.contains(&40) && lines.end == line + 1);
    }
}

#[test]
fn a_batch_may_lie_across_two_chunks() {
    let device = Device::open(Backend::Cpu, 0, &DeviceOptions::default()).unwrap();
    let digit = |row: usize| Digit { line: row as u32, time: 7, pad: 3, charge: 16 };
    let batches = [0..CHUNK - 2, 0..0, CHUNK - 2..CHUNK + 3, CHUNK + 3..CHUNK + 4];
    let packed = PackedDigits::new(&device, &batches.map(|rows| rows.map(digit).collect())).unwrap();
    assert!(packed.chunks.iter().flat_map(|chunk| packed.digits_of(chunk)).eq((0..CHUNK + 4).map(digit)));
}
