#!/usr/bin/env python3
"""Makes the ONNX files in crates/onnx/tests/models, and stores beside each what onnxruntime computes with it.

Needs torch, onnx, onnxscript, onnxruntime, skl2onnx and scikit-learn (skl2onnx 1.20 cannot import its 1.10).
"""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import skl2onnx
import torch
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from torch import Tensor, nn

FOLDER = Path(__file__).resolve().parent.parent / "crates/onnx/tests/models"
INPUTS = 346
SAMPLES = 4


class TwoHeads(nn.Module):
    """Normalises its input, and scales one head."""

    def __init__(self) -> None:
        super().__init__()
        self.mean, self.spread = torch.rand(INPUTS), torch.rand(INPUTS) + 0.5
        self.trunk = nn.Sequential(nn.Linear(INPUTS, 4), nn.LeakyReLU(0.1), nn.BatchNorm1d(4))
        self.logit, self.fit = nn.Linear(4, 1), nn.Sequential(nn.Linear(4, 6), nn.ELU(0.7), nn.Linear(6, 5))

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        shared = self.trunk((x.view(x.size(0), -1) - self.mean) / self.spread)
        return self.logit(shared).sigmoid().squeeze(1), 1 - self.fit(shared) * torch.arange(1.0, 6.0)


class Convolutional(nn.Module):
    """Convolves the window, and then adds the three other inputs."""

    def __init__(self) -> None:
        super().__init__()
        self.window = nn.Sequential(
            *(nn.Conv3d(1, 2, 3, padding=1), nn.BatchNorm3d(2), nn.ReLU(), nn.MaxPool3d(3, 2, 1)),
            *(nn.Conv3d(2, 4, (1, 2, 3), padding=(0, 1, 1), dilation=(1, 2, 1), groups=2), nn.Tanh()),
            *(nn.BatchNorm3d(4), nn.AvgPool3d(2, 2, (0, 1, 0))),
        )
        self.head = nn.Sequential(nn.Linear(48 + 3, 6), nn.ReLU(), nn.Linear(6, 5))

    def forward(self, x: Tensor) -> Tensor:
        window = self.window(x[:, :343].reshape(-1, 1, 7, 7, 7))
        return self.head(torch.cat([window.view(window.size(0), -1), x[:, 343:]], 1))


class Residual(nn.Module):
    """Reads tensors twice, and picks them apart."""

    def __init__(self) -> None:
        super().__init__()
        self.first, self.second, self.last = nn.Linear(INPUTS, 4), nn.Linear(4, 4), nn.Linear(2, 3, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        x = self.first(x)
        x = (x + self.second(x.relu())).tanh()
        left, right = (x + x.sigmoid()).split(2, 1)
        grid = self.last(torch.stack([right, left], 1).transpose(1, 2)).flatten(1)
        return torch.cat(
            [grid.index_select(1, torch.tensor([5, 0, 3])), nn.functional.softplus(grid[:, 1::3]), left * 2], 1
        )


def perceptron(outputs: int, inputs: int = INPUTS) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, 4), nn.ReLU(), nn.Linear(4, 8), nn.ReLU(), nn.Linear(8, outputs))


def samples(inputs: int) -> Any:
    """The Rust tests have the same formula."""
    return (np.arange(SAMPLES * inputs).reshape(SAMPLES, inputs) ** 2 % 61 - 20) / 32


def save(name: str, model: onnx.ModelProto, external: bool = False) -> None:
    graph = model.graph
    # Exporters leave stack traces in these.
    for part in [graph, *graph.node, *graph.input, *graph.output, *graph.initializer]:
        part.ClearField("doc_string")
        part.ClearField("metadata_props")
    graph.ClearField("value_info")
    graph.name = name
    data = f"{name}.onnx.data"
    (FOLDER / data).unlink(missing_ok=True)
    onnx.save(model, FOLDER / f"{name}.onnx", save_as_external_data=external, location=data, size_threshold=100)


