import json
import tracemalloc

import numpy as np
import pytest
from PIL import Image, ImageColor

from workbench.core.boxes import Boxes
from workbench.core.labels import Labels
from workbench.evaluation.chart import COLOURS
from workbench.evaluation.curve import Curve
from workbench.evaluation.matching import FALSE_ALARM, HIT, IGNORED, match, match_range, match_verdicts
from workbench.evaluation.plot import plot_curves, save_plot
from workbench.events.false_alarms import false_alarms_per_hour


def at(*places, **columns):
    return Boxes.of([(100 * place, 0, 40, 100) for place in places], **columns)


FOUND = at(0, 0, 1, 5, 2, 6, score=[0.9, 0.8, 0.7, 0.6, 0.4, 0.2])
TRUTH = Labels(objects=at(0, 1, 2, 3), complete=frozenset({1, 2}))


def test_each_box_has_its_outcome():
    matching = match(Boxes.join([FOUND, at(0, frame=3)]), TRUTH)
    assert matching.outcome.tolist() == [HIT, FALSE_ALARM, HIT, FALSE_ALARM, HIT, FALSE_ALARM, IGNORED]
    assert matching.misses() == at(3)
    assert matching.misses(0.5) == at(2, 3)
    assert matching.false_alarms(0.5) == FOUND[[1, 3]]
    assert matching.hits(0.5) == FOUND[[0, 2]]


def test_a_region_takes_objects_and_detections_out_on_every_frame():
    labels = Labels(objects=at(0, 1, frame=2), regions=Boxes.of([(90, 0, 500, 200)]), complete=frozenset({2}))
    matching = match(at(0, 1, 4, 9, frame=2), labels)
    assert matching.outcome.tolist() == [HIT, IGNORED, IGNORED, FALSE_ALARM]
    assert len(matching.objects) == 1


def test_verdicts_alone_leave_unjudged_boxes_out_and_say_so():
    labels = Labels(objects=at(0, 3), rejects=at(5))
    assert match_verdicts(FOUND, labels).outcome.tolist() == [
        HIT,
        *[IGNORED] * 2,
        FALSE_ALARM,
        *[IGNORED] * 2,
    ]
    support = Curve.of(match_verdicts(FOUND, labels)).support
    assert support.recall_name == "Recall of the confirmed objects"
    assert (
        support.describe() == "Verdicts alone: 2 confirmed and 1 rejected on 1 frame: too little to rely on."
    )


def test_figures_are_read_off_the_curve():
    curve = Curve.of(match(FOUND, TRUTH))
    assert (curve.recall_at(0.65), curve.recall_at(0.6), curve.max_recall) == (0.5, 0.75, 0.75)
    assert (curve.false_alarms_at(0.75), curve.false_alarms_at(0.8)) == (1, np.inf)
    assert curve.at(0.7) == pytest.approx((0.7, 2 / 3, 0.5, 0.5))
    assert curve.at(0.95).recall == 0


@pytest.mark.parametrize(("found", "labels"), [(Boxes.of(), TRUTH), (FOUND, Labels()), (at(9), TRUTH)])
def test_nothing_found_or_nothing_labelled_scores_zero_and_still_plots(found, labels):
    curve = Curve.of(match(found, labels))
    assert (curve.ap, curve.log_average_miss_rate) == (0, 1)
    assert plot_curves({"Before": curve, "After": curve}).width


def test_a_stored_curve_is_short_and_keeps_its_figures():
    rng = np.random.default_rng(0)
    frames = np.arange(1, 3001)
    labels = Labels(objects=at(*[0] * 3000, frame=frames), complete=frozenset(frames.tolist()))
    scores = rng.random(3000)
    curve = Curve.of(match(at(*(rng.random(3000) > scores), frame=frames, score=scores), labels))
    stored = Curve.from_json(json.loads(json.dumps(curve.to_json())))
    assert len(stored.thresholds) <= 200
    assert stored.figures() == pytest.approx(curve.figures(), abs=0.02)
    assert (stored.ap, stored.support, stored.support.thin) == (curve.ap, curve.support, False)


