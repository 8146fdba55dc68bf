"""The arguments and options that several commands share."""

import math
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from workbench.jobs.options import parse_aspect


def _positive(value: float | None) -> float | None:
    if value is not None and not 0 < value < math.inf:
        raise BadParameter("must be a number above 0.")
    return value


def _ratio(text: str) -> float:
    try:
        return parse_aspect(text)
    except ValueError as error:
        raise BadParameter(f"{error}.") from error


VideoPath = Annotated[
    Path, Argument(metavar="VIDEO", help="A video, a folder of recordings or of pictures, or a project.")
]
Output = Annotated[Path, Option("--output", "-o", metavar="OUT", help="The file to write.")]
DetectorFile = Annotated[
    Path | None,
    Option(
        "--detector", metavar="F", help="A .detector or .onnx file. Default: the bundled person detector."
    ),
]
Layout = Annotated[
    str | None,
    Option(
        "--layout",
        metavar="NAME",
        help="An ONNX model's output: yolox, yolov5, yolov8, end2end, detr, rf-detr, d-fine and others.",
    ),
]
Classes = Annotated[
    list[str] | None,
    Option(
        "--class",
        metavar="NAME|N",
        help="A class to use. Repeat it for several; van,truck takes two as one. Default: person.",
    ),
]
Fps = Annotated[
    float | None,
    Option(
        "--fps", metavar="N", callback=_positive, help="The rate of a folder of pictures or a time-lapse."
    ),
]
Detections = Annotated[
    Path | None,
    Option("--detections", metavar="F", help="Another tool's boxes, in place of a detector or to feed one."),
]
Frames = Annotated[
    str | None, Option("--frames", metavar="A-B", help="Only these frames, from 1, both ends included.")
]
MinHeight = Annotated[
    float | None,
    Option("--min-height", metavar="PX", callback=_positive, help="The least height of an object."),
]
Threads = Annotated[
    int | None, Option("--threads", metavar="N", min=1, max=1024, help="Default: one for each core.")
]
Aspect = Annotated[
    float | None,
    Option(
        "--aspect", metavar="W:H", parser=_ratio, help="The picture's true shape, if the file does not say."
    ),
]
Seed = Annotated[
    int, Option("--seed", metavar="N", min=0, max=2**31 - 1, help="The same seed gives the same detector.")
]
Format = Annotated[
    str | None,
    Option("--format", metavar="NAME", help="mot, cvat, coco, yolo or voc, if the name does not tell."),
]
