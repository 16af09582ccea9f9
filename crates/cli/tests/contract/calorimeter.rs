//! Calorimeter cells, in a detector file's layers or with tables of their own.

use serde_json::json;

use crate::support::{Scratch, count, csv, warns};

const PLANES: &str = "[calorimeter]
layers = [
    { z = 300, thickness = 12, x = [-60, 60], y = [-60, 60], cells = [60, 60], noise = 0.01 },
    { z = 330, thickness = 48, x = [-60, 60], y = [-60, 60], cells = [25, 25], noise = 0.02 },
]";
/// Five cells in a row, whose ids are not their places.
const GEOMETRY: &str = "cell_id,layer,x,y,z,noise\n50,0,100,4,0,0.1\n10,0,100,0,0,0.1\n30,0,100,2,0,0.1\n20,0,100,1,0,0.1\n40,0,100,3,0,0.1\n";
const NEIGHBOURS: &str = "cell_id,neighbour_id\n10,20\n20,10\n20,30\n30,20\n30,40\n40,30\n40,50\n50,40\n";

fn with_tables(cells: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("in/calo_geometry.csv", GEOMETRY);
    scratch.write("in/calo_neighbours.csv", NEIGHBOURS);
    scratch.write("in/calo_cells.csv", cells);
    scratch
}

#[test]
fn tables_need_no_detector_and_cells_may_be_absent_or_repeated() {
    let scratch = with_tables(
        "event,cell_id,energy\n8,50,0.5\n3,30,0.1\n3,10,1\n3,20,0.25\n8,50,0.5\n8,30,0.1\n5,10,0\n",
    );
    let summary = scratch.run("in");
    assert!(warns(&summary, "1 calorimeter rows repeated a cell") && summary["events"] == 3, "{summary}");
    let members =
        scratch.rows("out/calo_cluster_cells.parquet", &["event", "cluster_id", "cell_id", "weight"]);
    assert_eq!(
        members,
        [[3.0, 0.0, 10.0, 1.0], [3.0, 0.0, 20.0, 1.0], [3.0, 0.0, 30.0, 1.0], [8.0, 1.0, 50.0, 1.0]]
    );
    let clusters = scratch.rows("out/calo_clusters.parquet", &["event", "energy", "seed_cell_id"]);
    assert_eq!(clusters, [[3.0, 1.35f32.into(), 10.0], [8.0, 1.0, 50.0]]);
    assert!(!scratch.has_column("out/calo_clusters.parquet", "time"));

    scratch.write("in/calo_neighbours.csv", "cell_id,neighbour_id\n20,10\n30,20\n");
    let summary = scratch.run("in");
    assert!(warns(&summary, "2 pairs in one direction only") && count(&summary, "calo_cluster_cells") == 2);
    scratch.write("in/calo_cells.csv", "cell_id,energy\n");
    assert_eq!(count(&scratch.run("in"), "calo_clusters"), 0);
}

#[test]
fn times_in_another_unit_are_noticed() {
    let scratch = with_tables("cell_id,energy,time\n10,1,3.5\n30,1,-2\n50,1,\n");
    assert_eq!(count(&scratch.run("in"), "calo_clusters"), 3);
    let summary = scratch.run("in --set calo.time_cut=true");
    assert!(count(&summary, "calo_clusters") == 1 && warns(&summary, "2 calorimeter cells were too far"));
}

#[test]
fn a_bad_cell_needs_no_noise() {
    let scratch = with_tables("cell_id,energy\n10,1\n20,2\n");
    scratch.write(
        "in/calo_geometry.csv",
        "cell_id,layer,x,y,z,noise,bad\n10,0,100,0,0,0.125,False\n20,0,100,1,0,0,True\n",
    );
    scratch.write("in/calo_neighbours.csv", "cell_id,neighbour_id\n10,20\n20,10\n");
    scratch.run("in");
    let columns = ["cells", "bad_cells", "significance", "cell_significance"];
    assert_eq!(scratch.rows("out/calo_clusters.parquet", &columns), [[2.0, 1.0, 24.0, 8.0]]);
}

#[test]
fn tables_and_settings_of_no_use_get_warnings() {
    let scratch = with_tables("cell_id,energy\n10,1\n");
    assert_eq!(scratch.run("in --set calo.em_layers=[0]")["warnings"], json!([]));
    let summary =
        scratch.run("in --set calo.time_cut=true --set calo.em_layers=[0,3] --set calo.secondary_layers=[1]");
    for warning in ["time_cut does nothing", "em_layers names [3], but", "secondary_layers names [1], but"] {
        assert!(warns(&summary, warning), "{summary}");
    }
    for (pairs, warning) in
        [("", "gives no cell a neighbour"), ("10,20\n20,30\n", "2 pairs in one direction")]
    {
        scratch.write("in/calo_neighbours.csv", format!("cell_id,neighbour_id\n{pairs}{pairs}"));
        assert!(warns(&scratch.run("in"), warning), "{warning}");
    }
    scratch.write("in/calo_neighbours.csv", "cell_id,neighbor_id\n10,20\n");
    scratch.fail("run in -o out", "`neighbour_id` is missing");
}

#[test]
fn layers_that_no_cluster_passes_between_get_warnings() {
    let scratch = Scratch::new();
    scratch.write("in/calo_cells.csv", "cell_id,energy\n0,1\n");
    let run = |planes: &[i32], other: &str| {
        let plane = |z| format!("{{ z = {z}, x = [0, 4], y = [0, 4], cells = [1, 1], noise = 0.1 }},");
        let planes = String::from_iter(planes.iter().map(plane));
        scratch.write("mine.toml", format!("[calorimeter]\nlayers = [{planes}{other}]"));
        scratch.run("in --detector mine.toml")
    };
    assert_eq!(run(&[300, 330, -300, -330], "")["warnings"], json!([]));
    assert!(warns(&run(&[-90, -30, 30], ""), "layers.1 and calorimeter.layers.2 are taken as opposite"));
    let barrel = "{ radius = 99, eta = [0, 1], cells = [2, 2], noise = 0.1 }";
    assert!(warns(&run(&[300], barrel), "no cluster passes between the two kinds"));
}

