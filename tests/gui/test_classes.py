"""Several classes at once, and teaching a new one."""

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

import workbench
from tests.gui.yard import CHECKS, FRAMES, detections, walker
from tests.support.methods import STEPS
from tests.support.scenes import POST, walkers
from workbench.core.boxes import Boxes
from workbench.core.labels import Labels
from workbench.detectors.file import save_detector
from workbench.detectors.recorded import RecordedDetector
from workbench.formats.table import write_detections
from workbench.gui.state.learning import FIRST_EXAMPLES
from workbench.project import edits
from workbench.project.source import Source
from workbench.project.store import Project

CLASSES = ("person", "R&D cart")
PERSON, CART = CLASSES


def with_carts(boxes):
    """Whoever walks in the second lane is a cart."""
    return boxes.with_columns(class_id=boxes.xywh[:, 1] == walker(2, 1)[1])


def item_of(picker, name):
    (item,) = picker.list.findItems(name, Qt.MatchFlag.MatchStartsWith)
    return item


@pytest.fixture
def picking(newcomer, yard):
    """At a detector that knows both classes, and is looking for people."""
    boxes = yard.with_name("both.json")
    write_detections(boxes, with_carts(detections()), classes=CLASSES)
    with Project.open(yard) as project:
        project.change_settings(source=Source(detections=boxes))
    newcomer.open(yard)
    newcomer.click(newcomer.page.panel.automatic)
    newcomer.choose(newcomer.page.tools.current_class, "Add or remove")
    newcomer.settle()
    return newcomer


@pytest.fixture
def both(picking):
    picker = picking.dialog.classes
    QTest.keyClicks(picker.search, "CAR")
    assert item_of(picker, PERSON).isHidden()
    picking.click_row(picker.list, item_of(picker, CART))
    picking.accept()
    return picking


def test_classes_are_picked_from_the_list_and_told_apart_by_name(both):
    user = both
    assert user.shapes() == [(CART, "DETECTION"), (PERSON, "DETECTION"), (PERSON, "DETECTION")]
    assert user.window.keys["class_2"].text() == "R&&D cart" and not user.window.keys["class_3"].isVisible()
    user.choose(user.page.gallery.classes, CART)
    assert user.page.gallery.grid.tiles.boxes.class_id.tolist() == [1]
    user.point_at(POST)
    user.press("3")
    assert len(user.workspace.project.marks) == 0


def test_a_method_of_one_class_says_so_and_does_not_start(both):
    panel = both.page.panel
    both.workspace.learning.set_method("ferns")
    assert "one class" in panel.summary.text() and not panel.adapt.isEnabled()
    both.click(panel.automatic)
    both.click_box(POST)
    both.settle()
    assert (both.banner, both.workspace.learning.runs) == ("", [])


def test_one_key_changes_the_class_of_a_tracklet_and_of_a_drawn_box(both):
    user = both
    user.point_at(walker(1, 1))
    user.press("2")
    user.go_to(30)
    assert user.shapes() == [(CART, "CORRECT"), (CART, "DETECTION"), (PERSON, "DETECTION")]
    user.draw(walker(3, 30))
    assert (CART, "DRAWN") in user.shapes() and user.page.panel.counts.text().startswith(
        f"For {CART}: 1 correct"
    )
    user.press("1")
    assert (PERSON, "DRAWN") in user.shapes() and user.workspace.review.selected_label.class_id == 0
    user.press("E")
    assert (PERSON, "DRAWN") in user.shapes() and user.page.tools.current_class.currentText() == CART
    user.press("Ctrl+Z", "Ctrl+Z", "Ctrl+Z")
    assert len(user.workspace.project.marks) == 0


def test_a_frame_is_labelled_in_full_for_one_class_or_for_all(both):
    user = both
    user.press("E", "Shift+G")
    assert user.workspace.frame_note() == f"Labelled in full for {CART}"
    assert (user.labels.complete_for(0), user.labels.objects.class_id.tolist()) == (set(), [1])
    user.press("G")
    assert user.workspace.frame_note() == "Labelled in full"
    user.press("Shift+G")
    assert user.workspace.frame_note() == f"Labelled in full for {PERSON}"


