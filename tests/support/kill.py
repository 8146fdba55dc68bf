"""Kills a process that edits, adapts and exports, again and again, and checks that nothing is lost."""

import multiprocessing
import time
from collections import Counter
from itertools import count

import numpy as np

from tests.support.clips import numbered_clip
from tests.support.marks import contents, random_edit
from tests.support.scenes import Yard, candidates
from workbench.detectors.file import load_detector
from workbench.detectors.recorded import RecordedDetector
from workbench.formats.table import read_truth
from workbench.project.adapt import Adapter
from workbench.project.detections import DetectionStore
from workbench.project.export import export
from workbench.project.store import Project

ROUND = ("edit",) * 6 + ("detect", "adapt", "export")


def kill_repeatedly(folder, times, seed=0):
    """Returns how many of the kills fell in each kind of step."""
    random, clip = np.random.default_rng(seed), numbered_clip(folder / "clip.mp4", count=60)
    for name in ("killed", "twin"):
        with Project.open(clip if name == "killed" else folder / "killed.workbench") as project:
            project.save_as(folder / f"{name}.workbench")
    forks = "forkserver" in multiprocessing.get_all_start_methods()
    context = multiprocessing.get_context("forkserver" if forks else "spawn")
    if forks:
        context.set_forkserver_preload([__name__])
    step, runs, lasts, landed = 0, 0, dict.fromkeys(ROUND, 0.005), Counter()
    with Project.open(folder / "twin.workbench") as twin:  # gets the same edits, undisturbed
        for _ in range(times):
            done = _run_and_kill(context, folder, step, random, lasts)
            for number in range(step, step + done):
                _edit(twin, number)
                runs += _kind(number) == "adapt"
            step += done
            landed[_kind(step)] += 1
            with Project.open(folder / "killed.workbench") as project:
                if _state(project) != _state(twin):
                    _edit(twin, step)  # it was stored, and the process died before saying so
                assert _state(project) == _state(twin), f"an edit was lost at step {step}"
                _check_files(project, folder, runs)
            step += 1
    return landed


def _run_and_kill(context, folder, first, random, lasts):
    """Lets a few steps finish, then kills at a random moment of the next. Returns how many finished."""
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=_work, args=(folder, first, sender))
    process.start()
    sender.close()
    aim = random.choice(sorted(lasts))
    target = next(number for number in count(first + random.integers(4)) if _kind(number) == aim)
    try:
        receiver.recv()
        for number in range(first, target):
            lasts[_kind(number)] = receiver.recv()
        time.sleep(random.uniform(0, lasts[aim]))
    finally:
        process.kill()
        process.join()
    done = target - first
    try:
        while True:
            receiver.recv()
            done += 1
    except (EOFError, OSError):
        return done


def _work(folder, first, sender):
    project = Project.open(folder / "killed.workbench")
    sender.send(0.0)
    for number in count(first):
        started, base = time.perf_counter(), RecordedDetector.of(candidates(60, seed=number))
        if _kind(number) == "detect":
            DetectionStore(project, base, Yard(60), adapted=True).detect(range(1, 61))
        elif _kind(number) == "adapt":
            settings = {"ferns": 4}
            adaptation = Adapter(Yard(60), base).adapt(method="ferns", settings=settings, guarded=False)
            project.change_settings(run=project.runs.add(adaptation, project.clicks).id)
        elif _kind(number) == "export":
            export(project, folder / "out.detector")
            export(project, folder / "out.txt")
        _edit(project, number)
        sender.send(time.perf_counter() - started)


def _kind(number):
    return ROUND[number % len(ROUND)]


def _edit(project, number):
    if _kind(number) == "edit":
        random_edit(project, np.random.default_rng(number))


def _state(project):
    return contents(project.marks), project.marks.poses, project.clicks, project.next_redo


def _check_files(project, folder, runs):
    with project.database.transaction() as connection:
        assert connection.execute("PRAGMA integrity_check").fetchone() == ("ok",)
    assert len(project.runs.all()) >= runs
    for run in project.runs.all()[-1:]:
        project.runs.detector(run.id)
    for path, read in ((folder / "out.detector", load_detector), (folder / "out.txt", read_truth)):
        if path.exists():
            read(path)
