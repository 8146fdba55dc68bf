"""One HTML file that shows what an adaptation did. It holds its own pictures, and no script."""

from base64 import b64encode
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from html import escape
from io import BytesIO
from pathlib import Path

import cv2
import numpy as np

from workbench.core.boxes import Boxes, group_rows
from workbench.core.files import replacing
from workbench.core.progress import SILENT, Progress
from workbench.core.words import clock
from workbench.evaluation.curve import Curve
from workbench.evaluation.plot import plot_curves
from workbench.exports.drawing import YELLOW, Overlay
from workbench.video.base import Video
from workbench.video.picture import resized

MAX_THUMBNAILS = 36  # under each heading
_THUMBNAIL = (144, 192)
_CONTEXT = 1.5  # the part of the picture shown, in sizes of the box
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1f2937; background: #fff; max-width: 1080px;
  margin: 2rem auto; padding: 0 1rem }
h1 { margin-bottom: 0; overflow-wrap: anywhere }
h2 { margin-top: 2rem; border-bottom: 1px solid #e5e7eb }
table { border-collapse: collapse; margin: 1rem 0 }
th, td { padding: .2rem 2rem .2rem 0; text-align: left; font-variant-numeric: tabular-nums }
th, figcaption, .faint { color: #5c6675; font-weight: normal }
.row { display: flex; flex-wrap: wrap; gap: 10px }
.plot { flex: 1 1 420px; min-width: 0; max-width: min(100%, 640px); object-fit: contain }
figure { margin: 0; break-inside: avoid }
figure img { display: block; width: 108px; border-radius: 4px }
figcaption { font-size: 12px }
"""


@dataclass(frozen=True)
class Report:
    """What a report shows."""

    title: str
    curves: Mapping[str, Curve] = field(default_factory=dict)  # on the same evidence
    facts: Mapping[str, str] = field(default_factory=dict)
    changes: Mapping[str, Boxes] = field(default_factory=dict)  # by heading
    notes: Sequence[str] = ()
    classes: Sequence[str] = ()  # the names that the `class_id` of the changes indexes


def export_report(path: Path, video: Video, report: Report, progress: Progress = SILENT) -> None:
    """Writes the page, with thumbnails cut from `video`."""
    parts = [
        f"<h1>{escape(report.title)}</h1>",
        '<p class="faint">Adaptation report from Detector Workbench</p>',
        *(f"<p>{escape(note)}</p>" for note in report.notes),
        _table(report.facts.items()),
        *_curves(report.curves),
        *_changes(video, report.changes, report.classes, progress),
    ]
    page = (
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>{escape(report.title)}</title>\n<style>{_STYLE}</style>\n"
    )
    with replacing(path) as draft:
        draft.write_text(page + "\n".join(parts) + "\n</html>\n", "utf-8", "replace")


def _curves(curves: Mapping[str, Curve]) -> list[str]:
    if not curves:
        return ["<h2>Curves</h2><p>There are none: no labels were held out, so the gain is unmeasured.</p>"]
    support, each = next(iter(curves.values())).support, curves.values()
    rows = [
        ("", *curves),
        ("Average precision", *(f"{curve.ap:.3f}" for curve in each)),
        (f"{support.recall_name} at precision 0.9", *(f"{curve.recall_at(0.9):.1%}" for curve in each)),
        (f"{support.recall_name}, at most", *(f"{curve.max_recall:.1%}" for curve in each)),
    ]
    rows[2:2] = [
        (f"Average precision, {name}", *(f"{curve.by_class[name].ap:.3f}" for curve in each))
        for name, own in next(iter(each)).by_class.items()
        if own.support.objects
    ]
    plots = [_plot(curves, miss_rate=False)]
    if support.complete:  # verdicts alone give no rate of misses or of false alarms a frame
        rows.append(("Log-average miss rate", *(f"{curve.log_average_miss_rate:.1%}" for curve in each)))
        plots.append(_plot(curves, miss_rate=True))
    return [
        f"<h2>Curves</h2><p>Evidence: {escape(support.describe())}</p>",
        _table(rows),
        f'<div class="row">{"".join(plots)}</div>',
    ]


def _plot(curves: Mapping[str, Curve], miss_rate: bool) -> str:
    plot_curves(curves, miss_rate=miss_rate).save(png := BytesIO(), "PNG")
    name = "Miss rate against false alarms" if miss_rate else "Precision against recall"
    return f'<img class="plot" alt="{name}" src="data:image/png;base64,{b64encode(png.getvalue()).decode()}">'


def _changes(
    video: Video, changes: Mapping[str, Boxes], classes: Sequence[str], progress: Progress
) -> list[str]:
    shown = {heading: _evenly_in_time(boxes) for heading, boxes in changes.items()}
    every = Boxes.join(shown.values())
    rows_on, figures = dict(group_rows(every.frame)), [""] * len(every)
    for image, number, time in video.frames(progress.over(rows_on)):
        for row in rows_on[number]:
            jpeg = b64encode(cv2.imencode(".jpg", _thumbnail(image, every.xywh[row]))[1].tobytes()).decode()
            name = f"{escape(classes[every.class_id[row]])}<br>" if len(classes) > 1 else ""
            figures[row] = (
                f'<figure><img alt="A box on frame {number}" src="data:image/jpeg;base64,{jpeg}">'
                f"<figcaption>{name}frame {number}<br>{clock(time, exact=True)}</figcaption></figure>"
            )
    parts = ["<h2>What changed</h2>", _table((name, f"{len(boxes):,}") for name, boxes in changes.items())]
    for heading, boxes in shown.items():
        own, figures = figures[: len(boxes)], figures[len(boxes) :]
        total = len(changes[heading])
        count = f"{total:,}" if total == len(own) else f"{len(own)} of {total:,}"
        if own:
            parts.append(f'<h3>{escape(heading)} ({count})</h3><div class="row">{"".join(own)}</div>')
    return parts if changes else []


def _evenly_in_time(boxes: Boxes) -> Boxes:
    """Evenly through time, so that the choice flatters nothing."""
    places = np.linspace(0, len(boxes) - 1, min(len(boxes), MAX_THUMBNAILS)).round().astype(int)
    return boxes[np.argsort(boxes.frame, kind="stable")[places]]


def _thumbnail(image: np.ndarray, xywh: np.ndarray) -> np.ndarray:
    size = np.array(_THUMBNAIL)
    span = np.clip(size * (_CONTEXT * xywh[2:] / size).max(), 2, 2 * max(image.shape)).round().astype(int)
    origin = (xywh[:2] + xywh[2:] / 2 - span / 2).round()
    shift = np.column_stack([np.eye(2), -origin])
    crop = resized(cv2.warpAffine(image, shift, span.tolist(), flags=cv2.INTER_NEAREST), _THUMBNAIL)
    corners = (np.array([xywh[:2], xywh[:2] + xywh[2:]]) - origin) * size / span
    Overlay(crop).outline(corners.round().astype(int).ravel().tolist(), YELLOW)
    return crop


def _table(rows: Iterable[Sequence[str]]) -> str:
    lines = (
        f"<tr><th>{escape(name)}</th>{''.join(f'<td>{escape(cell)}</td>' for cell in cells)}</tr>"
        for name, *cells in rows
    )
    return f"<table>{''.join(lines)}</table>"
