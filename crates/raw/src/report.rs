//! What decoding dropped, and where.

use std::fmt::{self, Display};

use driftline_runtime::Tally;

/// Why a page is dropped. Kernels report it by its number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Flaw {
    Header,
    Source,
    Version,
    Orbit,
    Order,
    Time,
    Count,
    Layout,
    Pad,
    Repeat,
    /// Bytes of a raw file.
    Stray,
}

impl Flaw {
    fn cause(self) -> &'static str {
        match self {
            Self::Header => "its header is damaged",
            Self::Source => "it names another sector or stream",
            Self::Version => "it is of another version than the rest",
            Self::Orbit => "its orbit is outside the frame",
            Self::Order => "its time is out of order",
            Self::Time => "a time bin is outside its span, or out of order",
            Self::Count => "it has not as many samples as its header says",
            Self::Layout => "its lengths and offsets do not fit",
            Self::Pad => "it names a row, pad or channel that does not exist",
            Self::Repeat => "it gives a pad twice in one time bin",
            Self::Stray => "it is of no stream of this detector, or its header is damaged",
        }
    }
}

/// Where a page is; each number counts from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Spot {
    pub sector: u32,
    pub stream: u32,
    pub page: u32,
}

impl Display for Spot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "page {} of stream {} of sector {}", self.page, self.stream, self.sector)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Losses {
    corrupt_pages: u64,
    missing_pages: u64,
    pub cut_time_bins: u64,
    pub monitor_pages: u64,
    pub empty_samples: u64,
    pub clipped_samples: u64,
    first_corrupt: Option<(Spot, Flaw)>,
    first_missing: Option<Spot>,
    /// The file and byte.
    first_stray: Option<String>,
}

/// What decoding a frame dropped.
#[derive(Clone, Debug, PartialEq)]
pub struct Report {
    /// Each kind, also where none was dropped.
    pub tallies: Vec<Tally>,
    /// Where the first corrupt and the first missing page are.
    pub warnings: Vec<String>,
}

fn earliest<T: Ord>(a: Option<T>, b: Option<T>) -> Option<T> {
    a.into_iter().chain(b).min()
}

impl Losses {
    pub fn drop_page(&mut self, spot: Spot, flaw: Flaw) {
        self.corrupt_pages += 1;
        self.first_corrupt = earliest(self.first_corrupt, Some((spot, flaw)));
    }

    pub fn drop_stray(&mut self, place: impl FnOnce() -> String) {
        self.corrupt_pages += 1;
        self.first_stray.get_or_insert_with(place);
    }

    pub fn miss_pages(&mut self, before: Spot, count: u32) {
        self.missing_pages += u64::from(count);
        self.first_missing = earliest(self.first_missing, (count > 0).then_some(before));
    }

    pub fn add(&mut self, other: &Self) {
        self.corrupt_pages += other.corrupt_pages;
        self.missing_pages += other.missing_pages;
        self.cut_time_bins += other.cut_time_bins;
        self.monitor_pages += other.monitor_pages;
        self.empty_samples += other.empty_samples;
        self.clipped_samples += other.clipped_samples;
        self.first_corrupt = earliest(self.first_corrupt, other.first_corrupt);
        self.first_missing = earliest(self.first_missing, other.first_missing);
        self.first_stray = self.first_stray.take().or_else(|| other.first_stray.clone());
    }

    pub fn report(&self) -> Report {
        let tally = |name, count, meaning, warns| Tally { name, count, meaning, warns };
        let clipped = "digits were clipped to the electronics' range (tpc.electronics.adc_max)";
        let cut = "time bins of a stream were dropped, as the page with their end is corrupt or missing";
        let tallies = vec![
            tally("corrupt_pages", self.corrupt_pages, "raw pages were corrupt, and were dropped", true),
            tally("missing_pages", self.missing_pages, "raw pages were missing, by their counters", true),
            tally("cut_time_bins", self.cut_time_bins, cut, true),
            tally("monitor_pages", self.monitor_pages, "raw pages were of current monitors", false),
            tally("digits_at_pedestal", self.empty_samples, "digits were at or below the pedestal", false),
            tally("digits_above_range", self.clipped_samples, clipped, true),
        ];
        let warnings = [
            self.first_stray
                .as_ref()
                .map(|place| format!("a page at {place} is corrupt: {}", Flaw::Stray.cause())),
            self.first_corrupt
                .map(|(spot, flaw)| format!("{spot} is the first corrupt one: {}", flaw.cause())),
            self.first_missing.map(|spot| format!("the first missing page belongs before {spot}")),
        ];
        Report { tallies, warnings: warnings.into_iter().flatten().collect() }
    }
}
