//! Alignment, as kernels apply it.

use bytemuck::{Pod, Zeroable};
use driftline_detector::Alignment;

/// A rotation and a shift.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Pose {
    /// For each new coordinate, the factors on x, y and z, and the shift in cm.
    rows: [[f32; 4]; 3],
}

impl Pose {
    /// An alignment.
    pub fn new(alignment: Alignment) -> Pose {
        let Alignment { matrix, shift } = alignment;
        Pose { rows: [0, 1, 2].map(|axis| [matrix[axis][0], matrix[axis][1], matrix[axis][2], shift[axis]]) }
    }

    /// Where a point goes. With no rotation and no shift it stays exactly.
    #[inline(always)]
    pub fn moved(&self, x: f32, y: f32, z: f32) -> [f32; 3] {
        let mut moved = [0.0; 3];
        for axis in 0..3 {
            let row = self.rows[axis];
            moved[axis] = x.mul_add(row[0], y.mul_add(row[1], z.mul_add(row[2], row[3])));
        }
        moved
    }
}
