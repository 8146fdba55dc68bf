"""Curves on pyqtgraph: precision and recall, miss rate, and AP against clicks."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPointF, QSize, Qt, Signal
from PySide6.QtGui import QMouseEvent

from workbench.evaluation.curve import Curve
from workbench.gui.theme import colours, faded

_Points = tuple[np.ndarray, np.ndarray]


class Line(NamedTuple):
    """One named line of a plot."""

    name: str
    x: np.ndarray
    y: np.ndarray
    colour: str
    style: Qt.PenStyle = Qt.PenStyle.SolidLine


class Plot(pg.PlotWidget):
    """Lines with a legend, in the theme's colours, that the mouse cannot scroll away."""

    def __init__(self, legend_corner: tuple[int, int]) -> None:
        super().__init__(background=colours().card, enableMenu=False)
        self.setMouseEnabled(False, False)
        self.hideButtons()
        self.setFrameShape(self.Shape.NoFrame)
        self.getAxis("bottom").setHeight(30)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setMinimumSize(200, 120)
        self.showGrid(x=True, y=True, alpha=0.15)
        self.plotItem.layout.setContentsMargins(0, 2, 2, 2)
        self._legend = self.addLegend(offset=legend_corner, verSpacing=-7, labelTextSize="8pt")
        self._small = self.font()
        self._small.setPointSizeF(7.5)
        self.lines: list[pg.PlotCurveItem] = []
        self._layout: object = None

    def sizeHint(self) -> QSize:
        return QSize(200, 120)

    def draw(self, lines: Sequence[Line], x_name: str, y_name: str) -> None:
        """Shows these lines in place of the last ones."""
        layout = (x_name, y_name, colours(), [(line.name, line.colour, line.style) for line in lines])
        if layout != self._layout:  # building items costs ten times what new data does
            self._layout = layout
            self._rebuild(lines, x_name, y_name)
        for item, line in zip(self.lines, lines, strict=True):
            item.setData(line.x, line.y)

    def _rebuild(self, lines: Sequence[Line], x_name: str, y_name: str) -> None:
        for side, name in (("bottom", x_name), ("left", y_name)):
            axis = self.getAxis(side)
            axis.setPen(colours().muted)
            axis.setTextPen(colours().muted)
            axis.setStyle(tickFont=self._small, maxTickLevel=0, hideOverlappingLabels=False)
            axis.enableAutoSIPrefix(False)
            axis.setLabel(name, color=colours().muted, **{"font-size": "8pt"})
        self.setBackground(colours().card)
        self._legend.setLabelTextColor(colours().text)
        for item in self.lines:
            self.removeItem(item)
        self.lines = [
            pg.PlotCurveItem(
                name=line.name, antialias=True, pen=pg.mkPen(line.colour, width=2, style=line.style)
            )
            for line in lines
        ]
        for item in self.lines:
            self.addItem(item)

    def span(self, side: str, ticks: Sequence[float], names: Sequence[str]) -> None:
        """The axis runs from the first tick to the last."""
        self.getAxis(side).setTicks([list(zip(ticks, names, strict=True))])
        (self.setXRange if side == "bottom" else self.setYRange)(ticks[0], ticks[-1], padding=0.075)

    def span_shares(self, side: str, least: float) -> None:
        """From a round share under `least` up to 100%."""
        low = next(start for start in (0.8, 0.6, 0.2, 0.0) if start <= max(least, 0))
        ticks = np.linspace(low, 1, 5)
        self.span(side, ticks.tolist(), [f"{tick:.0%}" for tick in ticks])

    def dots(self, size: int) -> pg.ScatterPlotItem:
        """Adds an empty set of dots above the lines."""
        made = pg.ScatterPlotItem(size=size, pxMode=True, antialias=True)
        made.setZValue(5)
        self.addItem(made)
        return made


def before_line(x: np.ndarray, y: np.ndarray) -> Line:
    """The dashed line of the detector before adaptation."""
    return Line("Before", x, y, colours().muted, Qt.PenStyle.DashLine)


def _pair(before: Curve | None, after: Curve | None, points: Callable[[Curve], _Points]) -> list[Line]:
    lines = [before_line(*points(before.thinned()))] if before else []
    return lines + ([Line("After", *points(after.thinned()), colours().accent)] if after else [])


