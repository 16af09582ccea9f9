//! What the kernels read and write.
//!
//! A *slot* is one cell in one event: the event's place in the pass, shifted left, and the cell's place in the geometry.

use bytemuck::{Pod, Zeroable};

/// The time of a cell that has none.
pub const NO_TIME: f32 = f32::INFINITY;

// A link is the neighbouring cell and these flags.
pub const LINKED_CELL: u32 = (1 << 24) - 1;
/// The cell lists the other as its neighbour.
pub const OUTWARD: u32 = 1 << 24;
/// The other lists the cell.
pub const INWARD: u32 = 1 << 25;
/// A growing cluster passes this way.
pub const SPREADS: u32 = 1 << 26;
pub const SHALLOWER: u32 = 1 << 27;
pub const DEEPER: u32 = 1 << 28;

// A cell's traits are its layer and these flags.
pub const LAYER: u32 = 255;
pub const MAY_SEED: u32 = 1 << 8;
pub const TIMED: u32 = 1 << 9;
pub const PRIMARY: u32 = 1 << 10;
pub const SECONDARY: u32 = 1 << 11;
pub const ELECTROMAGNETIC: u32 = 1 << 12;
pub const BAD: u32 = 1 << 13;

/// The settings, and what kernels need to know of the geometry. Switches are 0 or 1.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Rules {
    /// Of a slot, that hold the cell: at least 5, so that an event starts a word in a map of bits.
    pub cell_bits: u32,
    /// One more than the deepest layer.
    pub layers: u32,
    /// Whether some cell is not its neighbour's neighbour.
    pub is_directed: u32,
    pub seed_threshold: f32,
    pub grow_threshold: f32,
    pub edge_threshold: f32,
    pub signed_seeds: u32,
    pub signed_growing: u32,
    pub signed_edges: u32,
    pub max_time: f32,
    pub time_exempt_threshold: f32,
    pub bar_late_seeds: u32,
    pub maximum_energy: f32,
    pub maximum_neighbours: u32,
    pub share_distance: f32,
    pub absolute_energies: u32,
    pub min_et: f32,
    /// Either is infinite if the front has no such face.
    pub front_radius: f32,
    pub front_z: f32,
}

impl Rules {
    #[inline(always)]
    pub fn cell(&self, slot: u32) -> u32 {
        slot & ((1u32 << self.cell_bits) - 1)
    }

    /// The slot that a link leads to from `slot`.
    #[inline(always)]
    pub fn across(&self, slot: u32, link: u32) -> u32 {
        slot - self.cell(slot) + (link & LINKED_CELL)
    }

    /// An energy as splitting and the shape moments see it.
    #[inline(always)]
    pub fn height(&self, energy: f32) -> f32 {
        if self.absolute_energies != 0 { energy.abs() } else { energy }
    }
}

/// Some of a cell's neighbours, as bits of one word in a map that has a bit for each cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Pod, Zeroable)]
#[repr(C, align(8))]
pub struct RimPart {
    /// From the cell's own word, wrapping around.
    pub step: u32,
    pub bits: u32,
}

/// What decides a cell's role.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(8))]
pub struct Gauge {
    pub noise: f32,
    pub traits: u32,
}

/// All that the moments need of a cell.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(16))]
pub struct Place {
    pub position: [f32; 3],
    /// 0 if the volume is not known.
    pub per_volume: f32,
    pub eta: f32,
    pub phi: f32,
    pub gauge: Gauge,
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(8))]
pub struct Signal {
    pub energy: f32,
    pub time: f32,
}

/// A cell in a cluster.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C, align(8))]
pub struct Share {
    /// Its place in the geometry.
    pub cell: u32,
    /// The part of its energy that is this cluster's.
    pub weight: f32,
}

/// A cluster. Below, E is a cell's energy times its weight.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Cluster {
    /// From 0.
    pub event: u32,
    /// The place of its first [`Share`].
    pub first: u32,
    /// Its shares, which come by rising cell.
    pub cells: u32,
    /// Its local maximum, or else its most significant seed.
    pub anchor: u32,
    /// How many of its cells are bad.
    pub bad_cells: u32,
    /// The sum of E, in GeV.
    pub energy: f32,
    /// `energy` / cosh(`eta`), in GeV.
    pub et: f32,
    /// The mean, weighted by |E|.
    pub eta: f32,
    /// The mean, weighted by |E|, in radians.
    pub phi: f32,
    /// The mean over cells with a time, weighted by E², in µs.
    pub time: f32,
    /// The variance about it, in µs².
    pub second_time: f32,
    /// `energy` over the cells' noise in quadrature.
    pub significance: f32,
    /// The E / noise of the largest size.
    pub cell_significance: f32,
    /// The layer of that cell.
    pub cell_sig_layer: u32,
    /// The sum of the positive E, in GeV.
    pub eng_pos: f32,
    /// The share of the bordering cells that are in no cluster, averaged over layers by their positive energy.
    pub isolation: f32,
    /// All 0 if no cell counts.
    pub shape: Shape,
}

/// Moments of the cells with positive E, weighted by it. r is measured from the axis, and λ along it from the centre.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Shape {
    /// The mean eta.
    pub first_eta: f32,
    /// The mean phi, in radians.
    pub first_phi: f32,
    /// The mean position, in cm.
    pub center: [f32; 3],
    /// Its distance from the origin, in cm.
    pub center_mag: f32,
    /// Its depth along the axis, behind the front face, in cm.
    pub center_lambda: f32,
    /// Azimuth of the centre less that of the nearest principal axis, in radians.
    pub delta_phi: f32,
    /// The same in polar angle.
    pub delta_theta: f32,
    /// The angle between the two.
    pub delta_alpha: f32,
    /// The mean r², in cm².
    pub second_r: f32,
    /// The mean λ², in cm².
    pub second_lambda: f32,
    /// The part of `second_r` that is not from the two hottest cells.
    pub lateral: f32,
    /// The same for `second_lambda`.
    pub longitudinal: f32,
    /// The mean E / volume, in GeV/cm³.
    pub first_eng_dens: f32,
    /// The mean of its square.
    pub second_eng_dens: f32,
    /// The share of the electromagnetic layers.
    pub eng_frac_em: f32,
    /// The share of the hottest cell.
    pub eng_frac_max: f32,
    /// The summed shares of each layer's hottest cell.
    pub eng_frac_core: f32,
    /// √(Σ E²) / Σ E.
    pub ptd: f32,
    /// Of the cells as massless particles from the origin, in GeV.
    pub mass: f32,
}
