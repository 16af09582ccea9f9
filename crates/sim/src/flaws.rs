//! How the detector departs from its description: what a calibration measures.

use driftline_calibration::{Calibration, Charts, PadStatus};
use driftline_detector::Detector;

/// The share of the time bins in which a noisy pad fires.
pub(crate) const NOISY_OCCUPANCY: f64 = 0.1;

pub(crate) struct Flaws<'a> {
    calibration: &'a Calibration,
    charts: Charts,
    /// About the most that charge is displaced across the drift, in cm.
    pub reach: f64,
}

impl<'a> Flaws<'a> {
    pub fn new(detector: &Detector, calibration: &'a Calibration) -> Self {
        let shifts = calibration.distortions.iter().flatten().flat_map(|grid| &grid.values);
        let reach = shifts.map(|shift| shift[0].abs() + shift[1].abs()).fold(0.0, f32::max).into();
        Self { calibration, charts: calibration.charts(detector), reach }
    }

    /// Where the pads of a side see charge that is freed at a position.
    pub fn seen(&self, side: u32, position: [f64; 3]) -> [f64; 3] {
        if self.calibration.distortions.is_none() {
            return position;
        }
        self.charts.atlas().distorted(side, position.map(|x| x as f32)).map(f64::from)
    }

    /// The field over the detector's uniform one, if there is a map.
    pub fn field(&self, position: impl FnOnce() -> [f64; 3]) -> Option<[f64; 3]> {
        let field = |_| self.charts.atlas().relative_field(position().map(|x| x as f32)).map(f64::from);
        self.calibration.field.as_ref().map(field)
    }

    pub fn dedx_gain(&self, row: usize, drift: f32, tan_lambda: f32) -> f32 {
        self.calibration
            .dedx
            .as_ref()
            .map_or(1.0, |_| self.charts.atlas().dedx_gain(row as u32, drift, tan_lambda))
    }

    pub fn pad(&self, sector: u32, row: usize, pad: usize) -> PadStatus {
        let listed = self.calibration.pads.as_ref();
        listed.map_or(PadStatus::USUAL, |table| table.pads()[table.place(sector, row as u32, pad as u32)])
    }

    pub fn has_pads(&self) -> bool {
        self.calibration.pads.is_some()
    }

    pub fn noisy_digits_per_bin(&self) -> f64 {
        let pads = self.calibration.pads.iter().flat_map(|table| table.pads());
        NOISY_OCCUPANCY * pads.filter(|pad| pad.noisy).count() as f64
    }
}
