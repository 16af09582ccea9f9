//! Fitted tracks and vertices.

use driftline_io::Tables;

use super::{Ids, Key, Table};
use crate::Result;

/// A row of a table of tracks. What it lacks is NaN.
#[derive(Clone, Copy)]
pub(crate) struct Fit {
    pub position: [f64; 3],
    pub phi: f64,
    pub tan_lambda: f64,
    pub q_over_pt: f64,
    /// Of u, z, phi, tan_lambda and q_over_pt.
    pub errors: [f64; 5],
    pub chi2: f64,
    pub ndf: f64,
    pub dedx: f64,
    pub hits: f64,
    pub t0: f64,
    /// Whether `t0` is only known to lie in a range.
    pub is_untimed: bool,
    pub tpc_track: Option<i64>,
    pub its_track: Option<i64>,
    pub vertex: Option<i64>,
}

impl Fit {
    /// pT, η and φ.
    pub fn kinematics(&self) -> [f64; 3] {
        let pt = if self.q_over_pt == 0.0 { f64::NAN } else { self.q_over_pt.abs().recip() };
        [pt, self.tan_lambda.asinh(), crate::statistics::wrapped(self.phi)]
    }
}

pub(crate) struct Fits {
    pub rows: Vec<Fit>,
    pub ids: Ids,
}

#[rustfmt::skip]
const COLUMNS: [&str; 26] = [
    "track_id", "x", "y", "z", "phi", "tan_lambda", "q_over_pt", "pt", "eta", "charge", "chi2", "ndf", "dedx",
    "clusters", "hits", "t0", "t0_min", "t0_max", "tpc_track_id", "its_track_id", "vertex_id",
    "cov_u_u", "cov_z_z", "cov_phi_phi", "cov_tan_lambda_tan_lambda", "cov_q_over_pt_q_over_pt",
];

impl Fits {
    pub fn open(tables: &Tables, name: &str) -> Result<Option<Self>> {
        let Some(table) = Table::open(tables, name)? else { return Ok(None) };
        let rows = table.numbers(COLUMNS, |numbers| {
            let [_, x, y, z, phi, tan_lambda, q_over_pt, pt, eta, charge, rest @ ..] = numbers;
            let [chi2, ndf, dedx, clusters, hits, t0, t0_min, t0_max, tpc, its, vertex, variances @ ..] =
                rest;
            let or = |first: f64, second: f64| if first.is_nan() { second } else { first };
            let id = |id: f64| (id >= 0.0).then_some(id as i64);
            Fit {
                position: [x, y, z],
                phi,
                tan_lambda: or(tan_lambda, eta.sinh()),
                q_over_pt: or(q_over_pt, charge / pt),
                errors: variances.map(f64::sqrt),
                chi2,
                ndf,
                dedx,
                hits: or(clusters, hits),
                t0,
                is_untimed: t0_max > t0_min,
                tpc_track: id(tpc),
                its_track: id(its),
                vertex: id(vertex),
            }
        })?;
        Ok(Some(Self { ids: Ids::read(&table, "track_id", rows.len())?, rows }))
    }

    pub fn get(&self, key: Key) -> Option<&Fit> {
        self.ids.find(key).ok().map(|row| &self.rows[row])
    }

    /// Each combined track, with the keys of its TPC and silicon tracks.
    pub fn with_parts(&self) -> impl Iterator<Item = (Key, &Fit, [Option<Key>; 2])> {
        self.rows.iter().enumerate().map(|(row, fit)| {
            let key = self.ids.key(row);
            (key, fit, [fit.tpc_track, fit.its_track].map(|id| Some(Key { id: id?, ..key })))
        })
    }
}

/// A found vertex or a true collision.
#[derive(Clone, Copy)]
pub(crate) struct Vertex {
    pub key: Key,
    pub position: [f64; 3],
    pub time: f64,
    pub tracks: f64,
}

impl Vertex {
    pub fn open(tables: &Tables, name: &str, id: &'static str) -> Result<Option<Vec<Self>>> {
        let Some(table) = Table::open(tables, name)? else { return Ok(None) };
        let rows = table.numbers(["x", "y", "z", "time", "tracks"], |numbers| numbers)?;
        let ids = Ids::read(&table, id, rows.len())?;
        let vertex = |(row, [x, y, z, time, tracks]): (usize, [f64; 5])| Self {
            key: ids.key(row),
            position: [x, y, z],
            time,
            tracks,
        };
        Ok(Some(rows.into_iter().enumerate().map(vertex).collect()))
    }
}
