import os
from contextlib import closing

import psutil
import pytest

from tests.support.clips import write_clip
from tests.support.methods import STEPS, calls_of, process_of
from tests.support.scenes import Yard, candidates, posts
from workbench.adaptation.methods.table import METHODS
from workbench.core.errors import WorkbenchError
from workbench.core.progress import Progress
from workbench.detectors.file import to_bytes
from workbench.detectors.recorded import RecordedDetector
from workbench.jobs.adapt import ProjectAdapter
from workbench.project import edits
from workbench.project.adapt import Adapter, detect_through
from workbench.project.detections import DetectionStore
from workbench.project.marks import Kind
from workbench.project.store import Project

BASE = RecordedDetector.of(candidates())


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.setitem(METHODS, "steps", STEPS)
    clip = write_clip(tmp_path / "yard.mp4", [frame.image for frame in Yard().frames()], rate=10)
    with Project.open(clip) as opened:
        yield opened


@pytest.fixture
def store(project):
    return DetectionStore(project, BASE, project.open_video())


@pytest.fixture
def adapter(project, store):
    with closing(ProjectAdapter(project, store)) as opened:
        yield opened


def choose(project, method, **settings):
    project.change_settings(method=method, method_settings={method: settings})


def test_a_heavy_method_learns_in_a_worker_that_keeps_its_state(project, adapter):
    choose(project, "steps")
    previews, shares = [], []
    first = adapter.adapt(Progress(lambda share, _: shares.append(round(share, 9))), previews.append)
    assert (first.improved, calls_of(first), len(previews)) == (True, "fit resume", 5)
    assert (shares, shares[-1]) == (sorted(shares), 1)
    assert process_of(first) != os.getpid()
    project.do(edits.judge, posts()[5], Kind.REJECT)
    assert adapter.update().detector.card.poses[1:] == ("1 rejects", "fit resume update")

    choose(project, "steps", harm=0)
    assert adapter.update().detector is BASE

    choose(project, "steps", steps=10**6, pause=0.01)
    progress = Progress()

    def correct_and_stop_once_learned(preview):
        project.do(edits.judge, posts()[8], Kind.REJECT)
        if preview.detector.card.poses[1] == "2 rejects":
            progress.stop()

    assert adapter.adapt(progress, correct_and_stop_once_learned).improved

    choose(project, "steps", crash=True)
    with pytest.raises(WorkbenchError, match="ended unexpectedly"):
        adapter.adapt()
    assert not psutil.pid_exists(process_of(first))


@pytest.mark.parametrize("method", ["ferns", "scene"])
def test_it_gives_the_detector_that_python_does(project, store, adapter, method):
    choose(project, method)
    project.do(edits.judge, posts()[5], Kind.REJECT)
    result = adapter.adapt()
    assert result.improved
    assert to_bytes(result.detector) == to_bytes(Adapter(store.video, BASE).adapt_project(project).detector)


def test_scattered_frames_cost_no_whole_blocks(store):
    frames = [3, 10, *range(30, 80), 140]
    boxes = detect_through(store)(frames, 1, Progress())
    assert sorted(boxes.score) == sorted(BASE.boxes.on(frames).score)
    assert store.done == [range(1, 101)]
