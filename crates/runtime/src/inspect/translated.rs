//! A checked launch on a GPU: the [log](driftline_codegen::checks) that the kernel fills, and its reading.

use driftline_codegen::Number as Kind;
use driftline_codegen::checks::{RECORD_WORDS, RECORDS, REPORTS, Site};
use driftline_kernel::debug::{CAPACITY, Number};

use super::{DebugValue, DebugValues, Thread};
use crate::launch::Kernel;
use crate::programs::Programs;
use crate::{Buffer, Result, Stream, lock};

const FIRST_RECORD: usize = 4 + 4 * REPORTS;
const _: () = assert!(RECORDS == CAPACITY);

pub(crate) struct Log {
    kernel: Kernel,
    sites: Vec<Site>,
    pub words: Buffer<u32>,
}

impl Log {
    /// None unless the device is checked.
    pub fn start(stream: &Stream, programs: &Programs, kernel: Kernel) -> Result<Option<Self>> {
        if !stream.device.is_checked() {
            return Ok(None);
        }
        let sites = programs.sites(kernel.sources, kernel.name)?;
        let records = if sites.iter().any(|site| site.emits.is_some()) { RECORDS } else { 0 };
        let words = stream.zeros((FIRST_RECORD + records * RECORD_WORDS) as u32)?;
        Ok(Some(Self { kernel, sites, words }))
    }

    /// Waits for the kernel.
    pub fn finish(&self, stream: &Stream) -> Result<()> {
        let words = stream.read(&self.words)?;
        let (reports, records) = (&words[4..FIRST_RECORD], &words[FIRST_RECORD..]);
        let emitted = u64::from(words[1]) | u64::from(words[2]) << 32;
        let records = records.as_chunks().0.iter().take(emitted as usize);
        let kept: Vec<_> = records.filter_map(|record| self.value(record)).collect();
        let dropped = emitted - kept.len() as u64;
        lock(&stream.device.0.inspector.values).append(DebugValues { kept, dropped });

        let first = reports.as_chunks().0.iter().take(words[0] as usize).min();
        let Some(&[item, site, index, len]) = first else { return Ok(()) };
        let cause = format!("index out of bounds: the len is {len} but the index is {index}");
        Err(Thread::of(&self.kernel, item).failed(&self.sites[site as usize - 1].place, &cause))
    }

    fn value(&self, [item, site, words @ ..]: &[u32; RECORD_WORDS]) -> Option<DebugValue> {
        let (tag, kinds) = self.sites[*site as usize - 1].emits.as_ref()?;
        let number = |(kind, &[low, high]): (&Kind, &[u32; 2])| {
            let bits = u64::from(low) | u64::from(high) << 32;
            match kind {
                Kind::Float => f32::from_bits(low).into(),
                Kind::Signed => Number::from(bits as i64),
                Kind::Unsigned => bits.into(),
            }
        };
        let numbers = kinds.iter().zip(words.as_chunks().0).map(number).collect();
        Some(DebugValue { thread: Thread::of(&self.kernel, *item), tag: tag.clone(), numbers })
    }
}
