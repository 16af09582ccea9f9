//! The scores of one kind of track, in total and in bins.

use std::collections::BTreeMap;

use serde::Serialize;

use super::Population;
use super::cuts::Criteria;
use super::particles::Particle;
use super::residuals::{PARAMETERS, Reference, Residual, Residuals, Spread};
use crate::read::Fit;
use crate::statistics::{Axis, Sorted, share};

/// Above this pT, in GeV, the headline resolution is taken.
const STIFF: f64 = 0.5;
/// The findable primaries that a bin should hold.
const FULL_BIN: usize = 50;

/// Where a particle was lost.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Stage {
    NoClusters,
    NotFound,
    Short,
    Split,
    Impure,
    Absorbed,
    NoTpcTrack,
    NoItsTrack,
    Unmatched,
    Mismatched,
}

pub(super) struct Found<'a> {
    pub fit: Option<&'a Fit>,
    pub is_cloned: bool,
    pub rows: u32,
    pub coverage: f64,
}

/// What became of a findable particle.
pub(super) type Fate<'a> = Result<Found<'a>, Stage>;

/// A track that is long enough to count.
pub(super) struct Judged<'a> {
    pub fit: Option<&'a Fit>,
    pub leader: Option<usize>,
    pub is_fake: bool,
}

#[derive(Clone, Debug, Serialize)]
pub(super) struct Part {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub criteria: Option<Criteria>,
    tracks: usize,
    findable_primaries: usize,
    findable_secondaries: usize,
    efficiency: f64,
    efficiency_secondaries: f64,
    fake_rate: f64,
    clone_rate: f64,
    coverage: f64,
    pt_resolution: f64,
    pt_bias: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dedx_resolution: Option<f64>,
    parameters: BTreeMap<&'static str, Residuals>,
    against: BTreeMap<&'static str, Curves>,
    /// Of primaries.
    losses: BTreeMap<Stage, usize>,
    pub lost: Vec<Lost>,
}

#[derive(Clone, Debug, Serialize)]
pub(super) struct Lost {
    #[serde(skip_serializing_if = "Option::is_none")]
    event: Option<i64>,
    particle_id: i64,
    stage: Stage,
    pub primary: bool,
    pt: f32,
    eta: f32,
    phi: f32,
}

#[derive(Clone, Debug, Serialize)]
struct Curves {
    edges: Vec<f64>,
    bins: Vec<Bin>,
}

#[derive(Clone, Debug, Serialize)]
struct Bin {
    findable: usize,
    found: usize,
    cloned: usize,
    tracks: usize,
    fakes: usize,
    parameters: BTreeMap<&'static str, Spread>,
}

/// A findable primary.
struct Primary<'a> {
    kinematics: [f64; 3],
    found: Option<&'a Found<'a>>,
    residuals: [Option<Residual>; 5],
}

fn residuals_of<'a>(
    primaries: &'a [&Primary],
    parameter: usize,
) -> impl Iterator<Item = Residual> + Clone + 'a {
    primaries.iter().filter_map(move |primary| primary.residuals[parameter])
}

impl Bin {
    /// `fakes` tells of each track whether it is one.
    fn new(primaries: &[&Primary], fakes: &[bool], parameters: &[usize]) -> Self {
        let found = primaries.iter().filter_map(|primary| primary.found);
        Self {
            findable: primaries.len(),
            found: found.clone().count(),
            cloned: found.filter(|found| found.is_cloned).count(),
            tracks: fakes.len(),
            fakes: fakes.iter().filter(|&&is_fake| is_fake).count(),
            parameters: parameters
                .iter()
                .map(|&at| (PARAMETERS[at], Spread::new(residuals_of(primaries, at))))
                .collect(),
        }
    }
}

