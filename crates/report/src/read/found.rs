//! All that a result holds.

use driftline_detector::Detector;
use driftline_io::Tables;

use super::{Calo, Fits, Hits, Names, SILICON, TPC, TRD, Table, Tracks, Vertex};
use crate::Result;

/// One detector's hits and tracks, as far as they are there.
pub(crate) struct Part {
    pub hits: Option<Hits>,
    /// Only with the hits.
    pub tracks: Option<Tracks>,
    pub fits: Option<Fits>,
}

pub(crate) struct Found {
    pub tpc: Part,
    pub its: Part,
    /// Its lists are those of TPC tracks, and its fits are the combined tracks.
    pub trd: Part,
    /// The silicon hits that TPC tracks were followed into.
    pub loose: Option<Tracks>,
    pub vertices: Option<Vec<Vertex>>,
    pub calo: Option<Calo>,
}

impl Found {
    /// Hits that the result lacks are taken from the frames.
    pub fn read(
        result: &Tables,
        frames: &[&Tables],
        detector: Option<&Detector>,
        notes: &mut Vec<String>,
    ) -> Result<Self> {
        let places = &[&[result], frames].concat();
        let points = |name, id| Table::find(places, name)?.map(|table| Hits::points(&table, id)).transpose();
        let mut part = |names: Names, track_id, hits: Option<Hits>| {
            let table = Table::open(result, names.lists)?;
            if table.is_some() && hits.is_none() {
                notes.push(format!(
                    "The result lacks the hits of {}; give the frame to see them.",
                    names.lists
                ));
            }
            let read =
                |(table, hits): (Table, &Hits)| Tracks::read(&table, [track_id, names.hit_id], &hits.ids);
            let tracks = table.zip(hits.as_ref()).map(read).transpose()?;
            Ok(Part { hits, tracks, fits: Fits::open(result, names.fits)? })
        };
        let tpc = part(TPC, "track_id", tpc_hits(places, result)?)?;
        let its = part(SILICON, "track_id", points("its_hits", SILICON.hit_id)?)?;
        let trd = part(TRD, "tpc_track_id", points("trd_tracklets", TRD.hit_id)?)?;
        let loose = Table::open(result, "its_loose_hits")?.zip(its.hits.as_ref());
        let loose =
            loose.map(|(table, hits)| Tracks::read(&table, ["tpc_track_id", SILICON.hit_id], &hits.ids));
        Ok(Self {
            loose: loose.transpose()?,
            tpc,
            its,
            trd,
            vertices: Vertex::open(result, "vertices", "vertex_id")?,
            calo: Calo::read(result, places, detector, notes)?,
        })
    }

    pub fn combined(&self) -> Option<&Fits> {
        self.trd.fits.as_ref()
    }

    pub fn is_empty(&self) -> bool {
        let parts = [&self.tpc, &self.its, &self.trd];
        parts.iter().all(|part| part.hits.is_none() && part.fits.is_none())
            && self.vertices.is_none()
            && self.calo.is_none()
    }
}

fn tpc_hits(places: &[&Tables], result: &Tables) -> Result<Option<Hits>> {
    for tables in places {
        if let Some(table) = Table::open(tables, "tpc_clusters")? {
            return Hits::clusters(&table).map(Some);
        }
        // A frame may be one file of any name.
        let is_file = tables.folder().is_none() && tables.label().is_file();
        let names = if is_file && result.locate(TPC.lists)?.is_some() { tables.names()? } else { Vec::new() };
        let name = if let [only] = &names[..] { only } else { "tpc_points" };
        if let Some(table) = Table::open(tables, name)?.filter(|table| table.has("x")) {
            return Hits::points(&table, TPC.hit_id).map(Some);
        }
    }
    Ok(None)
}

impl Part {
    /// Whether each hit is on one of its tracks.
    pub fn used(&self) -> Vec<bool> {
        let mut used = vec![false; self.hits.as_ref().map_or(0, |hits| hits.ids.count)];
        self.tracks.iter().flat_map(|tracks| tracks.hits.all()).for_each(|&hit| used[hit as usize] = true);
        used
    }
}
