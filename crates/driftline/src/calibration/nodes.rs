//! A table whose rows are the nodes of a grid, in any order.

use std::f32::consts::TAU;
use std::ops::Range;
use std::path::Path;

use driftline_calibration::{Grid, Ruler};
use driftline_detector::{Shape, Tpc};
use driftline_io::{Batch, Error, Reader};
use driftline_tpc::MAX_COORDINATE;
use rayon::prelude::*;

use super::{misnamed, read_rows};

/// Azimuths that lie a turn apart to within this are the same, in radians.
const TURN_TOLERANCE: f32 = 1e-3;

/// A missing axis is one that nothing depends on, and a missing value is 0.
#[derive(Clone, Copy)]
pub(super) struct Columns {
    pub axes: [&'static str; 3],
    pub values: &'static [&'static str],
    pub cylindrical: bool,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Node {
    pub at: [f32; 3],
    values: [f32; 3],
    /// Which of the table's grids it is of.
    pub labels: [f32; 2],
}

/// A column that tells a table's grids apart, and its greatest value. The least is 0.
pub(super) type Label = (&'static str, f64);

pub(super) struct Nodes {
    pub reader: Reader,
    pub columns: Columns,
    pub rows: Vec<Node>,
}

impl Columns {
    /// Opens a table of vectors in space, which have the first names on a cylinder and else the second.
    pub fn of_vectors(
        path: &Path,
        round: &'static [&'static str; 3],
        straight: &'static [&'static str; 3],
        labels: &[&str],
    ) -> Result<(Reader, Self), Error> {
        let round = Self { axes: ["r", "phi", "z"], values: round, cylindrical: true };
        let straight = Self { axes: ["x", "y", "z"], values: straight, cylindrical: false };
        let reader = Reader::open(
            path,
            &[&round.axes, round.values, &straight.axes, straight.values, labels].concat(),
        )?;
        let has = |names: &[&str]| names[..2].iter().any(|name| reader.has(name));
        let is_straight = has(straight.values) || (!has(round.values) && !has(&round.axes));
        let (own, other) = if is_straight { (straight, round) } else { (round, straight) };
        if has(other.values) || (has(&other.axes) && !has(&own.axes)) {
            let [round, straight] =
                [round, straight].map(|kind| [&kind.axes, kind.values].concat().join(", "));
            let cause = format!("its columns must be either of {round} or of {straight}, not of both");
            return Err(Error::new(path, cause));
        }
        let known = [&own.axes, own.values, &other.axes, labels].concat();
        if let Some(lacking) = own.values.iter().find(|name| !reader.has(name))
            && let Some(unknown) = reader.columns().find(|name| !known.contains(name))
        {
            return Err(misnamed(path, unknown, lacking));
        }
        Ok((reader, own))
    }
}

impl Nodes {
    /// Values must lie within `limits`, which `what` describes.
    pub fn read(
        reader: Reader,
        columns: Columns,
        limits: [f64; 2],
        what: &str,
        labels: &[Label],
    ) -> Result<Self, Error> {
        if !columns.values.iter().any(|name| reader.has(name)) {
            let (wanted, found) = (columns.values.join("` or `"), reader.describe_columns());
            return Err(Error::new(reader.path(), format!("it needs a column `{wanted}` (found: {found})")));
        }
        let names = columns.axes.iter().chain(columns.values).chain(labels.iter().map(|(name, _)| name));
        let present: Vec<_> = names.copied().filter(|name| reader.has(name)).collect();
        let unpack = |batch: &Batch| {
            let mut nodes = vec![Node::default(); batch.rows()];
            let mut fill = |name, [low, high]: [f64; 2], what, part: &dyn Fn(&mut Node) -> &mut f32| {
                let values = if batch.has(name) { batch.reals(name, low..=high, what)? } else { Vec::new() };
                // Adding 0 makes both zeros one node.
                nodes.iter_mut().zip(values).for_each(|(node, value)| *part(node) = value as f32 + 0.0);
                Ok(())
            };
            let far = f64::from(MAX_COORDINATE);
            for (axis, name) in columns.axes.into_iter().enumerate() {
                let least = if ["x", "y", "z", "phi"].contains(&name) { -far } else { 0.0 };
                fill(name, [least, far], "its range", &|node| &mut node.at[axis])?;
            }
            for (part, name) in columns.values.iter().enumerate() {
                fill(name, limits, what, &|node| &mut node.values[part])?;
            }
            for (part, &(name, most)) in labels.iter().enumerate() {
                fill(name, [0.0, most], "its range", &|node| &mut node.labels[part])?;
            }
            Ok(nodes)
        };
        let rows = read_rows(&reader, &present, unpack)?;
        if rows.is_empty() {
            return Err(Error::new(reader.path(), "the table has no rows"));
        }
        Ok(Self { reader, columns, rows })
    }

