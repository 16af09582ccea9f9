//! The detector as a whole: how far it reaches, and how it is read out.

use driftline_calibration::Calibration;
use driftline_detector::{Detector, Readout, Shape, SiliconLayer};

use crate::flaws::Flaws;
use crate::layout::Layout;

/// Where particles come from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Source {
    Collisions,
    /// A beam along local x of a plane of pads.
    BeamOnPads,
    /// A beam along z, through planes with no hole for it.
    BeamOnPlanes,
}

/// A valid detector, with its extent. Lengths are in cm.
pub(crate) struct Scene<'a> {
    pub detector: &'a Detector,
    /// The TPC, if there is one.
    pub layout: Option<Layout<'a>>,
    pub flaws: Flaws<'a>,
    pub source: Source,
    /// Whether collisions come at random times in one frame, not as triggered events.
    pub continuous: bool,
    /// Of the outermost cylinder, bounded disc or TRD corner.
    pub radius: f64,
    /// Of the farthest disc.
    pub depth: f64,
    /// The least and greatest z of anything that gives a signal.
    pub z_range: (f64, f64),
}

impl<'a> Scene<'a> {
    pub fn new(detector: &'a Detector, calibration: &'a Calibration) -> Self {
        let layout = detector.has_tpc().then(|| Layout::new(&detector.tpc));
        let (layers, trd) = (&detector.silicon.layers, &detector.trd);
        let is_solid_disc = |layer: &SiliconLayer| layer.is_disc() && layer.extent()[0] == 0.0;
        let (source, continuous) = match &layout {
            Some(Layout { tpc, .. }) => (
                if tpc.shape == Shape::Plane { Source::BeamOnPads } else { Source::Collisions },
                tpc.readout == Readout::Continuous,
            ),
            None => (
                if !detector.has_trd() && layers.iter().all(is_solid_disc) {
                    Source::BeamOnPlanes
                } else {
                    Source::Collisions
                },
                detector.silicon.frame_length > 0.0,
            ),
        };
        let radii = layers.iter().filter_map(|layer| layer.radius.or(layer.r_range.map(|range| range[1])));
        let corners = trd.layers.iter().map(|layer| libm::hypotf(layer.x, trd.half_width(layer)));
        let silicon_zs = layers.iter().flat_map(|layer| layer.z.map_or(layer.extent(), |z| [z, z]));
        let trd_zs = trd.layers.iter().flat_map(|layer| trd.pad_rows(layer)).flatten();
        let tpc_zs = layout.iter().flat_map(|layout| <[f64; 2]>::from(layout.z_range()));
        let zs = silicon_zs.chain(trd_zs).map(f64::from).chain(tpc_zs);
        Self {
            detector,
            flaws: Flaws::new(detector, calibration),
            source,
            continuous,
            radius: radii.chain(corners).fold(0.0, f32::max).into(),
            depth: layers.iter().filter_map(|layer| layer.z).map(f32::abs).fold(0.0, f32::max).into(),
            z_range: zs.fold((f64::MAX, f64::MIN), |(low, high), z| (low.min(z), high.max(z))),
            layout,
        }
    }

    /// The path after which a particle has been everywhere, or is looping.
    pub fn usual_path(&self) -> f64 {
        match &self.layout {
            Some(layout) => (4.0 * layout.radius).max(2.0 * self.radius + 3.0 * self.depth),
            None => 4.0 * self.radius + 3.0 * self.depth,
        }
    }
}
