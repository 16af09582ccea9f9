//! The start of a file: what its clusters mean, and where its blocks are.

use std::io::Read;

use bytemuck::{Pod, Zeroable};
use driftline_detector::Tpc;
use driftline_runtime::Tally;
use driftline_tpc::Lines;
use xxhash_rust::xxh3::xxh3_64;

use crate::bytes::{Cursor, put_list};
use crate::entropy::contexts::STREAM_RECORDS;
use crate::entropy::rans::MAX_STREAM_WORDS;
use crate::error::{Error, Result};
use crate::model::geometry::Geometry;
use crate::model::predictor::AGES;
use crate::precision::Precision;

/// The first bytes of a file.
pub const MAGIC: &[u8; 20] = b"driftline-clusters\r\n";
const VERSION: u32 = 1;
/// The magic, the version and the length of the body.
const PREFIX_BYTES: usize = 32;
const CHECKSUM_BYTES: usize = 8;

/// The format's own limits, which stay when those of a detector change.
pub const MAX_BLOCK_CLUSTERS: u32 = 1 << 24;
const MAX_SECTORS: u32 = 1 << 16;
const MAX_ROWS: usize = 1 << 12;
const MAX_PADS: u32 = 1 << 16;

/// What the header says of one list of records.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C, packed(4))]
pub struct ListEntry {
    pub records: u32,
    pub table_bytes: u32,
    pub words: u32,
    pub checksum: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct BlockEntry {
    /// Of the decoded clusters.
    pub checksum: [u32; 2],
    pub lists: [ListEntry; 2],
}

/// The start of a file: what its clusters mean, and where its blocks are.
#[derive(Clone, Debug, PartialEq)]
pub struct Header {
    /// The numbers of the events, rising, if the clusters had them.
    pub events: Option<Vec<i64>>,
    /// The detector file that it was made with. Decoding does not need it.
    pub settings: String,
    pub(crate) precision: Precision,
    /// Clusters of loopers and of slow tracks.
    pub(crate) dropped: [u32; 2],
    pub(crate) geometry: Geometry,
    pub(crate) blocks: Vec<BlockEntry>,
}

impl BlockEntry {
    pub fn clusters(&self) -> u32 {
        self.lists[0].records.saturating_add(self.lists[1].records)
    }
}

impl ListEntry {
    fn bytes(&self) -> u64 {
        u64::from(self.table_bytes) + 2 * u64::from(self.words)
    }

    /// Each stream takes three words or more, so the file's length bounds the memory that it asks for.
    fn is_possible(&self) -> bool {
        let streams = u64::from(self.records.div_ceil(STREAM_RECORDS));
        (3 * streams..=u64::from(MAX_STREAM_WORDS + 1) * streams).contains(&u64::from(self.words))
    }
}

impl Header {
    /// Reads and checks the start of a file of `length` bytes.
    pub fn read(file: &mut impl Read, length: u64) -> Result<Self> {
        let mut bytes = Vec::new();
        file.take(PREFIX_BYTES as u64).read_to_end(&mut bytes)?;
        let mut prefix = Cursor(bytes.strip_prefix(MAGIC).ok_or(Error::Foreign)?);
        let cut_short = || Error::Header("the file ends within it");
        let (version, body) = prefix.take::<u32>().zip(prefix.take::<u64>()).ok_or_else(cut_short)?;
        if version != VERSION {
            return Err(Error::Version(version));
        }
        let own_bytes = body.saturating_add((PREFIX_BYTES + CHECKSUM_BYTES) as u64);
        if own_bytes > length {
            return Err(cut_short());
        }
        bytes.resize(own_bytes as usize, 0);
        file.read_exact(&mut bytes[PREFIX_BYTES..])?;
        let (content, checksum) = bytes.split_at(bytes.len() - CHECKSUM_BYTES);
        if xxh3_64(content).to_le_bytes() != checksum {
            return Err(Error::Header("its checksum is wrong"));
        }
        let header = Self::parse(&content[PREFIX_BYTES..]).ok_or(Error::Header("its parts do not add up"))?;
        header.check().map_err(Error::Header)?;
        match own_bytes + header.block_bytes() {
            expected if expected == length => Ok(header),
            expected => Err(Error::Length { expected, found: length }),
        }
    }