def test_each_class_has_its_curve_and_its_threshold(both, tmp_path):
    user, panel = both, both.page.panel
    truth = Labels(with_carts(walkers(FRAMES)), complete=frozenset(range(1, FRAMES + 1)), classes=CLASSES)
    user.workspace.labelling.do(edits.import_labels, truth.on(CHECKS), "checks", True)
    user.settle()
    assert panel.results.figures["Recall"].text() == "50%"
    user.choose(panel.results.classes, CART)
    assert (panel.gain.text(), panel.results.figures["Recall"].text()) == ("AP 1.000", "100%")
    user.press(*["]"] * 19)
    assert user.shapes() == [(PERSON, "DETECTION")] * 2
    user.export(tmp_path / "both.detector")
    assert workbench.load(tmp_path / "both.detector").card.thresholds == (0.5, pytest.approx(0.975))


def test_a_label_keeps_its_class_while_that_is_not_looked_for(both):
    user = both
    user.press("2")
    user.draw(walker(3, 1))
    for drawn in ([], [(CART, "DRAWN")]):
        user.press("Ctrl+L")
        user.settle()
        user.click_row(user.dialog.classes.list, item_of(user.dialog.classes, CART))
        user.accept()
        assert [shape for shape in user.shapes() if shape[1] == "DRAWN"] == drawn


def test_the_dialog_needs_a_class(picking):
    picker = picking.dialog.classes
    picking.click_row(picker.list, item_of(picker, PERSON))
    assert not picking.dialog.ok.isEnabled()
    QTest.keyClicks(picker.search, " Person ")
    QTest.keyClick(picker.search, Qt.Key.Key_Return)
    assert (picker.chosen, picker.new, picking.dialog.ok.isEnabled()) == ((PERSON,), [], True)


def test_a_newcomer_names_a_class_draws_a_few_and_gets_a_detector(picking, monkeypatch, tmp_path):
    user = picking
    user.dialog.reject()
    user.click(user.page.panel.automatic)
    user.use(monkeypatch, STEPS)
    user.click(user.page.panel.teach)
    user.settle()
    user.click_row(user.dialog.classes.list, item_of(user.dialog.classes, PERSON))
    QTest.keyClicks(user.dialog.classes.search, "robot")
    user.click(user.dialog.ok)
    user.settle()
    assert (user.workspace.classes.names, user.shapes()) == (("robot",), [])
    user.click(user.page.panel.export)
    assert "does not find robot yet" in user.dialog.about.text()
    user.dialog.reject()
    for _ in range(FIRST_EXAMPLES):
        assert "Teach “robot”" in user.page.prompt.text.text() and not user.workspace.learning.job.pending
        user.click(user.page.prompt.buttons["elsewhere"])
        user.draw(walker(1, user.arrive()))
    assert len(np.unique(user.labels.objects.frame)) == FIRST_EXAMPLES
    user.settle()
    assert user.workspace.learning.run, user.page.panel.message.text()
    assert user.shapes().count(("robot", "DETECTION")) >= 2
    user.press("Tab")  # the new class has tracklets now
    assert user.page.prompt.text.text() == "Is this a robot?"
    user.export(tmp_path / "robot.detector")
    assert workbench.load(tmp_path / "robot.detector").card.classes == ("robot",)


def test_a_detector_file_that_now_finds_another_class_is_followed(newcomer, yard):
    def save(name):
        save_detector(RecordedDetector.of(Boxes.of(), (name,)), yard.with_name("gate.detector"))

    save("goat")
    with Project.open(yard) as project:
        source = Source(detector=yard.with_name("gate.detector"), detections=yard.with_name("boxes.txt"))
        project.change_settings(source=source)
    save("sheep")
    newcomer.open(yard)
    newcomer.until(lambda: newcomer.page and newcomer.workspace.review.shapes)
    assert (newcomer.shapes(), newcomer.banner) == ([("sheep", "DETECTION")] * 3, "")
