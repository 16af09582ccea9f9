//! What the kernels need, derived from a detector and the settings.

use std::sync::{Arc, OnceLock};

use driftline_calibration::Maps;
use driftline_detector::{Detector, PadRow, Shape, Tpc};
use driftline_kernel::math::{ln, sin_cos, square};
use driftline_runtime::{Buffer, Constants, Stream};
use driftline_track::{CURVATURE_PER_TESLA, HitError, Hypothesis, LEAST_MOMENTUM, Layer, Pose};

use crate::clusters::find::ClusterCuts;
use crate::clusters::network::Judge;
use crate::clusters::tiles::Columns;
use crate::error::{Error, Result};
use crate::finder::rounds::{self, Round};
use crate::finder::seed::SeedCuts;
use crate::finder::walk::SearchCuts;
use crate::fit::filter::FitCuts;
use crate::geometry::{Axis, CYLINDRICAL, FLAT, Layout, PLANE, Row};
use crate::hits::convert::Drift;
use crate::hits::resolution::{Blur, Resolution};
use crate::merge::gap::{MergeCuts, Wall};
use crate::pads::PadPlane;
use crate::tracks::dedx::DedxCuts;
use crate::{ChargeScale, Config, MAX_TIME_BINS};

const KINK_CHI2: f32 = 40.0;
/// A particle is slow if most of its clusters hold this many times the mean charge of a fast one.
const SLOW_IONISATION: f32 = 1.5;
/// Below this, in GeV, the energy lost in the gas matters.
const SLOW_MOMENTUM: f32 = 0.1;
/// In errors of a hit: with less bend than this, such a momentum is not told from far lower ones.
const LEAST_SAGITTA: f32 = 25.0;

/// What hits are made from.
#[derive(Clone, Copy, PartialEq)]
pub enum Signal {
    Clusters,
    Points,
}

pub struct Setup {
    pub layout: Layout,
    pub rows: Buffer<Row>,
    pub axes: Buffer<Axis>,
    /// For each sector of every side; empty if none is moved.
    pub poses: Buffer<Pose>,
    pub walls: Buffer<Wall>,
    pub maps: Arc<Maps>,
    pub plane: PadPlane,
    pub columns: Columns,
    pub particle: Hypothesis,
    /// The mean distance between rows, in cm.
    pub pitch: f32,
    pub drift: Drift,
    pub drift_bins: u32,
    pub window_bins: u32,
    pub overlap_bins: u32,
    pub noisy_occupancy: f32,
    pub clusters: ClusterCuts,
    /// That of a saturated digit.
    pub most_charge: u16,
    pub judge: OnceLock<Judge>,
    pub resolution: Resolution,
    pub rounds: Vec<Round>,
    pub row_rounds: Buffer<u32>,
    pub seeding: SeedCuts,
    pub search: SearchCuts,
    pub fit: FitCuts,
    pub merging: MergeCuts,
    pub min_clusters: u32,
    pub dedx: DedxCuts,
}

