"""The commands that run a detector over footage."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from workbench.cli.options import (
    Aspect,
    Detections,
    DetectorFile,
    Footage,
    Frames,
    Layout,
    MinHeight,
    ObjectClass,
    Output,
    Seed,
    Threads,
)
from workbench.cli.terminal import say, show, working

if TYPE_CHECKING:
    from workbench.core.boxes import Boxes
    from workbench.core.progress import Progress
    from workbench.detectors.base import Detector
    from workbench.project.store import Project
    from workbench.video.base import Video


def detect(
    video: Footage,
    output: Output,
    detector: DetectorFile = None,
    layout: Layout = None,
    object_class: ObjectClass = None,
    detections: Detections = None,
    frames: Frames = None,
    min_height: MinHeight = None,
    threads: Threads = None,
    aspect: Aspect = None,
    all_candidates: Annotated[bool, Option("--all", help="Write every candidate, however weak.")] = False,
) -> None:
    """Write a detector's boxes."""
    from workbench.project import jobs

    source = _Source(detector, layout, object_class, detections, frames, min_height, threads, aspect)
    with source.at_work(video, output) as job:
        job.write(jobs.detect(job.detector, job.video, job.frames, all_candidates, job.threads, job.progress))


def track(
    video: Footage,
    output: Output,
    detector: DetectorFile = None,
    layout: Layout = None,
    object_class: ObjectClass = None,
    detections: Detections = None,
    frames: Frames = None,
    min_height: MinHeight = None,
    threads: Threads = None,
    aspect: Aspect = None,
) -> None:
    """Write tracks, with their gaps filled."""
    from workbench.project import jobs

    source = _Source(detector, layout, object_class, detections, frames, min_height, threads, aspect)
    with source.at_work(video, output) as job:
        job.write(jobs.track(job.detector, job.video, job.frames, job.threads, job.progress))


def adapt(
    video: Annotated[Path, Argument(metavar="VIDEO|PROJECT", help="Footage, or a project with its labels.")],
    output: Output,
    detector: DetectorFile = None,
    layout: Layout = None,
    object_class: ObjectClass = None,
    detections: Detections = None,
    frames: Frames = None,
    min_height: MinHeight = None,
    threads: Threads = None,
    aspect: Aspect = None,
    method: Annotated[str | None, Option(metavar="NAME", help="One of the methods below.")] = None,
    seed: Seed = 0,
    labels: Annotated[Path | None, Option(metavar="F", help="Boxes that are the object.")] = None,
    rejects: Annotated[Path | None, Option(metavar="F", help="Boxes that are false alarms.")] = None,
    truth: Annotated[Path | None, Option(metavar="F", help="Frames labelled in full.")] = None,
    teacher: Annotated[
        Path | None, Option(metavar="F", help="A stronger detector, or its detections.")
    ] = None,
    unguarded: Annotated[bool, Option("--unguarded", help="Skip the guard. For experiments.")] = False,
) -> None:
    """Adapt a detector to this camera."""
    from workbench.core.errors import WorkbenchError
    from workbench.detectors.file import save_detector
    from workbench.jobs.adapt import adapt_files

    if output.suffix.lower() != ".detector":
        raise WorkbenchError(f"{output}: a detector's name must end in .detector")
    source = _Source(detector, layout, object_class, detections, frames, min_height, threads, aspect)
    with source.at_work(video, output, labels, rejects, truth, teacher) as job:
        adaptation = adapt_files(
            job.video,
            job.detector,
            job.frames,
            job.project,
            labels=labels,
            rejects=rejects,
            truth=truth,
            teacher=teacher,
            method=method,
            seed=seed,
            guarded=not unguarded,
            threads=job.threads,
            progress=job.progress,
            notify=say,
        )
        save_detector(adaptation.detector, output)
    say(adaptation.message)
    facts = {"Detector": f"{output} ({'adapted' if adaptation.improved else 'the base, unchanged'})"}
    if compared := adaptation.comparison:
        facts["Held-out AP"] = f"{compared.before.ap:.3f} before, {compared.after.ap:.3f} after"
        facts["Evidence"] = f"{compared.after.support.describe()} {compared.basis}"
    if adaptation.detector.holds_picture:
        facts["Privacy"] = "The file holds a picture of the scene."
    show(facts)


@dataclass(frozen=True)
class _Job:
    video: Video
    detector: Detector
    frames: range
    threads: int
    progress: Progress
    project: Project | None
    output: Path

    def write(self, boxes: Boxes) -> None:
        from workbench.formats.annotations import Footage
        from workbench.formats.table import write_detections

        name = self.detector.card.classes[0]
        for note in write_detections(self.output, boxes, None, Footage.of(self.video), name):
            say(note)
        say(f"Wrote {len(boxes):,} boxes on frames {self.frames[0]}-{self.frames[-1]} to {self.output}")


@dataclass(frozen=True)
class _Source:
    detector: Path | None
    layout: str | None
    object_class: str | None
    detections: Path | None
    frames: str | None
    min_height: float | None
    threads: int | None
    aspect: float | None

    @contextmanager
    def at_work(self, path: Path, output: Path, *more_inputs: Path | None) -> Iterator[_Job]:
        """Opens the inputs, once it is sure that `output` is none of them."""
        from workbench.core.threads import core_count
        from workbench.project import jobs
        from workbench.project.outputs import check_output
        from workbench.project.source import Source
        from workbench.video.open import open_video

        frames = jobs.parse_frames(self.frames) if self.frames is not None else None
        given = {
            name: value
            for name, value in vars(self).items()
            if name in Source.model_fields and value is not None
        }
        with ExitStack() as stack:
            project, source = None, Source(**given)
            if path.suffix.lower() == ".workbench":
                from workbench.project.store import Project

                project = stack.enter_context(Project.open(path))
                source = project.settings.source.overridden(**given)
            check_output(output, [path, *source.files, *more_inputs, *(project.inputs if project else ())])
            video = project.open_labelled_video() if project else open_video(path, self.aspect)
            detector = source.open(say)
            progress = stack.enter_context(working())
            frames = jobs.frames_of(video, frames, progress)
            if self.min_height is None and (least := detector.least_height(video.size[1])):
                say(f"Looking for objects from {least:g} pixels tall; --min-height changes that.")
            yield _Job(video, detector, frames, self.threads or core_count(), progress, project, output)
            for sentence in video.damage:
                say(sentence)
