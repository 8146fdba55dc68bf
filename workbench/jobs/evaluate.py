"""Scoring a file of detections against a file of truth."""

import json
from collections.abc import Sequence
from pathlib import Path

from workbench.core.errors import WorkbenchError
from workbench.evaluation.curve import Curve
from workbench.evaluation.matching import Protocol, match_range
from workbench.formats.annotations import Footage, Notify
from workbench.formats.pairing import read_pair


def evaluate(
    detections: Path,
    truth: Path,
    frames: range | None = None,
    pedestrian: bool = False,
    min_height: float | None = None,
    classes: Sequence[str] = (),
    footage: Footage | None = None,
    notify: Notify | None = None,
) -> Curve:
    """The curve on those frames, or on all that the truth labels. `pedestrian` selects Dollár's protocol."""
    boxes, labels = read_pair(detections, truth, classes, footage, notify=notify)
    if pedestrian and min_height is None and (min_height := _least_height_of_set(truth)) and notify:
        notify(f"{truth}: has a least height of {min_height:g} pixels, by the scene.json beside it")
    if not len(labels.objects.on(frames) if frames else labels.objects):
        raise WorkbenchError(
            f"{truth}: has no object to find" + (f" on frames {frames[0]}-{frames[-1]}" if frames else "")
        )
    matching = match_range(boxes, labels, frames, Protocol(pedestrian, min_height or 0.0))
    if (unscored := matching.unscored_frames(frames)) and notify:
        notify(f"{truth}: says nothing of {unscored:,} frames that have detections, so they are not scored")
    return Curve.of(matching)


def _least_height_of_set(truth: Path) -> float | None:
    """The pedestrian protocol excuses boxes well under it, and a benchmark scene states it."""
    try:
        return float(json.loads(truth.with_name("scene.json").read_bytes())["min_height"])
    except (OSError, ValueError, KeyError, TypeError):
        return None
