"""A popup with sliders for the picture's brightness and contrast, and for the size of thumbnails."""

from __future__ import annotations

from PySide6.QtCore import QPoint, QSettings, Qt
from PySide6.QtWidgets import QFormLayout, QFrame, QSlider, QWidget

from workbench.gui.state.thumbnails import DEFAULT_TILE_WIDTH, TILE_WIDTHS
from workbench.gui.state.tone import Tone
from workbench.gui.state.workspace import Workspace
from workbench.gui.views.parts import STRETCH, ThrottleTimer, button, column, label, row


class AppearancePopup(QFrame):
    """The tone is remembered for each camera, and the size of thumbnails for all."""

    def __init__(self, workspace: Workspace, settings: QSettings, parent: QWidget) -> None:
        super().__init__(parent, Qt.WindowType.Popup)
        self.setProperty("role", "popup")
        self._workspace, self._settings = workspace, settings
        self._camera = f"tone/{workspace.project.recordings[0].fingerprint}"
        self.brightness, self.contrast = _slider(-100, 100, 10), _slider(-100, 100, 10)
        self.thumbnails = _slider(0, len(TILE_WIDTHS) - 1, 1)
        form = QFormLayout()
        for name in ("brightness", "contrast", "thumbnails"):
            form.addRow(name.capitalize(), getattr(self, name))
        note = label("This changes only what you see.", "small")
        self.setLayout(column(form, row(note, STRETCH, button("Reset", self._reset, "link")), margin=12))
        self._retone = ThrottleTimer(self._apply_tone, self)
        for name, slider in (("brightness", self.brightness), ("contrast", self.contrast)):
            slider.setValue(self._stored(f"{self._camera}/{name}", 0))
            slider.valueChanged.connect(self._retone.request)
        thumbnails = workspace.thumbnails
        thumbnails.resized.connect(self._follow_size)
        self.thumbnails.valueChanged.connect(lambda step: thumbnails.set_tile_width(TILE_WIDTHS[step]))
        width = self._stored("layout/thumbnails", DEFAULT_TILE_WIDTH)
        thumbnails.set_tile_width(width if width in TILE_WIDTHS else DEFAULT_TILE_WIDTH)
        self._apply_tone()

    def open_at(self, top_right: QPoint) -> None:
        """Shows it with that corner at a point on the screen."""
        self.adjustSize()
        self.move(top_right - QPoint(self.width(), 0))
        self.show()
        self.brightness.setFocus()

    def _stored(self, key: str, default: int) -> int:
        return int(str(self._settings.value(key, default, int)))

    def _apply_tone(self) -> None:
        tone = Tone(self.brightness.value(), self.contrast.value())
        if tone != self._workspace.player.pictures.rendering.tone:
            self._workspace.player.set_rendering(tone=tone)
            self._workspace.thumbnails.set_tone(tone)
            self._settings.setValue(f"{self._camera}/brightness", tone.brightness)
            self._settings.setValue(f"{self._camera}/contrast", tone.contrast)

    def _follow_size(self) -> None:
        width = self._workspace.thumbnails.tile_width
        self.thumbnails.setValue(TILE_WIDTHS.index(width))
        self._settings.setValue("layout/thumbnails", width)

    def _reset(self) -> None:
        self.brightness.setValue(0)
        self.contrast.setValue(0)
        self._workspace.thumbnails.set_tile_width(DEFAULT_TILE_WIDTH)


def _slider(least: int, most: int, step: int) -> QSlider:
    made = QSlider(Qt.Orientation.Horizontal)
    made.setRange(least, most)
    made.setSingleStep(step)
    made.setPageStep(step)
    made.setMinimumWidth(200)
    return made
