"""The commands that open the app."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, BadParameter, Exit, Option

from workbench.cli.options import Fps
from workbench.cli.terminal import say, show, working

if TYPE_CHECKING:
    from workbench.evaluation.curve import OperatingPoint


def open_window(
    path: Annotated[Path | None, Argument(metavar="VIDEO|PROJECT")] = None, fps: Fps = None
) -> None:
    """Open footage or a project in the app."""
    if fps:
        from workbench.project.store import Project

        if not path:
            raise BadParameter("--fps needs the footage that it is for.")
        with Project.open(path) as project:
            project.set_fps(fps)
    _run_app(path, demo=False)


def _run_app(path: Path | None, demo: bool) -> None:
    import cv2

    from workbench.gui.app import run

    cv2.setNumThreads(1)
    raise Exit(run(path, demo))


def demo(
    headless: Annotated[bool, Option("--headless", help="Correct, adapt and export with no window.")] = False,
    output: Annotated[
        Path, Option("--output", "-o", metavar="DIR", help="Where a headless run writes.")
    ] = Path("workbench-demo"),
) -> None:
    """Try it on the sample clip."""
    from workbench.gui.display import has_display

    if not headless and has_display():
        _run_app(None, demo=True)
    if not headless:
        say("There is no display, so the demo runs by itself.")
    _headless_demo(output)


def _described(point: "OperatingPoint") -> str:
    return f"{point.recall:.0%} of people found, {point.false_alarms_per_frame:.2f} false alarms a frame"


def _headless_demo(folder: Path) -> None:
    from workbench.core.files import bundled
    from workbench.core.threads import core_count
    from workbench.detectors.file import load_detector, save_detector
    from workbench.evaluation.plot import plot_curves, save_plot
    from workbench.formats.table import read_truth
    from workbench.jobs.demo import CHECKS, CLIP, work_through
    from workbench.project.outputs import check_output
    from workbench.video.open import open_video

    detector, plot = folder / "campus.detector", folder / "curves.png"
    check_output(detector, [])
    video, truth = open_video(bundled(CLIP)), read_truth(bundled(CHECKS))
    with working() as progress:
        corrections, adaptation = work_through(video, truth, load_detector(), core_count(), progress)
    say(adaptation.message)
    compared = adaptation.comparison
    assert compared, "the sample has check frames"
    save_detector(adaptation.detector, detector)
    save_plot(plot_curves({"Before": compared.before, "After": compared.after}), plot)
    show(
        {
            "Corrected": f"{len(corrections.complete)} frames: {len(corrections.rejects)} false alarms "
            f"rejected, {len(corrections.objects)} misses drawn",
            "Held-out AP before": f"{compared.before.ap:.3f}",
            "Held-out AP after": f"{compared.after.ap:.3f}",
            "At the threshold, before": _described(compared.before.at(load_detector().card.threshold)),
            "At the threshold, after": _described(compared.after.at(adaptation.detector.card.threshold)),
            "Evidence": f"{compared.after.support.describe()} The labels are model-labelled.",
            "Detector": str(detector),
            "Plot": str(plot),
        }
    )
