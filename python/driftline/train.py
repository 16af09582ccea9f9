"""Train a network for `clusters.network` on what `driftline windows` wrote, and export it as ONNX.

It needs torch and onnx. The same windows, options and versions give the same file.
"""

import argparse
import json
from pathlib import Path

import numpy as np
import onnx
import pyarrow.parquet as pq
import torch
from torch import nn
from torch.nn import functional

SHAPE = ["pad_offset", "time_offset", "sigma_pad", "sigma_time", "charge_ratio"]
BATCH = 1024
# Errors beyond these count linearly, so that merged signals do not spoil the lone ones. The charge's is relative.
TOLERANCES = torch.tensor([0.05, 0.05, 0.15, 0.15, 0.05])
# What it costs to lose a signal's best peak, where keeping a spare peak costs 1. A track that is long enough to be
# wanted matters most, and a signal with more peaks may live on in another.
LONG_TRACK, SHORT_TRACK, WITH_OTHER_PEAKS = 10.0, 0.5, 0.6
# Of the most rows that any particle crosses.
LONG_SHARE = 0.46


class Network(nn.Module):
    """One trunk, with the logit and perhaps the five numbers of a cluster as its heads."""

    def __init__(self, inputs: int, widths: list[int], has_regressor: bool) -> None:
        super().__init__()
        pairs = zip([inputs, *widths], widths, strict=False)
        self.trunk = nn.Sequential(*(part for pair in pairs for part in (nn.Linear(*pair), nn.ReLU())))
        self.signed = nn.Linear(widths[-1], 3 if has_regressor else 1)
        self.positive = nn.Sequential(nn.Linear(widths[-1], 3), nn.Softplus()) if has_regressor else None

    def forward(self, windows: torch.Tensor) -> torch.Tensor:
        features = self.trunk(windows)
        signed: torch.Tensor = self.signed(features)
        return signed if self.positive is None else torch.cat([signed, self.positive(features)], dim=1)


def read(folder: Path) -> tuple[torch.Tensor, torch.Tensor]:
    """The inputs; and `keep`, its weight and the true shape, which is 1 where there is none."""
    table = pq.read_table(folder / "windows.parquet")
    inputs = [table[name].to_numpy() for name in table.column_names if name.startswith("input_")]
    keep, rows, peaks = (table[name].to_numpy() for name in ("keep", "particle_rows", "peaks"))
    cost = np.where(rows >= LONG_SHARE * rows.max(), LONG_TRACK, SHORT_TRACK) * np.where(peaks > 1, WITH_OTHER_PEAKS, 1)
    shape = [np.nan_to_num(table[f"true_{name}"].to_numpy(), nan=1) for name in SHAPE]
    labels = np.stack([keep, np.where(keep, cost, 1), *shape], axis=1, dtype=np.float32)
    return torch.from_numpy(np.stack(inputs, axis=1)), torch.from_numpy(labels)


def loss_of(outputs: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    keep, weight, shape = labels[:, 0], labels[:, 1], labels[:, 2:]
    loss = functional.binary_cross_entropy_with_logits(outputs[:, 0], keep, weight)
    if outputs.shape[1] == 1:
        return loss
    errors = torch.cat([outputs[:, 1:5] - shape[:, :4], outputs[:, 5:] / shape[:, 4:] - 1], dim=1) / TOLERANCES
    misfit = functional.smooth_l1_loss(errors, torch.zeros_like(errors), reduction="none").mean(dim=1)
    return loss + 0.25 * (keep * misfit).mean()


def train(network: Network, inputs: torch.Tensor, labels: torch.Tensor, epochs: int) -> None:
    optimiser = torch.optim.AdamW(network.parameters())
    steps = max(epochs * -(-len(inputs) // BATCH), 20)  # the warm-up needs two
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.01, steps, pct_start=0.1)
    for epoch in range(1, epochs + 1):
        total = 0.0
        for batch in torch.randperm(len(inputs)).split(BATCH):
            loss = loss_of(network(inputs[batch]), labels[batch])
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
            total += loss.item() * len(batch)
        print(f"epoch {epoch}: loss {total / len(inputs):.4f}", flush=True)


def set_working_point(network: Network, inputs: torch.Tensor, share: float) -> None:
    """Shifts the logit, so that the default threshold rejects `share` of these peaks."""
    with torch.no_grad():
        logits = torch.cat([network(batch)[:, 0] for batch in inputs.split(BATCH)])
        network.signed.bias[0] -= float(np.quantile(logits.numpy(), share))


def export(network: Network, example: torch.Tensor, window: str, file: Path) -> None:
    names = {"input_names": ["windows"], "output_names": ["outputs"]}
    axes = {"windows": {0: "batch"}, "outputs": {0: "batch"}}
    torch.onnx.export(network, (example,), file, dynamo=False, dynamic_axes=axes, **names)
    model = onnx.load(file)
    onnx.helper.set_model_props(model, {"window": window})
    onnx.save(model, file)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("windows", type=Path, help="the folder that `driftline windows` wrote")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="FILE.onnx")
    parser.add_argument("--widths", type=int, nargs="+", default=[24, 24, 16], help="of the hidden layers")
    parser.add_argument("--regressor", action="store_true", help="also learn each cluster's position and shape")
    parser.add_argument("--reject", type=float, metavar="SHARE", help="of these peaks, at the default threshold")
    parser.add_argument("--epochs", type=int, default=30)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    if not (args.windows / "windows.json").is_file():
        parser.error(f"{args.windows} has no windows.json; `driftline windows` writes such a folder")
    if args.output.suffix != ".onnx" or min(args.epochs, *args.widths) < 1:
        parser.error("the output must be named .onnx, and --epochs and --widths must be at least 1")
    if not args.output.parent.is_dir():
        parser.error(f"the folder {args.output.parent} does not exist")
    if args.reject is not None and not 0 < args.reject < 1:
        parser.error("--reject must lie between 0 and 1")
    about = json.loads((args.windows / "windows.json").read_text())
    if not 0 < about["kept"] < about["windows"]:
        parser.error(f"{args.windows} must hold both peaks to keep and peaks to reject")

    torch.manual_seed(args.seed)
    torch.set_num_threads(1)  # more would change the order of sums
    inputs, labels = read(args.windows)
    network = Network(inputs.shape[1], args.widths, args.regressor)
    train(network, inputs, labels, args.epochs)
    if args.reject is not None:
        set_working_point(network, inputs, args.reject)
    export(network.eval(), inputs[:2], about["window"], args.output)


if __name__ == "__main__":
    main()
