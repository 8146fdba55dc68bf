"""The summary of tracklets and the findings, asked for without a window, with two classes."""

import pytest

from tests.support.scenes import Yard, posts, walkers
from workbench.core.boxes import Boxes
from workbench.core.labels import Labels
from workbench.events.findings import findings
from workbench.jobs.overview import summarise_tracklets
from workbench.jobs.track_index import TrackIndex
from workbench.project.marks import NO_MARKS

COUNT = 50
CLASSES = ("person", "pole")
SEARCHED = [range(1, COUNT + 1)]
# The post is found as both classes, and the walkers as people.
TRACKED = Boxes.join(
    [walkers(COUNT), posts(COUNT).with_columns(track=4), posts(COUNT).with_columns(track=5, class_id=1)]
).with_columns(score=0.6)


@pytest.mark.parametrize(("thresholds", "shown"), [((0.5, 0.5), 5), ((0.5, 0.7), 4), ((0.7, 0.5), 1)])
def test_each_class_goes_by_its_own_threshold_and_is_grouped_apart(thresholds, shown):
    marks = NO_MARKS.looking_for(CLASSES)
    summary = summarise_tracklets(TrackIndex.of(TRACKED), marks, thresholds, Yard(COUNT), SEARCHED)
    assert summary.is_shown.sum() == shown and summary.activity[1:].tolist() == [shown] * COUNT
    assert len(set(summary.group.tolist())) == len(summary.boxes)


def test_false_alarms_an_hour_are_counted_on_the_frames_labelled_for_each_class():
    frames = frozenset(SEARCHED[0])
    labels = Labels(walkers(COUNT), complete=frames, classes=CLASSES, complete_by_class=(frames, frozenset()))
    found = findings(TRACKED, (0.5, 0.5), SEARCHED, labels, Yard(COUNT))
    assert found.per_hour_by_class == {0: pytest.approx(3600 / 5)}  # one post in five seconds
