#!/usr/bin/env python3
"""Clusters the cells of an ATLAS event in JiveXML, and lists ATLAS's leading clusters beside the nearest of ours.

The file has no noise, geometry or neighbours. The granularity below follows its 32-bit cell ids; depths and noise are
round figures that are assumed. The forward calorimeters are left out. Needs `driftline` on the PATH.
"""

import argparse
import lzma
import math
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import pyarrow.parquet


class Grid(NamedTuple):
    layer: int
    surface: str
    first_eta: float
    width: float
    rows: int
    columns: int
    noise: float


# The liquid-argon parts are keyed by the sampling and region of their ids, the tiles by their sample.
GRIDS = {
    ("barrel", 0, 0): Grid(0, "radius = 145", 0.0, 0.025, 61, 64, 0.05),
    ("barrel", 1, 0): Grid(1, "radius = 154", 0.0, 0.025 / 8, 448, 64, 0.012),
    ("barrel", 1, 1): Grid(1, "radius = 154", 1.4, 0.025, 3, 256, 0.02),
    ("barrel", 2, 0): Grid(2, "radius = 173", 0.0, 0.025, 56, 256, 0.03),
    ("barrel", 2, 1): Grid(2, "radius = 173", 1.4, 0.075, 1, 256, 0.03),
    ("barrel", 3, 0): Grid(3, "radius = 193", 0.0, 0.05, 27, 256, 0.025),
    ("outer", 0, 0): Grid(4, "z = 367", 1.5, 0.025, 12, 64, 0.11),
    ("outer", 1, 0): Grid(5, "z = 379", 1.375, 0.05, 1, 64, 0.04),
    ("outer", 1, 1): Grid(5, "z = 379", 1.425, 0.025, 3, 64, 0.03),
    ("outer", 1, 2): Grid(5, "z = 379", 1.5, 0.025 / 8, 96, 64, 0.015),
    ("outer", 1, 3): Grid(5, "z = 379", 1.8, 0.025 / 6, 48, 64, 0.015),
    ("outer", 1, 4): Grid(5, "z = 379", 2.0, 0.025 / 4, 64, 64, 0.015),
    ("outer", 1, 5): Grid(5, "z = 379", 2.4, 0.025, 4, 64, 0.02),
    ("outer", 2, 0): Grid(6, "z = 398", 1.375, 0.05, 1, 256, 0.03),
    ("outer", 2, 1): Grid(6, "z = 398", 1.425, 0.025, 43, 256, 0.03),
    ("inner", 1, 0): Grid(6, "z = 398", 2.5, 0.1, 7, 64, 0.1),
    ("outer", 3, 0): Grid(7, "z = 419", 1.5, 0.05, 20, 256, 0.025),
    ("inner", 2, 0): Grid(7, "z = 419", 2.5, 0.1, 7, 64, 0.06),
    ("tile", 3, 0): Grid(8, "radius = 215", 1.0, 0.1, 6, 64, 0.03),
    ("tile", 0, 0): Grid(9, "radius = 245", 0.0, 0.1, 16, 64, 0.025),
    ("tile", 1, 0): Grid(10, "radius = 300", 0.0, 0.1, 15, 64, 0.025),
    ("tile", 2, 0): Grid(11, "radius = 363", -1.3, 0.2, 13, 64, 0.025),
}
for wheel, (z, noise) in enumerate([(446, 0.18), (487, 0.23), (538, 0.29), (585, 0.3)]):
    GRIDS["hec", wheel, 0] = Grid(12 + wheel, f"z = {z}", 1.5, 0.1, 10, 64, noise)
    GRIDS["hec", wheel, 1] = Grid(12 + wheel, f"z = {z}", 2.5, 0.2, 4, 32, 1.3 * noise)
