//! The cubics along one axis. Each passes through its two nodes with the slope of the parabola through that
//! node and its neighbours, so slopes are continuous and a parabola is exact.

use std::f64::consts::TAU;

use crate::Ruler;
use crate::charts::Span;

/// A sum over nodes: each one's number and weight. On a turn the numbers run on past both ends.
type Blend = Vec<(i64, f64)>;

impl Ruler {
    fn count(&self) -> i64 {
        self.nodes.len() as i64
    }

    fn position(&self, node: i64) -> f64 {
        f64::from(self.nodes[node.rem_euclid(self.count()) as usize])
            + TAU * node.div_euclid(self.count()) as f64
    }

    /// The first of `width` nodes, from `first` on if the axis has them all.
    fn window(&self, first: i64, width: i64) -> i64 {
        if self.periodic { first } else { first.min(self.count() - width).max(0) }
    }

    fn slope(&self, node: i64) -> Blend {
        if self.count() == 2 && !self.periodic {
            let per_length = 1.0 / (self.position(1) - self.position(0));
            return vec![(0, -per_length), (1, per_length)];
        }
        let (first, here) = (self.window(node - 1, 3), self.position(node));
        let weight = |own: i64| {
            let [at, a, b] = [0, 1, 2].map(|step| self.position(first + (own + step) % 3));
            (first + own, (2.0 * here - a - b) / ((at - a) * (at - b)))
        };
        (0..3).map(weight).collect()
    }

    /// A span whose cubic is the sum of `terms`, each a cubic times a blend of the nodes around `node`.
    fn span(&self, node: i64, start: f64, length: f64, stride: u32, terms: &[([f64; 4], Blend)]) -> Span {
        let (first, taps) = (self.window(node - 1, 4), if self.periodic { 4 } else { self.count().min(4) });
        let mut cubics = [[0.0; 4]; 4];
        for (cubic, blend) in terms {
            for (node, weight) in blend {
                let sums = cubics[(node - first) as usize].iter_mut();
                sums.zip(cubic).for_each(|(sum, factor)| *sum += weight * factor);
            }
        }
        Span {
            start: start as f32,
            per_length: (1.0 / length) as f32,
            taps: taps as u32,
            padding: 0,
            offsets: [0, 1, 2, 3].map(|tap| (first + tap).rem_euclid(self.count()) as u32 * stride),
            cubics: cubics.map(|cubic| cubic.map(|factor| factor as f32)),
        }
    }

    /// The spans of an axis whose nodes lie `stride` apart in memory. Unless it is a turn, a straight one of
    /// the last span's length continues each end.
    pub(crate) fn spans(&self, stride: u32) -> Vec<Span> {
        let (last, value) = (self.count() - 1, |node| vec![(node, 1.0)]);
        if last == 0 {
            let cubics = [[1.0, 0.0, 0.0, 0.0], [0.0; 4], [0.0; 4], [0.0; 4]];
            return vec![Span { taps: 1, cubics, ..Span::default() }];
        }
        let length = |node| self.position(node + 1) - self.position(node);
        let between = |node| {
            let h = length(node);
            let terms = [
                ([1.0, 0.0, -3.0, 2.0], value(node)),
                ([0.0, 0.0, 3.0, -2.0], value(node + 1)),
                ([0.0, h, -2.0 * h, h], self.slope(node)),
                ([0.0, 0.0, -h, h], self.slope(node + 1)),
            ];
            self.span(node, self.position(node), h, stride, &terms)
        };
        let straight = |node, lead: f64, h| {
            let terms = [([1.0, 0.0, 0.0, 0.0], value(node)), ([-lead, h, 0.0, 0.0], self.slope(node))];
            self.span(node, self.position(node) - lead, h, stride, &terms)
        };
        if self.periodic {
            return (0..=last).map(between).collect();
        }
        let (before, after) = (straight(0, length(0), length(0)), straight(last, 0.0, length(last - 1)));
        [before].into_iter().chain((0..last).map(between)).chain([after]).collect()
    }
}
