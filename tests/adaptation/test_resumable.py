"""What the pipeline offers a method that trains step by step, on several classes, from few frames."""

from dataclasses import replace

import pytest

from tests.support.methods import CALLS, STEPS, calls_of
from tests.support.scenes import Yard, candidates, posts, truth, walkers
from workbench.adaptation.methods.table import METHODS
from workbench.adaptation.split import MOST_TRACKED
from workbench.core.boxes import Boxes
from workbench.core.errors import WorkbenchError
from workbench.core.labels import Labels
from workbench.core.progress import Progress
from workbench.detectors.recorded import RecordedDetector
from workbench.formats.table import write_detections
from workbench.project.adapt import Adapter

BASE = RecordedDetector.of(candidates())
EIGHT = truth().on(range(10, 150, 18))
CHECKS = replace(truth().on([40, 120]), checks=frozenset([40, 120]))


@pytest.fixture(autouse=True)
def steps(monkeypatch):
    monkeypatch.setitem(METHODS, "steps", STEPS)
    CALLS.clear()


def adapt(labels=EIGHT, adapter=None, **options):
    return (adapter or Adapter(Yard(), BASE)).adapt(labels, method="steps", **options)


def test_one_learner_is_validated_and_then_resumed_on_all_the_evidence():
    result = adapt()
    (_, partial), (_, whole) = CALLS
    assert result.improved
    assert calls_of(result) == "fit resume"
    assert (partial.will_resume, whole.will_resume) == (True, False)
    assert whole.labels.complete == EIGHT.complete > partial.labels.complete
    assert result.validation.labels.complete.isdisjoint(partial.frames)
    assert calls_of(adapt(guarded=False)) == "fit"


def test_the_base_and_the_teacher_run_on_few_frames_of_long_footage():
    asked, base = [], RecordedDetector.of(candidates(3000))

    def detect(frames, *_):
        asked.extend(frames)
        return base.boxes.on(frames)

    video = Yard(3000)
    assert adapt(truth(3000).on(range(100, 3000, 400)), Adapter(video, base, detect, teacher=base)).improved
    assert len(asked) == len(set(asked)) < MOST_TRACKED + 15
    evidence = CALLS[-1][1]
    assert len(video.seen) < len(evidence.frames) / 3
    assert set(evidence.teacher_on([100, 5000]).frame) == {100}
    assert evidence.teacher_thresholds == (0.5,)


def test_the_guard_reads_fewer_frames_of_huge_pictures():
    video = Yard(600)
    video.size = 3840, 2160
    result = adapt(Labels(), Adapter(video, RecordedDetector.of(candidates(600))))
    assert result.improved
    assert len(result.validation.tracked) < MOST_TRACKED / 3


@pytest.mark.parametrize(("labels", "on_checks"), [(EIGHT, False), (CHECKS, True)])
def test_every_interim_detector_is_previewed_with_a_curve_on_unseen_labels(labels, on_checks):
    previews = []
    adapt(labels, preview=previews.append)
    assert [calls_of(preview) for preview in previews] == ["fit"] * 2 + ["fit resume"] * 3
    assert {(preview.comparison.after.ap, preview.comparison.on_checks) for preview in previews} == {
        (1, on_checks)
    }


def test_stop_keeps_the_detector_so_far_and_still_guards_it():
    for harm, improved in ((None, True), (0, False)):
        progress = Progress()
        settings = {"steps": 10**6, "harm": harm}
        result = adapt(
            settings=settings, progress=progress, preview=lambda _, progress=progress: progress.stop()
        )
        assert (calls_of(result), result.improved) == ("fit", improved)
        assert "stopped" in result.message


def test_an_update_goes_on_but_a_fresh_adaptation_or_a_new_check_frame_starts_again():
    adapter, more = Adapter(Yard(), BASE), replace(EIGHT, rejects=posts()[5])
    assert calls_of(adapt(adapter=adapter, update=True)) == "fit resume"
    updated = adapt(more, adapter, update=True)
    assert (calls_of(updated), updated.improved) == ("fit resume update", True)
    assert not updated.comparison.on_checks
    assert calls_of(adapt(more, adapter, update=True, withheld=[70])) == "fit resume"
    assert calls_of(adapt(more, adapter, update=True, withheld=[70], seed=1)) == "fit resume"
    assert calls_of(adapt(more, adapter, withheld=[70], seed=1)) == "fit resume"


def test_a_class_that_the_base_lacks_is_taught_without_running_the_base():
    adapter = Adapter(Yard(), BASE, lambda *_: pytest.fail("the base ran"), classes=["fly"])
    result = adapt(replace(EIGHT, classes=("fly",)), adapter)
    assert (result.improved, result.detector.card.classes) == (True, ("fly",))
    assert (result.comparison.before.ap, result.comparison.after.ap) == (0, 1)


@pytest.mark.parametrize("harm", [None, 0, 1])
def test_a_loss_in_any_class_keeps_the_base(harm):
    base = RecordedDetector.of(
        Boxes.join(candidates().with_columns(class_id=n) for n in (0, 1)), ["person", "car"]
    )
    result = adapt(Labels(), Adapter(Yard(), base), settings={"harm": harm})
    assert result.improved == (harm is None)
    assert [f"{name}: Adapting made it worse" in result.message for name in ("person", "car")] == [
        harm == 0,
        harm == 1,
    ]


def test_labels_of_another_class_teach_nothing_and_the_message_says_so():
    result = adapt(replace(EIGHT, classes=("car",)))
    assert not len(CALLS[-1][1].labels.objects)
    assert "labels of car were not used" in result.message


@pytest.mark.parametrize(
    ("classes", "reason"), [(["person", "car"], "one class at a time"), (["car"], "learn car")]
)
def test_a_method_of_one_class_says_so_and_names_one_that_fits(classes, reason):
    with pytest.raises(WorkbenchError, match=f"ferns .*{reason}.*steps"):
        Adapter(Yard(), BASE, classes=classes).adapt(method="ferns")


def test_a_teacher_from_a_file_teaches_each_class_under_its_name(tmp_path):
    people, cars = walkers().with_columns(class_id=1), posts()
    write_detections(tmp_path / "teacher.json", Boxes.join([cars, people]), classes=("car", "person"))
    adapt(Labels(), Adapter(Yard(), BASE, teacher=tmp_path / "teacher.json", classes=["person", "car"]))
    taught = CALLS[-1][1].teacher_on([7])
    assert (len(taught.of_class(0)), taught.of_class(1).xywh.tolist()) == (3, cars[0].xywh.tolist())
