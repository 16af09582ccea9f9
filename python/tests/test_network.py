import os
import subprocess
import sys
from pathlib import Path

import driftline
import numpy as np
import onnxruntime
import pyarrow.parquet as pq
import pytest

MODELS = Path(__file__).parents[2] / "crates/onnx/tests/models"
NAMES = [
    *("torch-classifier", "torch-regressor", "torch-two-heads", "torch-external-data", "torch-residual"),
    *("torch-convolutional", "sklearn-classifier-no-zipmap", "sklearn-regressor"),
]


@pytest.fixture
def both_outputs(frame, command):
    """The engine's and onnxruntime's, for windows of the frame."""

    def run(model, window="7,7,7"):
        command(
            "windows", frame.path, "-o", "w", "--count", 3000, "--window", window, f"--set=clusters.network={model}"
        )
        table = pq.read_table("w/windows.parquet").to_pandas()
        session = onnxruntime.InferenceSession(model)
        # One at a time, since a model may fix its batch.
        windows, port = table.filter(like="input_").to_numpy()[:, None], session.get_inputs()[0].name
        theirs = [np.hstack([part.ravel() for part in session.run(None, {port: one})]) for one in windows]
        return table.filter(like="output_").to_numpy().astype(float), np.array(theirs)

    return run


@pytest.mark.parametrize("name", NAMES)
def test_outputs_are_those_of_onnxruntime(name, both_outputs):
    ours, theirs = both_outputs(MODELS / f"{name}.onnx")
    if name.startswith("sklearn-classifier"):
        theirs = theirs[:, -1:]
    if name.startswith(("sklearn-classifier", "torch-two-heads")):  # they end in a Sigmoid
        ours[:, 0] = 1 / (1 + np.exp(-ours[:, 0]))
    assert theirs.std() > 1e-3
    np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-4)


def test_a_trained_network_is_repeatable_and_knows_its_window(frame, command, both_outputs):
    python = os.environ.get("DRIFTLINE_TORCH_PYTHON", sys.executable)
    if subprocess.run([python, "-c", "import onnx, torch"], capture_output=True).returncode:
        assert "torch" not in os.environ.get("DRIFTLINE_REQUIRE", "").split(",")
        pytest.skip("training needs torch and onnx")
    command("windows", frame.path, "-o", "windows", "--window", "3,5,5")
    for file in ("one.onnx", "two.onnx"):
        script = Path(driftline.__file__).with_name("train.py")
        subprocess.run([python, script, "windows", "-o", file, "--regressor", "--reject", "0.1"], check=True)
    assert Path("one.onnx").read_bytes() == Path("two.onnx").read_bytes()
    ours, theirs = both_outputs("one.onnx", "3,5,5")
    np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-4)
    rejected, keep = ours[:, 0] <= 0, pq.read_table("w/windows.parquet")["keep"].to_numpy()
    assert rejected.mean() == pytest.approx(0.1, abs=0.02)
    assert (~keep)[rejected].mean() > 3 * (~keep)[~rejected].mean()
