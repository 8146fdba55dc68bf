"""Files that earlier releases wrote must open, and damaged ones must be refused. See tests/stored/."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import save_file

from tests.support.scenes import Yard, candidates, truth
from workbench import load
from workbench.core.errors import WorkbenchError
from workbench.detectors.file import to_bytes
from workbench.detectors.recorded import feed, needs_detections
from workbench.detectors.run import detect_frames
from workbench.jobs.info import describe_detector
from workbench.project.jobs import score
from workbench.project.store import Project

STORED = Path(__file__).parents[1] / "stored"
DETECTORS = sorted(STORED.glob("*.detector"))
KEY = "detector-workbench"
ODD_VALUES = (
    None,
    True,
    -1,
    0,
    1,
    0.5,
    1e-30,
    10**4,
    2**31,
    2**70,
    -1e30,
    1e300,
    "",
    "cascade",
    [],
    [0],
    [1, 2, 3],
    {},
)


def boxes_of(detector, frames=(1, 2, 3)):
    return detect_frames(
        feed(detector, candidates()) if needs_detections(detector) else detector, Yard(), frames
    )


def parts_of(path):
    with safe_open(path, "numpy") as stored:
        return json.loads(stored.metadata()[KEY]), {name: stored.get_tensor(name) for name in stored.keys()}  # noqa: SIM118


@pytest.mark.parametrize("path", DETECTORS, ids=lambda path: path.name)
def test_a_stored_detector_still_finds_the_walkers(path):
    frames = range(120, 130)
    assert score(boxes_of(load(path), frames), truth().on(frames)).ap > 0.8


def test_a_stored_project_opens_with_its_labels_history_and_run(tmp_path):
    with Project.open(shutil.copy(STORED / "1.workbench", tmp_path)) as project:
        labels, (run,) = project.marks.labels, project.runs.all()
        assert (labels.objects.on(7).xywh.tolist(), labels.poses) == ([[10, 20, 16, 40]], ("sitting",))
        assert (labels.checks, len(labels.rejects), len(project.marks.spread.rejects)) == ({30, 130}, 1, 147)
        assert (project.settings.source.min_height, project.recordings[0].status()) == (30, "missing")
        assert (run.after.ap > run.before.ap, project.runs.detector(run.id).kind) == (True, "ferns")
        assert project.redo().description == "Ignore a region"
        while project.undo():
            pass
        assert not len(project.marks)


def test_foreign_newer_and_cut_files_are_refused(tmp_path):
    header, arrays = parts_of(DETECTORS[0])
    path = tmp_path / "odd.detector"
    for write, cause in [
        (lambda: path.write_bytes(b""), "is not a .detector"),
        (lambda: path.write_bytes(b"\x80\x04\x95 a pickle"), "is not a .detector"),
        (lambda: path.write_bytes(DETECTORS[0].read_bytes()[:-9]), "cut short"),
        (lambda: save_file(arrays, path), "another program's tensors"),
        (lambda: save_file(arrays, path, {KEY: json.dumps(header | {"version": 99})}), "has format 99"),
        (lambda: save_file(arrays, path, {KEY: "[" * 100_000}), "is damaged"),
        (lambda: save_file({}, path, {KEY: json.dumps(header)}), "is damaged"),
    ]:
        write()
        with pytest.raises(WorkbenchError, match=cause):
            load(path)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("original", DETECTORS, ids=lambda path: path.name)
def test_a_changed_detector_is_refused_or_runs(original, tmp_path):
    """With NUMBA_BOUNDSCHECK=1 and a fresh NUMBA_CACHE_DIR, this also catches reads out of bounds."""
    path, refused, runs = tmp_path / "changed.detector", 0, int(os.environ.get("WORKBENCH_FUZZ", "100"))
    for seed in range(runs):
        random, (header, arrays) = np.random.default_rng(seed), parts_of(original)
        change = change_array(arrays, random) if random.random() < 0.5 else change_value(header, random)
        save_file(arrays, path, {KEY: json.dumps(header)})
        try:
            detector = load(path)
            describe_detector(detector, path)
            boxes_of(detector, (1, 2))
            to_bytes(detector)
        except WorkbenchError:
            refused += 1
        except Exception as error:
            pytest.fail(f"seed {seed}, {change}: {error!r}")
    assert 0 < refused < runs


def change_array(arrays, random):
    name = sorted(arrays)[random.integers(len(arrays))]
    array, how = arrays[name].copy(), random.integers(5)
    if how == 0 and array.ndim:
        axis = random.integers(array.ndim)
        array = np.take(
            array, range(random.choice([0, 1, array.shape[axis] // 2]).clip(0, array.shape[axis])), axis
        )
    elif how == 1 and array.ndim:
        array = np.concatenate([array, array], random.integers(array.ndim))
    elif how == 2:
        array = array.astype(random.choice(["u1", "i4", "i8", "f4", "f8"]))
    elif array.size:
        value = random.choice([0, -1, 255, 3e4, -3e4, 2e9, 1e30, -1e30, 1e-30, np.nan])
        array.flat[random.integers(array.size) if how == 3 else slice(None)] = np.array(value).astype(
            array.dtype
        )
    arrays[name] = np.ascontiguousarray(array)
    return f"array {name}, way {how}"


def change_value(header, random):
    def places(node):
        for key in list(node if isinstance(node, dict) else range(min(len(node), 3))):
            yield node, key
            if isinstance(node[key], dict | list):
                yield from places(node[key])

    found = list(places(header))
    node, key = found[random.integers(len(found))]
    node[key] = ODD_VALUES[random.integers(len(ODD_VALUES))]
    return f"{key} = {node[key]}"
