//! What is done to a frame: the steps asked for, and those that they need.

use std::collections::BTreeSet;

use driftline_detector::{Detector, Readout};

use crate::frame::{Kind, Source};
use crate::{Config, Error, Step};

/// The steps of one reconstruction. With the frame and the settings, it decides the result.
#[derive(Clone, Debug)]
pub(crate) struct Plan {
    steps: BTreeSet<Step>,
    /// Whether the detectors' tracks are combined and fitted again.
    pub(crate) combines: bool,
    /// Whether clusters are made from digits, and not just decompressed.
    pub(crate) finds_clusters: bool,
}

/// What a frame and its detector offer.
struct Offer<'a> {
    tables: &'a [&'a Source],
    detector: &'a Detector,
}

impl Plan {
    /// With no steps, all that the frame allows.
    pub(crate) fn new(tables: &[&Source], config: &Config, asked: &[Step]) -> Result<Self, Error> {
        let offer = Offer { tables, detector: &config.detector };
        let mut wanted = asked.to_vec();
        if asked.is_empty() {
            wanted.extend(Step::ALL.into_iter().filter(|&step| offer.is_usual(step)));
        }
        // Residuals are those of the combined tracks.
        if config.tables.residuals && [Step::Tpc, Step::Its].iter().all(|step| wanted.contains(step)) {
            wanted.extend(Some(Step::Match).filter(|&step| offer.allows(step)));
        }
        let mut steps = BTreeSet::new();
        while let Some(step) = wanted.pop() {
            if let Some(reason) = offer.obstacle(step) {
                return Err(Error::Step { step, reason });
            }
            if steps.insert(step) {
                wanted.extend(offer.implied_by(step));
            }
        }
        let has = |step| steps.contains(&step);
        let has_hits = has(Step::Tpc) || has(Step::Its);
        let combines = has_hits && (has(Step::Vertices) || has(Step::Trd) || config.tables.residuals);
        let finds_clusters = has(Step::Clusters) && offer.has(Kind::Digits);
        Ok(Self { steps, combines, finds_clusters })
    }

    pub(crate) fn has(&self, step: Step) -> bool {
        self.steps.contains(&step)
    }

    /// Whether a table of this kind is needed.
    pub(crate) fn reads(&self, kind: Kind) -> bool {
        self.has(match kind {
            Kind::Digits => Step::Clusters,
            Kind::Clusters if self.has(Step::Clusters) => Step::Clusters,
            Kind::Clusters | Kind::Points | Kind::ClusterLists => Step::Tpc,
            Kind::Hits | Kind::HitLists => Step::Its,
            Kind::Tracklets => Step::Trd,
            Kind::Tracks => Step::Vertices,
            Kind::Cells | Kind::CellGeometry | Kind::CellNeighbours => Step::Calo,
        })
    }
}

impl Offer<'_> {
    fn has(&self, kind: Kind) -> bool {
        self.tables.iter().any(|table| table.kind == kind)
    }

    fn allows(&self, step: Step) -> bool {
        self.obstacle(step).is_none()
    }

    /// Whether a step is done without being asked for. The TPC alone gives only coarse vertices.
    fn is_usual(&self, step: Step) -> bool {
        let is_coarse = step == Step::Vertices && !self.has(Kind::Hits) && !self.has(Kind::Tracks);
        self.allows(step) && !is_coarse && step != Step::Compress
    }

    /// Why a step cannot be done.
    fn obstacle(&self, step: Step) -> Option<String> {
        let needs = |kinds: &[Kind]| match kinds[0].part_missing_from(self.detector) {
            _ if kinds.iter().any(|&kind| self.has(kind)) => None,
            Some(part) => Some(format!("the detector `{}` has no {part}", self.detector.name)),
            None => {
                let wanted: Vec<_> = kinds.iter().map(|kind| kind.table()).collect();
                let given: Vec<_> = self.tables.iter().map(|table| table.kind.table()).collect();
                Some(format!("it needs {}, but the input is {}", wanted.join(" or "), given.join(", ")))
            }
        };
        let in_barrel = || {
            let telescope = || "the detector is a telescope, with no field and only planes".to_owned();
            needs(&[Kind::Hits]).or_else(|| self.detector.is_telescope().then(telescope))
        };
        match step {
            Step::Clusters if self.tables.iter().any(|table| table.is_compressed()) => None,
            Step::Clusters => needs(&[Kind::Digits]),
            Step::Tpc => needs(&Kind::TPC),
            Step::Its => needs(&[Kind::Hits]),
            Step::Match => needs(&Kind::TPC).or_else(in_barrel),
            Step::Trd => needs(&Kind::TPC).or_else(|| needs(&[Kind::Tracklets])),
            Step::Vertices if self.has(Kind::Tracks) || self.knows_z_in_tpc() => None,
            Step::Vertices => in_barrel(),
            Step::Compress if self.has(Kind::Points) => {
                Some("it needs digits or clusters, but the input is tpc_points".to_owned())
            }
            Step::Compress => needs(&[Kind::Digits, Kind::Clusters]),
            Step::Calo => needs(&[Kind::Cells]),
        }
    }

    fn knows_z_in_tpc(&self) -> bool {
        let is_triggered = self.detector.tpc.readout == Readout::Triggered;
        let table = self.tables.iter().find(|table| Kind::TPC.contains(&table.kind));
        table.is_some_and(|table| is_triggered || table.has_events() || table.kind == Kind::Points)
    }

    /// The steps that one needs, or gains from.
    fn implied_by(&self, step: Step) -> Vec<Step> {
        let helpful: &[Step] = match step {
            Step::Tpc => &[Step::Clusters],
            Step::Match => &[Step::Tpc, Step::Its, Step::Vertices],
            Step::Trd => &[Step::Tpc, Step::Match],
            Step::Vertices if self.allows(Step::Its) => &[Step::Its, Step::Match],
            Step::Vertices | Step::Compress => &[Step::Tpc],
            _ => &[],
        };
        helpful.iter().copied().filter(|&step| self.allows(step)).collect()
    }
}
