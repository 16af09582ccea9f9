//! Each stage's kernels, made ready when a frame first needs them.

use std::ops::Deref;
use std::sync::{Mutex, OnceLock};
use std::time::Instant;
use std::{panic, thread};

use crate::setup::Setup;
use crate::{Error, Plan, Step};

/// A stage that may be used once it is prepared.
pub(super) struct Stage<T>(OnceLock<T>);

/// Prepares one stage.
type Job<'a> = Box<dyn FnOnce() -> Result<(), Error> + Send + 'a>;

#[derive(Default)]
pub(crate) struct Stages {
    pub(super) tpc: Stage<driftline_tpc::Chain>,
    /// Only if clusters are found on another device than the tracks.
    pub(super) clusters: Stage<driftline_tpc::Chain>,
    /// Set once the cluster finder has its network. One that is never needed is never read.
    network: Stage<()>,
    pub(super) silicon: Stage<driftline_its::Tracker>,
    pub(super) matcher: Stage<driftline_matching::Matcher>,
    pub(super) vertices: Stage<driftline_vertex::Finder>,
    pub(super) trd: Stage<driftline_trd::Tracker>,
    pub(super) refitter: Stage<driftline_matching::Refitter>,
    pub(super) calo: Stage<driftline_calo::Clusterer>,
    pub(super) compressor: Stage<driftline_compress::Compressor>,
    /// Spent on preparing. It is held meanwhile.
    seconds: Mutex<f64>,
}

impl Stages {
    pub(super) fn finds_clusters_apart(setup: &Setup, plan: &Plan) -> bool {
        plan.finds_clusters && setup.parts(Step::Clusters, Step::Tpc)
    }

    /// The chain that finds the clusters of a plan which is prepared.
    pub(crate) fn cluster_finder(&self, setup: &Setup, plan: &Plan) -> &driftline_tpc::Chain {
        if Self::finds_clusters_apart(setup, plan) { &self.clusters } else { &self.tpc }
    }

    /// Compiles what `plan` needs and no earlier plan did. Returns the seconds spent on that, ever.
    pub(crate) fn prepare(&self, setup: &Setup, plan: &Plan) -> Result<f64, Error> {
        let (device, config) = (|step| setup.device_for(step), &setup.config);
        let (detector, particle) = (&config.detector, config.particle());
        let mut seconds = self.seconds.lock().expect("preparing does not panic");
        let chain = |step| {
            let mut chain =
                driftline_tpc::Chain::calibrated(device(step), detector, &config.tpc, &setup.maps(step)?)?;
            chain.set_overlap(setup.overlap);
            Ok(chain)
        };
        let is_apart = Self::finds_clusters_apart(setup, plan);
        let jobs = [
            self.clusters.job(is_apart, || chain(Step::Clusters)),
            self.tpc.job(plan.finds_clusters && !is_apart || plan.has(Step::Tpc), || chain(Step::Tpc)),
            self.silicon.job(plan.has(Step::Its), || {
                Ok(driftline_its::Tracker::new(device(Step::Its), detector, &config.silicon, particle)?)
            }),
            self.matcher.job(plan.combines, || {
                Ok(driftline_matching::Matcher::new(
                    device(Step::Match),
                    detector,
                    &config.matching,
                    particle,
                )?)
            }),
            self.vertices.job(plan.combines || plan.has(Step::Vertices), || {
                Ok(driftline_vertex::Finder::new(
                    device(Step::Vertices),
                    detector,
                    &config.vertexing,
                    particle,
                )?)
            }),
            self.trd.job(plan.has(Step::Trd), || {
                Ok(driftline_trd::Tracker::new(device(Step::Trd), detector, &config.trd, particle)?)
            }),
            self.refitter.job(plan.combines, || {
                Ok(driftline_matching::Refitter::calibrated(
                    device(Step::Match),
                    detector,
                    &config.refit,
                    particle,
                    &setup.maps(Step::Match)?,
                )?)
            }),
            self.calo.job(plan.has(Step::Calo), || {
                Ok(driftline_calo::Clusterer::new(device(Step::Calo), setup.overlap)?)
            }),
            self.compressor.job(plan.has(Step::Compress), || {
                Ok(driftline_compress::Compressor::new(
                    device(Step::Compress),
                    &detector.tpc,
                    &config.compression,
                    setup.overlap,
                )?)
            }),
        ];
        if jobs.iter().any(Option::is_some) {
            let start = Instant::now();
            // Side by side, as translating a stage keeps only one core busy.
            thread::scope(|scope| {
                let running: Vec<_> = jobs.into_iter().flatten().map(|job| scope.spawn(job)).collect();
                running
                    .into_iter()
                    .try_for_each(|job| job.join().unwrap_or_else(|cause| panic::resume_unwind(cause)))
            })?;
            *seconds += start.elapsed().as_secs_f64();
        }
        let network = self.network.job(plan.finds_clusters, || {
            let Some(model) = crate::network::read(config)? else { return Ok(()) };
            Ok(self.cluster_finder(setup, plan).use_network(&model, config.tpc.clusters.network_threshold)?)
        });
        network.map(|job| job()).transpose()?;
        Ok(*seconds)
    }
}

impl<T: Send + Sync> Stage<T> {
    fn job<'a>(
        &'a self,
        is_needed: bool,
        make: impl FnOnce() -> Result<T, Error> + Send + 'a,
    ) -> Option<Job<'a>> {
        let job: Job = Box::new(move || make().map(|stage| drop(self.0.set(stage))));
        (is_needed && self.0.get().is_none()).then_some(job)
    }
}

impl<T> Default for Stage<T> {
    fn default() -> Self {
        Self(OnceLock::new())
    }
}

impl<T> Deref for Stage<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0.get().expect("a plan's stages are prepared before it runs")
    }
}
