"""From a picture to a model's input, and from its output back to the picture's pixels."""

from __future__ import annotations

import re

import cv2
import numpy as np

from workbench.detectors.classes import ClassList
from workbench.detectors.onnx.classes import class_list
from workbench.detectors.onnx.layouts import LAYOUTS, Layout, ModelOutput, Size, likely_layouts
from workbench.detectors.onnx.runtime import ModelError, Session

MAX_SIDE = 4096
_USUAL_SIDE = 640
_DETR_SHORT_SIDE, _DETR_LONG_SIDE = 800, 1333
_GREY = 114
_IMAGENET_MEAN, _IMAGENET_SPREAD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
_PIXEL_TYPES = {"tensor(float)": np.float32, "tensor(float16)": np.float16}
_MASK = "pixel_mask"  # Hugging Face's DETR asks which pixels are not padding
_TARGET_SIZE = "orig_target_sizes"  # RT-DETR, D-FINE and DEIM scale their boxes to this width and height
_SIZE_TYPES = {"tensor(int64)": np.int64, "tensor(int32)": np.int32, "tensor(float)": np.float32}


class OnnxModel:
    """A detection model with what it takes to feed it a picture and read its output."""

    def __init__(self, model: bytes) -> None:
        self._session = Session(model)
        self.metadata = self._session.metadata
        inputs = {given.name: given for given in self._session.inputs}
        self._mask = inputs.pop(_MASK, None)
        self._target_size = inputs.pop(_TARGET_SIZE, None)
        self._has_dinov3 = bool(self._target_size) and b"dinov3" in model  # in the names of its weights
        if len(inputs) != 1:
            raise ModelError(f"takes {len(inputs)} inputs ({', '.join(map(repr, inputs))}), not one picture")
        (self._picture,) = inputs.values()
        shape = self._picture.shape
        if self._picture.type not in _PIXEL_TYPES or _filled(shape, (1, 3, 0, 0))[:2] != (1, 3):
            raise ModelError(f"takes {self._picture.type} {shape}, not a float picture [1, 3, height, width]")
        stated = [int(side) for side in re.findall(r"\d{1,6}", self.metadata.get("imgsz", ""))] or [
            _USUAL_SIDE
        ]
        *_, height, width = _filled(shape, (1, 3, stated[0], stated[-1]))
        if not 0 < min(width, height) <= max(width, height) <= MAX_SIDE:
            raise ModelError(f"takes a picture of {width}×{height}; the limit is {MAX_SIDE} a side")
        self._size = width, height
        self._free = not any(isinstance(side, int) for side in shape[2:])
        self._classes: dict[str, ClassList] = {}  # by layout

    def find_layout(self) -> str:
        """The layout that fits its output for a blank picture. If there is not just one, it raises."""
        outputs = self._run(np.full((1, 3, *self._size[::-1]), _GREY / 255, np.float32))
        names, settled = likely_layouts(outputs, self._size)
        # Where the output cannot tell families apart, the names that their makers export can.
        if "rf-detr" in names and self._session.output_names == ["dets", "labels"]:
            return "rf-detr"
        if "d-fine" in names:
            return "deimv2-dinov3" if self._has_dinov3 else "d-fine"
        if not settled:
            cause = "more than one family of models gives" if names else "is not known as a detector's"
            choices = ", ".join(names or LAYOUTS)
            raise ModelError(f"gives {_shapes(outputs)}, which {cause}; say which with --layout ({choices})")
        return names[0]

    def classes(self, layout_name: str) -> ClassList:
        """The model's classes. The first call runs it on a blank picture, to count them."""
        if layout_name not in self._classes:
            blank = self.read(np.full((64, 64, 3), _GREY, np.uint8), layout_name)
            count = blank.scores.shape[1] if blank.classes is None else None
            self._classes[layout_name] = class_list(self.metadata, count)
        return self._classes[layout_name]

    def read(self, image: np.ndarray, layout_name: str) -> ModelOutput:
        """The model's output, with boxes as left, top, width and height in the picture's pixels."""
        layout = LAYOUTS[layout_name]
        size = self._input_size(image, layout)
        canvas, scale, offset = _fit(image, size, layout)
        outputs = self._run(_tensor(canvas, layout))
        output = layout.read(outputs, size)
        if output is None:
            raise ModelError(f"gives {_shapes(outputs)}, which does not fit the layout {layout_name}")
        for scores in map(np.asarray, (output.scores, output.objectness)):
            if not (scores.min(initial=0) >= -1e-3 and scores.max(initial=0) <= 1 + 1e-3):
                raise ModelError(f"gives scores outside 0 to 1 when read as {layout_name}; check --layout")
        if output.boxes.size and 0 < np.abs(output.boxes).max() <= 2:
            raise ModelError(f"gives boxes that are not in pixels when read as {layout_name}; check --layout")
        centres, sizes = output.boxes[:, :2], output.boxes[:, 2:]
        return output._replace(boxes=np.hstack([(centres - sizes / 2 - offset) / scale, sizes / scale]))

    def _input_size(self, image: np.ndarray, layout: Layout) -> Size:
        if not (self._free and layout.follows_picture):
            return self._size
        height, width = image.shape[:2]
        scale = min(_DETR_SHORT_SIDE / min(width, height), _DETR_LONG_SIDE / max(width, height))
        return max(round(width * scale), 1), max(round(height * scale), 1)

    def _run(self, tensor: np.ndarray) -> list[np.ndarray]:
        feed = {self._picture.name: tensor.astype(_PIXEL_TYPES[self._picture.type], copy=False)}
        if self._mask:
            shape = _filled(self._mask.shape, (1, *tensor.shape[2:]))
            feed[_MASK] = np.ones(np.minimum(shape, (1, MAX_SIDE, MAX_SIDE)) if shape else (), np.int64)
        if self._target_size:
            size = tensor.shape[3], tensor.shape[2]
            feed[_TARGET_SIZE] = np.array([size], _SIZE_TYPES.get(self._target_size.type, np.int64))
        return self._session.run(feed)


