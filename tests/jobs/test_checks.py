import numpy as np

from tests.support.scenes import Yard, posts, truth, walkers
from workbench.core.boxes import Boxes
from workbench.core.labels import Labels
from workbench.core.overlap import iou
from workbench.evaluation.comparison import base_curve, changes
from workbench.jobs.checks import propose_check_frames, unboxed_movers
from workbench.project.marks import NO_MARKS, Kind, Marks

PEOPLE = walkers()


def test_check_frames_are_spread_at_random_and_avoid_labelled_frames():
    frames = propose_check_frames(1000, NO_MARKS, 10, seed=1)
    assert [(frame - 1) // 100 for frame in frames] == list(range(10))
    assert frames != propose_check_frames(1000, NO_MARKS, 10, seed=2)
    assert min(propose_check_frames(100, Marks.of_frames(range(1, 61), Kind.PRUNED), 10, seed=1)) > 60
    assert propose_check_frames(3, NO_MARKS) == []


def test_a_walker_with_no_box_is_pointed_out():
    here = PEOPLE.on(40)
    movers = unboxed_movers(Yard(), 40, here[1:], min_height=30)
    assert len(movers) == 1
    assert iou(movers.xywh, here.xywh[:1]).item() > 0.6
    assert not len(unboxed_movers(Yard(), 40, here))
    assert not len(unboxed_movers(Yard(1), 1, Boxes.of()))


def test_changes_tell_what_was_lost_gained_and_removed():
    before = Boxes.join([PEOPLE[PEOPLE.track != 1], posts()]).on([1, 2])
    after = PEOPLE[PEOPLE.track != 2].on([1, 2])
    changed = changes(before, after, 0.5, 0.5, truth().on([1]))
    assert (changed.gained.track.tolist(), changed.lost.track.tolist()) == ([1], [2])
    assert np.array_equal(changed.removed.xywh, posts().xywh[:1])
    assert (len(changed.added), len(changed.unjudged_gone), len(changed.unjudged_new)) == (0, 2, 1)


def test_the_base_curve_needs_a_confirmed_object():
    assert base_curve(PEOPLE, Labels(rejects=posts()[0])) is None
    assert not base_curve(PEOPLE, Labels(PEOPLE[0])).complete
