"""A fit that takes its time in the worker process: previews, Stop, Cancel, corrections, and a crash."""

import multiprocessing

import pytest

from tests.gui.yard import walker
from tests.support.methods import STEPS
from tests.support.scenes import POST

ENDLESS = {"steps": 10**6, "pause": 0.05}


def fires_on_post(user):
    return any(abs(x - POST[0]) < 3 for x in user.workspace.review.shown.xywh[:, 0])


def notes(layer):
    return layer.detector.card.poses


@pytest.fixture
def watching(measured, monkeypatch):
    """The picture and the curve show a preview."""
    user, workspace = measured, measured.workspace
    user.use(monkeypatch, STEPS, **ENDLESS)
    assert fires_on_post(user) and workspace.curves.after is None
    user.click(user.page.panel.adapt)
    user.until(lambda: workspace.curves.after and workspace.frame_note() == "Still learning")
    assert not fires_on_post(user) and "→" in user.page.panel.gain.text()
    assert (workspace.detections.after, workspace.learning.runs) == (None, [])
    return user


def test_a_correction_shows_at_once_and_stop_keeps_the_best_so_far(watching):
    user, panel, detections = watching, watching.page.panel, watching.workspace.detections
    user.click(panel.automatic)
    user.go_to(17)
    user.until(lambda: user.workspace.frame_note() == "Still learning")
    user.click_box(walker(1, 17))
    assert "FALSE_ALARM" in user.styles()
    user.until(lambda: notes(detections.preview)[1] != "0 rejects")
    assert notes(detections.preview)[2] == "fit"  # the same fit goes on
    user.click(panel.meter.stop)
    user.until(lambda: detections.preview and notes(detections.preview)[2].endswith("update"))
    assert len(user.workspace.learning.runs) == 1
    user.press("Ctrl+E")
    user.click(user.dialog.stop)
    user.settle()
    assert user.dialog.ok.isEnabled() and detections.preview is None and not fires_on_post(user)


def test_cancel_drops_the_previews(watching):
    watching.click(watching.page.panel.meter.cancel)
    watching.settle()
    assert fires_on_post(watching) and watching.workspace.curves.after is None
    assert watching.workspace.learning.runs == []


def test_closing_the_window_ends_the_worker(watching):
    assert multiprocessing.active_children()
    watching.window.close()
    assert multiprocessing.active_children() == []


def test_a_crash_is_a_sentence_and_the_next_fit_works(measured, monkeypatch):
    user = measured
    user.use(monkeypatch, STEPS, crash=True)
    user.click(user.page.panel.adapt)
    user.settle()
    assert "ended unexpectedly" in user.banner
    user.use(monkeypatch, STEPS)
    user.click(user.page.panel.adapt)
    user.settle()
    assert user.workspace.detections.after
