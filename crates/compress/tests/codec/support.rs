//! A small chamber, and seeded frames for it that owe nothing to the tracker.

use bytemuck::Pod;
use driftline_compress::{Archive, Compressor, Config, Error, decompress};
use driftline_detector::{Pads, RowGroup, Tpc};
use driftline_runtime::{Device, HostBuffer, testing};
use driftline_tpc::{Cluster, Member, Output, Track};

pub const SECTORS: u32 = 6;
pub const ROWS: u32 = 40;
pub const PADS: u32 = 90;

pub fn chamber() -> Tpc {
    let group = |x, pitch, width| RowGroup {
        count: ROWS / 2,
        x,
        pitch,
        pad_height: None,
        pad_width: Some(width),
        pads: Some(Pads::Each(PADS)),
    };
    Tpc { sectors: SECTORS, rows: vec![group(60.0, 1.0, 0.5), group(84.0, 1.5, 0.75)], ..Tpc::default() }
}

pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, end: u32) -> u32 {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (((self.0 >> 32) * u64::from(end)) >> 32) as u32
    }

    /// As likely of one length as of another.
    pub fn of_bits(&mut self, bits: u32) -> u32 {
        !self.below(u32::MAX) >> (31 - self.below(bits))
    }

    pub fn cluster(&mut self, line: u32, time_steps: u32, pad_steps: u32) -> Cluster {
        let total = 40 + self.below(200);
        Cluster {
            line,
            time_steps,
            pad_and_flags: (pad_steps << 8) | (self.below(16) * u32::from(self.below(4) == 0)),
            total,
            peak: (total / 4 + self.below(8)) as u16,
            pad_width_steps: 12 + self.below(10) as u8,
            time_width_steps: 14 + self.below(10) as u8,
        }
    }
}

/// Clusters in any order, and tracks with their pT.
#[derive(Clone, Default)]
pub struct Frame {
    pub clusters: Vec<Cluster>,
    pub tracks: Vec<(f32, Vec<Member>)>,
    pub events: Option<Vec<i64>>,
}

impl Frame {
    /// Parabolas with gaps, of which some are slow and some have a second leg, among clusters on no track.
    pub fn new(seed: u64, tracks: u32, loose: u32, events: Option<Vec<i64>>) -> Self {
        let (mut random, sectors) = (Random(seed), SECTORS * events.as_ref().map_or(1, Vec::len) as u32);
        let mut frame = Self { events, ..Self::default() };
        for track in 0..tracks {
            let (sector, mut members) = (random.below(sectors), Vec::new());
            for leg in 0..1 + u32::from(track % 5 == 4) {
                let (time, y, slope) = (random.below(50_000), random.below(1200), random.below(30));
                let mut rows: Vec<_> = (random.below(8)..ROWS).filter(|_| random.below(12) > 0).collect();
                if leg == 1 {
                    rows.reverse();
                }
                for row in rows {
                    let (x, width) = if row < 20 { (2 * row, 2) } else { (3 * row - 12, 3) };
                    let offset = (y + slope * x / 2 + x * x / 32 + random.below(16)) as i32 - 1200;
                    let pad = (32 * (PADS - 1)).wrapping_add_signed(2 * offset / width);
                    members.push(Member { cluster: frame.clusters.len() as u32, leg });
                    let time = time + slope * x + random.below(16);
                    frame.clusters.push(random.cluster(sector * ROWS + row, time, pad));
                }
            }
            frame.tracks.push((if track % 7 == 6 { 0.04 } else { 0.3 }, members));
        }
        for _ in 0..loose {
            let (line, time, pad) =
                (random.below(sectors * ROWS), random.below(50_000), random.below(64 * PADS));
            frame.clusters.push(random.cluster(line, time, pad));
        }
        frame
    }

    /// As given clusters.
    pub fn compress_on(&self, device: &Device, config: &Config) -> Result<Vec<u8>, Error> {
        let given = Some(pinned(device, &self.clusters).into());
        self.finish(device, config, Output { given, ..self.output(device, |row| row) })
    }

    /// As clusters that were found, and are only on the host, in parts.
    pub fn compress_as_found(&self, device: &Device, config: &Config) -> Result<Vec<u8>, Error> {
        let clusters = sorted(self.clusters.clone());
        let place =
            |row: u32| clusters.partition_point(|other| key(other) < key(&self.clusters[row as usize]));
        let mut found = self.output(device, |row| place(row) as u32);
        found.clusters = clusters.chunks(7001).map(|part| pinned(device, part)).collect();
        self.finish(device, config, found)
    }

    fn finish(&self, device: &Device, config: &Config, mut found: Output) -> Result<Vec<u8>, Error> {
        let compressor = Compressor::new(device, &chamber(), config, true)?;
        let compressed =
            compressor.compress(&mut found, self.events.clone(), "name = \"test\"".into(), None)?;
        Ok(compressed.archive.pieces().concat())
    }

    fn output(&self, device: &Device, place: impl Fn(u32) -> u32) -> Output {
        let mut output = Output::default();
        for part in self.tracks.chunks(50) {
            let tracks = part.iter().map(|(pt, members)| Track {
                pt: *pt,
                clusters: members.len() as u32,
                ..Track::default()
            });
            let members = part.iter().flat_map(|(_, members)| members);
            let members = members.map(|member| Member { cluster: place(member.cluster), ..*member });
            output.tracks.push(pinned(device, &tracks.collect::<Vec<_>>()).into());
            output.members.push(pinned(device, &members.collect::<Vec<_>>()).into());
        }
        output
    }

    /// The file and its clusters, both of which every device must give.
    pub fn round_trip(&self, config: &Config) -> (Vec<u8>, Vec<Cluster>) {
        let on = |device| {
            let file = self.compress_on(device, config).unwrap();
            let clusters = decode(device, &file).unwrap();
            (file, clusters)
        };
        let first = on(cpu());
        for device in &testing::devices()[1..] {
            assert!(on(device) == first, "{} differs", device.name());
        }
        first
    }
}

pub fn cpu() -> &'static Device {
    &testing::devices()[0]
}

fn pinned<T: Pod>(device: &Device, elements: &[T]) -> HostBuffer<T> {
    let mut buffer = device.host_buffer(elements.len()).unwrap();
    buffer.copy_from_slice(elements);
    buffer
}

pub fn lossless() -> Config {
    Config { lossless: true, ..Config::default() }
}

pub fn open(device: &Device, mut file: &[u8]) -> Result<Archive, Error> {
    let length = file.len() as u64;
    Archive::read(device, &mut file, length)
}

pub fn decode(device: &Device, file: &[u8]) -> Result<Vec<Cluster>, Error> {
    let clusters = decompress(device, &open(device, file)?, false, true)?;
    Ok(clusters.host.iter().flat_map(|part| part.to_vec()).collect())
}

fn key(c: &Cluster) -> impl Ord + use<> {
    (c.line, c.time_steps, c.pad_and_flags, c.time_width_steps, c.pad_width_steps, c.peak, c.total)
}

pub fn sorted(mut clusters: Vec<Cluster>) -> Vec<Cluster> {
    clusters.sort_by_key(key);
    clusters
}
