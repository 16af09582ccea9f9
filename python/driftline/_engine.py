"""Reconstruction."""

from __future__ import annotations

import warnings
from typing import Any

from . import _native, _request, _tables
from ._errors import ReconstructionWarning
from ._request import Document, Files, PathLike, Request, Settings, Steps
from ._results import Result
from ._tables import Frame


class Engine:
    """Keeps a device open, with its kernels and memory, for any number of frames.

    With `checked`, kernels check every index. `dump` is a folder for each stage's buffers. The other
    arguments are those of `reconstruct`. Calls from several threads take turns.
    """

    def __init__(
        self,
        detector: Document | None = None,
        backend: str = "auto",
        *,
        settings: Settings | None = None,
        mapping: Document | None = None,
        threads: int | None = None,
        memory_limit: int | str | None = None,
        specialise: bool | None = None,
        tuning: Files = (),
        on_cpu: Steps = (),
        checked: bool = False,
        dump: PathLike | None = None,
    ) -> None:
        self._request = _request.device(backend, threads, memory_limit, specialise, tuning, on_cpu)
        self._request |= _request.job(detector, settings, mapping) | {"checked": checked, "dump": dump}
        self._native = _native.Engine()
        self._native.open(_request.encode(self._request))

    def reconstruct(
        self,
        frame: Frame,
        detector: Document | None = None,
        *,
        settings: Settings | None = None,
        mapping: Document | None = None,
        steps: Steps = (),
    ) -> Result:
        """Reconstructs one frame, under the conditions in its `frame.json` if it has one.

        For this frame only, `detector` and `mapping` replace the engine's, and `settings` add to them.
        """
        own = _request.job(detector, settings, mapping, steps)
        own["settings"] = self._request["settings"] | own["settings"]
        return _run(self._native, frame, self._request | {key: it for key, it in own.items() if it is not None})


def reconstruct(
    frame: Frame,
    detector: Document | None = None,
    backend: str = "auto",
    *,
    settings: Settings | None = None,
    mapping: Document | None = None,
    steps: Steps = (),
    threads: int | None = None,
    memory_limit: int | str | None = None,
    specialise: bool | None = None,
    tuning: Files = (),
    on_cpu: Steps = (),
) -> Result:
    """Reconstructs all that a frame allows, and returns pyarrow tables by name.

    Args:
        frame: A path, a dict of tables by name, or one table. A table is of pyarrow, pandas, polars,
            Awkward or uproot, an array of records, or a dict of columns. Lists in its rows are events.
        detector: A preset, a detector file, or a dict like one. Needed unless the frame names one.
        backend: Those to try in order, such as "cuda:1,cpu"; "auto" takes a GPU if there is one.
        settings: Changes to the detector's, such as {"field.bz": -0.5}.
        mapping: A mapping file or a dict like one, for other column names and units.
        steps: Only these and what they need, such as ["clusters"].
        threads: For decoding and for the cpu back end. Default: all cores.
        memory_limit: Of the device, in bytes or as text such as "2GiB".
        specialise: Whether to compile the geometry into a GPU's kernels. Default: unless it is a dict.
        tuning: Files of launch sizes, as `driftline tune` writes them; a later one wins.
        on_cpu: The steps to do on the CPU, whatever the back end.
    """
    request = _request.device(backend, threads, memory_limit, specialise, tuning, on_cpu)
    return _run(_native.Engine(), frame, request | _request.job(detector, settings, mapping, steps))


def compress(
    frame: Frame,
    file: PathLike,
    detector: Document | None = None,
    backend: str = "auto",
    *,
    lossless: bool = False,
    settings: Settings | None = None,
    mapping: Document | None = None,
    threads: int | None = None,
    memory_limit: int | str | None = None,
) -> dict[str, Any]:
    """Writes a frame's TPC clusters as one compressed file, and returns the summary.

    With `lossless`, every cluster and bit is kept. The other arguments are those of `reconstruct`.
    """
    request = _request.device(backend, threads, memory_limit, None)
    request |= _request.job(detector, settings, mapping, "compress")
    if lossless:
        request["settings"]["compression.lossless"] = True
    result = _run(_native.Engine(), frame, request)
    result._native.write_compressed(file)
    return result.summary


def _run(engine: _native.Engine, frame: Frame, request: Request) -> Result:
    result = Result(engine.reconstruct(_tables.offer(frame), _request.encode(request)))
    for warning in result.warnings:
        warnings.warn(warning, ReconstructionWarning, stacklevel=3)
    return result
