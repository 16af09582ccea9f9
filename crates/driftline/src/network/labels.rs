//! What a network should say of each peak. A *signal* is what one particle leaves where it crosses a row: those of
//! its digits that hang together. Its *ideal cluster* has their moments.

use driftline_tpc::Summit;

use super::truth::TrueDigit;

/// Digits of a particle this many pads and bins apart are one signal: the cell between may be another's, or empty.
const JOINING_REACH: u32 = 2;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Label {
    /// That of the peak's digit; negative for noise.
    pub particle: i64,
    /// Whether it is, of its signal's peaks, the nearest to the ideal cluster.
    pub is_kept: bool,
    /// How many peaks its signal has.
    pub peaks: u32,
    /// What a regressor should give; none for noise.
    pub shape: Option<[f32; 5]>,
}

/// The sums of charge times 1, pad, time, pad² and time², about a signal's first digit.
#[derive(Clone, Copy, Default)]
struct Sums([f64; 5]);

/// For each digit of a line, the first of its signal.
fn signals(digits: &[TrueDigit]) -> Vec<usize> {
    fn first_of(links: &mut [usize], mut digit: usize) -> usize {
        while links[digit] != digit {
            links[digit] = links[links[digit]];
            digit = links[digit];
        }
        digit
    }
    let mut links = Vec::from_iter(0..digits.len());
    for (at, digit) in digits.iter().enumerate().filter(|(_, digit)| digit.particle >= 0) {
        for time in digit.time.saturating_sub(JOINING_REACH)..=digit.time {
            let from = (time, digit.pad.saturating_sub(JOINING_REACH));
            let start = digits[..at].partition_point(|other| (other.time, other.pad) < from);
            let near = (start..at)
                .take_while(|&n| digits[n].time == time && digits[n].pad <= digit.pad + JOINING_REACH);
            for other in near.filter(|&other| digits[other].particle == digit.particle) {
                let (own, other) = (first_of(&mut links, at), first_of(&mut links, other));
                links[own.max(other)] = own.min(other);
            }
        }
    }
    (0..digits.len()).map(|digit| first_of(&mut links, digit)).collect()
}

/// Labels the peaks of one line from its digits, which are by time and pad.
pub(super) fn label(digits: &[TrueDigit], peaks: &[Summit]) -> Vec<Label> {
    let firsts = signals(digits);
    let apart = |digit: &TrueDigit, from: &TrueDigit| {
        (f64::from(digit.pad) - f64::from(from.pad), f64::from(digit.time) - f64::from(from.time))
    };
    let mut sums = vec![Sums::default(); digits.len()];
    for (digit, &first) in digits.iter().zip(&firsts) {
        let (pads, bins) = apart(digit, &digits[first]);
        let terms = [1.0, pads, bins, pads * pads, bins * bins];
        sums[first].0.iter_mut().zip(terms).for_each(|(sum, term)| *sum += f64::from(digit.charge) * term);
    }
    // For each signal, how many peaks it has, and the distance and number of the nearest.
    let mut contests = vec![(0, f64::MAX, 0); digits.len()];
    let mut describe = |(number, peak): (usize, &Summit)| {
        let at = digits
            .binary_search_by_key(&(peak.time, peak.pad.into()), |digit| (digit.time, digit.pad))
            .ok()?;
        let (digit, first) = (Some(&digits[at]).filter(|digit| digit.particle >= 0)?, firsts[at]);
        let [_, pad, time, pad2, time2] = sums[first].0.map(|sum| sum / sums[first].0[0]);
        let (own_pad, own_time) = apart(digit, &digits[first]);
        let [pad_width, time_width] =
            [pad2 - pad * pad, time2 - time * time].map(|variance| variance.max(0.0).sqrt());
        let shape = [
            pad - own_pad,
            time - own_time,
            pad_width,
            time_width,
            sums[first].0[0] / f64::from(digit.charge),
        ];
        let (distance, (count, least, nearest)) =
            (shape[0] * shape[0] + shape[1] * shape[1], contests[first]);
        contests[first] =
            if distance < least { (count + 1, distance, number) } else { (count + 1, least, nearest) };
        Some((digit.particle, first, shape.map(|value| value as f32)))
    };
    let described = Vec::from_iter(peaks.iter().enumerate().map(&mut describe));
    let label = |(number, described): (usize, Option<(i64, usize, [f32; 5])>)| match described {
        Some((particle, first, shape)) => Label {
            particle,
            is_kept: contests[first].2 == number,
            peaks: contests[first].0,
            shape: Some(shape),
        },
        None => Label { particle: -1, is_kept: false, peaks: 0, shape: None },
    };
    described.into_iter().enumerate().map(label).collect()
}
