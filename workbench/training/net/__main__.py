"""Trains the bundled network: `python -m workbench.training.net DATA TEACHER.onnx OUT.detector`."""

from pathlib import Path
from typing import Annotated

import cv2
import typer
from rich.progress import Progress as ProgressBar

from workbench.core.progress import Progress
from workbench.detectors.base import Card
from workbench.detectors.file import save_detector
from workbench.detectors.net.architecture import Weights
from workbench.detectors.net.detector import NetDetector, NetParameters
from workbench.detectors.onnx.detector import OnnxDetector
from workbench.training.net.corpus import CLASSES, TEACHER_CLASSES, read_corpus
from workbench.training.net.pretrain import STEPS, pretrain


def general_detector(weights: Weights, steps: int, seed: int) -> NetDetector:
    """The pre-trained weights as a detector for any camera."""
    return NetDetector(
        card=Card(classes=CLASSES, settings={"steps": steps, "seed": seed}),
        weights=weights,
        parameters=NetParameters(head_classes=CLASSES, reported=tuple(range(len(CLASSES)))),
    )


def main(
    data: Annotated[Path, typer.Argument(help="A folder with stills/ and footage/.")],
    teacher: Annotated[Path, typer.Argument(help="An ONNX detector of COCO's classes.")],
    output: Path,
    cache: Annotated[Path, typer.Option(help="Where the teacher's boxes are kept.")] = Path(".cache/teacher"),
    steps: int = STEPS,
    seed: int = 0,
    threads: int = 1,
) -> None:
    """Trains the network for people and vehicles from random weights."""
    cv2.setNumThreads(1)
    cache.mkdir(parents=True, exist_ok=True)
    corpus = read_corpus(data, OnnxDetector.open(teacher, None, TEACHER_CLASSES), cache)
    with ProgressBar() as bar:
        task = bar.add_task("Training", total=1)
        weights = pretrain(
            corpus, steps, seed, threads, Progress(lambda share, _: bar.update(task, completed=share))
        )
    save_detector(general_detector(weights, steps, seed), output)


if __name__ == "__main__":
    typer.run(main)
