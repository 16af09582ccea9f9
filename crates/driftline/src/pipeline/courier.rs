//! Brings results to the host while later stages run.

use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use bytemuck::Pod;
use driftline_runtime::{Buffer, Device, HostBuffer, Result, Stream};

/// A buffer on its way to the host. It may be read once its [`Courier`] has finished.
pub(crate) struct Parcel<T>(Arc<OnceLock<HostBuffer<T>>>);

impl<T> Deref for Parcel<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        self.0.get().expect("the courier finishes before results are made")
    }
}

/// The downloads of one frame.
pub(super) struct Courier {
    /// None if nothing is to overlap.
    stream: Option<Stream>,
    arrivals: Vec<Box<dyn FnOnce() -> Result<()> + Send>>,
}

impl Courier {
    pub(super) fn new(device: &Device, overlap: bool) -> Result<Self> {
        let stream = overlap.then(|| device.stream()).transpose()?;
        stream.iter().for_each(|stream| stream.stage("results"));
        Ok(Self { stream, arrivals: Vec::new() })
    }

    /// Sends what the work queued on `from` so far leaves in `buffer`.
    pub(super) fn send<T: Pod + Send + Sync>(
        &mut self,
        from: &Stream,
        buffer: &Buffer<T>,
    ) -> Result<Parcel<T>> {
        let own = self.stream.as_ref().filter(|stream| stream.device().holds(buffer));
        if let Some(stream) = own {
            stream.wait(&from.record()?)?;
        }
        let (download, place) = (own.unwrap_or(from).download(buffer)?, Arc::new(OnceLock::new()));
        let parcel = Parcel(place.clone());
        self.arrivals.push(Box::new(move || download.wait().map(|host| drop(place.set(host)))));
        Ok(parcel)
    }

    /// Waits for all that was sent.
    pub(super) fn finish(self) -> Result<()> {
        self.arrivals.into_iter().try_for_each(|arrive| arrive())
    }
}
