"""Line charts as pictures, for reports and the command line, where there is no Qt."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import cycle

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw, ImageFont

# Okabe and Ito's colours, which colour-blind readers can tell apart. The first line is also dashed.
COLOURS = ("#6b7280", "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_INK, _FAINT, _GRID = "#1f2937", "#6b7280", "#e5e7eb"
# Pillow does not smooth lines, so the chart is drawn larger and then reduced.
_ZOOM = 3
_WIDTH, _LEFT, _RIGHT, _TOP, _BOTTOM = 760, 76, 732, 56, 456
_LEGEND_ROW = 24


@dataclass(frozen=True)
class Axis:
    label: str
    low: float = 0.0
    high: float = 1.0
    log: bool = False

    def share(self, values: ArrayLike) -> np.ndarray:
        """How far along the axis the values lie, from 0 to 1."""
        ends_first = np.append([self.low, self.high], np.clip(values, self.low, self.high))
        placed = np.log(ends_first) if self.log else ends_first
        return (placed[2:] - placed[0]) / (placed[1] - placed[0])

    def ticks(self) -> np.ndarray:
        if self.log:
            decades = 10.0 ** np.arange(np.floor(np.log10(self.low)), np.log10(self.high) + 1)
            values = np.outer(decades, (1, 2, 5) if self.high <= 100 * self.low else (1,)).ravel()
        else:
            steps = np.array([1, 2, 5, 10]) * 10 ** np.floor(np.log10((self.high - self.low) / 10))
            step = steps[(self.high - self.low) / steps <= 10.001][0]
            values = step * np.arange(np.floor(self.low / step), self.high / step + 1)
        return values[(values >= self.low - 1e-12) & (values <= self.high + 1e-12)]


def draw_chart(
    series: Mapping[str, tuple[ArrayLike, ArrayLike]], x: Axis, y: Axis, title: str = "", note: str = ""
) -> Image.Image:
    """One line for each name, with the legend and the note under the axes."""
    legend_top = _BOTTOM + 72
    note_top = legend_top + _LEGEND_ROW * ((len(series) + 1) // 2)
    image = Image.new("RGB", (_WIDTH * _ZOOM, (note_top + (28 if note else 4)) * _ZOOM), "white")
    pen = _Pen(ImageDraw.Draw(image))

    def across(values: ArrayLike) -> np.ndarray:
        return _LEFT + x.share(values) * (_RIGHT - _LEFT)

    def down(values: ArrayLike) -> np.ndarray:
        return _BOTTOM - y.share(values) * (_BOTTOM - _TOP)

    for tick, at in zip(x.ticks(), across(x.ticks()), strict=True):
        pen.line([(at, _TOP), (at, _BOTTOM)], _GRID, 1)
        pen.text(at, _BOTTOM + 16, f"{round(tick, 10):g}", 13, _FAINT, "mm")
    for tick, at in zip(y.ticks(), down(y.ticks()), strict=True):
        pen.line([(_LEFT, at), (_RIGHT, at)], _GRID, 1)
        pen.text(_LEFT - 8, at, f"{round(tick, 10):g}", 13, _FAINT, "rm")
    pen.line([(_LEFT, _TOP), (_LEFT, _BOTTOM), (_RIGHT, _BOTTOM)], _FAINT, 1)
    pen.text(_LEFT, _TOP / 2, title, 19, _INK, "lm")
    pen.text((_LEFT + _RIGHT) / 2, _BOTTOM + 40, x.label, 15, _INK, "mm")
    pen.text(_LEFT, note_top + 4, note, 13, _FAINT, "lm")

    side = Image.new("RGB", ((_BOTTOM - _TOP) * _ZOOM, 24 * _ZOOM), "white")
    _Pen(ImageDraw.Draw(side)).text((_BOTTOM - _TOP) / 2, 12, y.label, 15, _INK, "mm")
    image.paste(side.rotate(90, expand=True), (8 * _ZOOM, _TOP * _ZOOM))

    for index, ((name, (xs, ys)), colour) in enumerate(zip(series.items(), cycle(COLOURS), strict=False)):
        stroke = pen.dashes if index == 0 and len(series) > 1 else pen.line
        stroke(np.column_stack([across(xs), down(ys)]), colour, 2.4)
        left, row = _LEFT + index % 2 * (_RIGHT - _LEFT) / 2, legend_top + index // 2 * _LEGEND_ROW
        stroke([(left, row), (left + 32, row)], colour, 2.4)
        pen.text(left + 40, row, name, 14, _INK, "lm")
    return image.reduce(_ZOOM)


@dataclass(frozen=True)
class _Pen:
    """Draws in the finished picture's pixels."""

    canvas: ImageDraw.ImageDraw

    def line(self, points: ArrayLike, colour: str, width: float) -> None:
        path = (np.asarray(points, float) * _ZOOM).ravel().tolist()
        if len(path) >= 2:
            self.canvas.line(path, colour, round(width * _ZOOM), joint="curve")
        if len(set(zip(path[::2], path[1::2], strict=True))) == 1:
            self.canvas.circle(path[:2], 1.5 * width * _ZOOM, colour)

    def dashes(self, points: ArrayLike, colour: str, width: float) -> None:
        path = np.asarray(points, float)
        along = np.append(0, np.cumsum(np.hypot(*np.diff(path, axis=0).T)))
        if not along[-1]:
            self.line(path, colour, width)
        for start in np.arange(0, along[-1], 12):
            stops = np.linspace(start, start + 8, 5)
            self.line(np.column_stack([np.interp(stops, along, axis) for axis in path.T]), colour, width)

    def text(self, x: float, y: float, text: str, size: int, colour: str, anchor: str) -> None:
        font = ImageFont.load_default(size * _ZOOM)
        self.canvas.text((x * _ZOOM, y * _ZOOM), " ".join(text.split()), colour, font, anchor)
