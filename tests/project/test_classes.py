import numpy as np
import pytest

from tests.support.marks import contents, tracklet
from workbench.core.boxes import Boxes
from workbench.core.errors import WorkbenchError
from workbench.core.labels import Labels
from workbench.detectors.recorded import RecordedDetector
from workbench.formats.table import write_labels
from workbench.jobs.labels import read_label_file
from workbench.project import edits
from workbench.project.detections import DetectionStore
from workbench.project.marks import Kind
from workbench.project.source import Source
from workbench.project.store import Project

BOX = (1, 2, 10, 20)
PERSON = tracklet()
CAR = PERSON.with_columns(class_id=1, track=2)  # in the very same place


@pytest.fixture
def project(project, tmp_path):
    write_labels(tmp_path / "boxes.xml", Labels(Boxes.join([PERSON, CAR]), classes=("person", "car")))
    project.change_settings(source=Source(detections=tmp_path / "boxes.xml", classes=("person", "car")))
    return project


def look_for(project, *classes):
    project.change_settings(source=project.settings.source.overridden(classes=classes))


def test_a_verdict_holds_for_its_own_class_and_an_ignored_box_for_all(project):
    project.do(edits.judge, PERSON[4], Kind.REJECT, PERSON)
    assert set(project.marks.verdicts(CAR)) == {-1}
    project.do(edits.judge, CAR[4], Kind.OBJECT, CAR)
    assert [set(project.marks.verdicts(each)) for each in (PERSON, CAR)] == [{Kind.REJECT}, {Kind.OBJECT}]
    far = tracklet(x=90)[0]
    project.do(edits.judge, far.with_columns(class_id=1), Kind.IGNORED)
    assert project.marks.verdicts(far).tolist() == [Kind.IGNORED]


def test_a_label_keeps_its_class_and_is_numbered_as_the_detector_numbers_it(project):
    project.do(edits.draw, 1, BOX, class_name="CAR")
    project.do(edits.draw, 2, BOX)
    marks = contents(project.marks)
    look_for(project, "car")
    with Project.open(project.path) as again:
        for each in (project, again):
            assert (each.marks.classes, each.marks.boxes.class_id.tolist()) == (("car", "person"), [0, 1])
            assert contents(each.marks) == marks
    project.undo()
    project.change_settings(source=Source())
    project.redo()
    assert (project.classes, contents(project.marks)) == (("person",), marks)


def test_a_frame_is_labelled_in_full_only_for_the_classes_of_the_time(project):
    look_for(project, "person")
    project.do(edits.add_checks, [3])
    project.do(edits.complete, 3, PERSON)
    assert project.marks.pending_checks == []
    look_for(project, "person", "car")
    assert (project.marks.labels.complete_by_class, project.marks.pending_checks) == (({3}, set()), [3])
    project.do(edits.complete, 3, Boxes.join([PERSON, CAR]))
    assert (project.marks.finished(Kind.COMPLETE), len(project.marks.labels.objects)) == ({3}, 2)
    project.do(edits.reopen, 3, ["person"])
    assert project.marks.labels.complete_by_class == (set(), {3})


def test_a_detection_of_the_wrong_class_becomes_an_object_of_one_and_a_false_alarm_of_the_other(project):
    project.do(edits.change_class, PERSON[4], "car", PERSON)
    assert [set(project.marks.verdicts(each)) for each in (PERSON, CAR)] == [{Kind.REJECT}, {Kind.OBJECT}]
    project.do(edits.change_class, CAR[9], "person")
    assert [set(project.marks.verdicts(each)) for each in (PERSON, CAR)] == [{Kind.OBJECT}, {Kind.REJECT}]
    assert (len(project.marks), project.marks.labels.objects.frame.tolist()) == (40, [5])
    assert not project.do(edits.change_class, PERSON[4], "person")


def test_a_drawn_object_changes_class_with_all_its_keyframes(project):
    track = int(project.do(edits.draw, 1, BOX, class_name="car").added.boxes.track[0])
    project.do(edits.draw, 5, BOX, track)
    assert project.marks.all_labels.objects.class_id.tolist() == [1] * 5
    project.do(edits.change_class, project.marks.between_keyframes.on(3), "dog")
    labels = project.marks.all_labels
    assert (labels.classes[2], labels.objects.class_id.tolist(), len(labels.rejects)) == ("dog", [2] * 5, 0)


def test_a_class_that_the_base_does_not_know_can_be_looked_for(project):
    project.change_settings(source=Source(classes=("forklift", "Person")))
    assert (project.classes, project.new_classes) == (("person", "forklift"), ("forklift",))
    assert project.detector(None).card.classes == ("person",)
    project.change_settings(source=Source(classes=("forklift",)))
    assert project.classes == project.new_classes == ("forklift",)
    assert not len(project.detector(None).detect(np.zeros((99, 99, 3), np.uint8), all_candidates=True))
    with pytest.raises(WorkbenchError, match="has no class 'forklift'; its classes are person, car"):
        project.settings.source.open()


def test_an_import_keeps_the_classes_of_its_file(project, tmp_path):
    late = tracklet(frames=[500]).with_columns(class_id=1)
    labels = Labels(
        Boxes.join([PERSON[:2], CAR[:1], late]), complete=frozenset({1, 2, 500}), classes=("dog", "car")
    )
    write_labels(tmp_path / "truth.xml", labels)
    notes = []
    read = read_label_file(
        tmp_path / "truth.xml", "truth", project.open_video(), project.classes, notes.append
    )
    assert (project.clicks, "past the end" in notes[-1], "dog are kept" in notes[-2]) == (0, True, True)
    project.do(edits.import_labels, read, "truth.xml")
    said = project.marks.labels
    assert sorted(said.classes[each] for each in said.objects.class_id) == ["car", "dog", "dog"]
    assert (said.complete_for(0), 1 in said.complete_for(1)) == (set(), True)


def test_stored_detections_and_thresholds_carry_their_class(project):
    boxes = Boxes.join([PERSON, CAR]).with_columns(track=-1)
    detector, video = RecordedDetector.of(boxes, project.classes), project.open_video()
    found = DetectionStore(project, detector, video).detect(range(1, 21))
    store = DetectionStore(project, detector, video)
    assert (store.boxes, set(store.above((1.0, 0.5)).class_id)) == (found, {1})
    project.change_settings(thresholds={"car": 0.2, "dog": 0.1})
    assert project.detector_in_use().card.thresholds == (0.5, 0.2)


def test_a_box_of_an_unknown_class_is_refused(project):
    with pytest.raises(WorkbenchError, match="class that the project lacks"):
        project.do(edits.judge, PERSON[0].with_columns(class_id=7), Kind.OBJECT)
    with pytest.raises(WorkbenchError, match="needs a name"):
        project.do(edits.draw, 1, BOX, class_name=" ")


def test_two_labelled_classes_can_be_learnt_as_one(project):
    project.do(edits.judge, PERSON[0], Kind.REJECT)
    project.do(edits.complete, 1, CAR)
    project.do(edits.complete, 2, PERSON, ["person"])
    labels = project.marks.labels.in_classes(["person,car"])
    assert (labels.objects.class_id.tolist(), len(labels.rejects), labels.complete) == ([0, 0], 0, {1})
