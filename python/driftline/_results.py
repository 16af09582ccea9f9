"""Tables by name: in memory, or in a folder."""

from __future__ import annotations

import functools
import json
import os
import shutil
import tempfile
import weakref
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import _native
from ._errors import DataError
from ._request import PathLike

if TYPE_CHECKING:
    import pyarrow as pa


class Result(Mapping[str, "pa.Table"]):
    """The tables of one frame, by name. Each is built when it is first asked for."""

    def __init__(self, native: _native.Results) -> None:
        self._native = native
        self._tables: dict[str, pa.Table] = {}
        outline = json.loads(native.outline())
        #: The rows of each table.
        self.counts: dict[str, int] = outline["counts"]
        #: What you should know before you trust the tables.
        self.warnings: list[str] = outline["warnings"]

    def __getitem__(self, name: str) -> pa.Table:
        import pyarrow as pa

        if name not in self.counts:
            raise KeyError(f"{name}; this result has {', '.join(self.counts)}")
        if name not in self._tables:
            self._tables[name] = pa.table(self._native.table(name))
        return self._tables[name]

    def __contains__(self, name: object) -> bool:
        return name in self.counts

    def __iter__(self) -> Iterator[str]:
        return iter(self.counts)

    def __len__(self) -> int:
        return len(self.counts)

    def __repr__(self) -> str:
        return f"<driftline.Result: {', '.join(f'{rows:,} {name}' for name, rows in self.counts.items())}>"

    def __reduce__(self) -> Any:
        raise TypeError("a Result holds the engine's memory; send dict(result), or write it")

    @functools.cached_property
    def summary(self) -> dict[str, Any]:
        """The content of `summary.json`."""
        return dict(json.loads(self._native.summary()))

    @property
    def checksum(self) -> str:
        """Of all tables; the same on every back end, and from the command."""
        return str(self.summary["checksum"])

    def write(self, path: PathLike) -> None:
        """Writes a folder as `driftline run` does, or a `.root` file, whole or not at all."""
        self._native.write(path)


class Folder(Mapping[str, "pa.Table"], os.PathLike[str]):
    """A folder of Parquet tables, such as a frame or a saved result. It serves as a path and as a dict."""

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path)

    @classmethod
    def _at(cls, path: PathLike | None) -> Folder:
        """With no path, in a temporary place that goes when the object does."""
        if path is not None:
            return cls(path)
        folder = cls(tempfile.mkdtemp(prefix="driftline-"))
        weakref.finalize(folder, shutil.rmtree, folder.path, ignore_errors=True)
        return folder

    def __fspath__(self) -> str:
        return str(self.path)

    def __getitem__(self, name: str) -> pa.Table:
        import pyarrow.parquet as pq

        if name not in self:
            raise KeyError(f"{name}; {self.path} has {', '.join(self)}")
        return pq.read_table(self.path / f"{name}.parquet")

    def __contains__(self, name: object) -> bool:
        return name in list(self)

    def __iter__(self) -> Iterator[str]:
        if not self.path.is_dir():
            raise DataError(f"{self.path}: is no folder")
        return iter(sorted(file.stem for file in self.path.iterdir() if file.suffix == ".parquet"))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __repr__(self) -> str:
        return f"driftline.Folder({str(self.path)!r})"
