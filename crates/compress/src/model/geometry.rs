//! All that a file knows of its chamber, and how a new file's is chosen.

use driftline_detector::Tpc;

use super::predictor::{AGES, Gains, RowPlace};

/// The 1 of a gain and of a pad's width.
const ONE: f64 = 65_536.0;

#[derive(Clone, Debug, PartialEq)]
pub struct Geometry {
    /// On all sides.
    pub sectors: u32,
    pub rows: Vec<RowPlace>,
    pub gains: Vec<Gains>,
}

/// What tracks do, as variances in units of a cluster's error and a row's pitch.
struct Habits {
    first_slope: f64,
    first_bend: f64,
    /// Added at each row.
    slope_noise: f64,
    bend_noise: f64,
}

const ALONG_PADS: Habits =
    Habits { first_slope: 25.0, first_bend: 3e-3, slope_noise: 1e-4, bend_noise: 1e-5 };
const ALONG_TIME: Habits =
    Habits { first_slope: 50.0, first_bend: 3e-4, slope_noise: 1e-4, bend_noise: 1e-6 };

impl Geometry {
    pub fn new(tpc: &Tpc) -> Self {
        let rows = tpc.pad_rows();
        let (first, last) = (f64::from(rows[0].x), f64::from(rows[rows.len() - 1].x));
        let per_cm = 256.0 * (rows.len() - 1) as f64 / (last - first).max(1e-9);
        let widest = f64::from(rows.iter().map(|row| row.pad_width).fold(0.0, f32::max));
        let rows = rows.iter().map(|row| {
            let width = f64::from(row.pad_width) / widest;
            RowPlace {
                x: ((f64::from(row.x) - first) * per_cm).round() as u32,
                pads: row.pads,
                width: (ONE * width).round() as u32,
                per_width: (ONE / width).round() as u32,
            }
        });
        let gains = ALONG_PADS.gains().zip(ALONG_TIME.gains()).map(|(pad, time)| Gains { pad, time });
        Self { sectors: tpc.all_sectors(), rows: rows.collect(), gains: gains.collect() }
    }
}

impl Habits {
    /// Those of a Kalman filter over evenly spaced rows.
    fn gains(&self) -> impl Iterator<Item = [u32; 3]> {
        let mut covariance = [[1.0, 0.0, 0.0], [0.0, self.first_slope, 0.0], [0.0, 0.0, self.first_bend]];
        (0..AGES).map(move |_| {
            let step = |[value, slope, bend]: [f64; 3]| [value + slope + bend, slope + 2.0 * bend, bend];
            let half = covariance.map(step);
            let mut moved = [0, 1, 2].map(|column| step(half.map(|row| row[column])));
            moved[1][1] += self.slope_noise;
            moved[2][2] += self.bend_noise;
            let gains = moved[0].map(|term| term / (moved[0][0] + 1.0));
            covariance = [0, 1, 2].map(|i| [0, 1, 2].map(|j| moved[i][j] - gains[i] * moved[0][j]));
            gains.map(|gain| (ONE * gain).round() as u32)
        })
    }
}