def run(name: str, inputs: int = INPUTS, dtype: Any = np.float32) -> list[list[Any]]:
    session = onnxruntime.InferenceSession(FOLDER / f"{name}.onnx")
    (port,) = session.get_inputs()
    batch = port.shape[0] if isinstance(port.shape[0], int) else 1
    results = [session.run(None, {port.name: np.tile(row, (batch, 1)).astype(dtype)}) for row in samples(inputs)]
    return [[part[: len(part) // batch] for part in result] for result in results]


def expect(name: str, rows: list[list[Any]]) -> None:
    np.savetxt(FOLDER / f"{name}.txt", [np.concatenate([np.ravel(part) for part in row]) for row in rows], "%.7g")


def logit(probability: Any) -> Any:
    return np.log(np.float64(probability) / (1 - np.float64(probability)))


def export(net: nn.Module, dynamo: bool, inputs: int = INPUTS, batch: int | None = None) -> onnx.ModelProto:
    with torch.no_grad():
        for layer in net.modules():
            if isinstance(layer, nn.BatchNorm1d | nn.BatchNorm3d):
                for values in (layer.weight, layer.bias, layer.running_mean, layer.running_var):
                    assert values is not None
                    values.uniform_(0.3, 1.5)
            elif isinstance(layer, nn.Linear | nn.Conv3d):
                # Wide enough for the outputs to depend on the inputs.
                layer.weight.mul_(2)
    example = torch.zeros(batch or 2, inputs, dtype=next(net.parameters()).dtype)
    options: dict[str, Any] = {}
    if batch is None:
        options = {"dynamic_shapes": ({0: "batch"},)} if dynamo else {"dynamic_axes": {"input": {0: "batch"}}}
    file = FOLDER / "export.onnx"
    torch.onnx.export(
        net.eval(), (example,), file, input_names=["input"], dynamo=dynamo, external_data=False, **options
    )
    model = onnx.load(file)
    file.unlink()
    return model


def from_torch() -> None:
    torch.manual_seed(1)
    regressor = nn.Sequential(
        *(nn.BatchNorm1d(INPUTS), nn.Linear(INPUTS, 4), nn.BatchNorm1d(4), nn.Tanh(), nn.BatchNorm1d(4)),
        *(nn.Dropout(), nn.Linear(4, 5)),
    )
    for name, model in {
        "torch-classifier": export(perceptron(1), dynamo=True),
        "torch-regressor": export(regressor, dynamo=False, batch=1),
        "torch-convolutional": export(Convolutional(), dynamo=True),
        "torch-convolutional-legacy": export(Convolutional(), dynamo=False),
        "torch-convolutional-fixed-batch": export(Convolutional(), dynamo=True, batch=3),
        "torch-residual": export(Residual(), dynamo=True),
        "torch-external-data": export(perceptron(7), dynamo=True),
    }.items():
        save(name, model, external=name == "torch-external-data")
        expect(name, run(name))

    save("torch-two-heads", export(TwoHeads(), dynamo=False))
    expect("torch-two-heads", [[logit(chance), fit] for chance, fit in run("torch-two-heads")])
    save("torch-softmax", export(perceptron(2).append(nn.Softmax(1)), dynamo=True))
    expect("torch-softmax", [[logit(chances[0, 1])] for (chances,) in run("torch-softmax")])
    save("torch-half", export(perceptron(5).half(), dynamo=True))
    expect("torch-half", run("torch-half", dtype=np.float16))

    small = export(perceptron(1, 78), dynamo=True, inputs=78)
    onnx.helper.set_model_props(small, {"window": "3,5,5"})
    save("torch-small-window", small)
    expect("torch-small-window", run("torch-small-window", 78))
    save("torch-unsupported", export(nn.Sequential(nn.Linear(INPUTS, 2), nn.LayerNorm(2), nn.Hardswish()), dynamo=True))


def from_sklearn() -> None:
    random = np.random.default_rng(1)
    x = random.normal(0.3, 0.6, (64, INPUTS))
    options = {"hidden_layer_sizes": (3, 6), "max_iter": 20, "random_state": 1}

    classifier = make_pipeline(StandardScaler(), MLPClassifier(**options)).fit(x, (x[:, 0] > 0.3).astype(int))
    for name, zipmap in {"sklearn-classifier": True, "sklearn-classifier-no-zipmap": False}.items():
        save(name, skl2onnx.to_onnx(classifier, x[:1].astype(np.float32), options={"zipmap": zipmap}))
        expect(name, [[logit(chances[0][1])] for _, chances in run(name)])

    regressor = MLPRegressor(**options).fit(x, x[:, :5])
    save("sklearn-regressor", skl2onnx.to_onnx(regressor, x[:1].astype(np.float32)))
    expect("sklearn-regressor", run("sklearn-regressor"))
    save("sklearn-double", skl2onnx.to_onnx(make_pipeline(classifier[0], regressor), x[:1]))
    expect("sklearn-double", run("sklearn-double", dtype=np.float64))


def by_hand() -> None:
    """Has the attributes that the exporters seldom write."""
    model = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["": 17]>
        rare (float[N, 346] x) => (float[N, 5] y)
        <int64[1] start = {-2}, int64[1] end = {-400}, int64[1] axis = {-1}, int64[1] step = {-3},
         int64[4] shape = {0, 1, 5, -1}, int64[3] line = {0, 2, -1}, int64[2] sizes = {3, 9}, float shift = {2}> {
            backwards = Slice(x, start, end, axis, step)
            grid = Reshape(backwards, shape)
            negative = Sub(grid, shift)
            largest = MaxPool<kernel_shape = [2, 2], strides = [1, 2], pads = [1, 0, 0, 1]>(negative)
            lower = Conv<auto_pad = "SAME_LOWER", strides = [2, 2]>(largest, square)
            uneven = Mul(lower, gains)
            bent = LeakyRelu(uneven)
            flat = Reshape(bent, line)
            upper = Conv<auto_pad = "SAME_UPPER">(flat, bar)
            mean = AveragePool<kernel_shape = [4], strides = [3], pads = [2, 1]>(upper)
            features = Flatten(mean)
            few, many = Split<axis = 1>(features, sizes)
            product = MatMul(many, mixer)
            difference = Sub(few, product)
            y = Gemm<alpha = 0.5, beta = 2.0>(difference, matrix, bias)
        }""")
    random = np.random.default_rng(2)
    shapes = {"square": (2, 1, 2, 3), "gains": (6,), "bar": (2, 2, 2), "mixer": (9, 3), "matrix": (3, 5), "bias": (5,)}
    for name, shape in shapes.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(random.normal(size=shape).astype("f4"), name))
    save("rare-attributes", model)
    expect("rare-attributes", run("rare-attributes"))


def steep() -> None:
    """Standardises an input that hardly varies, and leads its other outputs with a chance."""
    model = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["": 17]>
        steep (float[N, 61] x) => (float[N, 6] y) {
            centred = Sub(x, means)
            scaled = Mul(centred, scales)
            sum = MatMul(scaled, first)
            chance = Sigmoid(sum)
            bent = Tanh(scaled)
            shape = MatMul(bent, others)
            y = Concat<axis = 1>(chance, shape)
        }""")
    random = np.random.default_rng(3)
    means, scales = np.zeros(61), np.ones(61)
    means[30], scales[30] = samples(61)[0].flat[30], 6.4e7
    weights = {"first": random.normal(0, 0.2, (61, 1)), "others": random.normal(0, 0.2, (61, 5))}
    for name, values in {"means": means, "scales": scales, **weights}.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(values.astype("f4"), name))
    save("steep", model)
    expect("steep", [[logit(y[0, 0]), y[0, 1:]] for (y,) in run("steep", 61)])


if __name__ == "__main__":
    by_hand()
    steep()
    from_sklearn()
    from_torch()