impl Setup {
    pub fn new(
        stream: &Stream,
        detector: &Detector,
        config: &Config,
        signal: Signal,
        maps: Arc<Maps>,
    ) -> Result<Self> {
        let Config { tracking, merging, fit, dedx, .. } = config;
        let tpc = &detector.tpc;
        let walls = walls(detector);
        let rows: Vec<_> = tpc.pad_rows().iter().map(|pads| row(tpc, config, signal, &walls, pads)).collect();
        let mut layout = layout(tpc, signal, rows.len() as u32);

        for (key, count) in [
            ("tracking.min_piece_clusters", tracking.min_piece_clusters),
            ("tracking.seed_clusters", tracking.seed_clusters),
        ] {
            if let Some(count) = count.filter(|&count| count > layout.rows) {
                return Err(Error::Setting {
                    key,
                    reason: format!("{count} is more than the {} pad rows", layout.rows),
                });
            }
        }
        let (inner, outer) = (rows[0], rows[rows.len() - 1]);
        let depth = outer.x - inner.x + outer.pad_height;
        let area =
            rows.iter().map(|row| row.pads as f32 * row.pad_width).sum::<f32>() * tpc.sectors as f32 * depth
                / layout.rows as f32;
        let pitch = depth / layout.rows as f32;
        let widest_gap = rows.windows(2).map(|pair| pair[1].x - pair[0].x).fold(0.0, f32::max);
        let hit_error = rows.iter().map(|row| row.error.y_y.max(row.error.z_z)).fold(0.0, f32::max).sqrt();
        // Kept to three bits, so that a new drift velocity seldom changes the kernels' constants.
        let hit_error = f32::from_bits((hit_error.to_bits() + 0x1f_ffff) & 0xffe0_0000);
        let share_of_rows =
            |part: u32, most: u32| (layout.rows / part).clamp(4, most).min(layout.rows).max(3);
        let min_piece = tracking.min_piece_clusters.unwrap_or(share_of_rows(7, 8));
        let seed_hits = tracking.seed_clusters.unwrap_or(min_piece.min(6));
        let (rounds, row_rounds) = rounds::plan(layout.rows, seed_hits, min_piece);

        let particle = Hypothesis::new(detector.field.bz, fit.mass, fit.momentum);
        let has_field = particle.has_field();
        let max_curvature = if has_field { 1.0 / tracking.min_radius.unwrap_or(10.0 * pitch) } else { 0.0 };
        let max_curvature =
            max_curvature.min((CURVATURE_PER_TESLA * detector.field.bz).abs() / LEAST_MOMENTUM);
        // A weak field reads noise as a slow particle, whose loss of energy would curl it up.
        let sagitta = (CURVATURE_PER_TESLA * detector.field.bz).abs() / SLOW_MOMENTUM * square(depth) / 8.0;
        if has_field && sagitta < LEAST_SAGITTA * hit_error {
            layout.gas.areal_density = 0.0;
        }
        let outermost = if tpc.shape == Shape::Plane { depth } else { outer.x };
        let drift_bins = tpc.drift_length / tpc.bin_length();
        let bins = |drifts: f32| ((drifts * drift_bins).ceil() as u32).clamp(1, MAX_TIME_BINS);
        let columns = Columns::new(rows.iter().map(|row| row.pads).fold(0, u32::max));
        let far_side_pads = if tpc.mirror_pads { -1.0 } else { 1.0 };
        Ok(Self {
            layout,
            axes: stream.upload(&axes(tpc))?,
            poses: stream.upload(&tpc.sector_alignments().into_iter().map(Pose::new).collect::<Vec<_>>())?,
            walls: stream.upload(&walls)?,
            plane: PadPlane { stride: columns.pads, sides: tpc.sides, far_side_pads },
            columns,
            particle,
            pitch,
            rows: stream.upload(&rows)?,
            drift: Drift {
                length: tpc.drift_length,
                velocity: tpc.drift_velocity,
                time_bin: tpc.time_bin,
                time_offset: tpc.time_offset,
                far_side_pads,
            },
            drift_bins: bins(1.0),
            window_bins: bins(tracking.window_length),
            overlap_bins: bins(tracking.window_overlap),
            noisy_occupancy: if config.clusters.noisy_occupancy < 1.0 {
                config.clusters.noisy_occupancy
            } else {
                f32::MAX
            },
            clusters: cluster_cuts(tpc, config),
            most_charge: ChargeScale::new(&tpc.electronics).quantise(f32::MAX),
            judge: OnceLock::new(),
            resolution: resolution(tpc, config),
            rounds,
            row_rounds: stream.upload(&row_rounds)?,
            seeding: SeedCuts {
                hits: seed_hits,
                max_slope_y: tracking.max_slope_y,
                max_slope_z: tracking.max_slope_z,
                max_partners: tracking.max_partners,
            },
            search: SearchCuts {
                material_scale: tracking.material_scale,
                gate: tracking.gate_chi2,
                curvature_variance: square(0.25 * max_curvature),
                max_curvature,
                min_cosine: sin_cos(tracking.max_angle).1,
                max_variance: square(tracking.max_error.unwrap_or((5.0 * hit_error).max(0.25 * widest_gap))),
                max_misses: tracking.max_missed_rows,
                off_pads: (signal == Signal::Points).into(),
            },
            fit: FitCuts {
                outlier_chi2: fit.outlier_chi2,
                max_curvature,
                min_hits: (min_piece - 2).max(3),
                kink_chi2: fit.kink_chi2.unwrap_or(if signal == Signal::Points {
                    f32::MAX
                } else {
                    KINK_CHI2
                }),
                slow_charge: if signal == Signal::Points {
                    f32::MAX
                } else {
                    SLOW_IONISATION * tpc.gas.electrons_per_cm * tpc.electronics.adc_per_electron
                },
                in_field: maps.has_field.into(),
            },
            merging: MergeCuts {
                gas: layout.gas,
                material_scale: merging.material_scale,
                min_odds: ln(merging.min_odds),
                per_area: 1.0 / area,
                error_scale: square(merging.error_scale),
                max_chi2: merging.max_chi2,
                max_gap: merging.max_gap.unwrap_or(0.75 * depth),
                max_overlap: merging.max_overlap.unwrap_or(8.0 * pitch),
                looper_curvature: 1.0 / merging.looper_radius.unwrap_or(outermost * (2.0 / 3.0)),
                cathode_tolerance: 5.0 * hit_error,
                sides: layout.sides,
                loopers: merging.loopers.into(),
            },
            min_clusters: tracking.min_clusters.unwrap_or(share_of_rows(4, 15)),
            dedx: DedxCuts {
                drop_low: dedx.drop_low,
                drop_high: dedx.drop_high,
                attachment: if signal == Signal::Points {
                    0.0
                } else {
                    tpc.gas.attachment / tpc.drift_velocity
                },
            },
            maps,
        })
    }

