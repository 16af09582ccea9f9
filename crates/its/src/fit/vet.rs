//! Takes a hit off a found track if the track's other hits speak against it, or cannot tell it from another.

use bytemuck::{Pod, Zeroable};
use driftline_kernel::{In, Out, Scatter, kernel};
use driftline_track::{NONE, Trajectory};

use super::filter::Expectation;
use crate::finder::odds::falloff;
use crate::index::grid::{Grid, Hit, Index, Origin};
use crate::surfaces::{PLANE, Surface};
use crate::tallies::{AMBIGUOUS_HITS, OUTLIER_HITS, POOR_TRACKS};

/// A kink shows in the hits beside it too. An end hit with this share of the worst χ² is the one to go.
const END_SHARE: f32 = 0.6;
/// Rivals are looked for within this χ², among so many hits.
const RIVAL_CHI2: f32 = 16.0;
const RIVAL_TRIALS: u32 = 256;

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct VetCuts {
    pub outlier_chi2: f32,
    /// The chance that a loose hit is the right one instead.
    pub max_doubt: f32,
    pub min_layers: u32,
}

impl Expectation {
    #[inline(always)]
    fn chi2(&self, hit: Hit) -> f32 {
        self.spread.inverse().weigh(self.helix.residual(hit.x, hit.y, hit.z))
    }

    /// How likely the loose hits of a module are together, on the scale of [`falloff`].
    #[inline(always)]
    fn rivals(&self, index: Index, surface: &Surface, own: u32) -> f32 {
        let (hit, grid) = (index.hits.at(own), index.grids.at(index.origins.at(own).grid));
        let (cos, sin) = surface.axis(hit.x, hit.y);
        let (ahead, left) = self.helix.components_of(cos, sin);
        let window = surface.window_of(&self.helix, ahead, left, self.spread, RIVAL_CHI2);
        let (mut scan, mut trials, mut sum) = (grid.scan(window, surface.kind != PLANE), RIVAL_TRIALS, 0.0);
        loop {
            let at = scan.next(index, &mut trials);
            if at == NONE {
                return sum;
            }
            let other = index.hits.at(at);
            if !surface.are_apart(surface.depth_of(hit), surface.depth_of(other)) {
                sum += falloff(self.chi2(other));
            }
        }
    }
}

/// One thread a track: lists the hits that stay, and gives their number; 0 if too few do.
#[kernel]
pub fn vet_tracks(
    track: u32,
    cuts: VetCuts,
    surfaces: In<Surface>,
    grids: In<Grid>,
    cell_starts: In<u32>,
    loose: In<u32>,
    hits: In<Hit>,
    origins: In<Origin>,
    tracks: In<Trajectory>,
    starts: In<u32>,
    listed: In<u32>,
    expectations: In<Expectation>,
    size: &mut u32,
    mut kept: Out<u32>,
    tallies: Scatter<u32>,
) {
    *size = 0;
    if tracks.at(track).ndf == 0 {
        tallies.add(POOR_TRACKS, 1);
        return;
    }
    let (first, last) = (starts.at(track), starts.at(track + 1) - 1);
    let (mut outlier, mut worst) = (NONE, 0.0);
    for place in first..=last {
        let chi2 = expectations.at(place).chi2(hits.at(listed.at(place)));
        let blame = if place == first || place == last { chi2 } else { END_SHARE * chi2 };
        if chi2 > cuts.outlier_chi2 && blame > worst {
            outlier = place;
            worst = blame;
        }
    }

    let index = Index { grids, starts: cell_starts, loose, hits, origins };
    let (mut layers, mut last_grid, mut doubted) = (0, NONE, 0);
    for place in first..=last {
        let (own, expected) = (listed.at(place), expectations.at(place));
        let grid = origins.at(own).grid;
        let rivals = expected.rivals(index, &surfaces.at(grid % surfaces.len()), own);
        let doubtful = rivals > cuts.max_doubt * (rivals + falloff(expected.chi2(hits.at(own))));
        if place != outlier && doubtful {
            doubted += 1;
        } else if place != outlier {
            kept.set(*size, own);
            *size += 1;
            layers += u32::from(grid != last_grid);
            last_grid = grid;
        }
    }
    if layers < cuts.min_layers {
        *size = 0;
        tallies.add(POOR_TRACKS, 1);
    } else if *size < kept.len() {
        tallies.add(AMBIGUOUS_HITS, doubted);
        tallies.add(OUTLIER_HITS, u32::from(outlier != NONE));
    }
}
