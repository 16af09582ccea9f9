"""The jobs that need no engine."""

from __future__ import annotations

import json
from typing import Any

from . import _native, _nvrtc, _request
from ._request import Document, PathLike, Settings
from ._results import Folder


def devices() -> list[dict[str, Any]]:
    """One entry for each device, and one with the `reason` for each back end that has none."""
    _nvrtc.load()
    return list(json.loads(_native.devices()))


def detector(name: Document, *, settings: Settings | None = None) -> dict[str, Any]:
    """A preset or a detector file, checked and with every setting, as a dict to change and pass on."""
    return dict(json.loads(_native.detector(_request.encode(_request.job(name, settings)))))


def settings(prefix: str = "") -> list[dict[str, Any]]:
    """Each setting whose `key` starts with `prefix`, with its `unit`, `default` and `meaning`."""
    return list(json.loads(_native.settings(prefix)))


def simulate(
    output: PathLike | None = None,
    detector: Document = "alice",
    *,
    system: str = "pp",
    collisions: int | None = None,
    seed: int = 1,
    points: bool = False,
    settings: Settings | None = None,
    threads: int | None = None,
) -> Folder:
    """Simulates a frame with its truth.

    Args:
        output: Its folder. Default: a temporary one, which lasts as long as the returned object.
        detector: As for `reconstruct`, like `settings` and `threads`.
        system: "pp" or "pbpb".
        collisions: Default: 20 pp or 1 Pb-Pb.
        seed: The same one gives the same frame.
        points: Whether to make `tpc_points` instead of `tpc_digits`.
    """
    request = _request.device("cpu", threads, None, None) | _request.job(detector, settings)
    folder = Folder._at(output)
    _native.simulate(folder, _request.encode(request), system, collisions, seed, points)
    return folder


def decompress(
    file: PathLike,
    output: PathLike | None = None,
    backend: str = "auto",
    *,
    threads: int | None = None,
    memory_limit: int | str | None = None,
) -> Folder:
    """Turns a compressed file back into `tpc_clusters`. `output` is as for `simulate`."""
    folder = Folder._at(output)
    _native.decompress(file, folder, _request.encode(_request.device(backend, threads, memory_limit, None)))
    return folder
