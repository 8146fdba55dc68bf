"""What each family of models expects as input, and what its output means."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np

Size = tuple[int, int]  # width and height of the model's input
_STRIDES = ((8, 16, 32), (8, 16, 32, 64), (4, 8, 16, 32), (16, 32))
_ANCHORS = 3
# Undecoded YOLOX centres are offsets in cells, which are mostly far under this. Pixels are not.
_LARGEST_OFFSET = 6


class ModelOutput(NamedTuple):
    """A model's output in one form. Raw class scores stay apart, since only a few columns are needed."""

    boxes: np.ndarray  # (n, 4) centre, width and height in the input's pixels
    scores: np.ndarray  # (n, classes), or (n, 1) where `classes` gives each row's class
    objectness: np.ndarray | float = 1.0
    classes: np.ndarray | None = None


@dataclass(frozen=True)
class Layout:
    """How one family of models is fed and read."""

    read: Callable[[list[np.ndarray], Size], ModelOutput | None]  # None if the output has another shape
    fit: Literal["corner", "centre", "stretch"]  # the first two keep the aspect and pad the rest
    pixels: Literal["bgr", "rgb", "imagenet"]  # 0 to 255; 0 to 1; 0 to 1 and then standardised
    suppress: bool = False
    threshold: float = 0.3  # the operating point to start from
    padding: int = 114  # grey level
    # DETR was trained on pictures of any shape, so where the input's size is free it follows the picture.
    follows_picture: bool = False


