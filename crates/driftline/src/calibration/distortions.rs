//! The table of distortions: a grid for each side and interaction rate.

use std::path::Path;

use driftline_calibration::Grid;
use driftline_detector::Tpc;
use driftline_io::Error;

use super::nodes::{Columns, Node, Nodes, distinct};

/// In cm.
const MAX_DISTORTION: f64 = 50.0;
/// A map ends within so many drift lengths of the cathode.
const MOST_LENGTHS: f32 = 5.0;
const MAX_RATES: usize = 64;
/// Places among a node's labels.
const RATE: usize = 0;
const SIDE: usize = 1;

/// The grid of each side at `rate`. A chamber with one side has its grid twice.
pub(super) fn read(path: &Path, tpc: &Tpc, rate: Option<f32>) -> Result<[Grid; 2], Error> {
    let (reader, columns) =
        Columns::of_vectors(path, &["dr", "drphi", "dz"], &["dx", "dy", "dz"], &["rate", "side"])?;
    let (limits, labels) =
        ([-MAX_DISTORTION, MAX_DISTORTION], [("rate", 1e5), ("side", f64::from(tpc.sides - 1))]);
    let nodes = Nodes::read(reader, columns, limits, "what a distortion in cm can be", &labels)?;
    if let Some(row) = nodes.rows.iter().position(|node| node.labels[SIDE].fract() != 0.0) {
        return Err(nodes.error_at(row, "a side is 0 or 1".into()));
    }
    let rates = distinct(nodes.rows.iter().map(|node| node.labels[RATE]));
    let shares = match (&rates[..], rate.filter(|_| nodes.reader.has("rate"))) {
        ([_], None) => Ok(vec![1.0]),
        (_, None) => {
            Err("it has maps for several rates; give the frame's as calibration.interaction_rate".into())
        }
        ([0.0], _) => Err("its only rate is 0, which cannot be scaled".into()),
        _ if rates.len() > MAX_RATES => Err(format!("it has more than {MAX_RATES} rates")),
        (_, Some(rate)) => Ok(shares_at(&rates, rate)),
    };
    let blend: Vec<_> = rates.iter().copied().zip(shares.map_err(|cause| Error::new(path, cause))?).collect();
    let near = side_grid(&nodes, tpc, 0, &blend)?;
    let far = if tpc.sides == 2 { side_grid(&nodes, tpc, 1, &blend)? } else { near.clone() };
    Ok([near, far])
}

/// How much of each rate's map makes that at `rate`: a line through the nearest two, or through a lone one and 0.
fn shares_at(rates: &[f32], rate: f32) -> Vec<f32> {
    if let [only] = rates {
        return vec![rate / only];
    }
    let upper = rates.partition_point(|&given| given < rate).clamp(1, rates.len() - 1);
    let share = (rate - rates[upper - 1]) / (rates[upper] - rates[upper - 1]);
    let mut shares = vec![0.0; rates.len()];
    (shares[upper - 1], shares[upper]) = (1.0 - share, share);
    shares
}

/// `blend` holds each rate and its share.
fn side_grid(nodes: &Nodes, tpc: &Tpc, side: u32, blend: &[(f32, f32)]) -> Result<Grid, Error> {
    let refuse = |cause: String| Error::new(nodes.reader.path(), cause);
    let labelled = nodes.reader.has("side");
    let by_z = !labelled && tpc.sides == 2 && nodes.rows.iter().any(|node| node.at[2] != nodes.rows[0].at[2]);
    let height = |node: &Node| if side == 0 { node.at[2] } else { -node.at[2] };
    let mut sum: Option<(Grid, Vec<usize>)> = None;
    for &(rate, share) in blend {
        let is_own = |node: &Node| {
            let on_side =
                if labelled { node.labels[SIDE] == side as f32 } else { !by_z || height(node) >= 0.0 };
            on_side && node.labels[RATE] == rate
        };
        if !nodes.rows.iter().any(|node| is_own(node) && (!by_z || height(node) > 0.0)) {
            let at_rate = if blend.len() > 1 { format!(" at rate {rate}") } else { String::new() };
            return Err(refuse(format!("no row is of side {side}{at_rate}; z is negative on side 1")));
        }
        let (grid, rows) = nodes.grid(is_own)?;
        let empty = || Grid { rulers: grid.rulers.clone(), values: vec![[0.0; 3]; grid.values.len()] };
        let (total, _) = sum.get_or_insert_with(|| (empty(), rows));
        if total.rulers != grid.rulers {
            return Err(refuse(format!(
                "rates {} and {rate} have different nodes on side {side}",
                blend[0].0
            )));
        }
        let parts = total.values.iter_mut().flatten().zip(grid.values.iter().flatten());
        parts.for_each(|(total, value)| *total += share * value);
    }
    let (grid, rows) = sum.expect("a table has a rate");
    nodes.check_covers(&grid, tpc, side..side + 1)?;
    if let Some(z) = grid.rulers[2].nodes.iter().find(|z| z.abs() > MOST_LENGTHS * tpc.drift_length) {
        return Err(refuse(format!(
            "z reaches {z}, but the chamber ends at {} cm; is it in mm?",
            tpc.drift_length
        )));
    }
    let is_plausible = |shift: &[f32; 3]| shift.iter().all(|part| f64::from(part.abs()) <= MAX_DISTORTION);
    if let Some(node) = grid.values.iter().position(|shift| !is_plausible(shift)) {
        let cause =
            format!("scaled to calibration.interaction_rate, in kHz, this passes {MAX_DISTORTION} cm");
        return Err(nodes.error_at(rows[node], cause));
    }
    if let Some((node, axis)) = grid.fold() {
        let name = nodes.columns.axes[axis];
        let cause =
            format!("charge from this node overtakes that from the next in {name}, which cannot be undone");
        return Err(nodes.error_at(rows[node], cause));
    }
    Ok(grid)
}

#[cfg(test)]
mod tests {
    use super::shares_at;

    #[test]
    fn rates_are_joined_by_lines() {
        assert_eq!(shares_at(&[50.0], 10.0), [0.2]);
        assert_eq!(shares_at(&[0.0, 10.0, 50.0], 20.0), [0.0, 0.75, 0.25]);
        assert_eq!(shares_at(&[0.0, 10.0, 50.0], 10.0), [0.0, 1.0, 0.0]);
        assert_eq!(shares_at(&[10.0, 20.0], 0.0), [2.0, -1.0]);
        assert_eq!(shares_at(&[10.0, 20.0], 25.0), [-0.5, 1.5]);
    }
}
