"""Detectors that earlier releases wrote must open, and damaged ones must be refused. See tests/stored/."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import save_file

from tests.support.scenes import Yard, candidates
from workbench import load
from workbench.core.errors import WorkbenchError
from workbench.detectors.file import save_detector, to_bytes
from workbench.detectors.migrations import migrated
from workbench.detectors.recorded import feed, needs_detections
from workbench.detectors.run import detect_frames
from workbench.jobs.info import describe_detector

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
def test_a_stored_detector_gives_the_boxes_that_its_own_release_gave(path, tmp_path):
    """Its `.boxes` has frame, left, top, width, height and score, and from version 2 the class."""
    expected = np.loadtxt(path.with_suffix(".boxes"), delimiter=",")
    save_detector(load(path), tmp_path / "again.detector")
    for detector in (load(path), load(tmp_path / "again.detector")):
        found = boxes_of(detector, range(120, 126))
        assert found.frame.tolist() == expected[:, 0].tolist()
        np.testing.assert_allclose(found.xywh, expected[:, 1:5], atol=0.01)
        np.testing.assert_allclose(found.score, expected[:, 5], atol=1e-4)
        assert found.class_id.tolist() == expected[:, 6:].sum(axis=1).tolist()


def test_the_object_of_version_1_becomes_the_only_class():
    scene, model = load(STORED / "1-scene.detector"), load(STORED / "1-onnx.detector")
    assert (scene.card.classes, scene.base.card.classes) == (("walker",), ("walker",))
    assert (scene.card.thresholds, scene.with_classes(["Walker"])) == ((0.65,), scene)
    assert (model.card.classes, model.known_classes) == (("van",), ("person", "dog", "van"))
    with pytest.raises(WorkbenchError, match="finds only the class walker, not car"):
        scene.with_classes(["car"])


def test_a_version_1_scene_takes_no_parameter_from_the_defaults():
    header, _ = parts_of(STORED / "1-scene.detector")
    given = migrated(header["detector"], 1)["values"]["parameters"]
    assert given == load(STORED / "1-scene.detector").parameters.model_dump()


@pytest.mark.parametrize(
    ("group", "name", "value"),
    [
        ("foreground", "max_changed_share", 0),
        ("scoring", "tree_weight", 0),
        ("ground", "free_spreads", 0),
        ("exemplars", "same_distance", 0),
        ("smoothing", "position_gain", 0.1),
    ],
)
def test_a_scene_runs_on_the_parameters_in_its_file(tmp_path, group, name, value):
    path, frames = tmp_path / "changed.detector", range(120, 126)
    save_detector(original := load(STORED / "1-scene-over-recorded.detector"), path)
    header, arrays = parts_of(path)
    stored = header["detector"]["values"]["parameters"][group]
    stored[name] = value
    save_file(arrays, path, {KEY: json.dumps(header)})
    assert boxes_of(load(path), frames) != boxes_of(original, frames)
    for stored[name] in (float("nan"), -1000, "many"):
        save_file(arrays, path, {KEY: json.dumps(header)})
        with pytest.raises(WorkbenchError, match="is damaged"):
            load(path)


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
@pytest.mark.parametrize(
    "original", [*DETECTORS, STORED / "net" / "2-net.detector"], ids=lambda path: path.name
)
def test_a_changed_detector_is_refused_or_runs(original, tmp_path):
    """With NUMBA_BOUNDSCHECK=1 and a fresh NUMBA_CACHE_DIR, this also catches reads out of bounds."""
    path, refused, runs = tmp_path / "changed.detector", 0, int(os.environ.get("WORKBENCH_FUZZ", "50"))
    for seed in range(runs):
        random, (header, arrays) = np.random.default_rng(seed), parts_of(original)
        change = (
            change_array(arrays, random) if arrays and random.random() < 0.5 else change_value(header, random)
        )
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
