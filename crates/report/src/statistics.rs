//! Histograms and robust widths.

use std::f64::consts::{PI, TAU};

use serde::Serialize;

/// The most values that are looked at to choose a range.
const GLANCE: usize = 100_000;
const MOST_WHOLE_BINS: f64 = 256.0;

/// Even bins, of a value or of its logarithm.
#[derive(Clone, Copy)]
pub(crate) struct Axis {
    low: f64,
    high: f64,
    pub bins: usize,
    log: bool,
}

impl Axis {
    pub fn linear(low: f64, high: f64, bins: usize) -> Self {
        Self { low, high, bins, log: false }
    }

    pub fn azimuth(bins: usize) -> Self {
        Self::linear(-PI, PI, bins)
    }

    /// From the least to the greatest value, of those known.
    pub fn covering(values: impl Iterator<Item = f64>, bins: usize) -> Self {
        let (low, high) = extremes(values);
        let margin = if high > low { 1e-3 * (high - low) } else { 0.5f64.max(1e-6 * high.abs()) };
        Self::linear(low - margin, high + margin, bins)
    }

    /// With room around all but the outermost 0.2% at each end.
    pub fn around(values: impl Iterator<Item = f64> + Clone, bins: usize) -> Self {
        let step = values.clone().count().div_ceil(GLANCE).max(1);
        let values = Sorted::new(values.step_by(step).filter(|value| value.is_finite()));
        let (low, high) = (values.quantile(0.002), values.quantile(0.998));
        Self::covering([low - 0.05 * (high - low), high + 0.05 * (high - low)].into_iter(), bins)
    }

    pub fn around_log(values: impl Iterator<Item = f64> + Clone, bins: usize) -> Self {
        Self { log: true, ..Self::around(values.map(f64::ln), bins) }
    }

    pub fn covering_log(values: impl Iterator<Item = f64>, bins: usize) -> Self {
        Self { log: true, ..Self::covering(values.map(f64::ln), bins) }
    }

    /// Each bin holds as many whole numbers, from 0 on.
    pub fn whole(values: impl Iterator<Item = f64>) -> Self {
        let numbers = extremes(values).1.clamp(0.0, f64::from(u32::MAX)).floor() + 1.0;
        let width = (numbers / MOST_WHOLE_BINS).ceil();
        let bins = (numbers / width).ceil();
        Self::linear(-0.5, bins * width - 0.5, bins as usize)
    }

    pub fn bin(&self, value: f64) -> Option<usize> {
        let share = (if self.log { value.ln() } else { value } - self.low) / (self.high - self.low);
        (0.0..=1.0).contains(&share).then(|| ((share * self.bins as f64) as usize).min(self.bins - 1))
    }

    pub fn edges(&self) -> Vec<f64> {
        let edges =
            (0..=self.bins).map(|at| self.low + (self.high - self.low) * at as f64 / self.bins as f64);
        edges.map(|edge| if self.log { edge.exp() } else { edge }).collect()
    }
}

/// For a histogram of so many values.
pub(crate) fn bins_for(values: usize) -> usize {
    values.isqrt().clamp(12, 100)
}

/// The least and greatest finite value; 0 if there is none.
pub(crate) fn extremes(values: impl Iterator<Item = f64>) -> (f64, f64) {
    let pairs = values.filter(|value| value.is_finite()).map(|value| (value, value));
    pairs.reduce(|(low, high), (value, _)| (low.min(value), high.max(value))).unwrap_or_default()
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Histogram {
    edges: Vec<f64>,
    counts: Vec<u64>,
    /// Values beyond the edges, or unknown.
    outside: u64,
}

impl Histogram {
    pub fn new(axis: Axis, values: impl Iterator<Item = f64>) -> Self {
        let (mut counts, mut outside) = (vec![0; axis.bins], 0);
        values.for_each(|value| *axis.bin(value).map_or(&mut outside, |bin| &mut counts[bin]) += 1);
        Self { edges: axis.edges(), counts, outside }
    }
}

/// A histogram in two dimensions.
#[derive(Serialize)]
pub(crate) struct Map {
    x_edges: Vec<f64>,
    y_edges: Vec<f64>,
    /// One list for each bin of y.
    counts: Vec<Vec<u64>>,
    outside: u64,
}

impl Map {
    pub fn new([x, y]: [Axis; 2], values: impl Iterator<Item = [f64; 2]>) -> Self {
        let (mut counts, mut outside) = (vec![vec![0; x.bins]; y.bins], 0);
        values.for_each(|[a, b]| match (x.bin(a), y.bin(b)) {
            (Some(column), Some(row)) => counts[row][column] += 1,
            _ => outside += 1,
        });
        Self { x_edges: x.edges(), y_edges: y.edges(), counts, outside }
    }

    /// With each axis chosen from its values.
    pub fn around(values: impl Iterator<Item = [f64; 2]> + Clone, bins: [usize; 2]) -> Self {
        let axis = |at: usize| Axis::around(values.clone().map(move |pair| pair[at]), bins[at]);
        Self::new([axis(0), axis(1)], values.clone())
    }
}

/// Values in rising order. An unknown one counts as far too high.
pub(crate) struct Sorted(Vec<f64>);

impl Sorted {
    pub fn new(values: impl Iterator<Item = f64>) -> Self {
        let mut values =
            Vec::from_iter(values.map(|value| if value.is_nan() { f64::INFINITY } else { value }));
        values.sort_unstable_by(f64::total_cmp);
        Self(values)
    }

    /// Not finite if there are no values, or too many unknown ones.
    pub fn quantile(&self, share: f64) -> f64 {
        let Some(last) = self.0.len().checked_sub(1) else { return f64::NAN };
        let place = share * last as f64;
        let (below, above) = (self.0[place as usize], self.0[place.ceil() as usize]);
        below + place.fract() * (above - below)
    }

    pub fn median(&self) -> f64 {
        self.quantile(0.5)
    }

    /// Half the central 68%.
    pub fn width(&self) -> f64 {
        0.5 * (self.quantile(0.84) - self.quantile(0.16))
    }
}

/// NaN, which JSON writes as null, if the whole is 0.
pub(crate) fn share(part: usize, whole: usize) -> f64 {
    part as f64 / whole as f64
}

/// An angle, from -π to π.
pub(crate) fn wrapped(angle: f64) -> f64 {
    (angle + PI).rem_euclid(TAU) - PI
}
