//! Vectors, and the principal axes of a covariance.

use driftline_kernel::math::square;

/// Jacobi's method doubles the digits in each sweep.
const MAX_SWEEPS: u32 = 6;
/// An entry below this share of the trace counts as 0.
const NEGLIGIBLE: f32 = 1e-8;

#[inline(always)]
pub fn dot(a: [f32; 3], b: [f32; 3]) -> f32 {
    a[0].mul_add(b[0], a[1].mul_add(b[1], a[2] * b[2]))
}

#[inline(always)]
pub fn cross(a: [f32; 3], b: [f32; 3]) -> [f32; 3] {
    [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]]
}

#[inline(always)]
pub fn difference(a: [f32; 3], b: [f32; 3]) -> [f32; 3] {
    [a[0] - b[0], a[1] - b[1], a[2] - b[2]]
}

#[inline(always)]
pub fn scaled(a: [f32; 3], factor: f32) -> [f32; 3] {
    [a[0] * factor, a[1] * factor, a[2] * factor]
}

#[inline(always)]
pub fn length(a: [f32; 3]) -> f32 {
    dot(a, a).sqrt()
}

/// Along z, for the origin.
#[inline(always)]
pub fn direction(a: [f32; 3]) -> [f32; 3] {
    let size = length(a);
    if size > 0.0 { scaled(a, 1.0 / size) } else { [0.0, 0.0, 1.0] }
}

/// A symmetric matrix, in a basis that is turned until it is diagonal.
pub struct Eigen {
    pub values: [f32; 3],
    /// Each couples the two axes that its place does not name.
    couplings: [f32; 3],
    pub vectors: [[f32; 3]; 3],
}

impl Eigen {
    /// From xx, yy and zz, which are not negative, and yz, zx and xy.
    #[inline(always)]
    pub fn of(values: [f32; 3], couplings: [f32; 3]) -> Self {
        let mut eigen =
            Self { values, couplings, vectors: [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]] };
        let floor = NEGLIGIBLE * (values[0] + values[1] + values[2]);
        for _turn in 0..3 * MAX_SWEEPS {
            if eigen.couplings[2].abs() > floor {
                eigen.turn();
            }
            // The next pair of axes takes the first two places, so that all indices are constants.
            let Self { values: [a, b, c], couplings: [p, q, r], vectors: [u, v, w] } = eigen;
            eigen = Self { values: [b, c, a], couplings: [q, r, p], vectors: [v, w, u] };
        }
        eigen
    }

    /// Uncouples the first two axes.
    #[inline(always)]
    fn turn(&mut self) {
        let [yz, zx, xy] = self.couplings;
        let cotangent = 0.5 * (self.values[1] - self.values[0]) / xy;
        let tan = 1.0f32.copysign(cotangent) / (cotangent.abs() + (square(cotangent) + 1.0).sqrt());
        let cos = 1.0 / (square(tan) + 1.0).sqrt();
        let sin = tan * cos;
        self.values[0] -= tan * xy;
        self.values[1] += tan * xy;
        self.couplings = [cos * yz + sin * zx, cos * zx - sin * yz, 0.0];
        for axis in 0..3 {
            let (u, v) = (self.vectors[0][axis], self.vectors[1][axis]);
            self.vectors[0][axis] = cos * u - sin * v;
            self.vectors[1][axis] = sin * u + cos * v;
        }
    }
}
