"""Takes the guide's pictures of the app at work on the sample: `python -m docs.images.make`."""

import os
import tempfile
from pathlib import Path

os.environ["QT_QPA_PLATFORM"] = "offscreen"

import numpy as np
from PIL import Image
from PySide6.QtGui import QFont, QFontDatabase
from PySide6.QtWidgets import QDialog, QWidget

from benchmarks.window_probe import Probe
from workbench.gui.process import application, keep_responsive
from workbench.gui.theme import DARK, LIGHT, apply_theme

FOLDER = Path(__file__).parent
QUESTIONS = 8


def save(probe: Probe, name: str, widget: QWidget | None = None) -> None:
    probe.settle()
    probe.pause(0.3)  # thumbnails are asked for when they are first painted
    probe.settle()
    shot = (widget or probe.window).grab().toImage()
    image = Image.frombytes("RGB", shot.size().toTuple(), bytes(shot.constBits()), "raw", "BGRX")
    if name.endswith(".png"):
        image.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=4).save(FOLDER / name, optimize=True)
    else:
        image.save(FOLDER / name, quality=82, method=6)


def save_dialog(probe: Probe, command: str, name: str) -> None:
    probe.window.keys[command].trigger()
    dialog = next(each for each in probe.window.findChildren(QDialog) if each.isVisible())
    if command == "export_detector":
        dialog.target.edit.setText("~/campus.detector")
    save(probe, name, dialog)
    dialog.reject()


def answer(probe: Probe) -> None:
    """On this footage, what stays at one spot is no person."""
    workspace = probe.page.workspace
    tracks = workspace.detections.tracks
    (travel,) = tracks.table.travel[tracks.rows(workspace.review.selection.track)]
    probe.window.keys["correct" if travel > 0.6 else "false_alarm"].trigger()


def main() -> None:
    if QFontDatabase.hasFamily("Inter"):
        application().setFont(QFont("Inter", 9))
    probe = Probe((1366, 800))
    window = probe.window
    apply_theme(window, DARK)
    window.open_sample()
    probe.settle()
    workspace, player = probe.page.workspace, probe.page.workspace.player
    window.keys["question"].trigger()
    save(probe, "question.webp")
    for _ in range(QUESTIONS):
        answer(probe)
        probe.until(lambda: not (workspace.learning.job.pending or workspace.overview.job.pending))
    window.keys["deselect"].trigger()
    activity = workspace.overview.summary.activity.copy()
    activity[list(workspace.labelling.marks.labels.complete)] = 0
    player.show(int(np.convolve(activity, np.ones(9), "same").argmax()))
    save(probe, "window.png")
    apply_theme(window, LIGHT)
    window.keys["changes"].trigger()
    probe.settle()
    grid = probe.page.changes.grid
    probe.click(grid.viewport(), grid.visualRect(grid.model().index(0)).center())
    save(probe, "changes.webp")
    for command, name in (("runs", "runs"), ("detector", "detector"), ("export_detector", "export")):
        save_dialog(probe, command, f"{name}.webp")
    window.keys["tracklets"].trigger()
    window.keys["check_frame"].trigger()
    save(probe, "check.webp", probe.page.canvas.parentWidget())
    window.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ["WORKBENCH_DATA"] = folder
        application()
        with keep_responsive():
            main()
