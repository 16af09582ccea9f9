//! Refuses a device whose arithmetic would give other bits than the rest.

use driftline_kernel::{In, Out, kernel};

use crate::{Device, Error, Result, Segments};

#[kernel]
fn known_arithmetic(_index: u32, inputs: In<f32>, mut results: Out<f32>) {
    results.set(0, inputs.at(0) * inputs.at(1) - inputs.at(2));
    results.set(1, inputs.at(3).mul_add(inputs.at(3), -inputs.at(2)));
    results.set(2, inputs.at(4) / inputs.at(5));
    results.set(3, inputs.at(4).sqrt());
    results.set(4, inputs.at(6) / inputs.at(4));
}

pub(crate) fn check(device: &Device) -> Result<()> {
    // (1 + 2^-12)^2 is 1 + 2^-11 + 2^-24, whose last term survives only in a fused operation.
    const ROOT: f32 = 1.0 + 1.0 / 4096.0;
    const INPUTS: [f32; 7] = [ROOT, ROOT, 1.0 + 1.0 / 2048.0, ROOT, 2.0, 47.0, f32::MIN_POSITIVE];
    const EXPECTED: [(f32, &str); 5] = [
        (0.0, "fuses a product with a sum unasked"),
        (f32::EPSILON / 2.0, "has no exact fused multiply-add"),
        (2.0 / 47.0, "does not round division correctly"),
        (std::f32::consts::SQRT_2, "does not round square roots correctly"),
        (f32::MIN_POSITIVE / 2.0, "flushes small numbers to zero"),
    ];
    let stream = device.stream()?;
    let len = EXPECTED.len() as u32;
    let mut results = stream.buffer(len)?;
    known_arithmetic::launch(&stream, 1, &stream.upload(&INPUTS)?, Segments::fixed(&mut results, len))?;
    for (found, (expected, flaw)) in stream.read(&results)?.into_iter().zip(EXPECTED) {
        if found.to_bits() != expected.to_bits() {
            let reason = format!("{} {flaw} ({found:e} instead of {expected:e})", device.name());
            return Err(Error::Driver { call: "the arithmetic check", reason });
        }
    }
    Ok(())
}
