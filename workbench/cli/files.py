"""The commands that go from files to files."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from workbench.cli.options import Classes, Format, Fps, Frames, Layout, MinHeight, Output, Seed, Threads
from workbench.cli.terminal import say, show, show_table, working
from workbench.core.errors import WorkbenchError

if TYPE_CHECKING:
    from workbench.evaluation.curve import Curve
    from workbench.formats.annotations import Footage

In = Annotated[Path, Argument(metavar="IN")]
Out = Annotated[Path, Argument(metavar="OUT")]
VideoOption = Annotated[
    Path | None, Option("--video", metavar="F", help="The footage, for formats that need its size or names.")
]


def evaluate(
    detections: Annotated[Path, Argument(metavar="DETECTIONS", help="Best written with detect --all.")],
    truth: Annotated[Path, Argument(metavar="TRUTH", help="Frames labelled in full.")],
    frames: Frames = None,
    pedestrian: Annotated[
        bool, Option("--pedestrian", help="Dollár's protocol, not COCO's at IoU 0.5.")
    ] = False,
    min_height: MinHeight = None,
    classes: Classes = None,
    as_json: Annotated[bool, Option("--json", help="Print the figures as JSON.")] = False,
    plot: Annotated[Path | None, Option(metavar="OUT.png", help="Draw the precision-recall curve.")] = None,
    video: VideoOption = None,
) -> None:
    """Score detections against the truth."""
    from workbench.jobs.evaluate import evaluate as score_files
    from workbench.jobs.options import parse_frames
    from workbench.project.outputs import check_output

    if plot:
        check_output(plot, [detections, truth, video])
    numbers = parse_frames(frames) if frames is not None else None
    with working():
        curve = score_files(
            detections, truth, numbers, pedestrian, min_height, classes or (), _footage(video), say
        )
    if plot:
        from workbench.evaluation.plot import plot_curves, save_plot

        save_plot(plot_curves({detections.stem: curve}), plot)
    if as_json:
        by_class = {name: _figures(own) for name, own in curve.by_class.items() if own.support.objects}
        print(json.dumps(_figures(curve) | ({"classes": by_class} if curve.by_class else {})))
        return
    show(
        {
            "AP": f"{curve.ap:.4f}",
            **{
                f"AP, {name}": f"{own.ap:.4f}" if own.support.objects else "no object to find"
                for name, own in curve.by_class.items()
            },
            "Log-average miss rate": f"{curve.log_average_miss_rate:.4f}",
            "Recall at precision 0.9": f"{curve.recall_at(0.9):.4f}",
            "Highest recall": f"{curve.max_recall:.4f}",
            "Evidence": curve.support.describe(),
        }
    )


def _figures(curve: "Curve") -> dict[str, Any]:
    return curve.figures() | {"frames": curve.support.frames, "objects": curve.support.objects}


def _footage(video: Path | None) -> "Footage | None":
    if not video:
        return None
    from workbench.formats.annotations import Footage
    from workbench.video.open import open_video

    return Footage.of(open_video(video))


def train(
    datasets: Annotated[
        list[Path], Argument(metavar="DATASET...", help="Stills with COCO, VOC or YOLO labels.")
    ],
    output: Output,
    classes: Classes = None,
    seed: Seed = 0,
    threads: Threads = None,
    plot: Annotated[Path | None, Option(metavar="OUT.png", help="Draw the validation curve.")] = None,
) -> None:
    """Train a detector for any object."""
    from workbench.core.threads import core_count
    from workbench.detectors.file import save_detector
    from workbench.evaluation.curve import Curve
    from workbench.evaluation.plot import plot_curves, save_plot
    from workbench.formats.stills import read_stills
    from workbench.project.outputs import check_output
    from workbench.training.cascade.train import train as train_cascade

    for path in filter(None, (output, plot)):
        check_output(path, datasets)
    if classes and len(classes) > 1:
        raise WorkbenchError(
            f"train learns one class; give one --class, or --class {','.join(classes)} for them as one"
        )
    sets = [read_stills(dataset, classes[0] if classes else None) for dataset in datasets]
    names = sorted({name for name, stills in sets if any(len(still.objects) for still in stills)})
    if len(names) > 1:
        raise WorkbenchError(
            f"the data sets label different things ({', '.join(names)}); pick one with --class"
        )
    with working() as progress:
        stills = [still for _, stills in sets for still in stills]
        detector = train_cascade(
            stills, names[0] if names else "object", seed, threads or core_count(), progress
        )
    save_detector(detector, output)
    stored = detector.card.measured["validation"]
    assert isinstance(stored, dict)
    curve = Curve.from_json(stored)
    if plot:
        save_plot(plot_curves({"Validation": curve}), plot)
    show(
        {
            "Detector": str(output),
            "Validation AP": f"{curve.ap:.3f}",
            "Recall at precision 0.9": f"{curve.recall_at(0.9):.3f}",
            "Log-average miss rate": f"{curve.log_average_miss_rate:.3f}",
            "Evidence": curve.support.describe(),
        }
    )


def convert(
    source: In,
    target: Out,
    format: Format = None,
    classes: Annotated[
        list[str] | None, Option("--class", metavar="NAME|N", help="Keep only this class. May be repeated.")
    ] = None,
    video: VideoOption = None,
    first_frame: Annotated[
        int | None, Option(min=0, max=1, metavar="0|1", help="What IN calls the first frame.")
    ] = None,
) -> None:
    """Convert a label file to another format."""
    from workbench.formats import table
    from workbench.project.outputs import refuse_inputs

    refuse_inputs(target, [source, video])
    for note in table.convert(source, target, format, classes or (), _footage(video), first_frame):
        say(note)


def export(
    source: In,
    target: Out,
    what: Annotated[
        str | None, Option(metavar="KIND", help="detector, labels, training-set, events, clip or report.")
    ] = None,
    format: Format = None,
    threads: Threads = None,
) -> None:
    """Export from a project, or a fern verifier as ONNX.

    OUT's suffix says what: .detector or .onnx, labels (.txt, .xml, .json), events (.csv), a clip (.mp4),
    a report (.html), or with none a training set.
    """
    from workbench.core.threads import core_count
    from workbench.detectors.file import load_detector
    from workbench.project import export as exporting
    from workbench.project.store import Project, is_project

    if is_project(source):
        with Project.open(source) as project, working() as progress:
            for note in exporting.export(project, target, what, format, threads or core_count(), progress):
                say(note)
    elif source.suffix.lower() == ".detector" and target.suffix.lower() == ".onnx":
        exporting.export_detector(load_detector(source), target, inputs=[source])
    else:
        raise WorkbenchError(f"{source}: export takes a .workbench project, or a .detector to write as .onnx")
    say(f"Wrote {target}")


def info(
    file: Annotated[Path, Argument(metavar="FILE", help="A detector, project, video or label file.")],
    layout: Layout = None,
    classes: Classes = None,
    fps: Fps = None,
) -> None:
    """Say what a file holds."""
    from workbench.jobs.info import describe
    from workbench.project.source import Source

    show(describe(file, say, Source(detector=file, layout=layout, classes=tuple(classes or ())), fps))


def batch(
    jobs: Annotated[Path, Argument(metavar="JOBS.toml")],
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask cluster.")] = None,
    workers: Annotated[
        int | None, Option(metavar="N", min=1, max=61, help="Processes here. Default: one a core.")
    ] = None,
) -> None:
    """Adapt, detect and evaluate for many cameras."""
    from workbench.jobs.batch.backends import executor
    from workbench.jobs.batch.plan import read_plan
    from workbench.jobs.batch.run import run_batch, table

    plan = read_plan(jobs)
    with executor(scheduler, workers) as pool, working() as progress:
        results = run_batch(plan, pool, progress, say)
    show_table(*table(results))
    if any(result.failed for result in results):
        raise Exit(1)