    /// For given lists, whose every hit is fitted.
    pub fn keeping_all_hits(self) -> Self {
        Self { fit: FitCuts { outlier_chi2: 1e30, min_hits: 3, ..self.fit }, ..self }
    }

    /// What is compiled into the kernels. The field and the drift velocity change from frame to frame, so
    /// they stay arguments.
    pub fn constants(&self) -> Constants {
        let tracking =
            Constants::default().with(self.layout).with(self.seeding).with(self.search).with(self.fit);
        tracking.with(self.merging).with(self.columns).with(self.clusters).with(self.plane)
    }

    /// On all sides.
    pub fn sectors(&self) -> u32 {
        self.layout.sides * self.layout.sectors
    }

    pub fn lines_per_event(&self) -> u32 {
        self.sectors() * self.layout.rows
    }
}

/// The passive shells, and the cylinders of a silicon tracker.
fn walls(detector: &Detector) -> Vec<Wall> {
    let wall = |radius, x_over_x0, areal_density| Wall { radius, layer: Layer { x_over_x0, areal_density } };
    let shells =
        detector.material.iter().map(|shell| wall(shell.radius, shell.x_over_x0, shell.areal_density));
    let silicon = detector
        .silicon
        .layers
        .iter()
        .filter_map(|layer| Some(wall(layer.radius?, layer.x_over_x0, layer.areal_density())));
    shells.chain(silicon).collect()
}

fn layout(tpc: &Tpc, signal: Signal, rows: u32) -> Layout {
    Layout {
        shape: match tpc.shape {
            Shape::Flat => FLAT,
            Shape::Cylindrical => CYLINDRICAL,
            Shape::Plane => PLANE,
        },
        rows,
        sectors: tpc.sectors,
        sides: if signal == Signal::Points { 1 } else { tpc.sides },
        gas: Layer { x_over_x0: 1.0 / tpc.gas.radiation_length, areal_density: tpc.gas.density },
    }
}

