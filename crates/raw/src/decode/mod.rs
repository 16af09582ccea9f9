//! Sends a part's pages to the device, and turns them into digits there.

pub mod dense;
pub mod page;
mod rows;
mod settle;

use std::ops::Range;
use std::sync::{Arc, Mutex};

use driftline_runtime::{Buffer, Download, HostBuffer, Result, Stream};
use driftline_tpc::{CodedDigits, DigitFormat, Planes};

use self::page::{Finding, Job, NO_SUCH_PAD, REPEATED, SOUND, Scheme, WRONG_COUNT, WRONG_TIME};
use self::settle::{Verdict, settle_pages};
use crate::chamber::{Chamber, STREAMS};
use crate::report::{Flaw, Losses, Spot};
use crate::words::Words;
use crate::{Cabling, Version};

/// What all parts of a frame are decoded with.
pub struct Tables {
    version: Version,
    /// For dense pages the cell of each channel, and else the pads of each row.
    places: Buffer<u16>,
    charges: Buffer<u16>,
    most_sample: u32,
    /// Each bit that is set in a charge.
    pub charge_bits: u16,
}

impl Tables {
    /// The cabling is that of dense pages. It waits for the stream.
    pub fn new(
        stream: &Stream,
        chamber: &Chamber,
        version: Version,
        cabling: Option<&Cabling>,
    ) -> Result<Self> {
        let adcs = (0..1 << version.bits())
            .map(|sample| sample as f32 / version.samples_per_count() + chamber.pedestal);
        let charges: Vec<_> = adcs.clone().map(|adc| chamber.charges.quantise(adc)).collect();
        let pads = chamber.pads.map(|pads| pads as u16);
        let tables = Self {
            version,
            places: stream.upload(cabling.map_or(&pads[..], |cabling| &cabling.cells))?,
            charges: stream.upload(&charges)?,
            most_sample: adcs.skip(1).filter(|&adc| adc <= chamber.adc_max).count() as u32,
            charge_bits: charges.iter().fold(0, |bits, charge| bits | charge),
        };
        stream.synchronize()?;
        Ok(tables)
    }
}

/// The pages of a part that are to be decoded.
pub struct Batch {
    pub tables: Arc<Tables>,
    pub words: Words,
    pub jobs: Arc<HostBuffer<Job>>,
    pub spots: Vec<Spot>,
    pub places: u32,
    /// Of the sector.
    pub first_line: u32,
    pub lines: Range<u32>,
    /// Those of the latest decoding; all give the same.
    pub verdicts: Mutex<Option<Download<Verdict>>>,
}

impl CodedDigits for Batch {
    fn places(&self) -> u32 {
        self.places
    }

    fn lines(&self) -> Range<u32> {
        self.lines.clone()
    }

    fn bytes(&self) -> u64 {
        let for_page = size_of::<Job>() + size_of::<Finding>() + size_of::<Verdict>();
        (self.words.bytes() + self.jobs.len() * for_page) as u64
    }

    fn decode(
        &self,
        uploads: &Stream,
        stream: &Stream,
        format: DigitFormat,
        planes: &mut Planes,
    ) -> Result<()> {
        let Tables { version, places, charges, most_sample, .. } = &*self.tables;
        let (words, jobs) = (self.words.upload(uploads)?, uploads.upload_shared(&self.jobs)?);
        stream.wait(&uploads.record()?)?;
        let scheme = Scheme {
            format,
            first_line: self.first_line,
            bits: version.bits(),
            flag_bits: if *version == Version::Dense10 { 3 } else { 0 },
            most_sample: *most_sample,
        };
        let (count, Planes { low, middle, top }) = (jobs.len(), planes);
        let (mut findings, mut verdicts) = (stream.buffer(count)?, stream.buffer(count)?);
        let mut cards = stream.zeros(STREAMS as u32)?;
        let decode = if version.is_dense() {
            dense::decode_dense_pages::launch
        } else {
            rows::decode_row_pages::launch
        };
        decode(
            stream,
            count,
            scheme,
            &jobs,
            &words,
            places,
            charges,
            low,
            middle,
            top,
            &mut findings,
            &mut cards,
        )?;
        settle_pages::launch(
            stream,
            count,
            format,
            &jobs,
            &findings,
            &cards,
            low,
            middle,
            top,
            &mut verdicts,
        )?;
        *self.verdicts.lock().expect("nothing panics with the verdicts") = Some(stream.download(&verdicts)?);
        Ok(())
    }
}

impl Batch {
    /// Adds what the device has found, if it has decoded the pages.
    pub fn add_losses(&self, losses: &mut Losses) -> Result<()> {
        let Some(verdicts) = self.verdicts.lock().expect("nothing panics with the verdicts").take() else {
            return Ok(());
        };
        for ((verdict, job), &spot) in verdicts.wait()?.iter().zip(self.jobs.iter()).zip(&self.spots) {
            match verdict.flaw {
                SOUND => {
                    losses.cut_time_bins += u64::from(job.is_cut);
                    losses.empty_samples += u64::from(verdict.empty);
                    losses.clipped_samples += u64::from(verdict.clipped);
                }
                WRONG_COUNT => losses.drop_page(spot, Flaw::Count),
                WRONG_TIME => losses.drop_page(spot, Flaw::Time),
                REPEATED => losses.drop_page(spot, Flaw::Repeat),
                NO_SUCH_PAD => losses.drop_page(spot, Flaw::Pad),
                _ => losses.drop_page(spot, Flaw::Layout),
            }
        }
        Ok(())
    }
}