# The last layer of tiles has a cell across eta = 0, so it is one grid where the others have a mirror image.
WHOLE = ("tile", 2, 0)
# A jet has many slivers between its showers, which are no match for a leading cluster. In GeV.
LEAST_ET = 2.0
SETTINGS = """[calo]
presampler_layers = [0, 4, 8]
deeper_only_layers = [0, 4]
secondary_layers = [1, 5, 9, 10, 11, 12, 13, 14, 15]
"""


def detector() -> str:
    def describe(key: tuple[str, int, int], grid: Grid) -> str:
        eta = [grid.first_eta, grid.first_eta + grid.width * grid.rows]
        shape = f"{grid.surface}\neta = {eta}\ncells = {[grid.rows, grid.columns]}\nmirror = {key != WHOLE}"
        return f"[[calorimeter.layers]]\nlayer = {grid.layer}\n{shape.lower()}\nnoise = {grid.noise}\n"

    return SETTINGS + "".join(describe(key, grid) for key, grid in GRIDS.items())


def columns(element: ElementTree.Element | None, *names: str) -> Iterator[tuple[float, ...]]:
    if element is None:
        raise SystemExit(f"the event lacks a table with the columns {', '.join(names)}")
    return zip(*(map(float, element.findtext(name, "").split()) for name in names), strict=True)


def cells(event: ElementTree.Element) -> Iterator[tuple[int, float]]:
    firsts, count = {}, 0
    for key, grid in GRIDS.items():
        firsts[key] = count
        count += grid.rows * grid.columns * (1 if key == WHOLE else 2)
    for table in ["LAr", "HEC", "TILE"]:
        for number, energy, eta, phi in columns(event.find(table), "id", "energy", "eta", "phi"):
            code = int(number)
            if table == "LAr":
                part = ["inner", "outer", "barrel", "barrel", "outer", "inner"][code >> 23 & 7]
                key, row = (part, code >> 21 & 3, code >> 18 & 7), code >> 9 & 511
            elif table == "HEC":
                key, row = ("hec", code >> 23 & 3, code >> 22 & 1), code >> 18 & 15
            else:
                key = ("tile", code >> 4 & 15, 0)
                row = int(((eta if key == WHOLE else abs(eta)) - GRIDS[key].first_eta) / GRIDS[key].width)
            grid = GRIDS[key]
            if eta < 0 and key != WHOLE:
                row = 2 * grid.rows - 1 - row
            column = int((phi + math.pi) / math.tau * grid.columns) % grid.columns
            yield firsts[key] + row * grid.columns + column, energy


def cluster(event: ElementTree.Element) -> list[dict[str, float]]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "atlas.toml").write_text(detector())
        rows = "".join(f"{cell},{energy}\n" for cell, energy in cells(event))
        (folder / "calo_cells.csv").write_text("cell_id,energy\n" + rows)
        command = ["driftline", "run", "calo_cells.csv", "-o", "out", "--detector", "atlas.toml"]
        subprocess.run(command, cwd=folder, check=True)
        return pyarrow.parquet.read_table(folder / "out/calo_clusters.parquet").to_pylist()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("event", type=Path, help="a .xml or .xml.xz file")
    path = parser.parse_args().event
    text = path.read_bytes()
    event = ElementTree.fromstring(lzma.decompress(text) if path.suffix == ".xz" else text)
    theirs = columns(event.find("Cluster[@storeGateKey='CaloTopoCluster_ESD']"), "et", "eta", "phi")
    ours = [own for own in cluster(event) if own["et"] > LEAST_ET]
    print("ATLAS's Et     eta     phi  Our Et   Ratio  Distance")
    for et, eta, phi in sorted(theirs, reverse=True)[:10]:
        distances = [math.hypot(own["eta"] - eta, math.remainder(own["phi"] - phi, math.tau)) for own in ours]
        distance = min(distances)
        nearest = ours.pop(distances.index(distance))["et"]
        print(f"{et:10.1f} {eta:7.2f} {phi:7.2f} {nearest:7.1f} {nearest / et:7.2f} {distance:9.3f}")


if __name__ == "__main__":
    main()
