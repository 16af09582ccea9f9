import json
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import distributed
import driftline
import pytest


@pytest.fixture(scope="module")
def frames(tmp_path_factory):
    """Each with its checksum."""
    folder, engine = tmp_path_factory.mktemp("frames"), driftline.Engine()
    made = [driftline.simulate(folder / f"{seed:02}", "star", collisions=4, seed=seed) for seed in range(20)]
    return {frame.path: engine.reconstruct(frame).checksum for frame in made}


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        yield client


def test_every_frame_is_made_once_though_a_worker_is_killed(frames, client, checksum_of):
    victim = min(client.run(os.getpid).values())
    with ThreadPoolExecutor() as pool:
        running = pool.submit(driftline.batch, frames, "out", client=client)
        while len(list(Path().glob("out/[0-9]*"))) < 4 and not running.done():
            time.sleep(0.001)
        os.kill(victim, signal.SIGKILL)
        assert len(list(Path().glob("out/[0-9]*"))) < len(frames)
        report = running.result()
    assert sorted(report.made + report.skipped) == list(frames) and not report.failed
    assert len(set(frames.values())) == 20
    assert {name: checksum_of(f"out/{name}") for name in os.listdir("out")} == {
        path.name: checksum for path, checksum in frames.items()
    }
    assert driftline.batch(frames, "out", client=client).skipped == list(frames)
    assert driftline.batch(frames, "out").skipped == list(frames)


@pytest.mark.parametrize("on_cluster", [False, True])
def test_failures_are_listed_at_the_end(frames, client, on_cluster):
    Path("bad.csv").write_text("x,y,z\n1,2,far\n")
    inputs = ["bad.csv", *list(frames)[:2], "absent"]
    with pytest.raises(driftline.BatchError, match="2 of 4 frames failed") as caught:
        driftline.batch(inputs, "out", "star", client=client if on_cluster else None)
    report = caught.value.report
    assert report.made == inputs[1:3] and "line 2, column `z`" in report.failed[Path("bad.csv")]
    assert sorted(os.listdir("out")) == ["00", "01"]


def test_the_command_sends_its_files_and_settings(frames, client, command, checksum_of):
    frame = next(iter(frames))
    Path("mine.toml").write_bytes((frame / "detector.toml").read_bytes())
    Path("scheduler.json").write_text(json.dumps({"type": "Scheduler", "address": client.scheduler.address}))
    flags = ["--detector", "mine.toml", "--set", "field.bz=0.3"]
    command("run", frame, "-o", "here", *flags)
    said = command("batch", frame, "absent", "-o", "out", "--scheduler", "scheduler.json", *flags, status=1)
    assert "1 made, 0 skipped, 1 failed" in said
    assert checksum_of("out/00") == checksum_of("here") != frames[frame]
    assert "1 skipped" in command("batch", frame, "-o", "out", "--scheduler", client.scheduler.address, *flags)


def test_bad_settings_stop_it_before_any_work(frames, client):
    with pytest.raises(driftline.SettingsError, match="feild"):
        driftline.batch(frames, "out", "star", client=client, settings={"feild.bz": 1})
    assert not Path("out").exists()


def test_workers_of_one_machine_spread_over_its_gpus(tmp_path):
    program = "from driftline._worker import claim; print(claim('cuda', (0, 1)), flush=True); input()"
    workers = []

    def start():
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        workers.append(subprocess.Popen([sys.executable, "-c", program], env=os.environ | {"TMPDIR": "."}, **pipes))
        return int(workers[-1].stdout.readline())

    try:
        assert [start(), start(), start()] == [0, 1, 0]
        workers.pop(0).communicate(b"\n")
        assert start() == 0
    finally:
        for worker in workers:
            worker.communicate(b"\n")


def test_workers_follow_an_edited_mapping(client, checksum_of):
    frame = driftline.simulate("frame", "star", collisions=2, points=True)
    for scale in (1, -1):
        Path("map.toml").write_text(f"tpc_points.z.scale = {scale}")
        assert driftline.batch([frame], "out", client=client, mapping="map.toml").made
        assert checksum_of("out/frame") == driftline.reconstruct(frame, mapping="map.toml").checksum
