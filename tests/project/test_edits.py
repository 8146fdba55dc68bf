import numpy as np
import pytest

from tests.support.marks import contents, random_edit, tracklet
from workbench.core.boxes import Boxes
from workbench.core.errors import WorkbenchError
from workbench.core.labels import Labels
from workbench.project import edits
from workbench.project.marks import Kind
from workbench.project.store import Project
from workbench.project.tracklets import corrected

WALK = tracklet()


def test_a_verdict_spreads_and_is_kept_apart_from_the_click(project):
    project.do(edits.judge, WALK[4], Kind.REJECT, WALK)
    assert project.marks.labels.rejects.frame.tolist() == [5]
    assert len(project.marks.spread.rejects) == 19
    assert set(project.marks.verdicts(WALK)) == {Kind.REJECT}
    assert set(project.marks.verdicts(tracklet(x=90))) == {-1}


def test_a_change_of_mind_leaves_nothing_of_the_old_verdict(project):
    project.do(edits.judge, WALK[4], Kind.REJECT, WALK)
    project.do(edits.judge, WALK[9], Kind.OBJECT, WALK)
    assert project.marks.kind.tolist() == [Kind.OBJECT] * 20
    project.do(edits.judge, WALK[0], None, WALK)
    assert not len(project.marks)


def test_a_verdict_on_one_box_leaves_the_rest_of_the_spread(project):
    project.do(edits.judge, WALK[4], Kind.OBJECT, WALK)
    project.do(edits.judge, WALK[9], Kind.MISPLACED)
    assert project.marks.verdicts(WALK).tolist() == [0] * 9 + [Kind.MISPLACED] + [0] * 10


def test_no_spread_verdict_reaches_a_check_frame(project):
    project.do(edits.add_checks, [3])
    project.do(edits.judge, WALK[9], Kind.OBJECT, WALK)
    project.do(edits.add_checks, [15])
    assert not {3, 15} & set(project.marks.spread.objects.frame)
    assert project.marks.pending_checks == [3, 15]
    project.do(edits.complete, 3, WALK)
    assert project.marks.labels.checks == {3}
    assert project.marks.pending_checks == [15]


def test_pruning_confirms_only_what_is_left(project):
    post = tracklet(2, x=80, speed=0)
    project.do(edits.judge, post[0], Kind.REJECT, post)
    project.do(edits.prune, 7, Boxes.join([WALK, post]))
    labels = project.marks.labels
    assert np.array_equal(labels.objects.xywh, WALK.on(7).xywh)
    assert not labels.complete
    assert not project.do(edits.prune, 7, Boxes.join([WALK, post]))


def test_confirming_a_box_on_a_drawn_object_does_not_count_it_twice(project):
    project.do(edits.draw, 5, WALK[4].xywh + 1)
    project.do(edits.judge, WALK[4], Kind.OBJECT)
    project.do(edits.complete, 5, WALK)
    assert len(project.marks.labels.objects) == 1


def test_keyframes_carry_a_box(project):
    first = project.do(edits.draw, 1, (0, 0, 10, 20)).added
    project.do(edits.draw, 5, (40, 0, 10, 20), int(first.boxes.track[0]))
    assert project.marks.spread.objects.xywh[:, 0].tolist() == [10, 20, 30]
    project.do(edits.move, int(first.id[0]), (20, 0, 10, 20))
    project.do(edits.complete, 3, Boxes.of())
    assert project.marks.labels.objects.on(3).xywh.tolist() == [[30, 0, 10, 20]]


def test_a_split_takes_the_verdict_off_the_other_half(project):
    project.do(edits.judge, WALK[2], Kind.REJECT, WALK)
    project.do(edits.split, WALK[10])
    assert project.marks.verdicts(WALK).tolist() == [Kind.REJECT] * 10 + [-1] * 10
    retracked = corrected(WALK.with_columns(track=7), project.marks)
    assert retracked.track.tolist() == [7] * 10 + [8] * 10
    project.do(edits.join, WALK[0], WALK[19])
    assert len(set(corrected(WALK, project.marks).track)) == 1


def test_an_import_never_overwrites_and_can_be_undone(project):
    project.do(edits.judge, WALK[0], Kind.REJECT)
    project.do(edits.complete, 2, Boxes.of())
    mine = contents(project.marks)
    project.do(edits.import_labels, Labels(WALK[:4], complete=frozenset({1, 2, 3, 4, 50})), "truth.txt")
    assert project.marks.labels.objects.frame.tolist() == [3, 4]
    assert 50 in project.marks.labels.complete
    assert project.undo().description == "Import truth.txt"
    assert contents(project.marks) == mine


def test_only_poses_with_an_example_are_named(project):
    ids = [project.do(edits.draw, frame, (0, 0, 10, 20)).added.id for frame in (1, 2)]
    project.do(edits.name_pose, ids[0], "sitting")
    project.do(edits.name_pose, ids[1], "standing")
    project.do(edits.delete, ids[0])
    assert project.marks.labels.poses == ("standing",)
    assert project.marks.labels.objects.pose.tolist() == [0]


@pytest.mark.parametrize("xywh", [(0, 0, 0, 5), (0, np.nan, 5, 5)])
def test_a_box_without_area_is_refused(project, xywh):
    with pytest.raises(WorkbenchError, match="width and a height"):
        project.do(edits.draw, 1, xywh)


@pytest.mark.parametrize("seed", range(3))
def test_any_history_reopens_and_undoes_step_by_step(project, seed):
    random, states = np.random.default_rng(seed), {0: []}
    for _ in range(80):
        random_edit(project, random)
        states[project.clicks] = contents(project.marks)
        assert len(set(project.marks.id)) == len(project.marks)
    with Project.open(project.path) as again:
        assert again.next_redo == project.next_redo
        while again.clicks:
            assert contents(again.marks) == states[again.clicks]
            again.undo()
        assert not len(again.marks)
        while again.redo():
            assert contents(again.marks) == states[again.clicks]
