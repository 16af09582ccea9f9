//! The host's sequence of kernels.

use driftline_detector::Detector;
use driftline_kernel::math::{exp, square};
use driftline_runtime::primitives::compact;
use driftline_runtime::{Buffer, Device, Error, Result, Segments, Stream, Tally};
use driftline_track::{Collision, Hypothesis, Medium, Sheet, Trajectory};

use crate::attach::attach_tracks;
use crate::emit::emit;
use crate::fit::{Quality, fit_sites};
use crate::judge::{judge_sites, survey_rivals};
use crate::links::{Links, SLOTS, free_lines, free_tracks, weigh_links};
use crate::order::Ordered;
use crate::peaks::seed;
use crate::rays::{Ray, Rules, aim_rays};
use crate::sites::{Site, gather_sites};
use crate::tallies::{self, DISPLACED_TRACKS};
use crate::{AtVertex, Config, SOURCES, Vertex};

/// Steps of the fit after the last sites have been dropped.
const LAST_ITERATIONS: u32 = 3;
/// A narrower beam counts as this wide, in cm.
const LEAST_BEAM_WIDTH: f32 = 1e-5;
/// The most tracks and lines, whose links must have 32-bit places.
const MAX_SOURCES: u32 = 1 << 29;

/// A frame's vertices.
pub struct Vertices {
    /// By event, then time, then roughly z.
    pub vertices: Buffer<Vertex>,
    /// For each track, the place of its vertex or `NONE`.
    pub owners: Buffer<u32>,
    /// For each track, its weight in that vertex, from 0 to 1.
    pub weights: Buffer<f32>,
    /// Beside the vertices.
    pub collisions: Buffer<Collision>,
    /// What was left out.
    pub tallies: Vec<Tally>,
}

/// The vertex finder for one detector on one device.
pub struct Finder {
    rules: Rules,
    rounds: u32,
    iterations: u32,
    medium: Medium,
    sheets: Buffer<Sheet>,
}

/// The sites of one round.
pub(crate) struct Fitted {
    pub anchors: Buffer<u32>,
    pub sites: Buffer<Site>,
    pub qualities: Buffer<Quality>,
    pub links: Links,
}

/// One frame's search.
struct Search<'a> {
    stream: &'a Stream,
    rules: Rules,
    rays: &'a Buffer<Ray>,
    /// Sources below this are tracks, and the rest lines.
    tracks: u32,
    /// For each ray, whether it anchors a site of the next round.
    marks: Buffer<u32>,
    counters: Buffer<u32>,
}

impl Finder {
    /// Compiles the kernels. The detector and the settings must be valid.
    pub fn new(device: &Device, detector: &Detector, config: &Config, particle: Hypothesis) -> Result<Self> {
        device.prepare(&SOURCES)?;
        let beam = detector.beam;
        let rules = Rules {
            beam_x: beam.x,
            beam_y: beam.y,
            beam_z: beam.z,
            beam_xy_variance: square(beam.sigma_xy.max(LEAST_BEAM_WIDTH)),
            beam_z_variance: square(beam.sigma_z.max(LEAST_BEAM_WIDTH)),
            beam_chi2: square(config.beam_sigmas),
            max_z_variance: square(config.max_z_error),
            outlier_chi2: config.outlier_chi2,
            outlier_likelihood: exp(-0.5 * config.outlier_chi2),
            min_significance: config.min_significance,
            min_tracks: config.min_tracks,
            attach_distance: config.attach_distance,
            pt_per_radius: if particle.has_field() {
                1.0 / particle.q_over_pt_per_curvature.abs()
            } else {
                0.0
            },
        };
        let (medium, sheets) = Medium::survey(detector, particle);
        let stream = device.stream()?;
        let sheets = stream.upload(&sheets)?;
        stream.synchronize()?;
        Ok(Self { rules, rounds: config.rounds, iterations: config.iterations, medium, sheets })
    }

    /// Finds the vertices of `tracks`, which come in any order. `seeds` are rough straight lines that only
    /// propose places, and may be empty.
    pub fn find(
        &self,
        stream: &Stream,
        tracks: &Buffer<Trajectory>,
        seeds: &Buffer<Trajectory>,
    ) -> Result<Vertices> {
        stream.stage("vertices");
        let (rules, count) = (self.rules, tracks.len().saturating_add(seeds.len()));
        if count > MAX_SOURCES {
            let reason =
                format!("{count} tracks and seeds exceed the limit of {MAX_SOURCES}; split the frame");
            return Err(Error::Argument { operation: "vertices", reason });
        }
        let mut tallies = tallies::kinds();
        let mut counters = stream.zeros(tallies.len() as u32)?;
        let ordered = self.order(stream, tracks, seeds, &mut counters)?;
        let (rays, marks) = (&ordered.rays, stream.zeros(ordered.rays.len())?);
        let mut search = Search { stream, rules, rays, tracks: tracks.len(), marks, counters };

        stream.keep(&SOURCES, "vertices.rays", rays)?;
        let mut free = stream.buffer(rays.len())?;
        free_lines::launch(stream, rays.len(), rules, tracks.len(), rays, &mut free)?;
        seed(stream, rules, rays, &free, &mut search.marks, &mut search.counters)?;
        let mut fitted = search.fit(&stream.buffer(0)?, self.iterations, false)?;
        for _ in 0..self.rounds {
            stream.keep(&SOURCES, "vertices.sites", &fitted.sites)?;
            search.judge(&fitted)?;
            search.flag_free(&fitted, &mut free)?;
            seed(stream, rules, rays, &free, &mut search.marks, &mut search.counters)?;
            fitted = search.fit(&fitted.sites, self.iterations, false)?;
        }
        search.judge(&fitted)?;
        let fitted = search.fit(&fitted.sites, LAST_ITERATIONS, true)?;

        Tally::add(&mut tallies, stream, &search.counters)?;
        // Decays leave some tracks off the beam, but only a wrong beam spot leaves nearly all.
        let displaced = &mut tallies[DISPLACED_TRACKS as usize];
        displaced.warns = displaced.count > 10 && 4 * displaced.count > 3 * u64::from(tracks.len());
        let found = emit(stream, rules, tracks.len(), &ordered, &fitted)?;
        stream.keep(&SOURCES, "vertices.found", &found.vertices)?;
        stream.keep(&SOURCES, "vertices.owners", &found.owners)?;
        Ok(Vertices { tallies, ..found })
    }

