from dataclasses import replace

import numpy as np
import pytest

from tests.support.scenes import Yard, candidates, posts, scripted, truth, walkers
from workbench.adaptation.method import NothingToLearn
from workbench.adaptation.methods.table import METHODS
from workbench.core.boxes import Boxes
from workbench.core.errors import Cancelled, WorkbenchError
from workbench.core.labels import Labels
from workbench.core.pairs import touches
from workbench.core.progress import Progress
from workbench.detectors.recorded import RecordedDetector
from workbench.project.adapt import Adapter

BASE = RecordedDetector.of(candidates())
BETTER = candidates(post=(0.0, 0.1), clutter=(0.0, 0.2), seed=1)
WORSE = candidates(people=(0.1, 0.9), clutter=(0.3, 0.9), seed=1)
EIGHT = range(10, 150, 18)


@pytest.fixture
def adapt(monkeypatch):
    """Adapts with a method that gives these boxes. Returns the result, and the evidence of each run."""

    def adapt(boxes, labels=None, adapter=None, **options):
        given = []

        def learn(evidence):
            given.append(evidence)
            if isinstance(boxes, Exception):
                raise boxes
            return boxes

        monkeypatch.setitem(METHODS, "scripted", scripted(learn))
        adapter = adapter or Adapter(Yard(), BASE)
        return adapter.adapt(labels or Labels(), method="scripted", **options), given

    return adapt


def checks(*frames):
    return replace(truth().on(frames), checks=frozenset(frames))


@pytest.mark.parametrize(
    "labels",
    [Labels(), truth().on(EIGHT), Labels(walkers()[::45], posts()[::15])],
    ids=["nothing", "frames", "verdicts"],
)
def test_the_guard_keeps_a_gain_and_refuses_a_loss(adapt, labels):
    assert adapt(BETTER, labels)[0].improved
    result, _ = adapt(WORSE, labels)
    assert result.detector is BASE
    assert result.message.startswith("Kept the base detector. ")
    assert adapt(WORSE, labels, guarded=False)[0].improved


def test_a_moving_thing_may_be_unlearned_if_the_user_insists_but_not_on_one_slip(adapt):
    unwanted = walkers()[walkers().track == 1]
    without = BETTER[~touches(BETTER, unwanted, 0.5)]
    assert not adapt(without, Labels(rejects=unwanted[120]))[0].improved
    assert adapt(without, Labels(rejects=unwanted[20]), spread=Labels(rejects=unwanted))[0].improved


def test_labels_refuse_a_loss_that_tracks_cannot_see(adapt):
    shifted = BETTER.with_columns(xywh=BETTER.xywh + np.array([0, 9, 0, 0]))
    high = replace(truth(), objects=walkers().with_columns(xywh=walkers().xywh - np.array([0, 8, 0, 0])))
    assert "held-out labels (AP" in adapt(shifted, high.on(range(5, 150, 10)))[0].message


def test_a_gain_with_no_labels_is_called_unmeasured(adapt):
    result, _ = adapt(BETTER)
    assert result.comparison is None
    assert "unmeasured" in result.message


def test_the_final_detector_learns_from_every_labelled_frame_and_the_curve_from_none(adapt):
    result, (final, validation) = adapt(BETTER, truth().on(EIGHT))
    assert final.labels.complete == set(EIGHT)
    scored = result.validation.labels.complete
    assert result.comparison.after.support.frames == len(scored) > 0
    assert not result.comparison.on_checks
    assert min(abs(frame - taught) for frame in scored for taught in validation.frames) > 5


def test_check_frames_reach_neither_the_learner_nor_the_guard(adapt):
    result, given = adapt(BETTER, checks(40, 120), spread=Labels(walkers()), withheld=[80])
    unseen = {frame + step for frame in (40, 80, 120) for step in range(-5, 6)}
    for evidence in given:
        assert not unseen & {*evidence.frames, *evidence.labels.frames(), *evidence.detections.frame}
    assert not unseen & {*result.validation.tracked, *result.validation.labels.frames()}
    assert result.comparison.on_checks
    assert result.comparison.after.ap == 1 > result.comparison.before.ap


def test_the_card_says_what_it_was_adapted_on_and_how_it_did(adapt):
    adapter = Adapter(Yard(), BASE.with_min_height(25), frames=range(11, 141))
    result, _ = adapt(BETTER, checks(5, 40, 120), adapter)
    card = result.detector.card
    assert (card.min_height, card.adapted_on["footage"], card.adapted_on["range"]) == (
        25,
        "yard.mp4",
        [11, 140],
    )
    assert card.measured["curve"]["support"]["frames"] == 2
    assert adapter.video.seen <= set(range(11, 141))


def test_nothing_to_learn_gives_the_base_back_with_the_reason(adapt):
    result, _ = adapt(NothingToLearn("Nobody is there."), guarded=False)
    assert (result.detector, result.message) == (BASE, "Kept the base detector. Nobody is there.")


@pytest.mark.parametrize("count", [1, 2, 6])
def test_a_very_short_clip_gets_the_base_back(adapt, count):
    result, _ = adapt(BETTER, adapter=Adapter(Yard(count), BASE))
    assert not result.improved
    assert "too little" in result.message


def test_an_empty_scene_gets_the_base_back(adapt):
    assert not adapt(Boxes.of(), adapter=Adapter(Yard(), RecordedDetector.of(Boxes.of())))[0].improved


def test_one_more_verdict_reuses_the_cache_and_is_previewed_before_the_validation_run(adapt):
    adapter, previews = Adapter(Yard(), BASE), []
    _, first = adapt(BETTER, checks(40), adapter)
    _, second = adapt(BETTER, replace(checks(40), rejects=posts()[5]), adapter, preview=previews.append)
    assert first[0].span_cache is second[0].span_cache is not second[1].span_cache
    assert [(preview.comparison.after.ap, preview.validation) for preview in previews] == [(1, None)]
    assert adapt(BETTER, checks(40), adapter, seed=1)[1][0].span_cache is not first[0].span_cache


def test_progress_only_rises_and_can_be_cancelled(adapt):
    shares = []
    adapt(BETTER, checks(40), progress=Progress(lambda share, _: shares.append(round(share, 9))))
    assert shares == sorted(shares)
    assert shares[-1] == 1
    progress = Progress(lambda share, _: share > 0.8 and progress.cancel())
    with pytest.raises(Cancelled):
        adapt(BETTER, progress=progress)


def test_a_bad_setting_is_named(adapt):
    with pytest.raises(WorkbenchError, match="scripted: setting speed"):
        adapt(BETTER, settings={"speed": 11})
