//! The TPC and the silicon tracker, each on its own.

use std::{panic, thread};

use driftline_its::Found;
use driftline_tpc::{Handover, Input, Output, Until};

use super::{Pipeline, SiliconTracks, Stages};
use crate::frame::o2;
use crate::{Error, Frame, Progress, Step};

type Both = (Option<Output>, Option<Found>);

/// What later stages start from.
pub(super) struct Tracked {
    pub(super) tpc: Option<Handover>,
    pub(super) silicon: Option<Found>,
}

impl Pipeline<'_> {
    pub(super) fn track_each_detector(&mut self, progress: Progress) -> Result<Tracked, Error> {
        let Frame { inputs, origin, .. } = self.frame;
        let explain = |error| o2::explain(origin.tables[0].source.path(), error);
        let pages = inputs.pages.as_ref().filter(|_| self.plan.has(Step::Clusters));
        let mut decoding = pages.map(|pages| pages.scan()).transpose().map_err(explain)?;
        if let (Some(decoding), Some(names)) = (&mut decoding, origin.digit_names) {
            decoding.input.name_digits(names);
        }
        let input = decoding.as_ref().map(|decoding| &decoding.input).or(inputs.tpc.as_ref());
        let (mut tpc, silicon) = match self.side_by_side(input, progress) {
            Some(both) if !both.as_ref().is_err_and(Error::is_memory) => both?,
            _ => (self.track_tpc(input, progress)?, self.silicon_job()?()?),
        };
        if let Some(report) = decoding.map(|decoding| decoding.report()).transpose().map_err(explain)? {
            self.outcome.tallies.extend(report.tallies);
            self.outcome.warnings.extend(report.warnings);
        }
        let silent = pages.map(|pages| pages.silent_sectors()).filter(|sectors| !sectors.is_empty());
        self.outcome
            .warnings
            .extend(silent.map(|sectors| format!("no raw page is of the sectors {sectors:?}")));
        let doubt = crate::network::doubt(&self.frame.setup.config);
        self.outcome.warnings.extend(doubt.filter(|_| self.plan.finds_clusters));
        let handover = tpc.as_mut().and_then(|output| output.handover.take());
        self.outcome.tallies.extend(tpc.iter().flat_map(|output| &output.tallies).cloned());
        self.outcome.tpc = tpc.map(|output| self.compress(output)).transpose()?;
        if let Some(found) = &silicon {
            self.outcome.silicon = Some(SiliconTracks {
                tracks: self.send(&found.tracks)?,
                hits: self.send_lists(&found.starts, &found.rows)?,
                layers: self.send(&found.layers)?,
            });
            self.outcome.tallies.extend_from_slice(&found.tallies);
        }
        Ok(Tracked { tpc: handover, silicon })
    }

    /// Tracks the silicon while the TPC's digits are on their way to a GPU. A CPU is busy with either.
    fn side_by_side(&self, input: Option<&Input>, progress: Progress) -> Option<Result<Both, Error>> {
        let (setup, plan) = (&self.frame.setup, self.plan);
        let has_both = plan.has(Step::Its) && (plan.has(Step::Clusters) || plan.has(Step::Tpc));
        let both = || {
            thread::scope(|scope| {
                let silicon = scope.spawn(self.silicon_job()?);
                let tpc = self.track_tpc(input, progress);
                let silicon = silicon.join().unwrap_or_else(|cause| panic::resume_unwind(cause));
                Ok((tpc?, silicon?))
            })
        };
        let has_gpu = [Step::Clusters, Step::Its].iter().any(|&step| !setup.device_for(step).is_host());
        (has_both && setup.overlap && has_gpu).then(both)
    }

    fn track_tpc(&self, input: Option<&Input>, progress: Progress) -> Result<Option<Output>, Error> {
        let until = match (self.plan.has(Step::Tpc), self.plan.has(Step::Clusters)) {
            (true, _) if self.plan.combines => Until::Handover,
            (true, _) => Until::Tracks,
            (false, true) => Until::Clusters,
            (false, false) => return Ok(None),
        };
        let _timer = self.clock.start(if until == Until::Clusters { "clusters" } else { "tpc" });
        if let Some(archive) = &self.frame.inputs.compressed {
            return self.track_compressed(archive, until, progress).map(Some);
        }
        let output =
            input.map(|input| match (Stages::finds_clusters_apart(&self.frame.setup, self.plan), until) {
                (false, _) => self.stages.tpc.run(input, until, progress),
                (true, Until::Clusters) => self.stages.clusters.run(input, until, progress),
                (true, _) => self.stages.tpc.run_after(&self.stages.clusters, input, until, progress),
            });
        output.transpose().map_err(|error| self.frame.origin.explain_tpc(error))
    }

    /// Starts the hits' upload, and gives the rest of the work. That has finished when it returns.
    fn silicon_job(&self) -> Result<impl FnOnce() -> Result<Option<Found>, Error> + Send, Error> {
        let Self { stages, frame, plan, clock, .. } = *self;
        let (stream, explain) =
            (frame.setup.device_for(Step::Its).stream()?, |error| frame.origin.explain_silicon(error));
        let input = frame.inputs.silicon.as_ref().filter(|_| plan.has(Step::Its));
        let upload = input.map(|input| input.upload(&stream)).transpose().map_err(explain)?;
        Ok(move || {
            let _timer = upload.is_some().then(|| clock.start("its"));
            let found = upload.map(|upload| stages.silicon.find(&stream, upload)).transpose();
            let found = found.map_err(explain)?;
            stream.synchronize()?;
            Ok(found)
        })
    }
}