class PrecisionPlot(Plot):
    """Pressing or dragging picks the nearest point of the curve in use."""

    picked = Signal(float)  # a threshold

    def __init__(self) -> None:
        super().__init__((6, -4))
        self._curve: Curve | None = None
        self._point = self.dots(13)
        self.setAccessibleName("Precision and recall. Drag the point to set the threshold.")

    def show_curves(self, before: Curve | None, after: Curve | None) -> None:
        """Draws both curves. The newer one can be picked from."""
        self._curve = after or before
        lines = _pair(before, after, lambda curve: (curve.recall, curve.precision))
        self.show_lines(lines, [curve for curve in (before, after) if curve])
        self.setCursor(Qt.CursorShape.OpenHandCursor)

    def show_lines(self, lines: Sequence[Line], curves: Sequence[Curve]) -> None:
        """The axes close in on where `curves` bend."""
        partial = [curve.support.recall_name for curve in curves if not curve.support.complete]
        self.draw(lines, partial[0] if partial else "Recall", "Precision")
        self.span_shares("bottom", min((_first_slip(curve) - 0.1 for curve in curves), default=0))
        self.span_shares("left", min((_knee(curve) - 0.1 for curve in curves), default=0))

    def show_threshold(self, threshold: float) -> None:
        """Puts the dot at that threshold's point, and widens the axes if it is outside."""
        if not self._curve:
            self._point.clear()
            return
        point, ((left, _), (bottom, _)) = self._curve.at(threshold), self.viewRange()
        for side, share, edge in (("bottom", point.recall, left), ("left", point.precision, bottom)):
            if share < edge + 0.01:
                self.span_shares(side, share)
        self._point.setData(
            [point.recall],
            [point.precision],
            brush=colours().accent,
            pen=pg.mkPen(faded(colours().text, 0.9), width=2),
        )

    def spot(self, recall: Any, precision: Any) -> tuple[Any, Any]:
        """Where values lie in the widget."""
        origin, unit = (self.plotItem.vb.mapViewToScene(QPointF(each, each)) for each in (0, 1))
        return origin.x() + recall * (unit - origin).x(), origin.y() + precision * (unit - origin).y()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if event.buttons() & Qt.MouseButton.LeftButton and self._curve and len(self._curve.thresholds):
            x, y = self.spot(self._curve.recall, self._curve.precision)
            nearest = np.hypot(x - event.position().x(), y - event.position().y()).argmin()
            self.picked.emit(float(self._curve.thresholds[nearest]))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        event.accept()

    def wheelEvent(self, event: QEvent) -> None:
        event.ignore()


def _first_slip(curve: Curve) -> float:
    """The recall up to which the curve is flat, so not worth the room."""
    return curve.recall_at(0.98)


def _knee(curve: Curve) -> float:
    """The precision under which the curve only falls."""
    return float(curve.precision[curve.recall <= 0.97 * curve.max_recall].min(initial=1))


class MissRatePlot(Plot):
    """Miss rate against false alarms per frame, on logarithmic axes."""

    def __init__(self) -> None:
        super().__init__((-4, 2))

    def show_curves(self, before: Curve | None, after: Curve | None) -> None:
        """Draws both curves."""

        def points(curve: Curve) -> _Points:
            return np.log10(curve.false_alarms_per_frame.clip(1e-3)), np.log10(curve.miss_rate.clip(1e-2))

        whole = not before or before.support.complete
        name = "Miss rate" if whole else "Confirmed, missed"
        self.draw(_pair(before, after, points), "False alarms per frame", name)
        self.span("bottom", [-2, -1, 0, 1], ["0.01", "0.1", "1", "10"])
        rates = (0.01, 0.03, 0.1, 0.3, 1.0)
        self.span("left", np.log10(rates).tolist(), [f"{rate:.0%}" for rate in rates])


class ClicksPlot(Plot):
    """Each run's AP against the number of edits before it."""

    def __init__(self) -> None:
        super().__init__((-4, -4))
        self._runs = self.dots(7)

    def show_runs(self, clicks: np.ndarray, before: np.ndarray, after: np.ndarray) -> None:
        """Draws one point for each run."""
        lines = [before_line(clicks, before), Line("After", clicks, after, colours().accent)]
        self.draw(lines if len(clicks) else [], "Clicks", "AP")
        self._runs.setData(clicks, after, brush=colours().accent, pen=None)
        step = int(np.ceil(clicks.max(initial=4) / 4))
        ticks = range(0, 4 * step + 1, step)
        self.span("bottom", ticks, [str(tick) for tick in ticks])
        self.span_shares("left", min(before.min(initial=1), after.min(initial=1)))
