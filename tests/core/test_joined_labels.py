from workbench.core.boxes import NONE, Boxes
from workbench.core.labels import Labels

BOX = (0, 0, 10, 20)


def test_classes_and_poses_are_matched_by_name():
    first = Labels(Boxes.of(BOX, 1, pose=0), complete=frozenset([1]), poses=("side",), classes=("car",))
    objects = Boxes.of([BOX] * 3, 2, pose=[1, 0, NONE], class_id=[1, 0, 0])
    second = Labels(objects, complete=frozenset([2]), poses=("back", "side"), classes=("person", "car"))
    both = first.joined(second)
    assert [both.classes[row] for row in both.objects.class_id] == ["car", "car", "person", "person"]
    assert [(*both.poses, None)[row] for row in both.objects.pose] == ["side", "side", "back", None]
    assert (both.complete_for(0), both.complete_for(1)) == ({1, 2}, {2})


def test_joining_nothing_changes_nothing():
    labels = Labels(Boxes.of(BOX, 3), regions=Boxes.of(BOX), complete=frozenset([3]), checks=frozenset([3]))
    assert labels.joined(Labels()) == labels == Labels().joined(labels)
