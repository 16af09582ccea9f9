//! A calorimeter's cells and clusters in a report.

use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array, RecordBatch};
use driftline_detector::{CaloLayer, Detector};
use driftline_io::Tables;
use driftline_report::{Cuts, Report, Sources};
use serde_json::{Value, json};

fn insert<const N: usize>(tables: &mut Tables, name: &str, columns: [&str; N], rows: &[[f64; N]]) {
    let column =
        |at: usize| Arc::new(Float64Array::from_iter_values(rows.iter().map(|row| row[at]))) as ArrayRef;
    let columns = columns.into_iter().enumerate().map(|(at, name)| (name, column(at)));
    tables.insert(name, vec![RecordBatch::try_from_iter(columns).unwrap()]);
}

fn report(result: &Tables, frame: Option<&Tables>, detector: Option<&Detector>) -> Value {
    let sources =
        Sources { result, frame, truth: None, cuts: Cuts::default(), detector, summary: Value::Null };
    serde_json::from_str(&Report::new(sources).unwrap().json()).unwrap()
}

#[test]
fn towers_sum_the_cells_of_the_first_events() {
    let (mut result, mut frame) = (Tables::default(), Tables::default());
    let events = (0..30).map(f64::from);
    let clusters = Vec::from_iter(events.clone().map(|event| [event, 5.0, 0.0, 0.0]));
    insert(&mut result, "calo_clusters", ["event", "energy", "eta", "phi"], &clusters);
    // Two cells behind each other, where Et is 4/5 of the energy. The third is in no geometry.
    let centres = [[7.0, 40.0, 0.1, 30.0], [9.0, 80.0, 0.2, 60.0]];
    insert(&mut frame, "calo_geometry", ["cell_id", "x", "y", "z"], &centres);
    let cells = events.flat_map(|event| [[event, 7.0, 5.0], [event, 9.0, 5.0 * event], [event, 8.0, 1.0]]);
    insert(&mut frame, "calo_cells", ["event", "cell_id", "energy"], &Vec::from_iter(cells));

    let whole = report(&result, Some(&frame), None);
    let calo = &whole["figures"]["calo"];
    assert_eq!((&calo["count"], &calo["sampled_events"]), (&json!(30), &json!({"shown": 20, "of": 30})));
    assert_eq!(calo["events"][2]["towers"][32], json!([0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 12.0]));
    assert_eq!(calo["events"][2]["clusters"], json!([[0.0, 0.0, 5.0]]));
    assert_eq!(whole["notes"], json!(["20 cells are not in the geometry, and are not drawn."]));
    assert!(report(&result, None, None)["notes"][0].as_str().unwrap().contains("without the frame"));
}

#[test]
fn a_plane_is_drawn_in_x_and_y_with_a_bin_for_each_cell() {
    let mut detector = Detector::default();
    let (x, y) = (Some([0.0, 6.0]), Some([0.0, 4.0]));
    detector.calorimeter.layers =
        vec![CaloLayer { z: Some(100.0), x, y, cells: [3, 2], ..CaloLayer::default() }];
    let mut tables = Tables::default();
    insert(&mut tables, "calo_clusters", ["energy", "center_x", "center_y"], &[[15.0, 4.0, 2.0]]);
    let cells = Vec::from_iter((0..6).map(|id| [f64::from(id); 2]));
    insert(&mut tables, "calo_cells", ["cell_id", "energy"], &cells);
    let calo = &report(&tables, None, Some(&detector))["figures"]["calo"];
    assert_eq!(calo["x_edges"], json!([0.0, 2.0, 4.0, 6.0]));
    assert_eq!(calo["events"][0]["towers"], json!([[0.0, 2.0, 4.0], [1.0, 3.0, 5.0]]));
    assert_eq!(calo["events"][0]["clusters"], json!([[4.0, 2.0, 15.0]]));
}
