"""Someone at the real window, who has only a mouse, a keyboard and patience."""

import numpy as np
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QKeySequence, QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QDialog

from workbench.adaptation.methods.table import METHODS

LEFT, RIGHT = Qt.MouseButton.LeftButton, Qt.MouseButton.RightButton
PLAIN, CTRL = Qt.KeyboardModifier.NoModifier, Qt.KeyboardModifier.ControlModifier
PATIENCE_MS = 240_000  # kernels may have to compile, on a busy machine


class User:
    def __init__(self, qtbot, window):
        self.qtbot, self.window = qtbot, window

    @property
    def page(self):
        return self.window.page

    @property
    def workspace(self):
        return self.window.page.workspace

    @property
    def labels(self):
        return self.workspace.project.marks.labels

    @property
    def spread(self):
        return self.workspace.project.marks.spread

    @property
    def banner(self):
        return self.window.banner.text.text() if self.window.banner.isVisible() else ""

    @property
    def dialog(self):
        (shown,) = (dialog for dialog in self.window.findChildren(QDialog) if dialog.isVisible())
        return shown

    def until(self, condition):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=PATIENCE_MS)

    def settle(self):
        """Waits until no work is running or due."""

        def idle():
            QApplication.processEvents()
            return not self.window.working

        self.until(lambda: idle() and idle())

    def open(self, path):
        self.window.open(path)
        self.settle()

    def press(self, *keys):
        self.window.activateWindow()
        self.until(self.window.isActiveWindow)
        for key in keys:
            QTest.keySequence(QApplication.focusWidget() or self.window, QKeySequence(key))

    def go_to(self, frame):
        self.workspace.player.show(frame)
        self.arrive()

    def arrive(self):
        player = self.workspace.player
        self.until(lambda: player.picture and player.picture.number == player.frame)
        return player.frame

    def spot(self, x, y):
        return self.page.canvas.view.rect(np.array([x, y, 0, 0])).topLeft().toPoint()

    def middle(self, xywh):
        return self.spot(xywh[0] + xywh[2] / 2, xywh[1] + xywh[3] / 2)

    def point_at(self, xywh):
        QTest.mouseMove(self.page.canvas, self.middle(xywh) + QPoint(1, 1))
        QTest.mouseMove(self.page.canvas, self.middle(xywh))

    def click_box(self, xywh, modifier=PLAIN):
        QTest.mouseClick(self.page.canvas, LEFT, modifier, self.middle(xywh))

    def click(self, widget, point=None, modifier=PLAIN):
        assert widget.isVisible() and widget.isEnabled()
        QTest.mouseClick(widget, LEFT, modifier, point or widget.rect().center())

    def click_tile(self, grid, row, modifier=PLAIN):
        self.click(grid.viewport(), grid.visualRect(grid.model().index(row)).center(), modifier)

    def drag(self, widget, start, end, button=LEFT):
        QTest.mousePress(widget, button, PLAIN, start)
        QTest.mouseMove(widget, (start + end) / 2)
        QTest.mouseMove(widget, end)
        QTest.mouseRelease(widget, button, PLAIN, end)

    def draw(self, xywh):
        x, y, width, height = xywh
        self.drag(self.page.canvas, self.spot(x, y), self.spot(x + width, y + height))

    def scroll(self, widget, point, notches):
        turn, phase = QPoint(0, 120 * notches), Qt.ScrollPhase.NoScrollPhase
        event = QWheelEvent(
            QPointF(point), QPointF(), QPoint(), turn, Qt.MouseButton.NoButton, PLAIN, phase, False
        )
        QApplication.sendEvent(widget, event)

    def choose(self, combo, text):
        index = combo.findText(text, Qt.MatchFlag.MatchStartsWith)
        assert index >= 0, text
        combo.setCurrentIndex(index)
        combo.activated.emit(index)

    def accept(self):
        assert self.dialog.ok.isEnabled()
        QTest.keyClick(self.dialog, Qt.Key.Key_Return)
        self.settle()

    def export(self, path, what="The detector"):
        self.click(self.page.panel.export)
        self.choose(self.dialog.what, what)
        self.dialog.target.set_path(path)
        self.accept()

    def use(self, monkeypatch, method, **settings):
        monkeypatch.setitem(METHODS, method.name, method)
        self.workspace.learning.set_method(method.name, settings)

    def click_row(self, view, item):
        self.click(view.viewport(), view.visualItemRect(item).center())

    def shapes(self):
        names = self.workspace.classes.names
        return sorted((names[shape.class_id], shape.style.name) for shape in self.workspace.review.shapes)

    def styles(self):
        return sorted(shape.style.name for shape in self.workspace.review.shapes)
