import os
import subprocess
import sys
import threading
import time
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import pytest

from workbench.core.errors import Cancelled, WorkbenchError
from workbench.core.progress import Progress
from workbench.jobs import worker as module
from workbench.jobs.worker import Worker

ROOT = Path(__file__).parents[2]


class Counter:
    def __init__(self, parent):
        self.parent, self.count = parent, 0

    def add(self, progress):
        progress.part(0, 1, "Adding").report(0.5)
        self.count += self.parent.call("how much?")
        return self.count

    def spin(self, progress):
        while not progress.stopped:
            progress.report(0.1)
            time.sleep(0.01)
        return "stopped"

    def hang(self, progress):
        progress.report(1.0)
        time.sleep(600)

    def fail(self, progress, error):
        raise error

    def echo(self, progress, arrays):
        return self.parent.call(arrays), [array.flags.writeable for array in arrays]

    def crash(self, progress):
        os._exit(7)


def add(worker, progress=None):
    return worker.run(Counter.add, progress or Progress(), lambda _: 2)


def acting_on_report(action):
    progress = Progress(lambda *_: action(progress))
    return progress


@pytest.fixture
def worker():
    with closing(Worker(Counter)) as started:
        yield started


def has_ended(pid):
    for _ in range(600):
        try:
            if psutil.Process(pid).status() == psutil.STATUS_ZOMBIE:
                return True
        except psutil.NoSuchProcess:
            return True
        time.sleep(0.05)
    return False


def test_its_state_outlasts_cancel_stop_and_errors_on_either_side(worker):
    reports = []
    assert add(worker, Progress(lambda *report: reports.append(report)).part(0.5, 1)) == 2
    assert reports == [(0.75, "Adding")]
    with pytest.raises(Cancelled):
        worker.run(Counter.spin, acting_on_report(Progress.cancel))
    assert worker.run(Counter.spin, acting_on_report(Progress.stop)) == "stopped"
    with pytest.raises(WorkbenchError, match="bad input"):
        worker.run(partial(Counter.fail, error=WorkbenchError("bad input")), Progress())
    with pytest.raises(ZeroDivisionError):
        worker.run(Counter.add, Progress(), lambda _: 1 / 0)
    assert add(worker) == 4
    with pytest.raises(RuntimeError, match="KeyError: 'a bug'"):
        worker.run(partial(Counter.fail, error=KeyError("a bug")), Progress())
    assert add(worker) == 2


def test_arrays_of_any_size_and_order_cross_both_ways(worker):
    large = np.arange(60_000).reshape(300, 200)
    arrays = [large, large.T, large[::2], large[:0], large[0]]
    back, writeable = worker.run(partial(Counter.echo, arrays=arrays), Progress(), lambda asked: asked)
    assert all(map(np.array_equal, arrays, back)) and all(writeable)


def test_a_crash_is_an_error_and_a_task_that_ignores_cancel_is_killed(worker, monkeypatch):
    with pytest.raises(WorkbenchError, match="ended unexpectedly"):
        worker.run(Counter.crash, Progress())
    assert add(worker) == 2
    pid = worker.pid
    monkeypatch.setattr(module, "CANCEL_SECONDS", 0.1)
    with pytest.raises(Cancelled):
        worker.run(Counter.hang, acting_on_report(Progress.cancel))
    assert has_ended(pid)


class SlowToStart(Counter):
    def __init__(self, gate, parent):
        parent._report(0.0, "Starting")
        while not gate.exists():
            time.sleep(0.01)
        super().__init__(parent)


def test_cancel_does_not_wait_for_a_worker_that_is_starting(tmp_path):
    gate = tmp_path / "gate"
    with closing(Worker(partial(SlowToStart, gate), shared=[bytes(1 << 22)])) as worker:
        with pytest.raises(Cancelled):
            add(worker, acting_on_report(Progress.cancel))
        pid, queued = worker.pid, Progress()
        threading.Timer(0.05, queued.cancel).start()
        with pytest.raises(Cancelled):
            add(worker, queued)
        gate.touch()
        assert add(worker) == 2
        assert worker.pid == pid is not None


def test_closing_from_another_thread_ends_the_request_and_starts_no_more(worker):
    with pytest.raises(Cancelled):
        worker.run(Counter.hang, acting_on_report(lambda _: threading.Thread(target=worker.close).start()))
    with pytest.raises(Cancelled):
        add(worker)
    assert worker.pid is None


ORPHANS = """
import multiprocessing, os, time
from concurrent.futures import ProcessPoolExecutor
from tests.jobs.test_worker import Counter
from workbench.core.progress import Progress
from workbench.jobs.worker import Worker, exit_with_parent

pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), exit_with_parent)
pooled = pool.submit(os.getpid).result()
pool.submit(time.sleep, 600)
worker = Worker(Counter)
worker.run(Counter.hang, Progress(lambda *_: print(pooled, worker.pid, flush=True)))
"""


def test_no_child_outlives_a_parent_that_is_killed():
    with subprocess.Popen([sys.executable, "-c", ORPHANS], cwd=ROOT, stdout=subprocess.PIPE) as parent:
        children = [int(pid) for pid in parent.stdout.readline().split()]
        parent.kill()
    assert [has_ended(pid) for pid in children] == [True, True]
