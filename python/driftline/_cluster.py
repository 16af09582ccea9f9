"""Hands the frames of a batch to the workers of a Dask cluster."""

from __future__ import annotations

import contextlib
import json
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

try:
    import distributed
except ImportError as error:
    raise ImportError("a cluster needs Dask, which the extra `driftline[dask]` installs") from error

from . import _native, _worker


def run(
    cluster: Any, inputs: list[Path], output: Path, request: str, finished: Callable[[Path, str], None]
) -> list[str]:
    """Each input's outcome as JSON, which `finished` is told at once."""
    output, request = output.absolute(), _with_absolute_paths(request)
    frames = [path.absolute() for path in inputs]
    folders = _native.folders(frames, output, request)
    outcomes: dict[int, str] = {}

    def attempt(client: Any, indices: list[int], last_try: bool) -> None:
        arguments = [frames[index] for index in indices], [folders[index] for index in indices]
        futures = client.map(_worker.process, *arguments, request=request, version=_native.__version__, pure=False)
        index_of = dict(zip(futures, indices, strict=True))
        try:
            for future in distributed.as_completed(futures, loop=client.loop):
                index = index_of[future]
                try:
                    outcomes[index] = future.result()
                except distributed.KilledWorker:
                    if not last_try:
                        continue
                    outcomes[index] = _failure("its workers died, perhaps for lack of memory")
                except Exception as error:
                    outcomes[index] = _failure(str(error) or type(error).__name__)
                finished(inputs[index], outcomes[index])
                # Else Dask would make it again when its worker goes.
                future.release()
        finally:
            client.cancel([future for future, index in index_of.items() if index not in outcomes])

    with _connect(cluster) as client:
        # Only while none of ours is written: a file system's locks may not reach other machines.
        client.submit(_worker.tidy, output, pure=False).result()
        attempt(client, list(range(len(frames))), last_try=False)
        # A frame that kills its worker takes others with it. Alone, only the guilty one fails.
        for index in sorted(set(range(len(frames))) - set(outcomes)):
            attempt(client, [index], last_try=True)
        client.submit(_worker.tidy, output, pure=False).result()
    return [outcomes[index] for index in range(len(frames))]


def _failure(cause: str) -> str:
    return json.dumps({"status": "failed", "error": cause})


@contextlib.contextmanager
def _connect(cluster: Any) -> Iterator[Any]:
    if isinstance(cluster, distributed.Client):
        yield cluster
        return
    if isinstance(cluster, os.PathLike) or (isinstance(cluster, str) and cluster.endswith(".json")):
        # Dask would wait for ever for a mistyped file.
        cluster = json.loads(Path(cluster).read_text())["address"]
    with distributed.Client(cluster, set_as_default=False) as client:
        yield client


def _with_absolute_paths(encoded: str) -> str:
    """Workers have other working directories."""

    def absolute(name: Any) -> Any:
        return os.path.abspath(name) if isinstance(name, str) and os.path.isfile(name) else name

    def setting(key: str, value: Any) -> Any:
        return absolute(value) if key.strip().startswith("calibration.") else value

    request = json.loads(encoded)
    for key in ("detector", "mapping"):
        request[key] = absolute(request[key])
    request["tuning"] = [absolute(file) for file in request["tuning"]]
    if isinstance(request["detector"], dict) and isinstance(tables := request["detector"].get("calibration"), dict):
        tables |= {key: absolute(value) for key, value in tables.items()}
    request["settings"] = {key: setting(key, value) for key, value in request["settings"].items()}
    pairs = [override.partition("=") for override in request.get("overrides", [])]
    request["overrides"] = [f"{key}={setting(key, value)}" for key, _, value in pairs]
    return json.dumps(request)
