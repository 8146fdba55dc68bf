"""Pictures of precision-recall and miss-rate curves."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path

from PIL import Image

from workbench.core.files import replacing
from workbench.evaluation.chart import Axis, draw_chart
from workbench.evaluation.curve import Curve


def plot_curves(curves: Mapping[str, Curve], title: str = "", miss_rate: bool = False) -> Image.Image:
    """One or more curves on the same evidence, which is stated under them. Each class has its line."""
    support = next(iter(curves.values())).support
    lines = {
        f"{name}, {class_name}" if class_name else name: line.thinned(600)
        for name, curve in curves.items()
        for class_name, line in (curve.by_class or {"": curve}).items()
        if line.support.objects or line is curve or not support.objects
    }
    if miss_rate:
        series = {
            f"{name}: log average {line.log_average_miss_rate:.1%}": (
                line.false_alarms_per_frame,
                line.miss_rate,
            )
            for name, line in lines.items()
        }
        x, y = Axis("False alarms per frame", 1e-3, 10, log=True), Axis("Miss rate", 0.01, 1, log=True)
    else:
        series = {f"{name}: AP {line.ap:.3f}": (line.recall, line.precision) for name, line in lines.items()}
        x, y = Axis(support.recall_name), Axis("Precision")
    return draw_chart(series, x, y, title or f"{y.label} against {x.label.lower()}", support.describe())


def save_plot(image: Image.Image, path: str | PathLike[str]) -> None:
    """Writes a PNG, whole or not at all."""
    with replacing(Path(path)) as draft:
        image.save(draft, "PNG", optimize=True)
