import json
import signal
import subprocess

import driftline
import pytest

# A shell starts its background jobs deaf to Ctrl-C.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def frame():
    """Digits, silicon hits and tracklets, with their truth."""
    return driftline.simulate(collisions=3)


@pytest.fixture(scope="session")
def star():
    """Triggered events of points, with their truth."""
    return driftline.simulate(detector="star", collisions=6, points=True)


@pytest.fixture(scope="session")
def points(star):
    return star["tpc_points"].select(["event", "x", "y", "z"])


@pytest.fixture(scope="session")
def checksum(points):
    result = driftline.reconstruct({"tpc_points": points}, "star")
    assert result.counts["tpc_tracks"] > 20
    return result.checksum


@pytest.fixture
def command():
    def run(*arguments, status=0):
        done = subprocess.run(["driftline", *map(str, arguments)], capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        return done.stderr if status else done.stdout

    return run


@pytest.fixture
def checksum_of():
    def read(folder):
        with open(f"{folder}/summary.json") as file:
            return json.load(file)["checksum"]

    return read
