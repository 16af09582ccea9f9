"""The arguments that every computing function shares."""

from __future__ import annotations

import json
import numbers
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeAlias

from . import _nvrtc
from ._errors import SettingsError

PathLike: TypeAlias = str | os.PathLike[str]
#: A preset's name, a TOML file, or what would be in one.
Document: TypeAlias = PathLike | Mapping[str, Any]
Settings: TypeAlias = Mapping[str, Any]
Steps: TypeAlias = str | Sequence[str]
Files: TypeAlias = PathLike | Sequence[PathLike]
#: The fields of `Request` in `request.rs`.
Request: TypeAlias = dict[str, Any]

MAX_THREADS = 1024


def device(
    backend: str,
    threads: int | None,
    memory_limit: int | str | None,
    specialise: bool | None,
    tuning: Files = (),
    on_cpu: Steps = (),
) -> Request:
    if threads is not None and not (isinstance(threads, numbers.Integral) and 1 <= threads <= MAX_THREADS):
        raise SettingsError(f"threads must be a whole number from 1 to {MAX_THREADS}, not {threads!r}")
    _nvrtc.load()
    limit = None if memory_limit is None else str(memory_limit)
    files = [tuning] if isinstance(tuning, str | os.PathLike) else list(tuning)
    request = {"backend": backend, "threads": threads, "memory_limit": limit, "specialise": specialise}
    return request | {"tuning": files, "on_cpu": _names(on_cpu)}


def job(
    detector: Document | None,
    settings: Settings | None = None,
    mapping: Document | None = None,
    steps: Steps = (),
) -> Request:
    for name, document in [("detector", detector), ("mapping", mapping)]:
        if not isinstance(document, str | os.PathLike | Mapping | None):
            raise TypeError(f"{name} must be a name, a path or a dict, not {type(document).__name__}")
    if not isinstance(settings, Mapping | None):
        raise TypeError('settings must be a dict, such as {"field.bz": -0.5}')
    return {
        "detector": detector,
        "settings": dict(_dotted(settings or {})),
        "mapping": mapping,
        "steps": _names(steps),
    }


def encode(request: Request) -> str:
    try:
        return json.dumps(request, default=_plain, allow_nan=False)
    except ValueError as error:
        raise SettingsError(f"the detector, settings and mapping must hold finite numbers ({error})") from None


def _names(steps: Steps) -> list[str]:
    return steps.split(",") if isinstance(steps, str) else list(steps)


def _dotted(settings: Settings, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """A nested dict changes only the keys that it has."""
    for key, value in settings.items():
        if isinstance(value, Mapping):
            yield from _dotted(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _plain(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"a setting is a number, text, list or dict, not {type(value).__name__}")
