"""Many frames, each into a folder of its own."""

from __future__ import annotations

import json
import os
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from . import _native, _request
from ._errors import BatchError, ReconstructionWarning
from ._request import Document, Files, PathLike, Settings, Steps


@dataclass
class BatchReport:
    """What became of each input, in their order."""

    made: list[Path] = field(default_factory=list)
    #: Their results were there, whole and current.
    skipped: list[Path] = field(default_factory=list)
    #: With the cause. Nothing was written for them.
    failed: dict[Path, str] = field(default_factory=dict)


def batch(
    frames: Iterable[PathLike],
    output: PathLike,
    detector: Document | None = None,
    backend: str = "auto",
    *,
    client: Any = None,
    settings: Settings | None = None,
    mapping: Document | None = None,
    steps: Steps = (),
    threads: int | None = None,
    memory_limit: int | str | None = None,
    specialise: bool | None = None,
    tuning: Files = (),
    on_cpu: Steps = (),
    check: bool = True,
) -> BatchReport:
    """Reconstructs each frame into `output/<its name>`, unless its results are there already.

    Args:
        client: A `distributed.Client`, a cluster, a scheduler's address or a scheduler file. Its workers
            must see the frames and `output` at the same paths. Default: work on this machine.
        check: Whether to raise `BatchError` at the end if any frame has failed.

    The other arguments are those of `reconstruct`.
    """
    if isinstance(frames, str | os.PathLike):
        raise TypeError("frames must be a list of paths, not one path")
    # Listing them all first keeps temporary folders alive.
    frames = list(frames)
    inputs = [Path(frame) for frame in frames]
    device = _request.device(backend, threads, memory_limit, specialise, tuning, on_cpu)
    request = _request.encode(device | _request.job(detector, settings, mapping, steps))
    if client is None:
        outcomes = _native.batch(inputs, output, request)
    else:
        from . import _cluster

        outcomes = _cluster.run(client, inputs, Path(output), request, lambda *_: None)

    report = BatchReport()
    for path, outcome in zip(inputs, map(json.loads, outcomes), strict=True):
        if outcome["status"] == "failed":
            report.failed[path] = outcome["error"]
        else:
            (report.made if outcome["status"] == "made" else report.skipped).append(path)
        for warning in outcome.get("warnings", []):
            warnings.warn(f"{path}: {warning}", ReconstructionWarning, stacklevel=2)
    if check and report.failed:
        causes = "".join(f"\n{path}: {cause}" for path, cause in report.failed.items())
        error = BatchError(f"{len(report.failed)} of {len(inputs)} frames failed:{causes}")
        error.report = report
        raise error
    return report
