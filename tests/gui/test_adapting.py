"""The main job: correct, adapt, read the curve, export."""

import threading

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QDialog

import workbench
from tests.gui.yard import CHECKS, FRAMES, POST_FRAMES, detections, walker
from tests.support.clips import write_clip
from tests.support.scenes import POST, scripted, walkers
from workbench.adaptation.methods.table import DEFAULT_METHOD, METHODS
from workbench.core.boxes import Boxes
from workbench.core.errors import WorkbenchError
from workbench.core.files import bundled
from workbench.detectors.run import detect_frames
from workbench.events.findings import Finding
from workbench.jobs.demo import CLIP
from workbench.project import edits
from workbench.project.source import Source
from workbench.project.store import Project
from workbench.video.open import open_video


def use(user, monkeypatch, learn):
    user.use(monkeypatch, scripted(learn))


def better(evidence):
    """Drops the post, finds the third walker, and loses the first on frame 28."""
    people = walkers(FRAMES)
    people = people[(people.track != 1) | (people.frame != 28)]
    return people.with_columns(score=np.random.default_rng(0).uniform(0.55, 0.99, len(people)), track=-1)


@pytest.fixture(scope="module")
def campus_clip(tmp_path_factory):
    """A few seconds of the sample, cut down to where people walk."""
    frames = open_video(bundled(CLIP)).frames(range(1, 41))
    images = (np.ascontiguousarray(frame.image[100:356, 200:712]) for frame in frames)
    return write_clip(tmp_path_factory.mktemp("campus") / "campus.mp4", images, rate=10)


@pytest.fixture
def campus(campus_clip):
    with Project.open(campus_clip) as project:
        project.change_settings(source=Source(min_height=55))
    return campus_clip


@pytest.mark.parametrize("mode", ["incremental", "milboost"])
def test_both_modes_run_from_the_first_click_to_a_file_that_gives_the_same_boxes(
    newcomer, campus, tmp_path, mode
):
    user = newcomer
    user.open(campus)
    user.click(user.page.panel.automatic)
    user.choose(user.page.panel.mode, METHODS[mode].title)
    user.press(*["["] * 19)  # down to where the detector's false alarms are
    review = user.workspace.review
    for frame in (3, 10, 17, 24, 31, 38):
        user.go_to(frame)
        people = review.shown.above(0.6)
        for shape in review.shapes:
            if shape.style.name == "DETECTION" and shape.box.score[0] < 0.6:
                user.click_box(shape.xywh)
        if mode == "milboost":
            user.press("Return")
        else:
            user.press("N")
            user.draw(people.xywh[0])
    assert len(user.labels.objects) and len(user.labels.rejects)
    user.click(user.page.panel.adapt)
    user.settle()
    (run,) = user.workspace.learning.runs
    assert (run.method, user.page.panel.message.text(), user.banner) == (mode, run.message, "")
    assert "confirmed" in user.page.panel.results.plot.getAxis("bottom").labelText
    user.export(tmp_path / "mine")
    exported = workbench.load(tmp_path / "mine.detector")
    assert exported.card.method == (mode if run.improved else None)
    assert detect_frames(exported, open_video(campus), [38]).above(exported.card.threshold) == review.shown


def test_the_default_mode_shows_after_each_verdict_what_its_file_gives(newcomer, campus, tmp_path):
    user = newcomer
    user.open(campus)
    for key in ("A", "X"):
        user.press("Tab", key, "Esc")
        user.settle()
    assert [run.method for run in user.workspace.learning.runs] == [DEFAULT_METHOD] * 2
    user.export(tmp_path / "mine.detector")
    exported = workbench.load(tmp_path / "mine.detector")
    assert detect_frames(exported, open_video(campus)) == user.workspace.detections.in_use.store.boxes


def test_a_verdict_updates_the_curve_by_itself(measured, monkeypatch):
    user, panel = measured, measured.page.panel
    assert [line.name() for line in panel.results.plot.lines] == ["Before"]
    use(user, monkeypatch, better)
    user.click(panel.automatic)
    user.settle()
    user.click_box(walker(3, 1))
    user.settle()
    curves = user.workspace.learning.curves
    assert user.workspace.learning.runs[-1].clicks == 3 and curves.after.ap > curves.before.ap + 0.2
    assert panel.gain.text() == f"AP {curves.before.ap:.3f} → {curves.after.ap:.3f}"
    assert panel.results.plot.lines[1].getData()[0].max() == pytest.approx(14 / 15)
    for tab, axis in ((1, "Miss rate"), (2, "AP")):
        user.click(panel.results.tabs, panel.results.tabs.tabRect(tab).center())
        plot = panel.results.plot
        assert plot.isVisible() and plot.getAxis("left").labelText == axis and len(plot.lines[1].getData()[0])


def test_dragging_the_operating_point_moves_everything_and_is_exported(measured, tmp_path):
    user, results = measured, measured.page.panel.results
    curve, plot = user.workspace.learning.curves.before, results.plot
    figures = {name: label.text() for name, label in results.figures.items()}
    false_alarms = len(set(CHECKS) & set(POST_FRAMES))
    assert (figures["Precision"], figures["Recall"]) == (f"{10 / (10 + false_alarms):.0%}", "67%")
    start, end = (QPoint(*map(int, plot.spot(curve.recall[at], curve.precision[at]))) for at in (-1, 4))
    user.drag(plot.viewport(), start, end)
    user.settle()
    threshold = float(curve.thresholds[4])
    assert user.workspace.threshold == threshold
    assert all(label.text() != figures[name] for name, label in results.figures.items())
    assert len(user.workspace.review.shapes) == len(detections().on(1).above(threshold)) < 3
    user.export(tmp_path / "strict.detector")
    assert workbench.load(tmp_path / "strict.detector").card.threshold == threshold


