from workbench.adaptation.corrections import corrected
from workbench.core.boxes import Boxes
from workbench.core.labels import Labels

LEFT, MIDDLE, RIGHT = ((x, 0, 20, 40) for x in (0, 100, 200))
FOUND = Boxes.of([LEFT, MIDDLE, MIDDLE], 1, [0.9, 0.2, 0.8], class_id=[0, 0, 1])


def shown(labels):
    boxes = corrected(FOUND, labels, [1]).above(0.5)
    return sorted(zip(boxes.xywh[:, 0].tolist(), boxes.class_id.tolist(), strict=True))


def test_without_labels_on_those_frames_nothing_changes():
    assert corrected(FOUND, Labels(Boxes.of(RIGHT, 2)), [1]) == FOUND.best_first()


def test_a_drawn_or_confirmed_box_shows_once_whatever_the_threshold():
    assert shown(Labels(Boxes.of([LEFT, MIDDLE, RIGHT]))) == [(0, 0), (100, 0), (100, 1), (200, 0)]


def test_a_refused_box_goes_in_its_own_class_only():
    assert shown(Labels(rejects=Boxes.of([LEFT, MIDDLE]))) == [(100, 1)]
    assert shown(Labels(misplaced=Boxes.of(MIDDLE, class_id=1))) == [(0, 0)]


def test_a_complete_frame_shows_its_labels_alone_except_in_an_ignored_region():
    first_only = {"complete": frozenset([1]), "complete_by_class": (frozenset([1]), frozenset())}
    assert shown(Labels(Boxes.of(RIGHT), **first_only)) == [(100, 1), (200, 0)]
    assert shown(Labels(regions=Boxes.of(LEFT), complete=frozenset([1]))) == [(0, 0)]
