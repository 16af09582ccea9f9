"""What a cluster's worker does: it keeps one engine, on a GPU of its own."""

from __future__ import annotations

import fcntl
import functools
import itertools
import json
import os
import tempfile
import threading
from pathlib import Path

import distributed

from . import _native
from ._errors import Error
from ._files import devices

GPU_BACKENDS = ("cuda", "hip", "opencl")
_opening = threading.Lock()


def process(frame: Path, folder: Path, request: str, version: str) -> str:
    if version != _native.__version__:
        raise Error(f"the worker has driftline {_native.__version__}, but the client has {version}")
    asked = json.loads(request)
    files = [name for name in [asked["mapping"], *asked["tuning"]] if isinstance(name, str)]
    with _opening:
        lane = _lane(request, tuple(Path(file).read_bytes() for file in files))
    return lane.process(frame, folder)


def tidy(output: Path) -> None:
    _native.tidy(output)


@functools.lru_cache(maxsize=1)
def _lane(encoded: str, contents: tuple[bytes, ...]) -> _native.Lane:
    """A lane reads its mapping and tuning files once, so other contents need another lane."""
    request = json.loads(encoded)
    request["threads"] = request["threads"] or distributed.get_worker().state.nthreads
    request["backend"] = ",".join(map(_own_device, request["backend"].split(",")))
    return _native.Lane(json.dumps(request))


def _own_device(choice: str) -> str:
    """Gives an index to a back end that has none."""
    choice = choice.strip().lower()
    gpus = [] if choice == "cpu" else [device for device in devices() if device.get("gpu")]
    for backend in GPU_BACKENDS if choice == "auto" else [choice]:
        if indices := tuple(device["index"] for device in gpus if device["backend"] == backend):
            return f"{backend}:{claim(backend, indices)}" + (",auto" if choice == "auto" else "")
    return choice


@functools.cache
def claim(backend: str, indices: tuple[int, ...]) -> int:
    """The GPU that the fewest of this user's workers on this machine have. The claim ends with the process."""
    folder = Path(tempfile.gettempdir(), f"driftline-gpus-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    for seat in itertools.count():
        for index in indices:
            lock = os.open(folder / f"{backend}-{index}-{seat}", os.O_CREAT | os.O_RDWR, 0o600)
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                os.close(lock)
            else:
                return index
    raise AssertionError("there is always another seat")
