//! The networks compute what onnxruntime does.

use driftline_network::Layer;
use driftline_onnx::Model;

use crate::evaluate::evaluate;
use crate::fixture;

fn checked(name: &str, output_widths: &[u32], tolerance: f32) -> Model {
    let model =
        Model::read(&fixture(&format!("{name}.onnx"))).unwrap_or_else(|error| panic!("{name}: {error}"));
    assert_eq!(model.output_widths, output_widths, "{name}");
    let table = std::fs::read_to_string(fixture(&format!("{name}.txt"))).unwrap();
    assert_eq!(table.lines().count(), 4);
    for (sample, line) in table.lines().enumerate() {
        let expected: Vec<f32> = line.split(' ').map(|number| number.parse().unwrap()).collect();
        let found = evaluate(&model.network, sample);
        let close =
            found.iter().zip(&expected).all(|(found, expected)| (found - expected).abs() <= tolerance);
        assert!(close && found.len() == expected.len(), "{name}: {found:?} is not {expected:?}");
    }
    model
}

#[test]
fn fully_connected_networks_are_only_their_dense_layers() {
    for (name, output_widths, layers) in [
        ("torch-classifier", &[1][..], 3),
        ("torch-softmax", &[1], 4),
        ("torch-regressor", &[5], 2),
        ("torch-two-heads", &[1, 5], 4),
        ("torch-external-data", &[7], 3),
        ("sklearn-classifier", &[1], 3),
        ("sklearn-classifier-no-zipmap", &[1], 3),
        ("sklearn-regressor", &[5], 3),
        ("sklearn-double", &[5], 3),
    ] {
        let model = checked(name, output_widths, 1e-4);
        assert_eq!(model.input_shape, [346], "{name}");
        assert_eq!(model.network.layers.len(), layers, "{name}");
        assert!(model.network.layers.iter().all(Layer::is_dense), "{name}");
    }
}

#[test]
fn f16_agrees_to_its_precision() {
    // Two steps of f16 between 1 and 2.
    let model = checked("torch-half", &[5], 2.0 / 1024.0);
    assert!(model.network.layers.iter().all(Layer::is_dense));
}

#[test]
fn convolutions_agree_from_either_exporter() {
    for name in ["torch-convolutional", "torch-convolutional-legacy", "torch-convolutional-fixed-batch"] {
        checked(name, &[5], 1e-4);
    }
}

#[test]
fn tensors_with_several_readers_agree() {
    checked("torch-residual", &[7], 1e-4);
}

#[test]
fn rare_attributes_agree() {
    checked("rare-attributes", &[5], 1e-4);
}

#[test]
fn a_huge_scale_keeps_its_precision_and_a_leading_chance_becomes_a_logit() {
    assert!(checked("steep", &[6], 1e-4).network.layers.iter().all(Layer::is_dense));
}

#[test]
fn metadata_and_other_sizes_are_read() {
    let model = checked("torch-small-window", &[1], 1e-4);
    assert_eq!((model.input_shape, model.metadata["window"].as_str()), (vec![78], "3,5,5"));
}
