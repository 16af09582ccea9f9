//! Clusters on their way from and to a compressed file.

use driftline_compress::{Archive, decompress};
use driftline_tpc::{Output, Until};

use super::Pipeline;
use crate::frame::compressed::explain;
use crate::{Error, Progress, Step};

impl Pipeline<'_> {
    /// Decompresses the clusters, and goes on as if they had been found.
    pub(super) fn track_compressed(
        &self,
        archive: &Archive,
        until: Until,
        progress: Progress,
    ) -> Result<Output, Error> {
        let (setup, origin, is_tracked) = (&self.frame.setup, &self.frame.origin, until != Until::Clusters);
        let stay = is_tracked && !setup.parts(Step::Clusters, Step::Tpc);
        let clusters = decompress(setup.device_for(Step::Clusters), archive, stay, setup.overlap)
            .map_err(|error| explain(origin.tables[0].source.path(), error))?;
        if !is_tracked {
            return Ok(Output { clusters: clusters.host, ..Output::default() });
        }
        let events = origin.events.as_ref().map(|events| events.len() as u32);
        self.stages.tpc.track(clusters, events, until, progress).map_err(|error| origin.explain_tpc(error))
    }

    /// Compresses the clusters if that is planned, and lets go of what only that needs.
    pub(super) fn compress(&mut self, mut output: Output) -> Result<Output, Error> {
        if self.plan.has(Step::Compress) {
            let _timer = self.clock.start("compress");
            let (origin, mut config) = (&self.frame.origin, self.frame.setup.config.clone());
            // Clusters have no use for these, and pages and digits then give the same file.
            (config.calibration.pad_map, config.tables.cluster_digits) = (None, false);
            let settings = config.to_toml();
            output.resident.take_if(|_| self.frame.setup.parts(Step::Tpc, Step::Compress));
            let (events, source) = (origin.events.clone(), self.frame.inputs.compressed.as_ref());
            let compressed = (self.stages.compressor)
                .compress(&mut output, events, settings, source.map(Archive::header))
                .map_err(|error| explain(origin.tables[0].source.path(), error))?;
            self.outcome.tallies.extend_from_slice(&compressed.tallies);
            self.outcome.compressed = Some(compressed);
        }
        Ok(Output { resident: None, given: None, ..output })
    }
}
