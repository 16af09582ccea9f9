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

use bytemuck::Pod;
use driftline_runtime::{Buffer, Stream};

use self::clock::Clock;
use self::courier::{Courier, Parcel};
pub(crate) use self::outcome::*;
pub(crate) use self::stages::Stages;
use crate::{Error, Frame, Plan, Progress, Step};

/// One frame on its way through the stages.
struct Pipeline<'a> {
    stages: &'a Stages,
    frame: &'a Frame,
    plan: &'a Plan,
    stream: &'a Stream,
    clock: &'a Clock,
    courier: Courier,
    outcome: Outcome,
}

impl Stages {
    /// Carries out a plan that has been prepared.
    pub(crate) fn run(&self, frame: &Frame, plan: &Plan, progress: Progress) -> Result<Outcome, Error> {
        let device = &frame.setup.device;
        let (stream, courier) = (&device.stream()?, Courier::new(device, frame.setup.overlap)?);
        let clock = &Clock::default();
        let mut pipeline =
            Pipeline { stages: self, frame, plan, stream, clock, courier, outcome: Outcome::default() };
        let tracked = pipeline.track_each_detector(progress)?;
        if plan.combines {
            pipeline.combine(tracked)?;
        } else if let Some(tracks) = &frame.inputs.tracks {
            pipeline.find_vertices(&stream.upload_shared(tracks)?, &stream.buffer(0)?)?;
        }
        if let Some(input) = frame.inputs.cells.as_ref().filter(|_| plan.has(Step::Calo)) {
            let _timer = clock.start("calo");
            let driftline_calo::Output { parts, tallies } = self.calo.run(input)?;
            pipeline.outcome.calo = Some(CaloClusters { parts, layout: input.layout().clone() });
            pipeline.outcome.tallies.extend(tallies);
        }
        stream.synchronize()?;
        pipeline.courier.finish()?;
        pipeline.outcome.stage_seconds = clock.seconds();
        progress(1.0);
        Ok(pipeline.outcome)
    }
}

impl Pipeline<'_> {
    /// Starts a buffer's way to the host.
    fn send<T: Pod + Send + Sync>(&mut self, buffer: &Buffer<T>) -> Result<Parcel<T>, Error> {
        Ok(self.courier.send(self.stream, buffer)?)
    }

    fn send_lists(&mut self, starts: &Buffer<u32>, rows: &Buffer<u32>) -> Result<Lists, Error> {
        Ok(Lists { starts: self.send(starts)?, rows: self.send(rows)? })
    }
}
