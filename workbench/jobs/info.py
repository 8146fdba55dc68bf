"""What a file is and what it holds, as named lines of text."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from workbench.core.boxes import Boxes
from workbench.core.errors import WorkbenchError
from workbench.core.words import counted
from workbench.detectors.base import Detector
from workbench.formats.annotations import Notify
from workbench.project.export import describe_thresholds
from workbench.project.source import Source

_LABEL_SUFFIXES = (".txt", ".csv", ".xml", ".json", ".yaml", ".yml", ".zip")


def describe(
    path: Path, notify: Notify, source: Source | None = None, fps: float | None = None
) -> dict[str, str]:
    """`source` says how to read an ONNX model, and `fps` gives the rate of pictures or a time-lapse."""
    suffix = path.suffix.lower()
    if suffix == ".detector":
        from workbench.detectors.file import load_detector

        return describe_detector(load_detector(path), path)
    if suffix == ".onnx":
        return describe_detector((source or Source(detector=path)).open(), path)
    if suffix == ".workbench":
        return _project(path)
    return _labels(path, notify) if suffix in _LABEL_SUFFIXES else _footage(path, notify, fps)


def describe_detector(detector: Detector, path: Path) -> dict[str, str]:
    """What it finds, how it was made and how it measured. `path` names it in an error."""
    card = detector.card
    facts = {
        "Detector": _structure(detector),
        "Finds": ", ".join(card.classes),
        "Method": card.method or "not adapted",
        "Threshold": describe_thresholds(card),
        "Least height": f"{card.min_height:g} pixels" if card.min_height else "suits the picture",
        "Poses": ", ".join(card.poses),
        "Settings": _listed(card.settings),
        "Adapted on": _listed(card.adapted_on),
        "Holds a picture of the scene": "yes" if detector.holds_picture else "no",
    }
    for name, value in card.measured.items():
        facts[name.replace("_", " ").capitalize()] = (
            _curve(value, path) if isinstance(value, dict) and "hits" in value else str(value)
        )
    return {name: text for name, text in facts.items() if text}


def _structure(detector: Detector) -> str:
    inner = ", ".join(map(_structure, detector.inner.values()))
    return f"{detector.kind} (with {inner})" if inner else detector.kind


def _listed(values: dict[str, Any]) -> str:
    return "; ".join(f"{name.replace('_', ' ')} {value}" for name, value in values.items())


def _curve(stored: dict[str, Any], path: Path) -> str:
    from workbench.evaluation.curve import Curve

    try:
        curve = Curve.from_json(stored)
        each = ", ".join(
            f"{name} {own.ap:.3f}" for name, own in curve.by_class.items() if own.support.objects
        )
        return f"AP {curve.ap:.3f}{each and f' ({each})'}. {curve.support.describe()}"
    except (KeyError, TypeError, ValueError, OverflowError) as error:
        raise WorkbenchError(f"{path}: is damaged: its curve cannot be read") from error


def _project(path: Path) -> dict[str, str]:
    from workbench.project.store import Project

    with Project.open(path) as project:
        labels, runs = project.marks.labels, project.runs.all()
        facts = {
            f"Recording {number}": f"{one.path} ({one.status()})"
            + (f", set to start at {one.start.isoformat(' ', 'seconds')}" if one.start else "")
            for number, one in enumerate(project.recordings, 1)
        }
        facts |= {
            "Detector": ", ".join(map(str, project.settings.source.files)) or "bundled",
            "Classes": ", ".join(project.classes),
            "Labels": _counts(labels.objects, labels.rejects),
            **{
                f"Labels of {name}": _counts(labels.objects.of_class(k), labels.rejects.of_class(k))
                for k, name in enumerate(labels.classes if len(labels.classes) > 1 else ())
            },
            "Frames labelled in full": f"{len(labels.complete):,}",
            "Check frames among them": f"{len(labels.checks):,}",
            "Edits": f"{project.clicks:,}",
            "Runs": f"{len(runs):,}",
        }
        for run in runs:
            if run.id == project.settings.run:
                gain = (
                    f" AP {run.before.ap:.3f} before, {run.after.ap:.3f} after."
                    if run.before and run.after
                    else ""
                )
                facts["Run in use"] = run.message + gain
        return facts


def _counts(objects: Boxes, rejects: Boxes) -> str:
    return f"{counted(len(objects), 'object')}, {counted(len(rejects), 'false alarm')}"


def _labels(path: Path, notify: Notify) -> dict[str, str]:
    from workbench.formats.table import FORMATS, read

    found = read(path, notify=notify, every_class=True)
    frames = found.frames()
    return {
        "Detections" if found.scored else "Labels": FORMATS[found.format_name].title,
        "Boxes": f"{len(found.boxes):,}, of which {int(found.ignored.sum()):,} are ignored",
        "Frames": f"{len(frames):,}" + (f", from {min(frames):,} to {max(frames):,}" if frames else ""),
        "Classes": ", ".join(found.classes.values()) or "not named",
    }


def _footage(path: Path, notify: Notify, fps: float | None) -> dict[str, str]:
    from workbench.video.open import open_video

    video = open_video(path, fps=fps)
    facts = {
        "Size": "{}×{}".format(*video.size),
        "Frames": f"{video.frame_count:,}",
        "Rate": f"{video.fps:.4g} frames a second",
        "Length": f"{video.time(video.frame_count) + 1 / video.fps:.1f} s",
    }
    if video.cuts:
        facts["Cuts"] = f"{len(video.cuts):,}, where a recording starts or the clock jumps"
    if len(video.recordings) == 1 and video.start:
        facts["Start"] = video.start.isoformat(" ", "seconds")
    for number, recording in enumerate(video.recordings if len(video.recordings) > 1 else (), 1):
        first = video.offsets[number - 1] + 1
        start = f", {recording.start.isoformat(' ', 'seconds')}" if recording.start else ""
        facts[f"Recording {number}"] = f"{recording.path.name}: from frame {first:,}{start}"
    for sentence in video.warnings:
        notify(sentence)
    return facts