    pub fn error_at(&self, row: usize, cause: String) -> Error {
        self.reader.error_at(row as u64, None, cause)
    }

    fn describe(&self, at: [f32; 3]) -> String {
        let named = self.columns.axes.iter().zip(at).filter(|(name, _)| self.reader.has(name));
        let parts: Vec<_> = named.map(|(name, value)| format!("{name} = {value}")).collect();
        if parts.is_empty() {
            format!("(it has none of {})", self.columns.axes.join(", "))
        } else {
            parts.join(", ")
        }
    }

    /// The grid of the chosen rows, of which there must be some, and the row of each of its nodes.
    pub fn grid(&self, chosen: impl Fn(&Node) -> bool) -> Result<(Grid, Vec<usize>), Error> {
        let mut order: Vec<_> = (0..self.rows.len()).filter(|&row| chosen(&self.rows[row])).collect();
        let at = |row: usize| self.rows[row].at;
        order.par_sort_by(|&a, &b| at(a).partial_cmp(&at(b)).expect("coordinates are finite"));
        if let Some(pair) = order.windows(2).find(|pair| at(pair[0]) == at(pair[1])) {
            let (node, first) = (self.describe(at(pair[0])), self.reader.place(pair[0] as u64));
            return Err(self.error_at(pair[1], format!("the node {node} is repeated: {first} has it too")));
        }
        let mut rulers = [0, 1, 2].map(|axis| {
            let nodes = distinct(order.iter().map(|&row| at(row)[axis]));
            Ruler { nodes, periodic: self.columns.cylindrical && axis == 1 }
        });
        if rulers[1].periodic
            && let Some(closing) = self.close_turn(&mut rulers[1].nodes)?
        {
            order.retain(|&row| at(row)[1] != closing);
        }
        let grid = Grid { rulers, values: order.iter().map(|&row| self.rows[row].values).collect() };
        let differs =
            |&(place, node): &(usize, [f32; 3])| order.get(place).is_none_or(|&row| at(row) != node);
        if let Some((place, node)) = grid.coordinates().enumerate().find(differs) {
            let [a, b, c] = grid.rulers.each_ref().map(|ruler| ruler.nodes.len());
            let cause = format!(
                "the grid has a hole beside this node: no row has {}; its axes make {a} x {b} x {c} nodes, but there are {}",
                self.describe(node),
                order.len()
            );
            return Err(self.error_at(order[place.saturating_sub(1)], cause));
        }
        Ok((grid, order))
    }

    /// Takes out the last azimuth if it repeats the first.
    fn close_turn(&self, azimuths: &mut Vec<f32>) -> Result<Option<f32>, Error> {
        let (first, last) = (azimuths[0], azimuths[azimuths.len() - 1]);
        let widest = azimuths.windows(2).map(|pair| pair[1] - pair[0]).fold(0.0, f32::max);
        let gap = TAU - (last - first);
        if gap < -TURN_TOLERANCE || (azimuths.len() > 1 && gap > 2.0 * widest) {
            let cause = format!("phi runs from {first} to {last}, but must go once round, in radians");
            return Err(Error::new(self.reader.path(), cause));
        }
        Ok(azimuths.pop_if(|_| gap < TURN_TOLERANCE))
    }

    /// Refuses a grid that spans less than half of some sides of the chamber, as one in other units does.
    pub fn check_covers(&self, grid: &Grid, tpc: &Tpc, sides: Range<u32>) -> Result<(), Error> {
        let rows = tpc.pad_rows();
        let (inner, outer) = (rows[0].x, rows[rows.len() - 1].x);
        let along = [(1, -tpc.drift_length), (0, tpc.drift_length)];
        let along = along.map(|(side, end)| if sides.contains(&side) { end } else { 0.0 });
        let across = match (tpc.shape, self.columns.cylindrical) {
            (Shape::Plane, _) => [None, None],
            (_, true) => [Some([inner, outer]), None],
            (_, false) => [Some([-outer, outer]); 2],
        };
        for (axis, wanted) in [across[0], across[1], Some(along)].into_iter().enumerate() {
            if let (Some([from, to]), &[first, .., last]) = (wanted, &grid.rulers[axis].nodes[..])
                && last.min(to) - first.max(from) <= 0.5 * (to - from)
            {
                let name = self.columns.axes[axis];
                let cause = format!(
                    "{name} runs from {first} to {last}, which is not over half of the chamber's {from} to {to} cm"
                );
                return Err(Error::new(self.reader.path(), cause));
            }
        }
        Ok(())
    }
}

/// Rising.
pub(super) fn distinct(values: impl Iterator<Item = f32>) -> Vec<f32> {
    let mut values: Vec<_> = values.collect();
    values.dedup();
    values.par_sort_unstable_by(f32::total_cmp);
    values.dedup();
    values
}
