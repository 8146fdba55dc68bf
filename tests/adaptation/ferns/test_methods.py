from dataclasses import replace

import numpy as np
import pytest

from tests.support.scenes import Yard, candidates, posts, truth, walkers
from workbench.adaptation.evidence import Evidence
from workbench.adaptation.method import NothingToLearn
from workbench.adaptation.methods.papers.ferns.learners import NEGATIVE
from workbench.adaptation.methods.papers.ferns.methods import collect
from workbench.adaptation.methods.table import METHODS
from workbench.core.boxes import NONE, Boxes
from workbench.core.labels import Labels
from workbench.core.pairs import nearest
from workbench.core.progress import SILENT
from workbench.detectors.file import load_detector, save_detector, to_bytes
from workbench.detectors.recorded import RecordedDetector, feed
from workbench.detectors.run import detect_frames
from workbench.evaluation.curve import Curve
from workbench.evaluation.matching import match

NAMES = ["ferns", "boosted-ferns", "mil-ferns", "boosted-mil-ferns"]
SEEN, UNSEEN = range(1, 81), range(81, 151)


def evidence(found, labels=None):
    return Evidence(Yard(), (SEEN,), RecordedDetector.of(found), found.on(SEEN), labels or Labels())


def adapt(name, given):
    return METHODS[name].run(given, METHODS[name].settings(ferns=15), SILENT)


def curve(found):
    return Curve.of(match(found, truth().on(UNSEEN)))


@pytest.mark.parametrize(("name", "scale"), [*((name, 1) for name in NAMES), ("ferns", 80)])
def test_without_labels_the_post_falls_below_the_people_and_the_file_agrees(name, scale, tmp_path):
    found = candidates(people=(0.45, 0.95), post=(0.4, 0.62))
    found = found.with_columns(score=found.score * scale)
    given = evidence(found)
    adapted = adapt(name, given)
    assert given.video.seen <= set(SEEN)
    assert to_bytes(adapted) == to_bytes(adapt(name, evidence(found)))

    after = detect_frames(adapted, Yard(), UNSEEN)
    assert 0 <= after.score.min() <= after.score.max() <= 1
    assert curve(after).false_alarms_at(0.97) < curve(found).false_alarms_at(0.97) / 4
    assert min(curve(after).at(adapted.card.threshold)[1:3]) > 0.85
    save_detector(adapted, tmp_path / "a.detector")
    assert detect_frames(feed(load_detector(tmp_path / "a.detector"), found), Yard(), UNSEEN) == after


def test_a_verdict_teaches_what_tracking_got_wrong():
    found = candidates(post=(0.7, 0.8))
    shown = [
        detect_frames(adapt("ferns", evidence(found, labels)), Yard(), UNSEEN).above(0.5)
        for labels in (Labels(), Labels(rejects=posts().on(range(1, 9))))
    ]
    before, after = ((nearest(boxes, posts())[0] > 0.5).mean() for boxes in shown)
    assert after < 0.05 < 0.2 < before


@pytest.mark.parametrize("name", NAMES[:2])
def test_detections_carry_the_pose_of_the_example_that_they_resemble(name):
    found = Boxes.join([walkers(), posts()]).with_columns(track=NONE)
    examples = Boxes.join([walkers().on(3)[0], posts().on(3)]).with_columns(pose=[2, 0])
    adapted = adapt(name, evidence(found, Labels(examples, poses=("thin", "unused", "walking"))))
    assert adapted.card.poses == ("thin", "walking")
    after = detect_frames(adapted, Yard(), UNSEEN)
    assert np.array_equal(after.pose, nearest(after, walkers())[0] > 0.5)


def test_negatives_are_borrowed_when_there_are_no_false_alarms():
    method = METHODS["ferns"]
    samples = collect(evidence(walkers()), method.settings(), SILENT)
    assert (samples.classes == NEGATIVE).mean() == pytest.approx(0.2, abs=0.01)


@pytest.mark.parametrize("found", [Boxes.of(), candidates().on([1, 40])])
def test_with_nothing_tracked_there_is_nothing_to_learn(found):
    with pytest.raises(NothingToLearn, match="Too few"):
        adapt("boosted-mil-ferns", evidence(found))


def test_labels_alone_are_enough():
    given = replace(evidence(Boxes.of()), labels=Labels(walkers().on(1), posts().on(1)))
    image = Yard().read(100).image
    scored = adapt("ferns", given).verify(
        image, Boxes.join([posts().on(100), walkers().on(100)]).with_columns(score=0.5)
    )
    assert scored.track[-1] == NONE
