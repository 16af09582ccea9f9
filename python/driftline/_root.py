"""ROOT's files, through uproot."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import uproot

from ._tables import Source, piece, to_arrow

TREES = {"TTree", "TNtuple", "TNtupleD", "ROOT::RNTuple"}
#: Of the wanted branches, as stored, to hold at a time.
PIECE = "100 MB"


@contextlib.contextmanager
def _reading() -> Iterator[None]:
    """Uproot has no one exception for a bad file, and its messages run to many lines."""
    try:
        yield
    except Exception as error:
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise ValueError(f"truncated, corrupt or no ROOT file of plain numbers ({cause})") from error


def _open(file: Path) -> Any:
    # Given text, uproot would take a colon for an object's name or for a URL's scheme.
    return uproot.open({str(Path(file).resolve()): None}, array_cache=None, handler=uproot.MemmapSource)


def trees(file: Path) -> list[tuple[str, Source]]:
    with _reading():
        return trees_in(_open(file))


def trees_in(directory: Any) -> list[tuple[str, Source]]:
    names = [name for name, kind in directory.classnames(cycle=False).items() if kind in TREES]
    return [(name, tree_source(directory[name])) for name in names]


def text(file: Path, name: str) -> str:
    with _open(file) as opened:
        return str(opened[name])


def tree_source(tree: Any) -> Source:
    types = tree.typenames(full_paths=False) if isinstance(tree, uproot.TTree) else tree.typenames()
    names = list(types)

    def pieces(positions: list[int]) -> Iterator[pa.Table]:
        wanted = [names[position] for position in positions]
        if not tree.num_entries:
            return
        with _reading():
            step = tree.num_entries_for(PIECE, filter_name=wanted) or tree.num_entries
            for start in range(0, tree.num_entries, step):
                stop = min(start + step, tree.num_entries)
                read = {name: tree[name].array(entry_start=start, entry_stop=stop) for name in set(wanted)}
                yield piece([to_arrow(read[name]) for name in wanted])

    lists = {name for name, kind in types.items() if kind.endswith(("]", ">"))}
    if not isinstance(tree, uproot.TTree):
        # An RNTuple's records, and lists of them, may have no name for their type.
        lists |= {name for name, kind in types.items() if not kind and tree[name].array(entry_stop=0).ndim > 1}
    is_list = [any(f"{name}.".startswith(f"{outer}.") for outer in lists) for name in names]
    return Source(list(zip(names, is_list, strict=True)), tree.num_entries, pieces)


def write(file: Path, tables: list[tuple[str, Any]], texts: list[tuple[str, str]]) -> None:
    columns = {}
    with open(file, "w+b") as stream, uproot.recreate(stream, compression=uproot.ZSTD(1)) as root:
        for name, batches in tables:
            table = pa.table(batches)
            columns[name] = {field.name: _about(field) for field in table.schema}
            tree = root.mktree(name, {key: values.dtype for key, values in _branches(table.slice(0, 0)).items()})
            for batch in table.to_batches():
                if batch.num_rows:
                    tree.extend(_branches(pa.table(batch)))
        for name, content in [*texts, ("columns", json.dumps(columns))]:
            root[name] = content


def _about(field: pa.Field[Any]) -> dict[str, str]:
    return {key.decode(): value.decode() for key, value in (field.metadata or {}).items()}


def _branches(table: pa.Table) -> dict[str, Any]:
    """A tree has no null, so a column that may have one gets a second that says where."""
    branches = {}
    for field, column in zip(table.schema, table.columns, strict=True):
        filler: Any = -1 if field.name.endswith("_id") else 0
        branches[field.name] = (pc.fill_null(column, filler) if column.null_count else column).to_numpy()
        if field.nullable:
            branches[f"has_{field.name}"] = column.is_valid().to_numpy()
    return branches
