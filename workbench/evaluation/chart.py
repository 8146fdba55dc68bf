"""Line charts as pictures, for reports and the command line, where there is no Qt."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import cycle

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

# Okabe and Ito's colours, which colour-blind readers can tell apart. The first line is also dashed.
COLOURS = ("#6b7280", "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_FAINT, _GRID = "#6b7280", "#e5e7eb"


@dataclass(frozen=True)
class Axis:
    """The title, limits and scale of one side of a chart."""

    label: str
    low: float = 0.0
    high: float = 1.0
    log: bool = False


def draw_chart(
    series: Mapping[str, tuple[ArrayLike, ArrayLike]], x: Axis, y: Axis, title: str = "", note: str = ""
) -> Image.Image:
    """One line for each name, with the legend and the note under the axes."""
    # matplotlib is slow to import. Without pyplot it keeps no global state, so any thread may draw.
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    figure = Figure((7.6, 5.4 + 0.24 * ((len(series) + 1) // 2)), dpi=100, layout="constrained")
    axes = figure.add_subplot(xscale="log" if x.log else "linear", yscale="log" if y.log else "linear")
    axes.set(xlim=(x.low, x.high), ylim=(y.low, y.high), xlabel=_literal(x.label), ylabel=_literal(y.label))
    axes.set_title(_literal(title), loc="left")
    axes.grid(color=_GRID)
    axes.spines[["top", "right"]].set_visible(False)
    for side, axis in ((axes.xaxis, x), (axes.yaxis, y)):
        if axis.log:
            side.set_major_formatter("{x:g}")

    lines = []
    for index, ((xs, ys), colour) in enumerate(zip(series.values(), cycle(COLOURS), strict=False)):
        points = np.column_stack([np.clip(xs, x.low, x.high), np.clip(ys, y.low, y.high)])
        style = "--" if index == 0 and len(series) > 1 else "-"
        marker = "o" if len(np.unique(points, axis=0)) == 1 else ""
        lines += axes.plot(*points.T, marker + style, color=colour, linewidth=2, clip_on=False, zorder=3)
        lines[-1].set_in_layout(False)
    names = [_literal(name) for name in series]
    legend = figure.legend(lines, names, loc="outside lower left", ncols=2, frameon=False, alignment="left")
    legend.set_title(_literal(note))
    legend.get_title().set(color=_FAINT, fontsize=9)

    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")


def _literal(text: str) -> str:
    """On one line, and never taken for a formula."""
    return " ".join(text.split()).replace("$", r"\$")
