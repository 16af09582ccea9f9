//! The stream that each step runs on, and the copies between steps that run on different devices.

use std::ops::Deref;

use bytemuck::Pod;
use driftline_matching::{Added, Hits};
use driftline_runtime::{Buffer, Result, Stream};
use driftline_track::{Measurement, Timing};

use crate::Step;
use crate::setup::Setup;

/// One frame's streams: on the engine's device, and on the CPU if some steps are placed there.
pub(super) struct Streams<'a> {
    setup: &'a Setup,
    main: Stream,
    cpu: Option<Stream>,
}

/// A buffer where a step can read it.
pub(super) enum Near<'a, T> {
    Itself(&'a Buffer<T>),
    Copy(Buffer<T>),
}

/// Lists of hits where the refit can read them.
pub(super) struct NearHits<'a>(Near<'a, u32>, Near<'a, u32>, Near<'a, Measurement>);

/// The same, with the time that each list gives its track.
pub(super) struct NearAdded<'a>(NearHits<'a>, Near<'a, Timing>);

impl<'a> Streams<'a> {
    pub(super) fn new(setup: &'a Setup) -> Result<Self> {
        let cpu = setup.aids.cpu.as_ref().map(|cpu| cpu.stream()).transpose()?;
        Ok(Self { setup, main: setup.device.stream()?, cpu })
    }

    pub(super) fn of(&self, step: Step) -> &Stream {
        self.setup.aids.cpu_for(step).and(self.cpu.as_ref()).unwrap_or(&self.main)
    }

    /// The one on the device that has `buffer`.
    pub(super) fn holding<T>(&self, buffer: &Buffer<T>) -> &Stream {
        self.cpu.as_ref().filter(|cpu| cpu.device().holds(buffer)).unwrap_or(&self.main)
    }

    /// `buffer` is complete, or will be by the work queued on these streams.
    pub(super) fn near<'b, T: Pod + Send + Sync>(
        &self,
        step: Step,
        buffer: &'b Buffer<T>,
    ) -> Result<Near<'b, T>> {
        if self.of(step).device().holds(buffer) {
            return Ok(Near::Itself(buffer));
        }
        let host = self.holding(buffer).download(buffer)?.wait()?;
        self.of(step).upload_shared(&host.into()).map(Near::Copy)
    }

    pub(super) fn near_refit<'b>(
        &self,
        starts: &'b Buffer<u32>,
        rows: &'b Buffer<u32>,
        measurements: &'b Buffer<Measurement>,
    ) -> Result<NearHits<'b>> {
        let step = Step::Match;
        Ok(NearHits(self.near(step, starts)?, self.near(step, rows)?, self.near(step, measurements)?))
    }

    pub(super) fn synchronize(&self) -> Result<()> {
        self.cpu.iter().chain([&self.main]).try_for_each(Stream::synchronize)
    }
}

impl<'a> NearHits<'a> {
    pub(super) fn hits(&self) -> Hits<'_> {
        Hits { starts: &self.0, rows: &self.1, measurements: &self.2 }
    }

    pub(super) fn timed(self, streams: &Streams, timings: &'a Buffer<Timing>) -> Result<NearAdded<'a>> {
        Ok(NearAdded(self, streams.near(Step::Match, timings)?))
    }
}

impl NearAdded<'_> {
    pub(super) fn added(&self) -> Added<'_> {
        Added { hits: self.0.hits(), timings: &self.1 }
    }
}

impl<T> Deref for Near<'_, T> {
    type Target = Buffer<T>;

    fn deref(&self) -> &Buffer<T> {
        match self {
            Self::Itself(buffer) => buffer,
            Self::Copy(buffer) => buffer,
        }
    }
}
