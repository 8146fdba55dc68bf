import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from workbench.core.progress import Progress
from workbench.jobs.batch.backends import WorkerPool, executor
from workbench.jobs.batch.plan import read_plan
from workbench.jobs.batch.run import run_batch

PLAN = """
[[camera]]
name = "yard"
method = "ferns"
adapt = { video = "yard.mp4", frames = "1-100", detections = "boxes.txt", rejects = "rejects.txt" }
recordings = [
    "none.mp4",
    { video = "yard.mp4", frames = "101-150", detections = "boxes.txt", truth = "truth.txt" },
    { video = "yard.mp4", detections = "boxes.txt" },
]
"""


@pytest.fixture
def expected(workbench):
    """What one process gives, by the plain commands."""
    Path("jobs.toml").write_text(PLAN)
    workbench(
        "adapt yard.mp4 --detections boxes.txt --frames 1-100 --rejects rejects.txt --method ferns "
        "-o a.detector"
    )
    workbench("detect yard.mp4 --detections boxes.txt --detector a.detector -o a.txt --threads 1")
    return {
        "results/yard.detector": Path("a.detector").read_bytes(),
        "results/yard/yard.txt": Path("a.txt").read_bytes(),
    }


def written(expected):
    return {name: Path(name).read_bytes() for name in expected}


def test_a_batch_equals_the_plain_commands_and_a_bad_file_stops_only_itself(workbench, expected):
    outcome = workbench("batch jobs.toml --workers 1")
    assert written(expected) == expected
    _, missing, scored, _ = outcome.out.splitlines()
    assert (outcome.code, "none.mp4: no such file" in missing) == (1, True)
    before, after = map(float, scored.split()[-2:])
    assert after > before


def test_a_second_run_does_only_what_is_missing(expected):
    def times():
        return {path: path.stat().st_mtime_ns for path in Path("results").rglob("*.*") if path.is_file()}

    with ThreadPoolExecutor(2) as threads:
        run_batch(read_plan(Path("jobs.toml")), WorkerPool(threads, 2))
        before, lost = times(), next(Path("results").rglob("26-50.npz"))
        lost.unlink()
        run_batch(read_plan(Path("jobs.toml")), WorkerPool(threads, 2))
        assert [path for path, time in times().items() if time != before[path]] == [lost]
        assert written(expected) == expected
        Path("rejects.txt").write_text("")
        run_batch(read_plan(Path("jobs.toml")), WorkerPool(threads, 2))
        assert Path("results/yard.detector").read_bytes() != expected["results/yard.detector"]


def test_a_cluster_gives_the_same_results_though_a_worker_is_killed(expected):
    distributed = pytest.importorskip("distributed")
    import psutil

    options = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "worker_dashboard_address": "127.0.0.1:0",
        "scheduler_kwargs": {"dashboard": False},
    }
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, silence_logs=60, **options) as cluster:
        victim, killed = psutil.Process(cluster.workers[0].pid), threading.Event()

        def kill_midway(share, _):
            if share > 0.65 and not killed.is_set():
                killed.set()
                victim.kill()

        with executor(cluster.scheduler_address) as pool:
            results = run_batch(read_plan(Path("jobs.toml")), pool, Progress(kill_midway))
    assert killed.is_set()
    assert [bool(result.failed) for result in results] == [True, False, False]
    assert written(expected) == expected


@pytest.mark.parametrize(
    ("plan", "message"),
    [
        ("[[camera", "is not TOML"),
        ("", "camera: Field required"),
        ('[[camera]]\nname = "../up"\nrecordings = ["a.mp4"]', "camera 1 name: '../up' cannot name"),
        ('[[camera]]\nname = "a"\nrecordings = ["a.mp4"]\nmetod = "x"', "metod: unknown key"),
        ('[[camera]]\nname = "a"\nrecordings = ["x/a.mp4", "y/A.mp4"]', "two recordings are called 'a'"),
        (
            'output = ".."\n[[camera]]\nname = "FOLDER"\n'
            'recordings = [{video = "boxes.mp4", detections = "boxes.txt"}]',
            "is an input",
        ),
    ],
)
def test_a_bad_plan_is_refused(workbench, plan, message):
    Path("jobs.toml").write_text(plan.replace("FOLDER", Path.cwd().name))
    outcome = workbench("batch jobs.toml")
    assert (outcome.code, message in outcome.err) == (1, True), outcome.err


def test_a_plan_takes_values_as_the_options_do(tmp_path):
    (path := tmp_path / "jobs.toml").write_text(
        '[[camera]]\nname = "a"\nrecordings = ["a.mp4"]\naspect = "16:9"\nclass = ["person", 2]\nfps = 0.5\n'
        '[[camera]]\nname = "b"\nrecordings = ["b.mp4"]\naspect = 1.5\nclass = "van,truck"'
    )
    first, second = ((each.aspect, each.classes, each.fps) for each in read_plan(path).cameras)
    assert (first, second) == ((16 / 9, ("person", "2"), 0.5), (1.5, ("van,truck",), None))


BUSY_WORKER = """
import os, time
from workbench.jobs.batch.backends import executor

with executor(workers=1) as pool:
    print(pool.executor.submit(os.getpid).result(), flush=True)
    pool.executor.submit(time.sleep, 600).result()
"""


def test_no_worker_outlives_a_killed_batch():
    import psutil

    with subprocess.Popen([sys.executable, "-c", BUSY_WORKER], stdout=subprocess.PIPE) as parent:
        worker = psutil.Process(int(parent.stdout.readline()))
        parent.kill()
    for _ in range(6000):
        try:
            if worker.status() == psutil.STATUS_ZOMBIE:
                return
        except psutil.NoSuchProcess:
            return
        time.sleep(0.01)
    worker.kill()
    pytest.fail("the worker is still running")