impl Curves {
    /// None if the variable is unknown.
    fn new(
        variable: usize,
        primaries: &[&Primary],
        tracks: &[([f64; 3], bool)],
        parameters: &[usize],
    ) -> Option<Self> {
        let values = primaries.iter().map(|primary| primary.kinematics[variable]);
        values.clone().find(|value| value.is_finite())?;
        let bins = (primaries.len().isqrt() / 3).clamp(6, 18);
        let axis = match variable {
            0 => Axis::covering_log(values, bins),
            1 => Axis::covering(values, bins),
            _ => Axis::azimuth(bins),
        };
        let mut members = vec![(Vec::new(), Vec::new()); bins];
        for &primary in primaries {
            axis.bin(primary.kinematics[variable]).into_iter().for_each(|bin| members[bin].0.push(primary));
        }
        for &(kinematics, is_fake) in tracks {
            axis.bin(kinematics[variable]).into_iter().for_each(|bin| members[bin].1.push(is_fake));
        }
        // A bin with few particles, as in a spectrum's tail, takes in its neighbours.
        let (least, fine) = (FULL_BIN.min(primaries.len().div_ceil(8)), axis.edges());
        let (mut edges, mut bins, mut start, mut left) = (vec![fine[0]], Vec::new(), 0, primaries.len());
        for end in 1..=members.len() {
            let joined = members[start..end].iter();
            let primaries = Vec::from_iter(joined.clone().flat_map(|(primaries, _)| primaries).copied());
            if end == members.len() || (primaries.len() >= least && left - primaries.len() >= least) {
                let fakes = Vec::from_iter(joined.flat_map(|(_, fakes)| fakes).copied());
                bins.push(Bin::new(&primaries, &fakes, parameters));
                edges.push(fine[end]);
                (start, left) = (end, left - primaries.len());
            }
        }
        Some(Self { edges, bins })
    }
}

impl Part {
    /// `fates` are those of the findable particles, in order of event and id.
    pub fn new(
        fates: &[(&Particle, Fate)],
        judged: &[Judged],
        reference: Reference,
        all: &Population,
    ) -> Self {
        let (primaries, secondaries): (Vec<_>, Vec<_>) =
            fates.iter().partition(|(particle, _)| particle.is_primary);
        let mut losses = BTreeMap::new();
        primaries
            .iter()
            .filter_map(|(_, fate)| fate.as_ref().err())
            .for_each(|&stage| *losses.entry(stage).or_default() += 1);
        let primaries = Vec::from_iter(primaries.into_iter().map(|(particle, fate)| {
            let found = fate.as_ref().ok();
            let residuals = found.map_or([None; 5], |found| reference.residuals(found.fit, particle));
            Primary { kinematics: particle.birth.kinematics(), found, residuals }
        }));
        let primaries = Vec::from_iter(&primaries);
        let is_fitted = |&at: &usize| residuals_of(&primaries, at).any(|residual| residual.value.is_finite());
        let parameters = Vec::from_iter((0..PARAMETERS.len()).filter(is_fitted));
        // A track is placed by its fit, or else by its particle.
        let tracks = Vec::from_iter(judged.iter().map(|track| {
            let truth = track.leader.map_or([f64::NAN; 3], |leader| all.particles[leader].birth.kinematics());
            let fitted = track.fit.map_or(truth, Fit::kinematics);
            (
                std::array::from_fn(|at| if fitted[at].is_nan() { truth[at] } else { fitted[at] }),
                track.is_fake,
            )
        }));
        let total = Bin::new(&primaries, &Vec::from_iter(judged.iter().map(|track| track.is_fake)), &[]);
        let stiff = Vec::from_iter(primaries.iter().copied().filter(|primary| primary.kinematics[0] > STIFF));
        let stiff = Sorted::new(residuals_of(&stiff, PARAMETERS.len() - 1).map(|residual| residual.value));
        let curves =
            |(variable, name)| Some((name, Curves::new(variable, &primaries, &tracks, &parameters)?));
        let coverage = primaries.iter().filter_map(|primary| primary.found).map(|found| found.coverage);
        let lost = |(particle, fate): &(&Particle, Fate)| {
            let ([pt, eta, phi], key) = (particle.birth.kinematics().map(|value| value as f32), particle.key);
            let stage = *fate.as_ref().err()?;
            Some(Lost {
                event: key.event,
                particle_id: key.id,
                stage,
                primary: particle.is_primary,
                pt,
                eta,
                phi,
            })
        };
        Self {
            criteria: None,
            tracks: total.tracks,
            findable_primaries: total.findable,
            findable_secondaries: secondaries.len(),
            efficiency: share(total.found, total.findable),
            efficiency_secondaries: share(
                secondaries.iter().filter(|(_, fate)| fate.is_ok()).count(),
                secondaries.len(),
            ),
            fake_rate: share(total.fakes, total.tracks),
            clone_rate: share(total.cloned, total.found),
            coverage: coverage.sum::<f64>() / total.found as f64,
            pt_resolution: stiff.width(),
            pt_bias: stiff.median(),
            dedx_resolution: None,
            parameters: parameters
                .iter()
                .map(|&at| (PARAMETERS[at], Residuals::new(residuals_of(&primaries, at))))
                .collect(),
            against: ["pt", "eta", "phi"].into_iter().enumerate().filter_map(curves).collect(),
            losses,
            lost: fates.iter().filter_map(lost).collect(),
        }
    }
}
