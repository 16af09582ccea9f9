//! What the stages leave in host memory.

use std::collections::BTreeMap;
use std::sync::Arc;

use driftline_matching::{HitResidual, Source};
use driftline_runtime::{HostBuffer, Tally};
use driftline_track::Trajectory;
use driftline_trd::TrdMatch;
use driftline_vertex::{AtVertex, Vertex};

use super::courier::Parcel;

/// Each part is there if its step was done.
#[derive(Default)]
pub(crate) struct Outcome {
    pub(crate) tpc: Option<driftline_tpc::Output>,
    pub(crate) compressed: Option<driftline_compress::Compressed>,
    pub(crate) silicon: Option<SiliconTracks>,
    pub(crate) vertices: Option<FoundVertices>,
    pub(crate) loose_hits: Option<LooseHits>,
    pub(crate) trd: Option<TrdTracklets>,
    pub(crate) combined: Option<CombinedTracks>,
    pub(crate) calo: Option<CaloClusters>,
    /// Of all stages, in their order.
    pub(crate) tallies: Vec<Tally>,
    pub(crate) warnings: Vec<String>,
    pub(crate) stage_seconds: BTreeMap<&'static str, f64>,
}

/// One list of an input's rows for each track.
pub(crate) struct Lists {
    pub(crate) starts: Parcel<u32>,
    pub(crate) rows: Parcel<u32>,
}

pub(crate) struct SiliconTracks {
    pub(crate) tracks: Parcel<Trajectory>,
    pub(crate) hits: Lists,
    /// Beside the hits' rows.
    pub(crate) layers: Parcel<u32>,
}

pub(crate) struct FoundVertices {
    pub(crate) vertices: Parcel<Vertex>,
    /// One for each track that the finder was given.
    pub(crate) owners: Parcel<u32>,
    pub(crate) weights: Parcel<f32>,
}

pub(crate) struct CaloClusters {
    /// By rising event.
    pub(crate) parts: Vec<driftline_calo::Found>,
    pub(crate) layout: Arc<driftline_calo::Layout>,
}

/// The silicon hits that each TPC track was followed into.
pub(crate) struct LooseHits {
    pub(crate) hits: Lists,
    pub(crate) layers: Parcel<u32>,
}

/// One entry for each TPC track.
pub(crate) struct TrdTracklets {
    pub(crate) tracklets: Lists,
    pub(crate) matches: Parcel<TrdMatch>,
}

/// One entry for each TPC track, and then one for each silicon track that has none.
pub(crate) struct CombinedTracks {
    pub(crate) sources: Parcel<Source>,
    pub(crate) fits: Parcel<Trajectory>,
    pub(crate) at_vertices: Parcel<AtVertex>,
    /// One for each hit, if they are wanted.
    pub(crate) residuals: Vec<HostBuffer<HitResidual>>,
}
