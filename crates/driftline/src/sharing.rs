//! What an engine can share with the program around it: its device, and that program's memory.

use std::time::Instant;

use driftline_runtime::Registered;

use crate::frame::Contents;
use crate::setup::Setup;
use crate::{Config, Engine, EngineOptions, Error, Frame, Progress, Tables};

/// The budget on the CPU beside a device, which is more than a host has. It is shared only to be interrupted apart.
const BESIDE_BYTES: u64 = 1 << 48;

impl Engine {
    /// Another engine on this one's device, with its own settings. The two may reconstruct at the same time, from
    /// different threads, and share the device's context, memory pools and compiled kernels.
    ///
    /// The new one may use `memory_limit` bytes of device memory. This one has that much less, until the new one and
    /// its frames and results are dropped. So call this between reconstructions, which plan for all that they have.
    pub fn share(&self, config: Config, memory_limit: u64) -> Result<Self, Error> {
        let (start, Setup { device, fallbacks, overlap, aids, .. }) = (Instant::now(), &*self.setup);
        let mut aids = aids.clone();
        aids.cpu = aids.cpu.map(|cpu| cpu.share(BESIDE_BYTES.min(cpu.free_bytes() / 2))).transpose()?;
        let options = EngineOptions { overlap: *overlap, ..EngineOptions::default() };
        Ok(Self::on(
            Setup::new(config, device.share(memory_limit)?, fallbacks.clone(), aids, &options),
            start,
        ))
    }

    /// Pins `memory`, such as a `Vec<u8>` or a writable mapping, for [`load_pages`](Self::load_pages) of any engine on
    /// this device. That is slow: do it once, and fill it again for each frame.
    pub fn register(&self, memory: impl AsMut<[u8]> + Send + 'static) -> Result<Registered, Error> {
        Ok(self.setup.device.register(memory)?)
    }

    /// Loads a frame whose TPC data are raw pages, each piece laid out as a raw file. They are not copied: the device
    /// reads them where they lie, and the frame holds them. `tables` has the other detectors' data, if any.
    pub fn load_pages(
        &self,
        pieces: &[Registered],
        tables: &Tables,
        progress: Progress,
    ) -> Result<Frame, Error> {
        let config = &self.setup.config;
        Contents::with_pages(pieces, tables, config)?.decode(config, progress)?.pin(self.setup.clone())
    }
}
