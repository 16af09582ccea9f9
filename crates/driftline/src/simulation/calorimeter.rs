//! The tables of a simulated calorimeter.

use driftline_io::{Rows, Table};
use driftline_kernel::math::{asinh, atan2};
use driftline_sim::CaloEvents;

pub(super) const CELLS: &str = "calo_cells";
pub(super) const CELL_TRUTH: &str = "calo_cell_truth";
pub(super) const PARTICLES: &str = "calo_particles";
const EVENT: [&str; 3] = ["event", "", "the triggered event"];

pub(super) fn all(simulated: &CaloEvents, has_events: bool) -> [Table<'_>; 3] {
    let rows = &Rows::new(simulated.cells.iter().map(Vec::as_slice));
    let each = simulated.cells.first().map_or(1, Vec::len);
    let mut cells = Table::new(CELLS, rows.count());
    if has_events {
        cells.column(EVENT, move |range| range.map(|row| (row / each) as i64).collect());
    }
    cells.column(["cell_id", "", "the cell"], move |range| range.map(|row| (row % each) as i32).collect());
    cells.field(["energy", "GeV", "measured energy"], rows, |cell| cell.energy);
    cells.field(["time", "us", "measured time"], rows, |cell| cell.time);
    let mut truth = Table::new(CELL_TRUTH, rows.count());
    let meaning = "the one of calo_particles that gave the cell in this row most energy; -1 for none";
    truth.field(["particle_id", "", meaning], rows, |cell| cell.particle_id);
    truth.field(["energy", "GeV", "its energy without noise"], rows, |cell| cell.true_energy);

    let rows = &Rows::new([simulated.particles.as_slice()]);
    let mut particles = Table::new(PARTICLES, rows.count());
    if has_events {
        particles.field(EVENT, rows, |p| i64::from(p.event));
    }
    particles.row_number("particle_id", "the particle");
    particles.field(["pdg", "", "22 for a photon, 211 for a hadron"], rows, |p| {
        if p.is_photon { 22 } else { 211 }
    });
    particles.field(["pile_up", "", "whether it comes from another collision"], rows, |p| p.is_pile_up);
    particles.field(["energy", "GeV", "its energy"], rows, |p| p.energy);
    particles.field(["deposited", "GeV", "what it left in cells"], rows, |p| p.deposited);
    particles.field(["time", "us", "time of its collision"], rows, |p| p.time);
    super::tables::vector(&mut particles, ["", "cm", "position in its first layer"], rows, |p, axis| {
        p.position[axis]
    });
    particles.field(["eta", "", "pseudorapidity of that position"], rows, |p| {
        let [x, y, z] = p.position;
        asinh(z / (x * x + y * y).sqrt().max(1e-6))
    });
    particles.field(["phi", "rad", "its azimuth"], rows, |p| atan2(p.position[1], p.position[0]));
    [cells, truth, particles]
}
