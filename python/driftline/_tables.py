"""Offers the engine the tables of pyarrow, pandas, polars, NumPy, Awkward and uproot."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

if TYPE_CHECKING:
    import pyarrow as pa

#: A path, a dict of tables by name, or one table.
Frame: TypeAlias = Any


@dataclass
class Source:
    """A table that gives its columns on request."""

    #: Each column's name, and whether it holds a list in each row.
    names: list[tuple[str, bool]]
    rows: int
    #: Consecutive pieces of the columns at some positions.
    pieces: Callable[[list[int]], Iterable[pa.Table]]


def offer(frame: Frame) -> str | list[tuple[str, Source]]:
    if isinstance(frame, str | os.PathLike):
        return os.fspath(frame)
    if _library(frame) == "uproot" and hasattr(frame, "classnames"):
        from ._root import trees_in

        return trees_in(frame)
    if isinstance(frame, Mapping) and not _is_tree(frame) and any(map(_is_table, frame.values())):
        return [(str(name), _source(name, table)) for name, table in frame.items()]
    return [("table", _source("the frame", frame))]


def _library(value: Any) -> str:
    return type(value).__module__.partition(".")[0]


def _is_tree(value: Any) -> bool:
    return hasattr(value, "num_entries") and hasattr(value, "typenames")


def _fields(value: Any) -> list[str] | None:
    """Those of an array of records."""
    return value.fields if _library(value) == "awkward" else getattr(getattr(value, "dtype", None), "names", None)


def _is_table(value: Any) -> bool:
    is_arrow = hasattr(value, "__arrow_c_stream__") and not hasattr(value, "type") and not hasattr(value, "dtype")
    return bool(isinstance(value, Mapping) or _is_tree(value) or _fields(value) or is_arrow)


def _source(name: str, table: Any) -> Source:
    import pyarrow as pa

    if _is_tree(table):
        from ._root import tree_source

        return tree_source(table)
    if hasattr(table, "reset_index") and hasattr(table, "columns"):
        named = [(level, table.index.get_level_values(level)) for level in table.index.names if level is not None]
        return _of_columns([*table.items(), *(level for level in named if level[0] not in table)])
    if isinstance(table, Mapping):
        return _of_columns(list(table.items()))
    if _fields(table):
        return _of_columns(list(_leaves(table)))
    if _is_table(table):
        arrow = pa.table(table)
        return _of_columns(list(zip(arrow.column_names, arrow.columns, strict=True)))
    raise TypeError(f"{name} must be a table with named columns, not {type(table).__name__}")


def _leaves(records: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Fields within fields have dotted names."""
    for field in _fields(records) or []:
        values = records[field]
        yield from _leaves(values, f"{prefix}{field}.") if _fields(values) else [(prefix + field, values)]


def _of_columns(columns: list[tuple[Any, Any]]) -> Source:
    import pyarrow as pa

    names = [str(name) for name, _ in columns]
    arrays: dict[int, Any] = {}
    faults: dict[int, Exception] = {}
    for position, (_, values) in enumerate(columns):
        try:
            arrays[position] = to_arrow(values)
        except (pa.ArrowException, TypeError, ValueError, OverflowError) as fault:
            # It matters only if the column is wanted.
            faults[position] = fault

    def pieces(positions: list[int]) -> Iterable[pa.Table]:
        for position in positions:
            if position in faults:
                raise ValueError(f"the column `{names[position]}` is no array of numbers ({faults[position]})")
            lengths = len(arrays[position]), len(arrays[positions[0]])
            if lengths[0] != lengths[1]:
                cause = f"has {lengths[0]} rows, but `{names[positions[0]]}` has {lengths[1]}"
                raise ValueError(f"the column `{names[position]}` {cause}")
        yield piece([arrays[position] for position in positions])

    lists = pa.ListType | pa.LargeListType | pa.FixedSizeListType
    jagged = {position for position, array in arrays.items() if isinstance(array.type, lists)}
    rows = max(map(len, arrays.values()), default=0)
    return Source([(name, position in jagged) for position, name in enumerate(names)], rows, pieces)


def piece(arrays: list[Any]) -> pa.Table:
    import pyarrow as pa

    return pa.table({str(position): array for position, array in enumerate(arrays)})


def to_arrow(values: Any) -> Any:
    """Shares the memory where Arrow's layout allows."""
    import numpy as np
    import pyarrow as pa

    if isinstance(values, pa.Array | pa.ChunkedArray):
        return values
    if _library(values) == "awkward":
        import awkward as ak

        return ak.to_arrow(values, extensionarray=False)
    if _library(values) == "polars":
        return values.to_arrow()
    if isinstance(values, np.ndarray):
        values = values.astype(values.dtype.newbyteorder("="), copy=False)
        return pa.array(list(values) if values.ndim > 1 else values)
    return pa.array(values)
