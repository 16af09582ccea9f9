import copy
import gc
import json
import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import driftline
import numpy as np
import pyarrow as pa
import pytest


def test_python_and_the_command_give_the_same_tables(frame, command, checksum_of):
    command("run", frame.path, "-o", "out")
    result = driftline.reconstruct(frame)
    assert result.checksum == checksum_of("out")
    assert result["tpc_tracks"].num_rows > 10
    for name, table in driftline.Folder("out").items():
        assert result[name].equals(table), name
    assert result["tpc_tracks"].schema.field("pt").metadata[b"unit"] == b"GeV"
    result.write("again")
    assert checksum_of("again") == result.checksum


def test_a_frame_in_memory_is_the_frame_on_disk(frame):
    assert driftline.reconstruct(dict(frame), "alice").checksum == driftline.reconstruct(frame).checksum


def test_tables_are_not_copied_and_outlive_their_engine(frame):
    before = pa.total_allocated_bytes()
    result = driftline.reconstruct(frame)
    tracks = result["tpc_tracks"]
    assert pa.total_allocated_bytes() <= before
    total = tracks["chi2"].to_numpy().sum()
    del result
    gc.collect()
    driftline.reconstruct(frame, settings={"field.bz": 0.2})
    assert tracks["chi2"].to_numpy().sum() == total


def test_one_engine_follows_each_call_and_forgets_it(frame, points, checksum):
    engine = driftline.Engine("star", "cpu")
    flipped = engine.reconstruct(points, settings={"field": {"bz": -driftline.detector("star")["field"]["bz"]}})
    assert engine.reconstruct(frame, "alice", steps=["clusters"]).keys() == {"tpc_clusters"}
    plain = engine.reconstruct(points)
    assert plain.checksum == checksum
    charges = [result["tpc_tracks"]["charge"].to_numpy().sum() for result in (plain, flipped)]
    assert charges[0] == -charges[1] != 0


def test_threads_may_share_an_engine(points, checksum):
    engine = driftline.Engine("star")
    with ThreadPoolExecutor(4) as pool:
        assert {result.checksum for result in pool.map(engine.reconstruct, [points] * 8)} == {checksum}


def test_a_detector_may_be_a_dict_with_numpy_values(points, checksum):
    detector = driftline.detector("star")
    assert driftline.reconstruct(points, detector).checksum == checksum
    stronger = copy.deepcopy(detector)
    stronger["field"]["bz"] = np.float64(2 * detector["field"]["bz"])
    results = [driftline.reconstruct(points, it)["tpc_tracks"] for it in (detector, stronger)]
    weak, strong = (np.median(tracks["pt"]) for tracks in results)
    assert strong == pytest.approx(2 * weak, rel=0.1)


@pytest.mark.parametrize(
    ("arguments", "kind", "message"),
    [
        ({"detector": "stra"}, driftline.SettingsError, "stra"),
        ({"detector": None}, driftline.SettingsError, "no detector"),
        ({"detector": {"name": "x", "feild": {}}}, driftline.SettingsError, "feild"),
        ({"detector": {"tpc": {"sectors": 1.5}}}, driftline.SettingsError, "sectors = 1.5"),
        ({"detector": 3}, TypeError, "detector must be"),
        ({"settings": {"field.bz": "strong"}}, driftline.SettingsError, "field.bz"),
        ({"settings": {"field.bz": float("nan")}}, driftline.SettingsError, "finite"),
        ({"settings": {"field.bz": None}}, driftline.SettingsError, "field.bz"),
        ({"steps": "clusters"}, driftline.SettingsError, "needs tpc_digits"),
        ({"steps": "all"}, driftline.SettingsError, "all"),
        ({"backend": "abacus"}, driftline.SettingsError, "abacus"),
        ({"backend": "cuda:99"}, driftline.DeviceError, "cuda"),
        ({"threads": 0}, driftline.SettingsError, "threads"),
        ({"memory_limit": "lots"}, driftline.SettingsError, "memory_limit"),
        ({"frame": "absent", "detector": "star"}, driftline.Error, "absent"),
    ],
)
def test_faults_are_exceptions_that_name_the_cause(points, arguments, kind, message):
    with pytest.raises(kind, match=message):
        driftline.reconstruct(**{"frame": points, "detector": "star"} | arguments)


def test_warnings_are_pythons(points):
    millimetres = {name: points[name].to_numpy() * 10 for name in "xyz"}
    with pytest.warns(driftline.ReconstructionWarning) as caught:
        result = driftline.reconstruct(millimetres, "star")
    assert [str(warning.message) for warning in caught] == result.warnings
    assert caught[0].filename == __file__


def test_a_result_says_what_it_has(points):
    result = driftline.reconstruct(points, "star")
    with pytest.raises(KeyError, match="this result has .*tpc_tracks"):
        result["its_tracks"]
    with pytest.raises(TypeError, match="dict"):
        pickle.dumps(result)
    assert pickle.loads(pickle.dumps(dict(result)))["tpc_tracks"].equals(result["tpc_tracks"])


def test_lossless_compression_gives_the_clusters_back(frame):
    summary = driftline.compress(frame, "frame.dlc", lossless=True)
    assert summary["compression"]["bytes"] == Path("frame.dlc").stat().st_size
    clusters = driftline.reconstruct(frame, steps="clusters")["tpc_clusters"]
    assert driftline.decompress("frame.dlc")["tpc_clusters"].equals(clusters)


def test_the_simulation_is_the_commands(star, command):
    command("simulate", "-o", "frame", "--detector", "star", "--collisions", 6, "--points")
    assert driftline.Folder("frame")["tpc_points"].equals(star["tpc_points"])
    path = driftline.simulate(detector="star", collisions=1, points=True).path
    gc.collect()
    assert not path.exists()


def test_every_back_end_is_listed():
    devices = driftline.devices()
    assert {device["backend"] for device in devices} == {"cpu", "cuda", "hip", "opencl"}
    assert all(("name" if device["available"] else "reason") in device for device in devices)


def test_settings_are_listed_as_by_the_command(command):
    assert driftline.settings() == json.loads(command("config", "--json"))
    assert [(it["key"], it["unit"]) for it in driftline.settings("field.bz")] == [("field.bz", "T")]


def test_a_frame_that_overrules_the_users_detector_says_so(star):
    detector, engine = driftline.detector(star.path / "detector.toml"), driftline.Engine()
    assert not engine.reconstruct(star, detector).warnings
    detector["field"]["bz"] = 1.0
    with pytest.warns(driftline.ReconstructionWarning, match="field.bz is .* frame.json, not the detector's 1.0"):
        engine.reconstruct(star, detector)
    assert not engine.reconstruct(star, detector, settings={"field.bz": 0.6}).warnings


def test_tuning_and_debugging_change_no_result(star, command):
    command("tune", star.path, "-o", "sizes.json", "--budget", 1)
    engine = driftline.Engine(tuning="sizes.json", on_cpu="tpc", checked=True, dump="dump")
    assert engine.reconstruct(star).checksum == driftline.reconstruct(star).checksum
    assert any(Path("dump").iterdir())
    with pytest.raises(driftline.Error, match="absent.json"):
        driftline.reconstruct(star, tuning=["sizes.json", "absent.json"])
