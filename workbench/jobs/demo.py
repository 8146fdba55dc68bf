"""The sample clip: ready to work on in the app, or worked through with nobody at the window."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from workbench.core.files import bundled
from workbench.core.labels import Labels
from workbench.core.progress import SILENT, Progress
from workbench.formats.table import read_truth
from workbench.project import edits
from workbench.project.store import Project

if TYPE_CHECKING:
    from workbench.adaptation.result import Adaptation
    from workbench.detectors.base import Detector
    from workbench.video.base import Video

CLIP = "sample_data/campus.mp4"
CHECKS = "sample_data/campus-checks.txt"
CORRECTED_SHARE = 0.4


def open_demo() -> Project:
    """The sample's project, with its model-labelled check frames. It keeps the user's earlier work."""
    project = Project.open(bundled(CLIP))
    if not project.clicks:
        project.do(
            edits.import_labels, read_truth(bundled(CHECKS)), "the sample's check frames", as_checks=True
        )
    return project


def work_through(
    video: Video, truth: Labels, base: Detector, threads: int = 1, progress: Progress = SILENT
) -> tuple[Labels, Adaptation]:
    """Corrects the earlier labelled frames as a user would, adapts, and measures on the later ones.

    The labels returned are the corrections: the misses drawn and the false alarms rejected.
    """
    from workbench.detectors.run import detect_frames
    from workbench.evaluation.matching import match
    from workbench.project.adapt import Adapter

    frames = sorted(truth.complete)
    count = round(CORRECTED_SHARE * len(frames))
    corrected = truth.on(frames[:count])
    matching = match(detect_frames(base, video, frames[:count], threads), corrected)
    rejects, misses = matching.false_alarms(base.card.threshold), matching.misses(base.card.threshold)
    labels = replace(truth, rejects=rejects, checks=frozenset(frames[count:]))
    adaptation = Adapter(video, base, threads=threads).adapt(labels, progress=progress)
    return replace(corrected, objects=misses, rejects=rejects), adaptation
