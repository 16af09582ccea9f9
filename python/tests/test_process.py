"""Threads, signals and forks."""

import _thread
import contextlib
import os
import sys
import threading
from pathlib import Path

import driftline
import pytest


@contextlib.contextmanager
def when_native_code_runs(caller, action):
    """Python never takes the lock from a thread here, so the watcher sees only calls that gave it up."""
    main, ended, interval = threading.get_ident(), threading.Event(), sys.getswitchinterval()

    def watch():
        while not ended.wait(0.001):
            if sys._current_frames()[main].f_code.co_name == caller:
                return action()

    watcher = threading.Thread(target=watch)
    sys.setswitchinterval(1000)
    watcher.start()
    try:
        yield
    finally:
        ended.set()
        watcher.join()
        sys.setswitchinterval(interval)


def test_other_threads_run_meanwhile(frame):
    seen = threading.Event()
    with when_native_code_runs("_run", seen.set):
        driftline.reconstruct(frame)
    assert seen.is_set()


def test_ctrl_c_stops_a_job_before_its_output():
    with pytest.raises(KeyboardInterrupt), when_native_code_runs("simulate", _thread.interrupt_main):
        driftline.simulate("frame", system="pbpb", collisions=3)
    assert not Path("frame").exists()


def test_an_engine_works_after_ctrl_c(frame):
    engine = driftline.Engine()
    checksum = engine.reconstruct(frame).checksum
    with pytest.raises(KeyboardInterrupt), when_native_code_runs("_run", _thread.interrupt_main):
        engine.reconstruct(frame)
    assert engine.reconstruct(frame).checksum == checksum


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_is_refused_instead_of_hanging(frame):
    if (child := os.fork()) == 0:
        try:
            driftline.reconstruct(frame)
        except driftline.Error as error:
            os._exit(7 if "spawn" in str(error) else 1)
        finally:
            os._exit(1)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 7