#[test]
fn energies_in_mev_are_noticed() {
    let scratch = Scratch::new();
    let suspects_mev = |noise: &str, unit: f64, cells: u32| {
        scratch.write("planes.toml", PLANES.replace("0.01", noise));
        let row = |cell: u32| vec![cell.into(), unit * 0.004 * (f64::from(cell % 9) - 4.0)];
        scratch.write("in/calo_cells.csv", csv(&["cell_id", "energy"], &Vec::from_iter((0..cells).map(row))));
        warns(&scratch.run("in --detector planes.toml"), "not MeV")
    };
    assert!(!suspects_mev("0.01", 1.0, 900) && !suspects_mev("0.01", 1e3, 9));
    assert!(suspects_mev("0.01", 1e3, 900) && suspects_mev("10", 1e3, 900) && suspects_mev("0.01", 1e6, 9));
}

#[test]
fn bad_tables_are_refused() {
    let geometry = |line: &str| ("calo_geometry", format!("{GEOMETRY}{line}\n"));
    let cells = |line: &str| ("calo_cells", format!("cell_id,energy,time\n{line}\n"));
    for ((table, text), message) in [
        (cells("11,1,0"), "line 2, column `cell_id`: 11 is no cell of calo_geometry"),
        (cells("10,nan,0"), "line 2, column `energy`: NaN is not a finite number"),
        (cells("10,1,inf"), "line 2, column `time`: inf is no time"),
        (geometry("60,0,1,1,1,0"), "line 7, column `noise`: 0 is no noise"),
        (geometry("60,-1,1,1,1,1"), "line 7, column `layer`: -1 is outside"),
        (geometry("10,0,1,1,1,1"), "line 7, column `cell_id`: 10 is also the id of line 3"),
        (("calo_neighbours", format!("{NEIGHBOURS}10,9\n")), "line 10, column `neighbour_id`: 9 is no cell"),
    ] {
        let scratch = with_tables("cell_id,energy\n10,1\n");
        scratch.write(&format!("in/{table}.csv"), text);
        scratch.fail("run in -o out", &format!("{table}.csv, {message}"));
    }
    let scratch = Scratch::new();
    scratch.write("in/calo_cells.csv", "cell_id,energy\n190848,1\n");
    scratch.fail("run in -o out", "there is no calo_geometry");
    scratch.fail("run in/calo_cells.csv -o out --detector atlas-calo", "190848 is outside the cells");
    scratch.write("in/calo_geometry.csv", GEOMETRY);
    scratch.fail("run in -o out", "needs calo_neighbours");
}

#[test]
fn simulated_photons_are_found_with_their_energy() {
    let scratch = Scratch::new();
    scratch.write("planes.toml", PLANES);
    scratch.succeed("simulate -o frame --detector planes.toml --collisions 30");
    let summary = scratch.run("frame");
    let clusters = scratch.rows("out/calo_clusters.parquet", &["event", "center_x", "center_y", "energy"]);
    let mut photons = scratch.rows("frame/calo_particles.parquet", &["event", "x", "y", "deposited", "pdg"]);
    photons.retain(|photon| photon[4] == 22.0);
    let is_found = |photon: &&Vec<f64>| {
        let is_near = |c: &&Vec<f64>| c[0] == photon[0] && (c[1] - photon[1]).hypot(c[2] - photon[2]) < 2.0;
        clusters.iter().filter(is_near).any(|cluster| (cluster[3] / photon[3] - 1.0).abs() < 0.2)
    };
    let found = photons.iter().filter(is_found).count();
    assert!(photons.len() > 30 && 10 * found >= 8 * photons.len(), "{found} of {}", photons.len());

    scratch.succeed("batch frame -o all");
    assert_eq!(scratch.json("all/frame/summary.json")["checksum"], summary["checksum"]);
    assert!(scratch.succeed("bench frame --repeat 1").contains("calo_splitting"));
    assert!(count(&scratch.run("frame --set calo.split=false"), "calo_clusters") < clusters.len() as u64);
}

#[test]
fn the_preset_has_busy_events() {
    let scratch = Scratch::new();
    scratch.succeed("simulate -o frame --detector atlas-calo --collisions 1");
    let summary = scratch.run("frame");
    assert!(
        summary["input_rows"] == 190_848 && (800..1300).contains(&count(&summary, "calo_clusters")),
        "{summary}"
    );
    assert_eq!(summary["warnings"], json!([]));
}

#[test]
fn a_calorimeter_changes_no_other_result() {
    let scratch = Scratch::with_frame("--points");
    let alone = scratch.run("frame");
    for (table, text) in
        [("geometry", GEOMETRY), ("neighbours", NEIGHBOURS), ("cells", "event,cell_id,energy\n1,10,1\n")]
    {
        scratch.write(&format!("frame/calo_{table}.csv"), text);
    }
    let both = scratch.run("frame");
    assert_eq!((count(&both, "calo_clusters"), count(&both, "tpc_tracks")), (1, count(&alone, "tpc_tracks")));
    assert_eq!(scratch.run("frame --steps tpc")["checksum"], alone["checksum"]);
    assert_eq!(scratch.run("frame --steps calo")["counts"].as_object().unwrap().len(), 2);
}
