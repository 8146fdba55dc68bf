"""Zoom and pan: where the picture's pixels lie in the widget."""

from dataclasses import dataclass, field

import numpy as np
from PySide6.QtCore import QPointF, QRectF

_MOST_ZOOM = 16.0


@dataclass
class Viewport:
    """The mapping between the picture's pixels and the widget's."""

    picture: tuple[int, int] = (1, 1)
    widget: tuple[int, int] = (1, 1)
    zoom: float = 1.0  # 1 fits the whole picture
    centre: np.ndarray = field(default_factory=lambda: np.full(2, 0.5))  # in shares of the picture

    def placement(self) -> tuple[float, float, float]:
        """The picture's left and top in the widget, and widget pixels per picture pixel."""
        scale = self.zoom * min(self.widget[0] / self.picture[0], self.widget[1] / self.picture[1])
        left, top = (
            self.widget[axis] / 2 - self.centre[axis] * self.picture[axis] * scale for axis in (0, 1)
        )
        return float(left), float(top), scale

    def rect(self, xywh: np.ndarray) -> QRectF:
        """Where a box of the picture lies in the widget."""
        left, top, scale = self.placement()
        x, y, width, height = xywh.tolist()
        return QRectF(left + x * scale, top + y * scale, width * scale, height * scale)

    def whole(self) -> QRectF:
        """Where the whole picture lies in the widget."""
        return self.rect(np.array([0, 0, *self.picture]))

    def to_picture(self, point: QPointF) -> np.ndarray:
        """The picture's pixel at a point of the widget."""
        left, top, scale = self.placement()
        return np.array([point.x() - left, point.y() - top]) / scale

    def zoom_by(self, factor: float, anchor: QPointF) -> None:
        """Zooms, and keeps what is at `anchor` there."""
        held = self.to_picture(anchor)
        self.zoom = min(max(self.zoom * factor, 1.0), _MOST_ZOOM)
        self.pan(held - self.to_picture(anchor))

    def pan(self, pixels: np.ndarray) -> None:
        """Moves the view by that many of the picture's pixels."""
        self.look_at(self.centre * self.picture + pixels)

    def look_at(self, point: np.ndarray) -> None:
        """Centres on a pixel of the picture, as far as its edges allow."""
        half = np.minimum(np.divide(self.widget, self.picture) / self.placement()[2] / 2, 0.5)
        self.centre = np.clip(point / self.picture, half, 1 - half)
