#!/usr/bin/env python3
"""Runs the whole chain on a GPU under each aid to debugging, and holds every result equal to the CPU's.

Usage: scripts/check_gpu.py target/release/driftline [--backend cuda] [--tools memcheck racecheck]
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

TOOLS = ["memcheck", "initcheck", "racecheck", "synccheck"]
STEPS = ["clusters", "tpc", "its", "vertices", "match", "trd", "compress"]
BARREL = f"run barrel --steps {','.join(STEPS)} --residuals"

CALIBRATION = {
    "pads": "sector,row,pad,gain,noisy\n0,3,4,0,0\n1,3,4,1,1\n20,30,40,1.2,0\n",
    "dedx": "gain,drift\n1.2,0\n0.9,250\n",
    "distortions": "side,r,z,dr,drphi\n"
    + "".join(
        f"{side},{r},{z * (1 - 2 * side)},{(250 - z) / r},0.1\n"
        for side in (0, 1)
        for r in (40, 150, 260)
        for z in (0, 250)
    ),
    "field_map": "r,z,br,bz\n"
    + "".join(f"{r},{z},{-1e-6 * r * z},-0.5\n" for r in (0, 200, 400) for z in (-300, 0, 300)),
}
CALIBRATED = " ".join(f"--set calibration.{name}={name}.csv" for name in CALIBRATION)

# Each list of commands makes some inputs.
INPUTS = [
    [
        "simulate -o barrel --collisions {collisions}",
        "encode barrel -o dense --format dense",
        "encode barrel -o rows --format rows",
        "run barrel -o result --backend cpu",
        "compress barrel -o clusters.dlc --backend cpu",
    ],
    ["simulate -o events --detector star --collisions 3 --points"],
    ["simulate -o showers --detector atlas-calo --collisions 3"],
]

JOBS = {
    "barrel": BARREL,
    "dense-pages": "run dense --steps clusters",
    "row-pages": "run rows --steps clusters",
    "network": "run barrel --steps clusters --cluster-digits --set clusters.network=builtin",
    "compressed": "run clusters.dlc",
    "calibrated": f"run barrel {CALIBRATED}",
    "refit": f"refit result {CALIBRATED}",
    "points": "run events --steps vertices",
    "calorimeter": "run showers",
}


@dataclass
class Bench:
    """The command, and the folder that it works in."""

    program: str
    folder: str
    backend: str
    timeout: float

    def run(self, arguments: str, tool: str | None = None) -> None:
        command = [self.program, *arguments.split()]
        environment = dict(os.environ)
        if tool:
            command = ["compute-sanitizer", "--tool", tool, "--error-exitcode", "1", *command]
            # A pool's roomy and reused blocks would hide what the tools look for.
            environment["DRIFTLINE_POOL"] = "exact"
        subprocess.run(
            command,
            cwd=self.folder,
            env=environment,
            timeout=self.timeout,
            check=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )

    def make(self, commands: list[str], collisions: int) -> None:
        for command in commands:
            self.run(command.format(collisions=collisions))

    def reference(self, job: str) -> None:
        self.run(f"{JOBS[job]} --backend cpu -o cpu/{job} --dump cpu/{job}.dump")

    def compare(self, job: str, variant: str, flags: str = "", tool: str | None = None) -> None:
        self.run(f"{JOBS[job]} --backend {self.backend} -o {variant}/{job} {flags}", tool)
        self.run(f"diff cpu/{job} {variant}/{job}")

    def dump(self, job: str) -> None:
        self.compare(job, "dump", f"--dump dump/{job}.dump")
        self.run(f"diff cpu/{job}.dump dump/{job}.dump")

    def place(self, job: str, step: str) -> None:
        self.compare(job, f"cpu-{step}", f"--on-cpu {step}")
        ran_on = json.loads(Path(self.folder, f"cpu-{step}", job, "summary.json").read_text())["ran_on"]
        if [name for name, backend in ran_on.items() if backend == "cpu"] != [step]:
            raise ValueError(f"the steps ran on {ran_on}")


def passes(name: str, check: Callable[[], None]) -> bool:
    start, failure = time.monotonic(), None
    try:
        check()
    except (subprocess.SubprocessError, ValueError) as error:
        output = getattr(error, "output", None) or b""
        failure = f"{error}\n{output.decode(errors='replace')}"
    verdict = "ok" if failure is None else f"FAILED: {failure}"
    print(f"{name:32} {time.monotonic() - start:5.1f} s  {verdict}", flush=True)
    return failure is None


def rounds(bench: Bench, tools: list[str], collisions: int) -> list[dict[str, Callable[[], None]]]:
    """The checks of one round run side by side. The first on the GPU fills the cache of kernels."""
    placements = [("barrel", step) for step in STEPS]
    placements += [("dense-pages", "clusters"), ("compressed", "tpc"), ("calorimeter", "calo")]
    return [
        {f"inputs {number}": partial(bench.make, each, collisions) for number, each in enumerate(INPUTS)},
        {f"cpu {job}": partial(bench.reference, job) for job in JOBS},
        {f"dump {job}": partial(bench.dump, job) for job in JOBS},
        {f"{tool} {job}": partial(bench.compare, job, tool, tool=tool) for tool in tools for job in JOBS}
        | {f"checked {job}": partial(bench.compare, job, "checked", "--checked") for job in JOBS}
        | {f"{step} on cpu, {job}": partial(bench.place, job, step) for job, step in placements},
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program")
    parser.add_argument("--backend", default="cuda")
    parser.add_argument("--tools", nargs="*", choices=TOOLS, default=TOOLS, help="of compute-sanitizer")
    parser.add_argument("--collisions", type=int, default=10, help="in the barrel's frame")
    parser.add_argument("--timeout", type=float, default=900, help="seconds for one command")
    options = parser.parse_args()
    for program in [options.program, *(["compute-sanitizer"] if options.tools else [])]:
        if not shutil.which(program):
            parser.error(f"{program} is not found")
    program = os.path.abspath(shutil.which(options.program) or options.program)
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(os.cpu_count()) as pool:
        for name, table in CALIBRATION.items():
            Path(folder, f"{name}.csv").write_text(table)
        bench = Bench(program, folder, options.backend, options.timeout)
        verdicts = [
            verdict
            for checks in rounds(bench, options.tools, options.collisions)
            for verdict in list(pool.map(passes, checks, checks.values()))
        ]
    print(f"{sum(verdicts)} of {len(verdicts)} passed")
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
