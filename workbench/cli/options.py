"""The arguments and options that several commands share."""

import math
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option


def _positive(value: float | None) -> float | None:
    if value is not None and not 0 < value < math.inf:
        raise BadParameter("must be a number above 0.")
    return value


def _ratio(text: str) -> float:
    width, _, height = text.replace("/", ":").partition(":")
    try:
        return float(width) / float(height or 1)
    except (ValueError, ZeroDivisionError) as error:
        raise BadParameter("must be a shape such as 16:9.") from error


Footage = Annotated[Path, Argument(metavar="VIDEO", help="A video, or a folder of images.")]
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
        help="An ONNX model's output: yolox, yolov5, yolov8, end2end, detr, deformable-detr or rt-detr.",
    ),
]
ObjectClass = Annotated[
    str | None, Option("--class", metavar="NAME|N", help="The class to use. Default: person.")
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