fn axes(tpc: &Tpc) -> Vec<Axis> {
    let axis = |sector| {
        let (sin, cos) = libm::sincos(tpc.sector_angle(sector));
        Axis { cos: cos as f32, sin: sin as f32 }
    };
    (0..tpc.sectors).map(axis).collect()
}

fn row(tpc: &Tpc, config: &Config, signal: Signal, walls: &[Wall], pads: &PadRow) -> Row {
    let lateral = |length: f32| match tpc.shape {
        Shape::Cylindrical => 2.0 * pads.x * sin_cos(0.25 * length / pads.x).0,
        _ => (0.5 * length).min(1e30),
    };
    let (y_y, z_z) = match signal {
        Signal::Points => (square(tpc.point_resolution_y), square(tpc.point_resolution_z)),
        Signal::Clusters => typical_variances(tpc, resolution(tpc, config), pads),
    };
    let scale = square(config.fit.error_scale);
    let inside = walls.iter().filter(|wall| wall.radius < pads.x && tpc.shape != Shape::Plane);
    let shifts = tpc.alignment.iter().map(|moved| moved.shift[0].abs() + moved.shift[1].abs());
    Row {
        x: pads.x,
        live: lateral(pads.pads as f32 * pads.pad_width),
        edge: lateral(tpc.sector_width(pads.x)),
        pad_height: pads.pad_height,
        error: HitError {
            x_x: square(config.fit.error_across_row * pads.pad_height) * scale,
            y_y: y_y * scale,
            z_z: z_z * scale,
        },
        pad_width: pads.pad_width,
        shells: inside.fold(Layer::default(), |sum, wall| sum.plus(1.0, wall.layer)),
        pads: pads.pads,
        slack: shifts.fold(0.0, f32::max)
            + if signal == Signal::Points { 0.5 * pads.pad_height } else { 0.0 },
    }
}

fn resolution(tpc: &Tpc, config: &Config) -> Resolution {
    let (gas, electronics) = (&tpc.gas, &tpc.electronics);
    let blur = |diffusion: f32, response: f32| Blur {
        diffusion: square(diffusion) * tpc.drift_length,
        response: square(response),
    };
    Resolution {
        along_row: blur(gas.diffusion_transverse, electronics.pad_response),
        along_z: blur(gas.diffusion_longitudinal, 0.5 * electronics.peaking_time * tpc.drift_velocity),
        bin_length: tpc.bin_length(),
        adc_per_electron: electronics.adc_per_electron,
        threshold: electronics.threshold,
        variance_scale: square(config.fit.error_scale),
    }
}

/// Variances along the row and along z of a faint cluster, with half the mean charge, in cm².
fn typical_variances(tpc: &Tpc, resolution: Resolution, pads: &PadRow) -> (f32, f32) {
    let per_electron = (2.0 / (tpc.gas.electrons_per_cm * pads.pad_height)).min(1.0);
    let faintness = (resolution.threshold * per_electron / resolution.adc_per_electron).min(0.5);
    let variance = |blur: Blur, cell: f32| {
        blur.variance(cell, (blur.diffusion + blur.response).sqrt() / cell, per_electron, faintness, 0.0)
    };
    (variance(resolution.along_row, pads.pad_width), variance(resolution.along_z, resolution.bin_length))
}

fn cluster_cuts(tpc: &Tpc, config: &Config) -> ClusterCuts {
    let (electronics, clusters) = (&tpc.electronics, &config.clusters);
    let steps = ChargeScale::new(electronics).steps;
    ClusterCuts {
        min_peak: (clusters.min_peak.unwrap_or(electronics.threshold + electronics.noise) * steps).ceil()
            as u32,
        min_total: clusters.min_total.unwrap_or(electronics.threshold + 3.0 * electronics.noise) * steps,
        valley_depth: clusters.valley_depth.unwrap_or(10.0 * electronics.noise) * steps,
        valley_fraction: clusters.valley_fraction,
        adc_per_step: 1.0 / steps,
    }
}
