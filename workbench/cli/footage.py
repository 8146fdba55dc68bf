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
    Classes,
    Detections,
    DetectorFile,
    Fps,
    Frames,
    Layout,
    MinHeight,
    Output,
    Seed,
    Threads,
    VideoPath,
)
from workbench.cli.terminal import say, show, working

if TYPE_CHECKING:
    from workbench.core.boxes import Boxes
    from workbench.core.progress import Progress
    from workbench.detectors.base import Detector
    from workbench.project.store import Project
    from workbench.video.base import Video


def detect(
    video: VideoPath,
    output: Output,
    detector: DetectorFile = None,
    layout: Layout = None,
    classes: Classes = None,
    detections: Detections = None,
    frames: Frames = None,
    min_height: MinHeight = None,
    threads: Threads = None,
    aspect: Aspect = None,
    fps: Fps = None,
    all_candidates: Annotated[bool, Option("--all", help="Write every candidate, however weak.")] = False,
) -> None:
    """Write a detector's boxes."""
    from workbench.project import jobs

    options = FootageOptions(detector, layout, classes, detections, frames, min_height, threads, aspect, fps)
    with options.opened(video, output) as job:
        job.write(jobs.detect(job.detector, job.video, job.frames, all_candidates, job.threads, job.progress))


def track(
    video: VideoPath,
    output: Output,
    detector: DetectorFile = None,
    layout: Layout = None,
    classes: Classes = None,
    detections: Detections = None,
    frames: Frames = None,
    min_height: MinHeight = None,
    threads: Threads = None,
    aspect: Aspect = None,
    fps: Fps = None,
) -> None:
    """Write tracks, with their gaps filled."""
    from workbench.jobs.track import track as find_tracks

    options = FootageOptions(detector, layout, classes, detections, frames, min_height, threads, aspect, fps)
    with options.opened(video, output) as job:
        job.write(find_tracks(job.detector, job.video, job.frames, job.threads, job.progress, say))


def adapt(
    video: Annotated[Path, Argument(metavar="VIDEO|PROJECT", help="Footage, or a project with its labels.")],
    output: Output,
    detector: DetectorFile = None,
    layout: Layout = None,
    classes: Classes = None,
    detections: Detections = None,
    frames: Frames = None,
    min_height: MinHeight = None,
    threads: Threads = None,
    aspect: Aspect = None,
    fps: Fps = None,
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
    teaching = bool(labels or truth or teacher) or video.suffix.lower() == ".workbench"
    options = FootageOptions(detector, layout, classes, detections, frames, min_height, threads, aspect, fps)
    with options.opened(video, output, labels, rejects, truth, teacher, teaching=teaching) as job:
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
            classes=job.classes,
            strict=bool(classes),
        )
        save_detector(adaptation.detector, output)
    say(adaptation.message)
    facts = {"Detector": f"{output} ({'adapted' if adaptation.improved else 'the base, unchanged'})"}
    if compared := adaptation.comparison:
        facts["Held-out AP"] = f"{compared.before.ap:.3f} before, {compared.after.ap:.3f} after"
        for class_id, (name, after) in enumerate(compared.after.by_class.items()):
            if after.support.objects:
                before = compared.before.of_class(class_id)
                facts[f"Held-out AP, {name}"] = f"{before.ap:.3f} before, {after.ap:.3f} after"
        facts["Evidence"] = f"{compared.after.support.describe()} {compared.basis}"
    if adaptation.detector.holds_picture:
        facts["Privacy"] = "The file holds a picture of the scene."
    show(facts)


@dataclass(frozen=True)
class OpenedFootage:
    """What a command works on, once its options have been checked and its inputs opened."""

    video: Video
    detector: Detector
    classes: tuple[str, ...]  # the detector's, and those that it is to be taught
    frames: range
    threads: int
    progress: Progress
    project: Project | None
    output: Path

    def write(self, boxes: Boxes) -> None:
        """Writes the command's result, and says what it holds."""
        from workbench.formats.annotations import Footage
        from workbench.formats.table import write_detections

        classes = self.detector.card.classes
        for note in write_detections(self.output, boxes, None, Footage.of(self.video), classes):
            say(note)
        say(f"Wrote {len(boxes):,} boxes on frames {self.frames[0]}-{self.frames[-1]} to {self.output}")
        if len(classes) > 1:
            counts = (f"{k + 1} {name} ({len(boxes.of_class(k)):,})" for k, name in enumerate(classes))
            say(f"Classes: {', '.join(counts)}")


@dataclass(frozen=True)
class FootageOptions:
    """The options that every command on footage shares."""

    detector: Path | None
    layout: str | None
    classes: list[str] | None
    detections: Path | None
    frames: str | None
    min_height: float | None
    threads: int | None
    aspect: float | None
    fps: float | None

    @contextmanager
    def opened(
        self, path: Path, output: Path, *more_inputs: Path | None, teaching: bool = False
    ) -> Iterator[OpenedFootage]:
        """Opens the inputs, once it is sure that `output` is none of them.

        With `teaching`, a class that the detector does not know is no error.
        """
        from workbench.core.threads import core_count
        from workbench.jobs.options import frames_of, parse_frames
        from workbench.project.outputs import check_output
        from workbench.project.source import Source
        from workbench.video.open import open_video

        frames = parse_frames(self.frames) if self.frames is not None else None
        given = {name: value for name, value in vars(self).items() if name in Source.model_fields and value}
        with ExitStack() as stack:
            project, source = None, Source(**given)
            if path.suffix.lower() == ".workbench":
                from workbench.project.store import Project

                project = stack.enter_context(Project.open(path))
                source = project.settings.source.overridden(**given)
            check_output(output, [path, *source.files, *more_inputs, *(project.inputs if project else ())])
            progress = stack.enter_context(working())
            if project:
                video = project.open_labelled_video(self.fps)
            else:
                video = open_video(path, self.aspect, fps=self.fps, progress=progress)
            told = video.notes
            for sentence in told:
                say(sentence)
            if teaching or (project and not given):
                detector, classes = source.open_to_teach(say)
            else:
                classes = (detector := source.open(say)).card.classes
            frames = frames_of(video, frames, progress)
            if self.min_height is None and (least := detector.least_height(video.size[1])):
                say(f"Looking for objects from {least:g} pixels tall; --min-height changes that.")
            threads = self.threads or core_count()
            yield OpenedFootage(video, detector, classes, frames, threads, progress, project, output)
            for sentence in video.warnings:
                if sentence not in told:
                    say(sentence)
