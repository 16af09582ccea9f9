//! The figures of a calorimeter: spectra of all clusters, and a map of each of the first events.

use serde::Serialize;

use crate::read::{Calo, Cell, Deposit};
use crate::sample::Shown;
use crate::statistics::{Axis, Histogram, Map, bins_for, extremes, wrapped};

/// Of one event's clusters, the strongest so many are marked.
const MOST_MARKED: usize = 300;
/// A tower's size in η, near that in φ.
const TOWER: f64 = 0.1;
const MOST_TOWERS: usize = 100;
const TOWERS_AROUND: usize = 64;

#[derive(Serialize)]
pub(crate) struct CaloFigures {
    count: usize,
    energy: Histogram,
    et: Histogram,
    cells: Histogram,
    eta_phi: Map,
    /// Those of a map. Its values are Et in η and φ, and the energy in x and y.
    coordinates: [&'static str; 2],
    x_edges: Vec<f64>,
    y_edges: Vec<f64>,
    sampled_events: Shown,
    events: Vec<Event>,
}

#[derive(Serialize)]
struct Event {
    /// As text, since a page's numbers have only 53 bits.
    event: String,
    /// The sum over the cells whose centre is in each bin, as one list for each bin of y.
    towers: Vec<Vec<f32>>,
    count: usize,
    /// The coordinates and value of the strongest clusters.
    clusters: Vec<[f32; 3]>,
}

impl CaloFigures {
    pub fn new(calo: &Calo) -> Self {
        let Calo { deposits, is_plane, .. } = calo;
        let of_cell = |cell: &Cell| {
            let ([x, y, z], energy) = (cell.position.map(f64::from), f64::from(cell.energy));
            let eta = (z / x.hypot(y)).asinh();
            if *is_plane { [x, y, energy] } else { [eta, y.atan2(x), energy / eta.cosh()] }
        };
        let of_cluster = |&Deposit { energy, eta, phi, x_y: [x, y], .. }: &Deposit| {
            if *is_plane { [x, y, energy] } else { [eta, wrapped(phi), energy / eta.cosh()] }
        };
        let marks = calo.cells.iter().map(of_cell).chain(deposits.iter().map(of_cluster));
        let along = |at: usize| marks.clone().map(move |mark| mark[at]);
        let axes = match is_plane {
            true => {
                [0, 1].map(|at| plane_axis(calo.cells.iter().map(|cell| cell.position[at].into()), along(at)))
            }
            false => [eta_axis(along(0)), Axis::azimuth(TOWERS_AROUND)],
        };
        let event = |&event: &i64| {
            let cells = calo.cells.iter().filter(|cell| cell.event == event).map(of_cell);
            let clusters = deposits.iter().filter(|deposit| deposit.event == event).map(of_cluster);
            Event::new(event, axes, cells, clusters.collect())
        };
        let spectrum = |value: fn(&Deposit) -> f64| {
            let values = deposits.iter().map(value);
            Histogram::new(Axis::covering_log(values.clone(), bins_for(deposits.len())), values)
        };
        let sizes = deposits.iter().map(|deposit| deposit.cells);
        let places = deposits.iter().map(|deposit| [deposit.eta, wrapped(deposit.phi)]);
        let eta = eta_axis(deposits.iter().map(|deposit| deposit.eta));
        Self {
            count: deposits.len(),
            energy: spectrum(|deposit| deposit.energy),
            et: spectrum(|deposit| deposit.energy / deposit.eta.cosh()),
            cells: Histogram::new(Axis::whole(sizes.clone()), sizes),
            eta_phi: Map::new([eta, Axis::azimuth(TOWERS_AROUND)], places),
            coordinates: if *is_plane { ["x", "y"] } else { ["eta", "phi"] },
            x_edges: axes[0].edges(),
            y_edges: axes[1].edges(),
            sampled_events: Shown { shown: calo.first_events.len(), of: calo.all_events },
            events: calo.first_events.iter().map(event).collect(),
        }
    }
}

fn eta_axis(values: impl Iterator<Item = f64>) -> Axis {
    let (low, high) = extremes(values);
    let (low, high) = ((low / TOWER).floor(), (high / TOWER).floor() + 1.0);
    Axis::linear(TOWER * low, TOWER * high, ((high - low) as usize).clamp(1, MOST_TOWERS))
}

/// A bin for each column of cells if they are few; else even bins over `all`.
fn plane_axis(centres: impl Iterator<Item = f64>, all: impl Iterator<Item = f64>) -> Axis {
    let mut columns = Vec::from_iter(centres);
    columns.sort_unstable_by(f64::total_cmp);
    columns.dedup();
    match columns[..] {
        [low, .., high] if columns.len() <= TOWERS_AROUND => {
            let half = 0.5 * (high - low) / (columns.len() - 1) as f64;
            Axis::linear(low - half, high + half, columns.len())
        }
        _ => Axis::covering(all, TOWERS_AROUND),
    }
}

impl Event {
    fn new(
        event: i64,
        [x, y]: [Axis; 2],
        cells: impl Iterator<Item = [f64; 3]>,
        mut clusters: Vec<[f64; 3]>,
    ) -> Self {
        let mut towers = vec![vec![0.0; x.bins]; y.bins];
        for [a, b, value] in cells {
            if let (Some(column), Some(row)) = (x.bin(a), y.bin(b)) {
                towers[row][column] += value;
            }
        }
        // Three digits halve the page's share.
        let short = |value: f64| format!("{value:.2e}").parse().unwrap_or(f32::NAN);
        let count = clusters.len();
        clusters.retain(|cluster| cluster.iter().all(|value| value.is_finite()));
        clusters.sort_by(|a, b| b[2].total_cmp(&a[2]));
        Self {
            event: event.to_string(),
            towers: towers.into_iter().map(|row| row.into_iter().map(short).collect()).collect(),
            count,
            clusters: clusters
                .iter()
                .take(MOST_MARKED)
                .map(|cluster| cluster.map(|value| value as f32))
                .collect(),
        }
    }
}
