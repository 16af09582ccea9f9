import json
import signal
from pathlib import Path

import awkward as ak
import driftline
import numpy as np
import pytest
import uproot

MAPPING = """
[tpc_points]
source = "run/T"
unit = "mm"
x = "hit_x"
y = "hit_y"
z = "hit_z"
"""


def write(points, make):
    counts = np.bincount(points["event"].to_numpy())
    hits = {f"hit_{name}": ak.unflatten(points[name].to_numpy().astype(float) * 10, counts) for name in "xyz"}
    with uproot.recreate("hits.root") as file:
        getattr(file, make)("run/T", hits | {"trigger": np.arange(len(counts))})
        file.mktree("other", {"a": np.arange(3)})
    Path("map.toml").write_text(MAPPING)


@pytest.mark.parametrize("make", ["mktree", "mkrntuple"])
def test_a_jagged_tree_gives_the_same_tracks(points, checksum, command, checksum_of, make):
    write(points, make)
    command("run", "hits.root", "-o", "out", "--detector", "star", "--mapping", "map.toml")
    assert checksum_of("out") == checksum
    assert driftline.reconstruct("hits.root", "star", mapping="map.toml").checksum == checksum
    with uproot.open("hits.root") as file:
        for frame in (file, file["run/T"], {"run/T": file["run/T"]}, file["run/T"].arrays()):
            assert driftline.reconstruct(frame, "star", mapping="map.toml").checksum == checksum


def test_lists_of_records_have_dotted_names(points, checksum):
    counts = np.bincount(points["event"].to_numpy())
    events = ak.Array({"hit": ak.zip({name: ak.unflatten(points[name].to_numpy(), counts) for name in "xyz"})})
    with uproot.recreate("hits.root") as file:
        file.mkrntuple("T", events)
    mapping = {"tpc_points": {name: f"hit.{name}" for name in "xyz"}}
    for frame in (events, "hits.root"):
        assert driftline.reconstruct(frame, "star", mapping=mapping).checksum == checksum


def test_a_flat_tree_needs_no_mapping_and_any_name_will_do(points, checksum):
    with uproot.recreate("hits.root") as file:
        file.mktree("hits", {name: points[name].to_numpy() for name in points.column_names})
    Path("hits.root").rename("run 1: a.ROOT")
    assert driftline.reconstruct("run 1: a.ROOT", "star").checksum == checksum


def test_results_become_trees(frame, command):
    for _ in range(2):
        command("run", frame.path, "-o", "out.root")
    result = driftline.reconstruct(frame)
    with uproot.open("out.root") as file:
        assert json.loads(file["summary"])["checksum"] == result.checksum
        assert json.loads(file["columns"])["tpc_tracks"]["pt"]["unit"] == "GeV"
        for name, table in result.items():
            assert file[name].classname == "TTree"
            tree = file[name].arrays(library="np")
            for column in table.column_names:
                is_there = tree.get(f"has_{column}", np.ones(table.num_rows, bool))
                assert tree[column][is_there].tolist() == table[column].drop_null().to_pylist(), (name, column)
        assert -1 in file["tracks"]["its_track_id"].array()


def test_labels_in_a_tree_score_and_draw_results_in_trees(star, command):
    hits = {name: star["tpc_points"][name].to_numpy() for name in ["event", "x", "y", "z"]}
    with uproot.recreate("hits.root") as file:
        file.mktree("T", hits | {"IdTruth": star["tpc_point_truth"]["particle_id"].to_numpy()})
    Path("map.toml").write_text('tpc_points.particle_id = "IdTruth"')
    command("run", "hits.root", "--detector", "star", "-o", "out.root")
    truth = ["--truth", "hits.root", "--mapping", "map.toml"]
    scores = json.loads(command("evaluate", "out.root", *truth, "--json"))
    assert scores["tpc"]["efficiency"] > 0.7 and scores["tpc"]["fake_rate"] < 0.05
    command("report", "out.root", *truth, "-o", "report.json")
    report = json.loads(Path("report.json").read_text())
    assert (report["detector"], report["scores"]) == ("star", scores)


def test_trees_are_refitted_as_a_folder_is(star, command, checksum_of):
    for result in ("out", "out.root"):
        command("run", star.path, "-o", result)
        command("refit", result, "-o", f"{result}-again", "--set", "fit.mass=0.938")
    assert checksum_of("out.root-again") == checksum_of("out-again") != checksum_of("out")


def test_trees_cannot_hold_compressed_clusters(frame):
    with pytest.raises(driftline.DataError, match="out.root: cannot hold compressed"):
        driftline.reconstruct(frame, steps="compress").write("out.root")


def test_ctrl_c_within_uproot_leaves_nothing(star, monkeypatch):
    result = driftline.reconstruct(star)
    monkeypatch.setattr(uproot.WritableTree, "extend", lambda *_: signal.raise_signal(signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        result.write("out.root")
    assert not list(Path().iterdir())


def test_faults_name_the_file_and_lose_nothing(points, command):
    write(points, "mktree")
    run = ["run", "hits.root", "--detector", "star", "-o"]
    assert "found: run/T, other" in command(*run, "out", status=1)
    original = Path("hits.root").read_bytes()
    command(*run, "hits.root", "--mapping", "map.toml", status=1)
    assert Path("hits.root").read_bytes() == original
    for damaged in (original[: len(original) // 2], b"", b"x,y,z\n" * 100):
        Path("hits.root").write_bytes(damaged)
        assert "hits.root: truncated, corrupt" in command(*run, "out", "--mapping", "map.toml", status=1)
    assert not Path("out").exists()