    fn parse(body: &[u8]) -> Option<Self> {
        let mut body = Cursor(body);
        let (precision, dropped) = (body.take()?, body.take()?);
        let geometry = Geometry { sectors: body.take()?, rows: body.take_list()?, gains: body.take_list()? };
        let events = match (body.take::<u32>()?, body.take_list()?) {
            (1, events) => Some(events),
            (0, events) if events.is_empty() => None,
            _ => return None,
        };
        let (settings, blocks) = (String::from_utf8(body.take_list()?).ok()?, body.take_list()?);
        body.0.is_empty().then_some(Self { events, settings, precision, dropped, geometry, blocks })
    }

    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        let Self { precision, dropped, geometry, events, .. } = self;
        let numbers = [precision.charge_bits, precision.width_bits, dropped[0], dropped[1], geometry.sectors];
        let mut body = bytemuck::bytes_of(&numbers).to_vec();
        put_list(&mut body, &geometry.rows);
        put_list(&mut body, &geometry.gains);
        body.extend(u32::from(events.is_some()).to_le_bytes());
        put_list(&mut body, events.as_deref().unwrap_or_default());
        put_list(&mut body, self.settings.as_bytes());
        put_list(&mut body, &self.blocks);
        let mut bytes =
            [&MAGIC[..], &VERSION.to_le_bytes(), &(body.len() as u64).to_le_bytes(), &body].concat();
        bytes.extend(xxh3_64(&bytes).to_le_bytes());
        bytes
    }

    fn check(&self) -> std::result::Result<(), &'static str> {
        let (Geometry { sectors, rows, gains }, Precision { charge_bits, width_bits }) =
            (&self.geometry, self.precision);
        let require = |holds: bool, cause| holds.then_some(()).ok_or(cause);
        require(
            (1..=32).contains(&charge_bits) && (1..=8).contains(&width_bits),
            "its precision is impossible",
        )?;
        let has_size = (1..=MAX_SECTORS).contains(sectors) && (1..=MAX_ROWS).contains(&rows.len());
        let has_pads = rows.iter().all(|row| (1..=MAX_PADS).contains(&row.pads));
        let is_chamber = has_size && has_pads && rows.is_sorted_by_key(|row| row.x);
        require(is_chamber && gains.len() == AGES as usize, "its geometry is impossible")?;
        let events = self.events.as_deref().unwrap_or_default();
        let are_few = events.len() <= self.lines().max_events() as usize;
        require(are_few && events.is_sorted_by(|a, b| a < b), "its events are impossible")?;
        let is_possible = |block: &BlockEntry| {
            (1..=MAX_BLOCK_CLUSTERS).contains(&block.clusters())
                && block.lists.iter().all(ListEntry::is_possible)
        };
        require(
            self.blocks.iter().all(is_possible) && self.clusters() < u32::MAX.into(),
            "its blocks are impossible",
        )
    }

    fn block_bytes(&self) -> u64 {
        self.blocks.iter().flat_map(|block| &block.lists).map(ListEntry::bytes).sum()
    }

    /// The clusters in the file.
    pub fn clusters(&self) -> u64 {
        self.blocks.iter().map(|block| u64::from(block.clusters())).sum()
    }

    /// How their lines are numbered.
    pub fn lines(&self) -> Lines {
        Lines::of(self.geometry.sectors, self.geometry.rows.len() as u32)
    }

    /// The first line that no cluster can have.
    pub(crate) fn end_line(&self) -> u32 {
        self.lines().line(self.events.as_ref().map_or(1, |events| events.len() as u32), 0, 0)
    }

    /// Whether a chamber has the file's sectors, rows and pads.
    pub fn suits(&self, tpc: &Tpc) -> bool {
        let pads = self.geometry.rows.iter().map(|row| row.pads);
        tpc.all_sectors() == self.geometry.sectors && tpc.pad_rows().iter().map(|row| row.pads).eq(pads)
    }

    /// The clusters that were left out when the file was made.
    pub fn tallies(&self) -> [Tally; 2] {
        let kinds = [
            (
                "looper_clusters",
                "clusters on later legs of loopers were not stored (compression.drop_loopers)",
            ),
            ("slow_track_clusters", "clusters of very slow tracks were not stored (compression.min_pt)"),
        ];
        [0, 1].map(|i| Tally { count: self.dropped[i].into(), ..Tally::kind(kinds[i].0, kinds[i].1, false) })
    }
}
