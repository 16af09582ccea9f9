//! The order of the stages. Data stays on the device between them, and results leave as they are final.
//!
//! ```text
//! tpc ----+
//!         +-> pair -> vertices -> extend -> combine -> trd -> refit -> attach
//! silicon +
//!
//! calo
//! ```

mod barrel;
mod clock;
mod compression;
mod courier;
mod detectors;
mod outcome;
mod stages;
mod streams;

use bytemuck::Pod;
use driftline_runtime::Buffer;

use self::clock::Clock;
use self::courier::{Courier, Parcel};
pub(crate) use self::outcome::*;
pub(crate) use self::stages::Stages;
use self::streams::Streams;
use crate::{Error, Frame, Plan, Progress, Step};

/// One frame on its way through the stages.
struct Pipeline<'a> {
    stages: &'a Stages,
    frame: &'a Frame,
    plan: &'a Plan,
    streams: &'a Streams<'a>,
    clock: &'a Clock,
    courier: Courier,
    outcome: Outcome,
}

impl Stages {
    /// Carries out a plan that has been prepared.
    pub(crate) fn run(&self, frame: &Frame, plan: &Plan, progress: Progress) -> Result<Outcome, Error> {
        let setup = &frame.setup;
        let (streams, courier) = (&Streams::new(setup)?, Courier::new(&setup.device, setup.overlap)?);
        let clock = &Clock::default();
        let mut pipeline =
            Pipeline { stages: self, frame, plan, streams, clock, courier, outcome: Outcome::default() };
        let tracked = pipeline.track_each_detector(progress)?;
        if plan.combines {
            pipeline.combine(tracked)?;
        } else if let Some(tracks) = &frame.inputs.tracks {
            let stream = streams.of(Step::Vertices);
            pipeline.find_vertices(&stream.upload_shared(tracks)?, &stream.buffer(0)?)?;
            pipeline.discount_tracks_without_z();
        }
        if let Some(input) = frame.inputs.cells.as_ref().filter(|_| plan.has(Step::Calo)) {
            let _timer = clock.start("calo");
            let driftline_calo::Output { parts, tallies } = self.calo.run(input)?;
            pipeline.outcome.calo = Some(CaloClusters { parts, layout: input.layout().clone() });
            pipeline.outcome.tallies.extend(tallies);
        }
        streams.synchronize()?;
        pipeline.courier.finish()?;
        pipeline.outcome.stage_seconds = clock.seconds();
        progress(1.0);
        Ok(pipeline.outcome)
    }
}

impl Pipeline<'_> {
    /// The vertex finder takes them for tracks with no fit, but they were counted as they were read.
    fn discount_tracks_without_z(&mut self) {
        let read = self.frame.origin.tables.iter().flat_map(|table| &table.tallies);
        let counted: u64 =
            read.filter(|tally| tally.name == "tracks_without_z").map(|tally| tally.count).sum();
        for tally in self.outcome.tallies.iter_mut().filter(|tally| tally.name == "unsound_tracks") {
            tally.count -= counted;
        }
    }

    /// Starts a buffer's way to the host.
    fn send<T: Pod + Send + Sync>(&mut self, buffer: &Buffer<T>) -> Result<Parcel<T>, Error> {
        Ok(self.courier.send(self.streams.holding(buffer), buffer)?)
    }

    fn send_lists(&mut self, starts: &Buffer<u32>, rows: &Buffer<u32>) -> Result<Lists, Error> {
        Ok(Lists { starts: self.send(starts)?, rows: self.send(rows)? })
    }
}
