"""NVIDIA's compiler, from the wheels that `driftline[cuda]` installs."""

import ctypes
import functools
import importlib.util
from pathlib import Path


@functools.cache
def load() -> None:
    """The engine asks for these by their bare names, which works once they are loaded."""
    nvidia = importlib.util.find_spec("nvidia")
    for folder in (nvidia and nvidia.submodule_search_locations) or []:
        for name in ("libnvrtc-builtins", "libnvrtc"):
            for library in Path(folder).glob(f"*/lib/{name}.so.*"):
                ctypes.CDLL(str(library))