@pytest.mark.parametrize("every", [1, 10])
def test_false_alarms_per_hour_count_tracklets_even_from_scattered_frames(every):
    lamp = at(*[0] * 100, frame=np.arange(1, 101), track=1)
    bird = at(*[1] * 20, frame=np.arange(1, 21), track=2, score=0.3)
    matching = match(Boxes.join([lamp, bird]), Labels(complete=frozenset(range(1, 3601, every))))
    assert [false_alarms_per_hour(matching, cut, fps=1) for cut in (0.1, 0.5, 2)] == pytest.approx([2, 1, 0])


@pytest.mark.parametrize("miss_rate", [False, True])
def test_the_plot_shows_each_curve(tmp_path, miss_rate):
    curves = {"Before": Curve.of(match(FOUND, TRUTH)), "After": Curve.of(match(FOUND[[0, 2, 4, 5]], TRUTH))}
    save_plot(plot_curves(curves, miss_rate=miss_rate), tmp_path / "plot.png")
    inside = np.asarray(Image.open(tmp_path / "plot.png"))[50:450, 80:]
    for colour in COLOURS[:2]:
        assert (inside == ImageColor.getrgb(colour)).all(axis=2).sum() > 50


def test_a_name_is_not_taken_for_a_formula():
    assert plot_curves({r"_$\nonsense{$": Curve.of(match(FOUND, TRUTH))}).width == 760


TWO_CLASSES = Labels(
    objects=at(0, 1, class_id=[0, 1]),
    ignored=at(2),
    complete=frozenset({1, 2}),
    classes=("person", "car", "dog"),
    complete_by_class=(frozenset({1, 2}), frozenset({1}), frozenset()),
)


def test_matching_never_crosses_classes_and_complete_is_per_class():
    found = at(0, 0, 2, 5, 5, 5, class_id=[1, 0, 1, 0, 1, 2], frame=[1, 1, 1, 2, 2, 1])
    matching = match(found, TWO_CLASSES)
    assert matching.outcome.tolist() == [FALSE_ALARM, HIT, IGNORED, FALSE_ALARM, IGNORED, IGNORED]
    assert matching.of_class(1).misses() == at(1, class_id=1)
    assert matching.misses([2, 0, 0]) == TWO_CLASSES.objects
    rejected = Labels(rejects=at(5, class_id=1), classes=("person", "car"))
    assert match_verdicts(at(5, 5, class_id=[0, 1]), rejected).outcome.tolist() == [IGNORED, FALSE_ALARM]


def test_figures_are_means_over_the_classes_that_have_objects():
    curve = Curve.of(match(at(1, class_id=1), TWO_CLASSES))
    for each in (curve, Curve.from_json(json.loads(json.dumps(curve.to_json(), sort_keys=True)))):
        assert [(name, line.ap, line.support.frames) for name, line in each.by_class.items()] == [
            ("person", 0, 2),
            ("car", 1, 1),
            ("dog", 0, 0),
        ]
        assert (each.ap, each.max_recall, each.recall_at(0.9), each.of_class(1).ap) == (0.5, 0.5, 0.5, 1)


def test_a_long_range_counts_its_empty_frames_without_listing_them():
    found = Boxes.join([FOUND, at(0, frame=900)])
    tracemalloc.start()
    matching = match_range(found, TRUTH, range(1, 20_000_001))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (matching.frame_count, matching.outcome[-1], peak < 200 << 20) == (20_000_000, FALSE_ALARM, True)
    sparse = match_range(found, Labels(objects=at(0), complete=frozenset({1, 50})), range(1, 1000))
    assert (sparse.frame_count, sparse.outcome[-1], sparse.unscored_frames()) == (2, IGNORED, 1)
