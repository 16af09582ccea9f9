//! What cannot be used is refused with its cause.

use driftline_onnx::Model;
use driftline_stress::{Fuzz, times};

use crate::evaluate::evaluate;
use crate::fixture;

fn bytes_of(name: &str) -> Vec<u8> {
    std::fs::read(fixture(&format!("{name}.onnx"))).unwrap()
}

fn edited(name: &str, old: &[u8], new: &[u8]) -> Vec<u8> {
    let mut bytes = bytes_of(name);
    let start = bytes.windows(old.len()).position(|window| window == old).unwrap();
    bytes[start..start + old.len()].copy_from_slice(new);
    bytes
}

#[track_caller]
fn assert_refused(bytes: &[u8], cause: &str) {
    let message = Model::parse(bytes).unwrap_err().to_string();
    assert!(message.contains(cause), "{message}");
}

/// A field of a protocol buffer that holds bytes or a message.
fn field(number: u8, body: &[u8]) -> Vec<u8> {
    let mut bytes = vec![number << 3 | 2];
    prost::encode_length_delimiter(body.len(), &mut bytes).unwrap();
    [&bytes, body].concat()
}

fn integer(number: u8, value: usize) -> Vec<u8> {
    let mut bytes = vec![number << 3];
    prost::encode_length_delimiter(value, &mut bytes).unwrap();
    bytes
}

/// Applies an operator `count` times to an input of a given shape.
fn chain(shape: &[usize], operator: &str, attributes: &[u8], count: usize) -> Vec<u8> {
    let name = |number, index: usize| field(number, index.to_string().as_bytes());
    let node =
        |index| [name(1, index), name(2, index + 1), field(4, operator.as_bytes()), attributes.to_vec()];
    let nodes = (0..count).flat_map(|index| field(1, &node(index).concat())).collect();
    let axes: Vec<_> = shape.iter().flat_map(|&length| field(1, &integer(1, length))).collect();
    let input = [name(1, 0), field(2, &field(1, &[integer(1, 1), field(2, &axes)].concat()))].concat();
    field(7, &[nodes, field(11, &input), field(12, &name(1, count))].concat())
}

#[test]
fn other_files_are_named() {
    assert_refused(b"", "empty");
    assert_refused(b"weights = [1, 2]\n", "not an ONNX file but text");
    assert_refused(b"PK\x03\x04\0\0\x08\x08", "zip archive");
    assert_refused(b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull");
    assert_refused(&bytes_of("torch-classifier")[..3000], "cut short");
}

#[test]
fn all_unsupported_operators_are_named() {
    for part in ["HardSwish (node `", "LayerNormalization (node `", "the supported ones are Add, "] {
        assert_refused(&bytes_of("torch-unsupported"), part);
    }
}

#[test]
fn unsupported_attributes_are_named() {
    let rounds_up = edited("torch-convolutional", b"ceil_mode\x18\x00", b"ceil_mode\x18\x01");
    assert_refused(&rounds_up, "MaxPool node `node_max_pool3d`: `ceil_mode` = 1 is not supported");
    assert_refused(&edited("torch-classifier", b"transB", b"transC"), "attribute `transC`");
    assert_refused(&chain(&[1, 3], "Softmax", &[], 1), "only two classes");
}

#[test]
fn weights_must_be_finite() {
    let weight = Model::parse(&bytes_of("torch-classifier")).unwrap().network.layers[0].weights[9];
    let bytes = edited("torch-classifier", &weight.to_le_bytes(), &f32::NAN.to_le_bytes());
    assert_refused(&bytes, "tensor `0.weight`: a weight is not finite");
}

#[test]
fn limits_are_named() {
    assert_refused(&vec![0; (64 << 20) + 1], "67108864 bytes in a file");
    assert_refused(&field(7, &field(1, &[]).repeat(200_000)), "nodes, names and attributes");
    assert_refused(&chain(&[1, 1 << 40, 1 << 40], "Relu", &[], 1), "1048576 values");
    assert_eq!(Model::parse(&chain(&[1, 2], "Tanh", &[], 1024)).unwrap().network.layers.len(), 1024);
    assert_refused(&chain(&[1, 2], "Tanh", &[], 1025), "1024 layers");
    assert_refused(&chain(&[1, 512], "Tanh", &[], 17), "4194304 weights");
    assert_refused(&chain(&[1, 1 << 20], "Tanh", &[], 1000), "bytes of tensors");
    let window = [field(1, b"kernel_shape"), integer(8, 5000), vec![0xa0, 1, 7]].concat();
    assert_refused(&chain(&[1, 1, 10_000], "MaxPool", &field(5, &window), 1), "4194304 taps");
}

#[test]
fn external_data_must_lie_whole_in_the_folder() {
    const DATA: &str = "torch-external-data.onnx.data";
    assert_refused(&bytes_of("torch-external-data"), "only when the model is read from a file");
    let folder = tempfile::tempdir().unwrap();
    let assert_refused = |bytes: Vec<u8>, cause| {
        let file = folder.path().join("model.onnx");
        std::fs::write(&file, bytes).unwrap();
        let message = Model::read(&file).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    };
    assert_refused(bytes_of("torch-external-data"), DATA);
    for outside in [b"../ch-external-data.onnx", b"/orch-external-data.onnx"] {
        assert_refused(
            edited("torch-external-data", b"torch-external-data.onnx", outside),
            "not a path inside",
        );
    }
    let data = folder.path().join(DATA);
    std::fs::write(&data, [0; 100]).unwrap();
    assert_refused(bytes_of("torch-external-data"), "cut short");
    #[cfg(unix)]
    {
        std::fs::remove_file(&data).unwrap();
        std::os::unix::fs::symlink(fixture(DATA), &data).unwrap();
        assert_refused(bytes_of("torch-external-data"), "links to a file that is not inside");
    }
}

#[test]
fn damaged_files_are_refused_or_give_sound_networks() {
    let mut fuzz = Fuzz::new(1);
    for name in [
        "rare-attributes",
        "sklearn-classifier",
        "torch-convolutional",
        "torch-convolutional-legacy",
        "torch-residual",
        "torch-two-heads",
    ] {
        let whole = bytes_of(name);
        let mut refused = 0;
        for round in 0..times(2000) {
            let mut bytes = whole.clone();
            for _ in 0..=fuzz.below(2) {
                let place = fuzz.below(bytes.len());
                match round % 8 {
                    0 => bytes.truncate(place + 1),
                    1..4 => bytes[place] ^= 1 << fuzz.below(8),
                    4 => bytes = fuzz.damaged(&bytes),
                    _ => bytes[place] = fuzz.below(10) as u8,
                }
            }
            match Model::parse(&bytes) {
                Ok(model) => {
                    assert_eq!(evaluate(&model.network, 0).len() as u32, model.output_widths.iter().sum())
                }
                Err(_) => refused += 1,
            }
        }
        assert!((times(250)..times(2000)).contains(&refused), "{name}: {refused}");
    }
}