def _filled(shape: list[int | str | None], free: tuple[int, ...]) -> tuple[int, ...]:
    """The shape with its free axes set. Empty if it has another number of axes."""
    if len(shape) != len(free):
        return ()
    return tuple(side if isinstance(side, int) else other for side, other in zip(shape, free, strict=True))


def _fit(image: np.ndarray, size: Size, layout: Layout) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The picture at the input's size, with the scale and offset (x, y) that put it there."""
    own, room = np.array(image.shape[1::-1]), np.array(size)
    fitted = room
    if layout.fit != "stretch":
        exact = own * (room / own).min()
        # YOLOX rounds down and Ultralytics to the nearest.
        fitted = np.maximum(exact + (1e-6 if layout.fit == "corner" else 0.5), 1).astype(int)
    offset = (room - fitted) // 2 if layout.fit == "centre" else np.zeros(2, int)
    (left, top), (right, bottom) = offset, offset + fitted
    canvas = np.full((size[1], size[0], 3), layout.padding, np.uint8)
    canvas[top:bottom, left:right] = cv2.resize(image, fitted.tolist(), interpolation=cv2.INTER_LINEAR)
    return canvas, fitted / own, offset


def _tensor(canvas: np.ndarray, layout: Layout) -> np.ndarray:
    planes = cv2.split(canvas)
    tensor = np.array(planes if layout.pixels == "bgr" else planes[::-1], np.float32)
    if layout.pixels != "bgr":
        tensor /= 255
    if layout.pixels == "imagenet":
        tensor -= np.reshape(_IMAGENET_MEAN, (3, 1, 1))
        tensor /= np.reshape(_IMAGENET_SPREAD, (3, 1, 1))
    return tensor[None]


def _shapes(outputs: list[np.ndarray]) -> str:
    return " and ".join(str(list(output.shape)) for output in outputs[:4]) or "no tensor"
