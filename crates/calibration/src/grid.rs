//! Values on a grid, as a table gives them.

use std::f32::consts::TAU;

/// One axis of a grid.
#[derive(Clone, Debug, PartialEq)]
pub struct Ruler {
    /// Rising, and at least one. With one, nothing depends on this axis.
    pub nodes: Vec<f32>,
    /// Whether it is an azimuth, whose nodes then span less than a turn.
    pub periodic: bool,
}

/// Up to three values at each node of three axes.
#[derive(Clone, Debug, PartialEq)]
pub struct Grid {
    /// With a periodic second one they are r, azimuth and z, and the values follow those directions.
    pub rulers: [Ruler; 3],
    /// The last axis runs fastest.
    pub values: Vec<[f32; 3]>,
}

impl Ruler {
    /// With one more node between each two.
    pub(crate) fn halved(&self) -> Self {
        let closing = (self.periodic && self.nodes.len() > 1).then(|| self.nodes[0] + TAU);
        let ends = self.nodes[1..].iter().copied().chain(closing);
        let middles = self.nodes.iter().zip(ends).map(|(start, end)| (0.5 * (start + end), end));
        let mut nodes = self.nodes.clone();
        // Single precision may have no number between two nodes.
        nodes.extend(middles.filter(|(middle, end)| middle < end).map(|(middle, _)| middle));
        nodes.sort_by(f32::total_cmp);
        nodes.dedup();
        Self { nodes, periodic: self.periodic }
    }
}

impl Grid {
    /// The grid of a function, on the given nodes of r, azimuth and z, or else of any three straight axes.
    pub fn of(nodes: [&[f32]; 3], cylindrical: bool, value: impl Fn([f32; 3]) -> [f32; 3]) -> Self {
        let rulers =
            [0, 1, 2].map(|axis| Ruler { nodes: nodes[axis].into(), periodic: cylindrical && axis == 1 });
        Self { values: coordinates(&rulers).map(value).collect(), rulers }
    }

    /// Of each node, in the order of the values.
    pub fn coordinates(&self) -> impl Iterator<Item = [f32; 3]> {
        coordinates(&self.rulers)
    }

    /// The first node, and the axis, at which displacements make it overtake the next. Such a map has no inverse.
    pub fn fold(&self) -> Option<(usize, usize)> {
        let strides = strides(&self.rulers);
        self.coordinates().enumerate().find_map(|(node, at)| {
            let folds = |&axis: &usize| {
                let Ruler { nodes, periodic } = &self.rulers[axis];
                let lever = if *periodic { at[0] } else { 1.0 };
                nodes.get(node / strides[axis] % nodes.len() + 1).is_some_and(|next| {
                    self.values[node][axis] - self.values[node + strides[axis]][axis]
                        > lever * (next - at[axis])
                })
            };
            (0..3).find(folds).map(|axis| (node, axis))
        })
    }
}

pub(crate) fn strides([_, middle, inner]: &[Ruler; 3]) -> [usize; 3] {
    [middle.nodes.len() * inner.nodes.len(), inner.nodes.len(), 1]
}

pub(crate) fn coordinates([outer, middle, inner]: &[Ruler; 3]) -> impl Iterator<Item = [f32; 3]> {
    let lines = outer.nodes.iter().flat_map(|&a| middle.nodes.iter().map(move |&b| (a, b)));
    lines.flat_map(|(a, b)| inner.nodes.iter().map(move |&c| [a, b, c]))
}