@lru_cache(maxsize=16)
def _grid(size: Size, count: int) -> np.ndarray | None:
    """Column, row and stride of each cell, if some YOLO head has `count` cells on such an input."""
    for strides in _STRIDES:
        shapes = [(-(-size[1] // stride), -(-size[0] // stride), stride) for stride in strides]
        if sum(rows * columns for rows, columns, _ in shapes) == count:
            cells = [(x, y, s) for rows, columns, s in shapes for y in range(rows) for x in range(columns)]
            return np.array(cells, np.float32)
    return None


def _table(outputs: list[np.ndarray]) -> np.ndarray:
    """The first output without its batch axis, or an empty table if it has another form."""
    is_table = outputs and outputs[0].ndim == 3 and len(outputs[0]) == 1
    return outputs[0][0].astype(np.float32, copy=False) if is_table else np.zeros((0, 0), np.float32)


def _is_undecoded(rows: np.ndarray) -> bool:
    return bool(np.median(np.abs(rows[:, :2]).max(axis=1)) < _LARGEST_OFFSET)


def _with_objectness(outputs: list[np.ndarray]) -> ModelOutput | None:
    rows = _table(outputs)
    return ModelOutput(rows[:, :4], rows[:, 5:], rows[:, 4]) if rows.shape[1] >= 6 else None


def _read_yolov5(outputs: list[np.ndarray], size: Size) -> ModelOutput | None:
    output = _with_objectness(outputs)
    is_yolox = output and _grid(size, len(output.boxes)) is not None and _is_undecoded(output.boxes)
    return None if is_yolox else output


def _read_yolox(outputs: list[np.ndarray], size: Size) -> ModelOutput | None:
    output = _with_objectness(outputs)
    if output is None or (grid := _grid(size, len(output.boxes))) is None:
        return None
    if not _is_undecoded(output.boxes):  # exported with --decode_in_inference
        return output
    centres, sizes = output.boxes[:, :2] + grid[:, :2], np.exp(np.minimum(output.boxes[:, 2:], 20))
    return output._replace(boxes=np.hstack([centres, sizes]) * grid[:, 2:])


def _read_yolov8(outputs: list[np.ndarray], size: Size) -> ModelOutput | None:
    rows = _table(outputs).T
    return ModelOutput(rows[:, :4], rows[:, 4:]) if rows.shape[1] >= 5 else None


def _from_corners(corners: np.ndarray) -> np.ndarray:
    return np.hstack([(corners[:, :2] + corners[:, 2:4]) / 2, corners[:, 2:4] - corners[:, :2]])


def _are_shares(boxes: np.ndarray) -> bool:
    """Whether a table could be boxes in shares of the picture."""
    return boxes.shape[1] == 4 and bool(((boxes > -0.5) & (boxes < 1.5)).all())


def _ends_in_class(rows: np.ndarray) -> bool:
    return rows.shape[1] == 6 and bool((rows[:, 5] == np.round(rows[:, 5])).all())


def _read_end2end(outputs: list[np.ndarray], size: Size) -> ModelOutput | None:
    rows = _table(outputs)
    return (
        ModelOutput(_from_corners(rows), rows[:, 4:5], classes=rows[:, 5]) if _ends_in_class(rows) else None
    )


def _read_ultralytics_queries(outputs: list[np.ndarray], size: Size) -> ModelOutput | None:
    """Centres and sizes as shares; then a score and a class, or in older releases a score for each class."""
    rows = _table(outputs)
    if rows.shape[1] < 5 or not _are_shares(rows[:, :4]):
        return None
    boxes = rows[:, :4] * np.array(size * 2, np.float32)
    if _ends_in_class(rows):
        return ModelOutput(boxes, rows[:, 4:5], classes=rows[:, 5])
    return ModelOutput(boxes, rows[:, 4:])


def _read_labels_boxes_scores(outputs: list[np.ndarray], size: Size) -> ModelOutput | None:
    """Three outputs in that order, with or without a batch axis. The boxes are corners."""
    if len(outputs) != 3:
        return None
    labels, boxes, scores = outputs
    if (
        labels.dtype.kind != "i"
        or boxes.shape[-1:] != (4,)
        or not labels.size == scores.size == boxes.size / 4
    ):
        return None
    corners, scores = boxes.reshape(-1, 4).astype(np.float32), scores.reshape(-1, 1).astype(np.float32)
    return ModelOutput(_from_corners(corners), scores, classes=labels.ravel())


def _queries(outputs: list[np.ndarray], size: Size) -> ModelOutput | None:
    """Logits, and boxes as shares of the picture, from the first two outputs in either order."""
    logits, boxes = _table(outputs), _table(outputs[1:])
    if _are_shares(logits):
        logits, boxes = boxes, logits
    if not (_are_shares(boxes) and len(logits) == len(boxes) and logits.size):
        return None
    return ModelOutput(boxes * np.array(size * 2, np.float32), logits)


def _read_softmax_queries(outputs: list[np.ndarray], size: Size) -> ModelOutput | None:
    if (output := _queries(outputs, size)) is None:
        return None
    odds = np.exp(output.scores - output.scores.max(axis=1, keepdims=True))
    return output._replace(scores=odds[:, :-1] / odds.sum(axis=1, keepdims=True))  # the last is "nothing"


def _read_sigmoid_queries(outputs: list[np.ndarray], size: Size) -> ModelOutput | None:
    output = _queries(outputs, size)
    return output and output._replace(scores=0.5 + 0.5 * np.tanh(output.scores / 2))


LAYOUTS = {
    "yolox": Layout(_read_yolox, "corner", "bgr", suppress=True),
    "yolov5": Layout(_read_yolov5, "centre", "rgb", suppress=True),
    "yolov8": Layout(_read_yolov8, "centre", "rgb", suppress=True),
    "end2end": Layout(_read_end2end, "centre", "rgb"),
    "detr": Layout(_read_softmax_queries, "stretch", "imagenet", threshold=0.7, follows_picture=True),
    "deformable-detr": Layout(
        _read_sigmoid_queries, "stretch", "imagenet", threshold=0.5, follows_picture=True
    ),
    "rt-detr": Layout(_read_sigmoid_queries, "stretch", "rgb", threshold=0.5),
    "rf-detr": Layout(_read_sigmoid_queries, "stretch", "imagenet", threshold=0.5),
    "ultralytics-rt-detr": Layout(_read_ultralytics_queries, "stretch", "rgb", threshold=0.5),
    "d-fine": Layout(_read_labels_boxes_scores, "centre", "rgb", threshold=0.4, padding=0),
    "deimv2-dinov3": Layout(_read_labels_boxes_scores, "centre", "imagenet", threshold=0.4, padding=0),
}


def likely_layouts(outputs: list[np.ndarray], size: Size) -> tuple[list[str], bool]:
    """The layouts that give such output for a blank picture, and whether that settles it."""
    if queries := _queries(outputs, size):
        sees_nothing = np.mean(queries.scores.argmax(axis=1) == queries.scores.shape[1] - 1) > 0.5
        if sees_nothing and np.median(queries.scores[:, -1]) > 0:
            return ["detr"], True
        return ["rt-detr", "deformable-detr", "rf-detr"], False
    if _read_labels_boxes_scores(outputs, size):
        return ["d-fine", "deimv2-dinov3"], False
    table = _table(outputs)
    # A list of detections can have as many rows as a small grid, so its class column decides. Only a column
    # of ones could as well be the saturated scores of a model's single class.
    is_list = _ends_in_class(table) and not (table[:, 5] == 1).all()
    names = [] if is_list else _grid_layouts(table, size)
    if (
        len(outputs) == 1
        and _read_ultralytics_queries(outputs, size)
        and (table[:, 2:4] < table[:, :2]).any()
    ):
        names = names or ["ultralytics-rt-detr"]  # sizes, since corners would be in order
    elif _ends_in_class(table):
        names.append("end2end")
    return names, len(names) == 1


def _grid_layouts(table: np.ndarray, size: Size) -> list[str]:
    """The YOLO layouts that have a row or a column for each cell of some grid, as this output has."""
    rows, columns = table.shape
    names = []
    if columns >= 6 and _grid(size, rows) is not None:
        if not _is_undecoded(table):  # YOLOv6 gives this too, from another input
            return ["yolox", "yolov5"]
        names.append("yolox")
    if columns >= 6 and rows % _ANCHORS == 0 and _grid(size, rows // _ANCHORS) is not None:
        names.append("yolov5")
    if rows >= 5 and _grid(size, columns) is not None:
        names.append("yolov8")
    return names
