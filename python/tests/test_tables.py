"""Each way of holding a table gives the same result."""

import awkward as ak
import driftline
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest


def columns(table):
    return {name: table[name].to_numpy() for name in table.column_names}


def jagged(table):
    counts = np.bincount(table["event"].to_numpy())
    return {name: ak.unflatten(table[name].to_numpy(), counts) for name in "xyz"}


def of_objects(lists):
    return np.array([ak.to_numpy(values) for values in lists], dtype=object)


FORMS = {
    "chunks": lambda table: pa.concat_tables([table.slice(0, 77), table.slice(77, 0), table.slice(77)]),
    "record batch": lambda table: table.combine_chunks().to_batches()[0],
    "reader": lambda table: table.to_reader(100),
    "pandas": lambda table: table.to_pandas(),
    "pandas with an index": lambda table: table.to_pandas().set_index("event"),
    "pandas with extension types": lambda table: table.to_pandas().convert_dtypes(),
    "pandas with a column of objects": lambda table: table.to_pandas().assign(note=object()),
    "polars": lambda table: pl.from_arrow(table),
    "polars series": lambda table: pl.from_arrow(table).to_dict(),
    "numpy": columns,
    "big-endian": lambda table: {name: it.astype(">f8") for name, it in columns(table).items()},
    "strided": lambda table: {name: np.repeat(it, 2)[::2] for name, it in columns(table).items()},
    "records": lambda table: table.to_pandas().to_records(index=False),
    "lists": lambda table: table.to_pydict(),
    "capitals": lambda table: table.rename_columns(["Event", "X", "Y", "Z"]),
    "jagged columns": jagged,
    "jagged arrays": lambda table: ak.Array(jagged(table)),
    "jagged records": lambda table: ak.zip(jagged(table)),
    "jagged numpy": lambda table: {name: of_objects(lists) for name, lists in jagged(table).items()},
    "jagged pandas": lambda table: pd.DataFrame({name: of_objects(it) for name, it in jagged(table).items()}),
    "jagged polars": lambda table: pl.DataFrame({name: of_objects(it).tolist() for name, it in jagged(table).items()}),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_table_is_taken_named_or_alone(points, checksum, form):
    assert driftline.reconstruct({"tpc_points": FORMS[form](points)}, "star").checksum == checksum
    assert driftline.reconstruct(FORMS[form](points), "star").checksum == checksum


def test_a_parquet_file_may_be_jagged(points, checksum):
    pq.write_table(ak.to_arrow_table(ak.Array(jagged(points)), extensionarray=False), "hits.parquet", row_group_size=2)
    assert driftline.reconstruct("hits.parquet", "star").checksum == checksum


def test_an_empty_entry_keeps_its_number(points):
    lists = {name: ak.concatenate([values[:1, :0], values]) for name, values in jagged(points).items()}
    events = [driftline.reconstruct(it, "star")["tpc_tracks"]["event"].to_numpy() for it in (points, lists)]
    assert list(events[0] + 1) == list(events[1])


def test_a_mapping_may_be_a_dict(points, checksum):
    theirs = {f"pos_{name}": points[name].to_numpy().astype(float) * 10 for name in "xyz"} | {"n": points["event"]}
    mapping = {"source": "hits", "unit": "mm", "event": "n", "x": "pos_x", "y": "pos_y", "z": "pos_z"}
    assert driftline.reconstruct({"hits": theirs}, "star", mapping={"tpc_points": mapping}).checksum == checksum


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"x": [1.0], "y": [2.0]}, "`z` is missing"),
        ({"x": [1.0, 2.0], "y": [2.0], "z": [1.0, 2.0]}, "`y` has 1 rows, but `x` has 2"),
        ({"x": [1.0, np.nan], "y": [2.0, 2.0], "z": [1.0, 2.0]}, "row 1, column `x`"),
        ({"x": [1.0, None], "y": [2.0, 2.0], "z": [1.0, 2.0]}, "row 1, column `x`"),
        ({"x": np.ma.array([1.0, 2.0], mask=[0, 1]), "y": [2.0, 2.0], "z": [1.0, 2.0]}, "row 1, column `x`"),
        ({"x": [1.0, "far"], "y": [2.0, 2.0], "z": [1.0, 2.0]}, "`x` is no array of numbers"),
        ({"x": [[1.0], [1.0, 2.0]], "y": [[1.0], [2.0]], "z": [[1.0], [2.0]]}, "entry 1.*has 1 values, but `x` has 2"),
        ({"x": [[1.0], [1.0, 1e9]], "y": [[1.0], [2.0, 2.0]], "z": [[1.0], [2.0, 2.0]]}, "entry 1, item 1"),
    ],
)
def test_bad_tables_are_named_with_the_place(table, message):
    with pytest.raises(driftline.DataError, match=f"tpc_points.*{message}"):
        driftline.reconstruct({"tpc_points": table}, "star")


def test_what_is_no_table_is_refused():
    with pytest.raises(TypeError, match="named columns, not ndarray"):
        driftline.reconstruct(np.zeros((5, 3)), "star")


def test_a_scale_keeps_the_unit(points, checksum):
    theirs = columns(points) | {name: points[name].to_numpy().astype(float) * 10 for name in "xyz"}
    theirs["y"], theirs["z"] = -theirs["y"], -theirs["z"] / 1000
    mapping = {"tpc_points": {"unit": "mm", "y": {"scale": -1}, "z": {"scale": -1, "unit": "m"}}}
    assert driftline.reconstruct(theirs, "star", mapping=mapping).checksum == checksum


def test_what_was_probably_meant_to_be_read_is_named(points):
    def warnings(frame, **mapping):
        return driftline.reconstruct(frame, "star", mapping=mapping).warnings

    renamed = points.rename_columns(["Event ID", "x", "y", "z"])
    with pytest.warns(driftline.ReconstructionWarning):
        assert 'map it with event = "event_id"' in warnings(renamed)[0]
        assert "did you mean `its_hits`?" in warnings({"tpc_points": points, "its_hit": points})[0]
        assert "`keep`" in warnings(points, tpc_points={"keep": {"event": 99}})[0]
    assert not warnings(renamed, tpc_points={"event": False})
