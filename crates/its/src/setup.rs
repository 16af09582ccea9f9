//! What the kernels need, derived from a detector and the settings.

use driftline_detector::{Alignment, Detector, SiliconLayer};
use driftline_kernel::In;
use driftline_kernel::math::{ln, square};
use driftline_runtime::{Buffer, Result, Stream};
use driftline_track::{Hypothesis, Layer, Medium, NONE, Pose, Sheet, TICKS_PER_MICROSECOND};

use crate::Config;
use crate::finder::links::{Atlas, explore};
use crate::finder::rounds::rounds;
use crate::finder::seed::{Link, SeedRound};
use crate::finder::walk::SearchCuts;
use crate::fit::vet::VetCuts;
use crate::index::groups::Clock;
use crate::surfaces::{CYLINDER, DISC, Geometry, Layout, Luminous, PLANE, Surface};

/// However efficient a layer is said to be, a hit can be lost to another track.
const LEAST_MISS: f32 = 0.005;

pub struct Setup {
    pub layout: Layout,
    pub beam: Luminous,
    pub clock: Clock,
    pub medium: Medium,
    pub cuts: SearchCuts,
    pub vetting: VetCuts,
    pub rounds: Vec<SeedRound>,
    pub material_scale: f32,
    pub extension_layers: u32,
    /// All layers lie within this radius, in cm.
    pub outer_radius: f32,
    pub surfaces: Buffer<Surface>,
    pub sheets: Buffer<Sheet>,
    pub links: Buffer<Link>,
    pub link_starts: Buffer<u32>,
    pub zone_depths: Buffer<u32>,
    /// By the layer's number in the detector file.
    pub surface_of_layer: Buffer<u32>,
    pub poses: Buffer<Pose>,
}

impl Setup {
    pub fn new(stream: &Stream, detector: &Detector, config: &Config, particle: Hypothesis) -> Result<Self> {
        let (layers, telescope) = (&detector.silicon.layers, detector.is_telescope());
        let reach = |layer: &SiliconLayer| {
            if layer.is_disc() { layer.extent()[1] } else { layer.position() + layer.depth }
        };
        let outer_radius = 1.01 * layers.iter().map(reach).fold(0.0, f32::max);
        let surfaces = surfaces(detector, if telescope { 0.0 } else { outer_radius });
        let mut layout = Layout {
            uprights: surfaces.iter().filter(|surface| surface.kind != DISC).count() as u32,
            surfaces: surfaces.len() as u32,
            telescope: telescope.into(),
            room: 0,
        };
        let driftline_detector::Beam { x, y, z, sigma_xy, sigma_z } = detector.beam;
        let beam = Luminous { x, y, z, variance: square(sigma_xy).max(1e-8), sigma_z: sigma_z.max(0.1) };
        let Atlas { links, link_starts, depths, most_hits, widest_pair } =
            explore(Geometry { layout, surfaces: In::new(&surfaces) }, beam);
        // A seed's three layers may each give three hits.
        layout.room = most_hits.max(if layers.iter().any(|layer| layer.depth > 0.0) { 9 } else { 3 });

        let mut surface_of_layer = vec![0; layers.len()];
        for (number, surface) in (0..).zip(&surfaces).filter(|(_, surface)| surface.is_active()) {
            surface_of_layer[surface.layer as usize] = number;
        }
        let pose = |layer: &SiliconLayer| {
            Pose::new(Alignment::new(layer.shift, layer.rotation, [0.0, 0.0, layer.z.unwrap_or(0.0)]))
        };
        let min_layers = config.min_layers.unwrap_or(if telescope || layers.len() < 4 { 3 } else { 4 });
        let (medium, sheets) = Medium::survey(detector, particle);
        Ok(Self {
            layout,
            beam,
            clock: clock(detector),
            medium,
            cuts: SearchCuts {
                gate: config.gate_chi2,
                max_slope: config.max_slope,
                nearest_third: 1.0 / widest_pair,
                field_doubt: 1e-4 * config.field_doubt,
                min_layers,
                max_branches: config.max_branches,
                max_trials: config.max_trials,
            },
            vetting: VetCuts { outlier_chi2: config.outlier_chi2, max_doubt: config.max_doubt, min_layers },
            rounds: rounds(config, particle, telescope),
            material_scale: config.material_scale,
            extension_layers: config.extension_layers,
            outer_radius,
            surfaces: stream.upload(&surfaces)?,
            sheets: stream.upload(&sheets)?,
            links: stream.upload(&links)?,
            link_starts: stream.upload(&link_starts)?,
            zone_depths: stream.upload(&depths)?,
            surface_of_layer: stream.upload(&surface_of_layer)?,
            poses: stream.upload(&layers.iter().map(pose).collect::<Vec<_>>())?,
        })
    }
}

fn clock(detector: &Detector) -> Clock {
    let ticks = |microseconds: f64| microseconds * f64::from(TICKS_PER_MICROSECOND);
    let (offset, length) = (ticks(detector.silicon.frame_offset), ticks(detector.silicon.frame_length));
    Clock {
        offset: offset as i64,
        length: length as i64,
        fraction: (length.fract() * f64::from(1 << 30)) as i64,
    }
}

/// The layers, and the passive shells within `radius`.
fn surfaces(detector: &Detector, radius: f32) -> Vec<Surface> {
    let shells = detector.material.iter().filter(|shell| shell.radius < radius).map(|shell| Surface {
        kind: CYLINDER,
        position: shell.radius,
        from: -f32::MAX,
        to: f32::MAX,
        depth: 0.0,
        matter: Layer::thin(shell.x_over_x0, shell.areal_density),
        layer: NONE,
        variances: [0.0; 2],
        miss: 1.0,
        hole_score: 0.0,
    });
    let flat = if detector.is_telescope() { PLANE } else { DISC };
    let layers = (0..).zip(&detector.silicon.layers).map(|(number, layer)| {
        let ([from, to], miss) = (layer.extent(), (1.0 - layer.efficiency).max(LEAST_MISS));
        Surface {
            kind: if layer.is_disc() { flat } else { CYLINDER },
            position: layer.position() + if layer.is_disc() { layer.shift[2] } else { 0.0 },
            // A plane with no hole has no rim in its middle.
            from: if layer.is_disc() && from == 0.0 { -to } else { from },
            to,
            depth: layer.depth,
            matter: Layer::thin(layer.x_over_x0, layer.areal_density()),
            layer: number,
            variances: layer.resolution.map(square),
            miss,
            hole_score: ln(miss),
        }
    });
    let mut all: Vec<_> = shells.chain(layers).collect();
    all.sort_by(|a, b| (a.kind == DISC).cmp(&(b.kind == DISC)).then(a.position.total_cmp(&b.position)));
    all
}
