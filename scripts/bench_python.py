#!/usr/bin/env python3
"""Times the Python package against the command, and a scan over geometries."""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from typing import Any

import driftline


def median(work: Callable[[], str], repeat: int) -> str:
    """`work` returns a checksum."""
    checksums, seconds = {work()}, []
    for _ in range(repeat):
        start = time.perf_counter()
        checksums.add(work())
        seconds.append(time.perf_counter() - start)
    return f"{statistics.median(seconds):8.3f} s  ({min(seconds):.3f} to {max(seconds):.3f})  {' '.join(checksums)}"


def overhead(arguments: argparse.Namespace, output: str) -> None:
    frame, detector, backend = arguments.frame, arguments.detector, arguments.backend

    def process(*command: str) -> str:
        subprocess.run(command, check=True, capture_output=True)
        with open(f"{output}/summary.json") as file:
            return str(json.load(file)["checksum"])

    def written(result: driftline.Result) -> str:
        result.write(output)
        return result.checksum

    def as_tables(result: driftline.Result) -> str:
        dict(result)
        return result.checksum

    engine = driftline.Engine(detector, backend)
    run = ["run", frame, "-o", output, "--detector", detector, "--backend", backend]
    cases: dict[str, Callable[[], str]] = {
        "the plain command": lambda: process(arguments.command, *run),
        "the wheel's command": lambda: process("driftline", *run),
        "reconstruct, written": lambda: written(driftline.reconstruct(frame, detector, backend)),
        "reconstruct, as tables": lambda: as_tables(driftline.reconstruct(frame, detector, backend)),
        "a warm Engine, as tables": lambda: as_tables(engine.reconstruct(frame)),
    }
    for name, work in cases.items():
        print(f"{name:26}{median(work, arguments.repeat)}")


def scan(backend: str) -> None:
    detector: dict[str, Any] = driftline.detector("alice")
    for step in range(6):
        detector["field"]["bz"] = 0.3 + 0.05 * step
        detector["tpc"]["drift_length"] -= 5
        detector["tpc"]["rows"][0]["x"] -= 1
        detector["tpc"]["rows"][0]["count"] += 1
        detector["tpc"]["rows"][0]["pads"].insert(0, 66)
        detector["silicon"]["layers"][0]["radius"] -= 0.05
        frame = driftline.simulate(detector=detector, collisions=5)
        start = time.perf_counter()
        result = driftline.reconstruct(frame, detector, backend)
        seconds = time.perf_counter() - start
        efficiency = driftline.evaluate(result, frame)["tpc"]["efficiency"]
        print(f"geometry {step}{seconds:24.3f} s  efficiency {efficiency:.3f}  {result.checksum}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("frame")
    parser.add_argument("--detector", default="alice")
    parser.add_argument("--backend", default="auto")
    parser.add_argument("--command", default="target/release/driftline", help="the plain command")
    parser.add_argument("--repeat", type=int, default=7)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as output:
        overhead(arguments, output)
    scan(arguments.backend)


if __name__ == "__main__":
    main()