    fn order(
        &self,
        stream: &Stream,
        tracks: &Buffer<Trajectory>,
        lines: &Buffer<Trajectory>,
        counters: &mut Buffer<u32>,
    ) -> Result<Ordered> {
        let (Self { rules, medium, sheets, .. }, count) = (self, tracks.len() + lines.len());
        let (mut rays, mut usable) = (stream.buffer(count)?, stream.buffer(count)?);
        aim_rays::launch(
            stream,
            count,
            *rules,
            *medium,
            sheets,
            tracks,
            lines,
            &mut rays,
            &mut usable,
            counters,
        )?;
        Ordered::new(stream, &rays, &compact(stream, &usable)?, tracks, lines)
    }

    /// Each track at its vertex: the one that owns it, else the one that fits best in time and z, else the beam
    /// line. `sources` has each track's place among those given to [`Finder::find`], or `NONE`.
    pub fn attach(
        &self,
        stream: &Stream,
        vertices: &Vertices,
        tracks: &Buffer<Trajectory>,
        sources: &Buffer<u32>,
    ) -> Result<Buffer<AtVertex>> {
        stream.stage("vertices");
        let mut attached = stream.buffer(tracks.len())?;
        attach_tracks::launch(
            stream,
            tracks.len(),
            self.rules,
            self.medium,
            &self.sheets,
            &vertices.collisions,
            &vertices.vertices,
            &vertices.owners,
            &vertices.weights,
            tracks,
            sources,
            &mut attached,
        )?;
        stream.keep(&SOURCES, "vertices.tracks", &attached)?;
        Ok(attached)
    }
}

impl Search<'_> {
    /// Fits the marked sites, which are new or among the `earlier` ones. The number of steps is fixed, so that
    /// no event's result depends on another's.
    fn fit(&mut self, earlier: &Buffer<Site>, iterations: u32, is_last: bool) -> Result<Fitted> {
        let Self { stream, rules, rays, tracks, .. } = *self;
        let anchors = compact(stream, &self.marks)?;
        let count = anchors.len();
        let (mut sites, mut zs, mut qualities) =
            (stream.buffer(count)?, stream.buffer(count)?, stream.buffer(count)?);
        gather_sites::launch(
            stream,
            count,
            rules,
            &anchors,
            &self.marks,
            rays,
            earlier,
            &mut sites,
            &mut zs,
        )?;
        let mut links =
            Links::new(stream, rules, tracks, is_last, rays, (&anchors, &zs, &sites), &mut self.counters)?;
        let Links { slots, weights, members, starts } = &mut links;
        // New sites anneal among the kept ones, which only then move again.
        let is_annealing = |step| !is_last && step + 1 < iterations;
        for step in 0..if count == 0 { 1 } else { iterations } {
            let only_new = u32::from(step > 0 && is_annealing(step - 1));
            weigh_links::launch(
                stream,
                rays.len(),
                rules,
                only_new,
                rays,
                slots,
                &sites,
                Segments::fixed(weights, SLOTS),
            )?;
            let (sites, qualities) = (Segments::fixed(&mut sites, 1), Segments::fixed(&mut qualities, 1));
            let (only_new, marks) = (is_annealing(step).into(), &self.marks);
            fit_sites::launch(
                stream, count, rules, only_new, rays, &anchors, marks, starts, members, weights, sites,
                qualities,
            )?;
        }
        Ok(Fitted { anchors, sites, qualities, links })
    }

    /// Leaves marks on the anchors of the sites that are kept, and on no other ray.
    fn judge(&mut self, fitted: &Fitted) -> Result<()> {
        let (stream, Fitted { anchors, sites, links, .. }) = (self.stream, fitted);
        let mut backdrops = stream.buffer(sites.len())?;
        survey_rivals::launch(stream, sites.len(), sites, &mut backdrops)?;
        stream.fill(&mut self.marks, 0)?;
        judge_sites::launch(
            stream,
            sites.len(),
            self.rules,
            self.rays,
            &links.starts,
            &links.members,
            &links.weights,
            anchors,
            sites,
            &backdrops,
            &mut self.marks,
        )
    }

    fn flag_free(&self, fitted: &Fitted, free: &mut Buffer<u32>) -> Result<()> {
        let (Self { stream, rules, rays, tracks, marks, .. }, Fitted { anchors, sites, links, .. }) =
            (self, fitted);
        free_tracks::launch(
            stream,
            rays.len(),
            *rules,
            *tracks,
            rays,
            &links.slots,
            sites,
            anchors,
            marks,
            free,
        )
    }
}
