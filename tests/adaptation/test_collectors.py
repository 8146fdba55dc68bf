from dataclasses import replace

import numpy as np
import pytest

from tests.support.scenes import Yard, candidates, posts, truth, walkers
from workbench.adaptation.collectors import MISSED, collect
from workbench.adaptation.evidence import Evidence
from workbench.adaptation.labelled import labelled, overruled
from workbench.adaptation.sampling import at_most, at_most_per_track, hashed_uniform, jittered, measure
from workbench.core.boxes import Boxes
from workbench.core.labels import Labels
from workbench.core.pairs import nearest
from workbench.core.progress import SILENT
from workbench.detectors.recorded import RecordedDetector

FOUND = candidates(post=(0.5, 0.58))


def evidence(found=FOUND, spans=(range(1, 151),), **more):
    frames = [number for span in spans for number in span]
    return Evidence(Yard(), spans, RecordedDetector.of(found), found.on(frames), **more)


def count_on(boxes, things):
    return int((nearest(boxes, things)[0] > 0.5).sum())


@pytest.mark.parametrize("name", ["aggressive", "conservative", "confident", "background"])
def test_walkers_are_objects_and_the_post_with_its_long_track_is_not(name):
    objects, false_alarms = collect(evidence(), name, SILENT)
    assert count_on(objects, walkers()) >= 0.97 * len(objects) > 100
    assert count_on(false_alarms, posts()) > 40
    assert count_on(false_alarms, walkers()) <= 0.02 * len(false_alarms)


@pytest.mark.parametrize("name", ["aggressive", "conservative"])
@pytest.mark.parametrize(("people", "post"), [((0.55, 0.95), (0.7, 0.95)), ((0.999, 1), (0.9, 0.97))])
def test_someone_who_stands_still_with_a_sure_score_is_an_object(name, people, post):
    objects, false_alarms = collect(evidence(candidates(people=people, post=post)), name, SILENT)
    assert (count_on(objects, posts()), count_on(false_alarms, posts())) == (150, 0)


def test_gaps_are_misses_but_a_hole_between_spans_is_not():
    found = FOUND[(FOUND.frame != 20) | (nearest(FOUND, walkers())[0] < 0.5)]
    objects, _ = collect(evidence(found, (range(1, 60), range(64, 151))), "aggressive", SILENT)
    assert objects.on(20).score.tolist() == [MISSED] * 3
    assert not len(objects.on(range(60, 64)))


def test_a_teacher_decides_where_there_is_one():
    fooled = evidence(candidates(post=(0.9, 0.99)), teacher_boxes=walkers().with_columns(score=0.9))
    objects, false_alarms = collect(fooled, "conservative", SILENT)
    assert (count_on(objects, posts()), count_on(false_alarms, posts())) == (0, 150)


def test_one_verdict_overrules_a_whole_tracklet():
    fooled = evidence(candidates(post=(0.7, 0.95)), labels=Labels(rejects=posts().on(9)))
    assert count_on(overruled(collect(fooled, "aggressive", SILENT), fooled).objects, posts()) == 0
    assert count_on(labelled(fooled, SILENT).false_alarms, posts()) == 1
    doubted = evidence(labels=Labels(objects=posts().on(9)))
    assert count_on(overruled(collect(doubted, "aggressive", SILENT), doubted).false_alarms, posts()) == 0


def test_a_rejected_box_on_a_confirmed_or_tracked_object_teaches_nothing():
    person = walkers().on(30)[0]
    second_box = person.with_columns(xywh=person.xywh + np.array([5, 0, 0, 0]))
    sure = candidates(people=(0.9, 0.9), post=(0.5, 0.58))
    assert not len(labelled(evidence(sure, labels=Labels(rejects=second_box)), SILENT).false_alarms)
    confirmed = evidence(Boxes.of(), labels=Labels(objects=person, rejects=second_box))
    assert not len(labelled(confirmed, SILENT).false_alarms)


def test_what_is_left_on_a_complete_frame_is_a_false_alarm_unless_it_is_set_aside():
    labels = truth().on([5, 6])
    known = labelled(evidence(labels=labels), SILENT)
    assert (len(known.objects), count_on(known.false_alarms, posts())) == (6, 2)
    assert (known.objects.score >= 0.55).all()
    for aside in (replace(labels, regions=posts(1)), replace(labels, ignored=posts())):
        assert count_on(labelled(evidence(labels=aside), SILENT).false_alarms, posts()) == 0


def test_chance_is_uniform_and_belongs_to_the_box():
    draws = hashed_uniform(FOUND, 0, 3)
    assert np.abs(np.sort(draws.ravel()) - np.linspace(0, 1, draws.size)).max() < 0.04
    assert np.abs(np.corrcoef(np.column_stack([draws, hashed_uniform(FOUND, 1)]).T) - np.eye(4)).max() < 0.12
    assert jittered(FOUND, 4, 0.1, 0)[40:44] == jittered(FOUND[10], 4, 0.1, 0)
    assert jittered(FOUND, 4, 0.1, 0)[::4] == FOUND
    assert count_on(at_most(FOUND[1:], 50, 0), at_most(FOUND, 50, 0)) >= 49


def test_each_tracklet_has_a_limit_and_loose_boxes_do_not():
    kept = at_most_per_track(Boxes.join([walkers(), posts()]), 5, 0)
    assert np.unique(kept.track, return_counts=True)[1].tolist() == [150, 5, 5, 5]


def test_measuring_again_reads_only_new_frames():
    def left(image, xywh):
        return xywh[:, 0]

    given = evidence()
    measure(given, FOUND.on([1, 2]), left, SILENT)
    given.video.seen.clear()
    more = FOUND.on([2, 3])
    assert measure(given, more, left, SILENT).tolist() == more.xywh[:, 0].tolist()
    assert given.video.seen == {3}
