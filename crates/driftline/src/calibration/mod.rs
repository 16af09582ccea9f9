//! Reads the calibration tables that the settings name, and checks them against the detector.

mod distortions;
mod nodes;
mod pads;

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use driftline_calibration::{Calibration, Grid, PadTable};
use driftline_detector::Detector;
use driftline_io::{Batch, Error, Flaw, Reader, hash_file};

use self::nodes::{Columns, Nodes};
use crate::Config;

/// The most rows in a table.
const MAX_ROWS: usize = 1 << 24;
/// The share by which a map's field at the origin may differ from `field.bz`, which the search assumes.
const FIELD_TOLERANCE: f32 = 0.1;
/// In tesla.
const MAX_FIELD: f64 = 100.0;
/// The least and the greatest gain.
const GAINS: [f64; 2] = [0.01, 100.0];

pub(crate) fn read(config: &Config) -> Result<Calibration, Error> {
    let (named, detector) = (&config.calibration, &config.detector);
    if let Some(path) = named.pads.iter().chain(&named.dedx).chain(&named.distortions).next()
        && !detector.has_tpc()
    {
        return Err(Error::new(path, format!("the detector `{}` has no TPC to calibrate", detector.name)));
    }
    if let Some((key, path)) = tables(config).find(|(_, path)| !path.exists()) {
        return Err(Error::new(
            path,
            format!("is not found; set calibration.{key} to where it is, or to `none`"),
        ));
    }
    let distortions = |path| distortions::read(path, &detector.tpc, named.interaction_rate);
    let field = |path| read_field(path, detector, named.field_scale.unwrap_or(1.0));
    Ok(Calibration {
        pads: read_pads(config)?,
        dedx: named.dedx.as_deref().map(read_dedx).transpose()?,
        distortions: named.distortions.as_deref().map(distortions).transpose()?,
        field: named.field_map.as_deref().map(field).transpose()?,
    })
}

pub(crate) fn read_pads(config: &Config) -> Result<Option<PadTable>, Error> {
    config.calibration.pads.as_deref().map(|path| pads::read(path, &config.detector.tpc)).transpose()
}

/// A hash of the content of the tables and the network; empty if there are none.
pub(crate) fn fingerprint(config: &Config) -> Result<String, Error> {
    tables(config).try_fold(crate::network::fingerprint(config), |hash, (_, path)| hash_file(path, &hash))
}

/// The tables that are named, with their keys.
fn tables(config: &Config) -> impl Iterator<Item = (&'static str, &Path)> {
    let named = &config.calibration;
    [
        ("pads", &named.pads),
        ("dedx", &named.dedx),
        ("distortions", &named.distortions),
        ("field_map", &named.field_map),
    ]
    .into_iter()
    .filter_map(|(key, path)| Some((key, path.as_deref()?)))
}

/// For a column that would be ignored, though it may be meant as one that the table lacks.
fn misnamed(path: &Path, unknown: &str, lacking: &str) -> Error {
    Error::new(
        path,
        format!("the column `{unknown}` is unknown, and `{lacking}` is missing; rename or remove it"),
    )
}

/// Every row of a table, from those of `columns` that it has.
fn read_rows<T: Send>(
    reader: &Reader,
    columns: &[&'static str],
    unpack: impl Fn(&Batch) -> Result<Vec<T>, Flaw> + Sync,
) -> Result<Vec<T>, Error> {
    let count = AtomicUsize::new(0);
    let batches = reader.read(columns, &|_| {}, |batch| {
        if count.fetch_add(batch.rows(), Ordering::Relaxed) + batch.rows() > MAX_ROWS {
            return Err(Flaw::new(0, columns[0], "too many rows"));
        }
        unpack(batch)
    });
    if count.into_inner() > MAX_ROWS {
        return Err(Error::new(reader.path(), format!("a calibration table has {MAX_ROWS} rows at most")));
    }
    Ok(batches?.into_iter().flatten().collect())
}

fn read_dedx(path: &Path) -> Result<Grid, Error> {
    let columns = Columns { axes: ["row", "drift", "tan_lambda"], values: &["gain"], cylindrical: false };
    let reader = Reader::open(path, &[&columns.axes[..], columns.values].concat())?;
    let nodes = Nodes::read(reader, columns, GAINS, "the gains that are plausible", &[])?;
    Ok(nodes.grid(|_| true)?.0)
}

fn read_field(path: &Path, detector: &Detector, scale: f32) -> Result<Grid, Error> {
    let (reader, columns) = Columns::of_vectors(path, &["br", "bphi", "bz"], &["bx", "by", "bz"], &[])?;
    if !reader.has("bz") {
        return Err(Error::new(
            path,
            format!("the column `bz` is missing (found: {})", reader.describe_columns()),
        ));
    }
    let (bz, limit) = (detector.field.bz, MAX_FIELD / f64::from(scale.abs()).max(1e-30));
    if !detector.field.bends() {
        return Err(Error::new(path, "field.bz is 0; set it to this map's field at the origin"));
    }
    let range = "what a field in tesla can be; calibration.field_scale converts other units";
    let nodes = Nodes::read(reader, columns, [-limit, limit], range, &[])?;
    let (mut grid, _) = nodes.grid(|_| true)?;
    if detector.has_tpc() {
        nodes.check_covers(&grid, &detector.tpc, 0..detector.tpc.sides)?;
    }
    grid.values.iter_mut().flatten().for_each(|value| *value *= scale);
    let alone = Calibration { field: Some(grid), ..Calibration::default() };
    let share = alone.charts(detector).atlas().relative_field([0.0; 3])[2];
    if (share - 1.0).abs() > FIELD_TOLERANCE {
        let cause = format!(
            "its field at the origin is {:.4} T, but field.bz is {bz}; change that, or calibration.field_scale",
            share * bz
        );
        return Err(Error::new(path, cause));
    }
    Ok(alone.field.expect("it was put there"))
}
