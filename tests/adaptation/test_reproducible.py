"""The same labels and seed give the same detector, whatever the order of the clicks and what ran before."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from tests.support.campus import Pictures
from tests.support.lawn import BASE, footage
from tests.support.scenes import Yard, candidates, posts, truth, walkers
from workbench.adaptation.methods.table import METHODS
from workbench.core.boxes import NONE
from workbench.core.labels import Labels
from workbench.detectors.file import to_bytes
from workbench.detectors.recorded import RecordedDetector
from workbench.detectors.run import detect_frames
from workbench.project.adapt import Adapter
from workbench.tracking.tracker import track

# Settings that make a method quick.
QUICK = {name: {"ferns": 10} for name in METHODS if "ferns" in name} | {"net": {"steps": 8}}


@cache
def clip():
    video = Pictures([np.ascontiguousarray(image[:260, 240:]) for image in footage()[:24]])
    return video, detect_frames(BASE, video)


def adapter_on_clip():
    video, found = clip()
    return Adapter(video, BASE, lambda frames, *_: found.on(frames))


def clicked_otherwise(labels):
    """Other rows, other track ids, and the poses named in another order."""
    random = np.random.default_rng(0)

    def shuffled(boxes):
        boxes = boxes.with_columns(track=np.where(boxes.track == NONE, NONE, 1000 - boxes.track))
        return boxes[random.permutation(len(boxes))]

    return labels.in_poses(labels.poses[::-1]).map_boxes(shuffled)


@pytest.mark.parametrize("name", METHODS)
def test_every_method(name):
    video, found = clip()
    tracked = track(found, video.fps)
    people, alarms = tracked.above(0.9), tracked[tracked.score < 0.2]
    clicked = people.on([3, 20])
    labels = Labels(clicked.with_columns(pose=np.arange(len(clicked)) % 2), alarms[::9], poses=("a", "b"))
    spread = Labels(people.on(range(4, 20)))

    def adapt(adapter, labels, spread, **options):
        result = adapter.adapt(labels, spread, name, QUICK.get(name), guarded=False, **options)
        assert result.improved, result.message
        return to_bytes(result.detector)

    used = adapter_on_clip()
    earlier = adapt(used, replace(labels, rejects=labels.rejects[1:]), spread, update=True)
    again = adapt(used, clicked_otherwise(labels), clicked_otherwise(spread))
    assert again == adapt(adapter_on_clip(), labels, spread) != earlier


def test_the_guard_and_the_curve_too():
    base, labels = RecordedDetector.of(candidates()), Labels(walkers()[::45], posts()[::15])
    used = Adapter(Yard(), base)
    earlier = used.adapt(truth().on(range(70, 76)), method="ferns", update=True)
    again = used.adapt(clicked_otherwise(labels), method="ferns")
    afresh = Adapter(Yard(), base).adapt(labels, method="ferns")
    assert again.validation.tracked == afresh.validation.tracked != earlier.validation.tracked
    assert afresh.improved
    assert to_bytes(again.detector) == to_bytes(afresh.detector)
