//! The tables of calorimeter clusters.

use driftline_calo::{Cluster, Shape, Share};
use driftline_io::{Rows, Table};

use super::columns::{Owners, add_events, id_of};
use crate::Config;
use crate::frame::{Kind, Origin};
use crate::pipeline::CaloClusters;
use crate::stored;

/// A column's name, unit and meaning, and its value.
type Column<T> = ([&'static str; 3], fn(&T) -> f32);

/// In these, E is a cell's energy times its weight.
#[rustfmt::skip]
const KINEMATICS: &[Column<Cluster>] = &[
    (["energy", "GeV", "sum of the cells' energy times weight, E"], |c| c.energy),
    (["et", "GeV", "energy / cosh(eta)"], |c| c.et),
    (["eta", "", "mean pseudorapidity, weighted by |E|"], |c| c.eta),
    (["phi", "rad", "mean azimuth, weighted by |E|"], |c| c.phi),
    (["significance", "", "energy over the cells' noise in quadrature"], |c| c.significance),
    (["cell_significance", "", "the E / noise of the largest size"], |c| c.cell_significance),
    (["eng_pos", "GeV", "sum of the positive E; if it is 0, so are the shape's moments"], |c| c.eng_pos),
];
#[rustfmt::skip]
const SHAPE: &[Column<Shape>] = &[
    (["first_eta", "", "mean pseudorapidity, weighted by positive E like the moments that follow"], |s| s.first_eta),
    (["first_phi", "rad", "mean azimuth"], |s| s.first_phi),
    (["center_x", "cm", "mean position"], |s| s.center[0]),
    (["center_y", "cm", "mean position"], |s| s.center[1]),
    (["center_z", "cm", "mean position"], |s| s.center[2]),
    (["center_mag", "cm", "its distance from the origin"], |s| s.center_mag),
    (["delta_phi", "rad", "azimuth of the centre less that of the nearest principal axis"], |s| s.delta_phi),
    (["delta_theta", "rad", "the same in polar angle"], |s| s.delta_theta),
    (["delta_alpha", "rad", "angle between the centre's direction and that axis"], |s| s.delta_alpha),
    (["second_r", "cm^2", "mean square distance from the cluster's axis"], |s| s.second_r),
    (["second_lambda", "cm^2", "mean square distance from the centre along the axis"], |s| s.second_lambda),
    (["lateral", "", "share of second_r that is not from the two hottest cells"], |s| s.lateral),
    (["longitudinal", "", "the same of second_lambda"], |s| s.longitudinal),
    (["eng_frac_max", "", "share of the energy in the hottest cell"], |s| s.eng_frac_max),
    (["eng_frac_core", "", "share of the energy in each layer's hottest cell, summed"], |s| s.eng_frac_core),
    (["ptd", "", "sqrt(sum of E^2) / sum of E"], |s| s.ptd),
    (["mass", "GeV", "invariant mass of the cells, each taken as massless"], |s| s.mass),
];

/// A moment that the input or the settings give no basis for has no column.
pub(super) fn clusters<'a>(origin: &'a Origin, config: &Config, found: &'a CaloClusters) -> Table<'a> {
    let rows = &Rows::new(found.parts.iter().map(|part| &*part.clusters));
    let mut table = Table::new(stored::CALO_CLUSTERS, rows.count());
    table.row_number("cluster_id", "the cluster; those of an event come by falling et");
    add_events(&mut table, origin, rows, |cluster| cluster.event);
    KINEMATICS.iter().for_each(|&(about, value)| table.field(about, rows, value));
    table.field(["cell_sig_layer", "", "layer of the most significant cell"], rows, |c| {
        c.cell_sig_layer as i32
    });
    table.field(["cells", "", "its cells, shared ones too"], rows, |c| c.cells as i32);
    let about = ["seed_cell_id", "", "its local maximum, or else its most significant seed"];
    table.field(about, rows, |c| id_of(origin.cell_ids.as_deref(), c.anchor as usize));
    SHAPE.iter().for_each(|&(about, value)| table.field(about, rows, move |c| value(&c.shape)));

    let has = |kind, column| origin.table(kind).is_some_and(|table| table.source.has(column));
    let (has_times, has_volumes) = (has(Kind::Cells, "time"), found.layout.has_volumes());
    #[rustfmt::skip]
    let optional: [(bool, Column<Cluster>); 7] = [
        (found.layout.has_front(), (["center_lambda", "cm", "depth of the centre along the axis"], |c| c.shape.center_lambda)),
        (has_volumes, (["first_eng_dens", "GeV/cm^3", "mean E / volume"], |c| c.shape.first_eng_dens)),
        (has_volumes, (["second_eng_dens", "GeV^2/cm^6", "mean of its square"], |c| c.shape.second_eng_dens)),
        (!config.calo.em_layers.is_empty(), (["eng_frac_em", "", "share of the energy in calo.em_layers"], |c| c.shape.eng_frac_em)),
        (config.calo.isolation, (["isolation", "", "share of the bordering cells that are in no cluster"], |c| c.isolation)),
        (has_times, (["time", "us", "mean time, weighted by E^2; 0 if no cell has one"], |c| c.time)),
        (has_times, (["second_time", "us^2", "variance of the time"], |c| c.second_time)),
    ];
    for (_, (about, value)) in optional.into_iter().filter(|&(is_known, _)| is_known) {
        table.field(about, rows, value);
    }
    if has(Kind::CellGeometry, "bad") {
        table.field(["bad_cells", "", "its cells that are marked bad"], rows, |c| c.bad_cells as i32);
    }
    table
}

pub(super) fn members<'a>(origin: &'a Origin, found: &'a CaloClusters) -> Table<'a> {
    let clusters =
        || found.parts.iter().flat_map(|part| part.clusters.iter().map(move |cluster| (part, cluster)));
    let rows = &Rows::<Share>::new(clusters().map(|(part, cluster)| part.shares_of(cluster)));
    let owners = Owners::new(clusters().map(|(_, cluster)| (cluster.cells, cluster.event)));
    let mut table = Table::new(stored::CALO_CLUSTER_CELLS, rows.count());
    owners.add_ids(&mut table, ["cluster_id", "", "the cluster"], None);
    table.field(["cell_id", "", "one of its cells"], rows, |share| {
        id_of(origin.cell_ids.as_deref(), share.cell as usize)
    });
    table.field(["weight", "", "the part of the cell's energy that is this cluster's"], rows, |share| {
        share.weight
    });
    owners.add_events(&mut table, origin);
    table
}
