//! Histograms of everything in a result.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::calo::CaloFigures;
use crate::read::{Cluster, Fit, Found, Part, Point, Positions, Vertex};
use crate::statistics::{Axis, Histogram, Map, bins_for};

#[derive(Serialize)]
pub(crate) struct Figures {
    tracks: BTreeMap<&'static str, TrackFigures>,
    /// Against the momentum over the charge.
    dedx: Option<Map>,
    occupancy: BTreeMap<&'static str, Occupancy>,
    vertices: Option<VertexFigures>,
    calo: Option<CaloFigures>,
}

#[derive(Serialize)]
struct TrackFigures {
    count: usize,
    pt: Histogram,
    eta: Histogram,
    phi: Histogram,
    hits: Histogram,
    chi2_per_ndf: Histogram,
}

#[derive(Default, Serialize)]
struct Occupancy {
    hits: usize,
    on_tracks: Option<usize>,
    /// By pad row or layer, or else by radius.
    profile: Option<Profile>,
    sector_row: Option<Map>,
    time_bin: Option<Histogram>,
    x_y: Option<Map>,
    z_r: Option<Map>,
}

#[derive(Serialize)]
struct Profile {
    against: &'static str,
    all: Histogram,
    on_tracks: Histogram,
}

#[derive(Serialize)]
struct VertexFigures {
    count: usize,
    z: Histogram,
    tracks: Histogram,
    x_y: Map,
}

impl Figures {
    pub fn new(found: &Found) -> Self {
        let kinds = [("tpc", &found.tpc), ("its", &found.its), ("combined", &found.trd)];
        let kinds = kinds.into_iter().filter_map(|(name, part)| Some((name, &part.fits.as_ref()?.rows[..])));
        let kinds = Vec::from_iter(kinds);
        // All kinds share their bins, so that they can be drawn together.
        let all = Vec::from_iter(kinds.iter().flat_map(|(_, fits)| *fits).map(track_values));
        let values = |at: usize| all.iter().map(move |values| values[at]);
        let bins = bins_for(all.len() / kinds.len().max(1));
        let axes = [
            Axis::around_log(values(0), bins),
            Axis::around(values(1), bins),
            Axis::azimuth(bins),
            Axis::whole(values(3)),
            Axis::linear(0.0, 5.0, bins),
        ];
        let parts = [("tpc", &found.tpc), ("its", &found.its)].into_iter();
        Self {
            tracks: kinds.iter().map(|&(name, fits)| (name, TrackFigures::new(fits, axes))).collect(),
            dedx: found.tpc.fits.as_ref().and_then(|fits| dedx(&fits.rows)),
            occupancy: parts.filter_map(|(name, part)| Some((name, Occupancy::new(part)?))).collect(),
            vertices: found.vertices.as_deref().map(VertexFigures::new),
            calo: found.calo.as_ref().map(CaloFigures::new),
        }
    }
}

fn track_values(fit: &Fit) -> [f64; 5] {
    let [pt, eta, phi] = fit.kinematics();
    [pt, eta, phi, fit.hits, fit.chi2 / fit.ndf]
}

impl TrackFigures {
    fn new(fits: &[Fit], axes: [Axis; 5]) -> Self {
        let values = Vec::from_iter(fits.iter().map(track_values));
        let [pt, eta, phi, hits, chi2_per_ndf] =
            std::array::from_fn(|at| Histogram::new(axes[at], values.iter().map(|values| values[at])));
        Self { count: fits.len(), pt, eta, phi, hits, chi2_per_ndf }
    }
}

fn dedx(fits: &[Fit]) -> Option<Map> {
    let pairs = fits.iter().map(|fit| [fit.kinematics()[0] * fit.tan_lambda.hypot(1.0), fit.dedx]);
    let known = pairs.clone().filter(|[momentum, dedx]| *momentum > 0.0 && *dedx > 0.0);
    known.clone().next()?;
    let bins = (2 * fits.len().isqrt()).clamp(50, 200);
    let axis = |at: usize| Axis::around_log(known.clone().map(move |pair| pair[at]), bins);
    Some(Map::new([axis(0), axis(1)], pairs))
}

impl Occupancy {
    fn new(part: &Part) -> Option<Self> {
        let hits = part.hits.as_ref()?;
        let used = part.used();
        let figures = match &hits.positions {
            Positions::Clusters(clusters) => Self::of_clusters(clusters, &used),
            Positions::Points(points) => Self::of_points(points, &used),
        };
        let on_tracks = part.tracks.as_ref().map(|_| used.iter().filter(|&&is_used| is_used).count());
        Some(Self { hits: hits.ids.count, on_tracks, ..figures })
    }

    fn of_clusters(clusters: &[Cluster], used: &[bool]) -> Self {
        let rows = clusters.iter().map(|cluster| f64::from(cluster.row));
        let sectors = clusters.iter().map(|cluster| f64::from(cluster.sector));
        let times = clusters.iter().map(|cluster| cluster.time);
        let axes = [Axis::whole(rows.clone()), Axis::whole(sectors.clone())];
        Self {
            profile: Some(Profile::new("row", axes[0], rows.clone(), used)),
            sector_row: Some(Map::new(axes, rows.zip(sectors).map(<[f64; 2]>::from))),
            time_bin: Some(Histogram::new(Axis::covering(times.clone(), 200), times)),
            ..Self::default()
        }
    }

    fn of_points(points: &[Point], used: &[bool]) -> Self {
        let positions = points.iter().map(|point| point.position.map(f64::from));
        let radii = positions.clone().map(|[x, y, _]| x.hypot(y));
        let layers = points.iter().map(|point| f64::from(point.layer));
        let profile = match layers.clone().any(f64::is_finite) {
            true => Profile::new("layer", Axis::whole(layers.clone()), layers, used),
            false => Profile::new("radius", Axis::covering(radii.clone(), 100), radii, used),
        };
        let bins = [points.len().isqrt().clamp(60, 200); 2];
        Self {
            profile: Some(profile),
            x_y: Some(Map::around(positions.clone().map(|[x, y, _]| [x, y]), bins)),
            z_r: Some(Map::around(positions.map(|[x, y, z]| [z, x.hypot(y)]), bins)),
            ..Self::default()
        }
    }
}

impl Profile {
    fn new(
        against: &'static str,
        axis: Axis,
        values: impl Iterator<Item = f64> + Clone,
        used: &[bool],
    ) -> Self {
        let on_tracks = values.clone().zip(used).filter_map(|(value, is_used)| is_used.then_some(value));
        Self { against, all: Histogram::new(axis, values), on_tracks: Histogram::new(axis, on_tracks) }
    }
}

impl VertexFigures {
    fn new(vertices: &[Vertex]) -> Self {
        let bins = bins_for(vertices.len());
        let z = vertices.iter().map(|vertex| vertex.position[2]);
        let tracks = vertices.iter().map(|vertex| vertex.tracks);
        Self {
            count: vertices.len(),
            z: Histogram::new(Axis::covering(z.clone(), bins), z),
            tracks: Histogram::new(Axis::covering(tracks.clone(), bins), tracks),
            x_y: Map::around(vertices.iter().map(|vertex| [vertex.position[0], vertex.position[1]]), [40; 2]),
        }
    }
}