def test_before_and_after_shows_what_was_lost_and_any_run_can_be_restored(measured, monkeypatch):
    user = measured
    use(user, monkeypatch, better)
    user.press("Ctrl+Return")
    user.settle()
    report = user.workspace.changes.report.findings
    assert report.count(Finding.LOST) == 1 and report.count(Finding.GAINED) and report.count(Finding.REMOVED)
    user.click(user.page.panel.changes)
    user.click_tile(user.page.changes.grid, 0)
    assert (user.arrive(), user.styles()) == (28, ["CORRECT", "DETECTION", "GAINED", "LOST", "REMOVED"])
    assert user.workspace.review.current[0].xywh.tolist() == walker(1, 28).tolist()

    user.press("Ctrl+1", "Esc")
    user.go_to(20)
    QTest.keyPress(user.page.canvas, Qt.Key.Key_B)
    assert list(POST) in user.workspace.review.shown.xywh.tolist()
    assert user.workspace.frame_note() == "Before adaptation"
    QTest.keyRelease(user.page.canvas, Qt.Key.Key_B)
    assert list(POST) not in user.workspace.review.shown.xywh.tolist()

    for row, run in ((1, None), (0, 1)):
        user.press("Ctrl+R")
        table = user.dialog.table
        user.click(table.viewport(), table.visualItemRect(table.topLevelItem(row)).center())
        assert len(user.dialog.plot.lines) == 2 - row
        user.accept()
        assert user.workspace.project.settings.run == run
        assert (user.workspace.detections.after is None) == (run is None)


def test_a_check_frame_is_filled_in_only_where_before_and_after_agree(measured, monkeypatch):
    user = measured
    use(user, monkeypatch, better)
    user.press("Ctrl+Return")
    user.settle()
    user.workspace.labelling.do(edits.add_checks, [20])
    user.press("R")
    user.settle()
    assert (user.arrive(), user.styles()) == (20, ["CANDIDATE", "CANDIDATE", "DETECTION", "DETECTION"])
    user.click_box(walker(3, 20))
    user.press("G")
    assert sorted(user.labels.objects.on(20).xywh[:, 1].tolist()) == [8, 58, 108]


def test_the_guard_keeps_the_base_and_says_why(measured, monkeypatch):
    use(measured, monkeypatch, lambda evidence: Boxes.of([POST] * FRAMES, range(1, FRAMES + 1), 0.9))
    measured.click(measured.page.panel.adapt)
    measured.settle()
    assert measured.page.panel.message.text().startswith("Kept the base detector.")
    assert (measured.workspace.detections.after, measured.workspace.learning.curves.after) == (None, None)


def test_a_real_method_runs_over_recorded_boxes_with_the_settings_from_the_form(measured):
    user = measured
    user.press("Ctrl+M")
    dialog = user.dialog
    assert dialog.methods.count() == len(METHODS)
    for row, method in enumerate(METHODS.values()):
        dialog.methods.setCurrentRow(row)
        assert (dialog.settings, set(dialog.fields)) == ({}, set(method.settings.model_fields))
        assert dialog.ok.isEnabled() != method.needs_cascade == ("cascade" in dialog.problem.text())
    dialog.methods.setCurrentRow(list(METHODS).index("mil-ferns"))
    dialog.fields["ferns"].setValue(7)
    user.accept()
    user.click(user.page.panel.adapt)
    user.settle()
    card = user.workspace.detections.after.detector.card
    assert (card.method, card.settings["ferns"]) == ("mil-ferns", 7)


def test_cancel_answers_at_once_and_the_late_result_is_dropped(measured, monkeypatch):
    user, began, may_end = measured, threading.Event(), threading.Event()

    def slow(evidence):
        began.set()
        may_end.wait(60)
        return better(evidence)

    use(user, monkeypatch, slow)
    user.click(user.page.panel.adapt)
    user.until(began.is_set)
    user.click_box(POST)  # the window goes on working meanwhile
    user.press("Ctrl+E")
    assert "still adapting" in user.dialog.caution.text() and not user.dialog.ok.isEnabled()
    user.dialog.reject()
    user.click(user.page.panel.meter.cancel)
    assert user.page.panel.adapt.isVisible() and len(user.labels.rejects) == 1
    may_end.set()
    user.window.close()
    assert user.window.page is None


def test_a_workers_error_arrives_as_a_sentence(measured, monkeypatch):
    def broken(evidence):
        raise WorkbenchError("<b>yard.mp4</b>: cannot be read")

    use(measured, monkeypatch, broken)
    measured.click(measured.page.panel.adapt)
    measured.settle()
    assert measured.banner == "<b>yard.mp4</b>: cannot be read."
    assert measured.window.banner.text.textFormat() == Qt.TextFormat.PlainText
    assert measured.page.panel.adapt.isVisible()


def test_deleting_the_run_in_use_brings_the_base_back(measured, monkeypatch, yard):
    user = measured
    use(user, monkeypatch, better)
    for _ in range(2):
        user.press("Ctrl+Return")
        user.settle()
    user.press("Ctrl+R")
    runs = user.dialog
    user.click(runs.delete)
    user.click(runs.findChild(QDialog).ok)
    user.settle()
    assert (runs.table.topLevelItemCount(), user.workspace.detections.after) == (2, None)
    with Project.open(yard) as stored:
        assert ([run.id for run in stored.runs.all()], stored.settings.run) == ([1], None)
