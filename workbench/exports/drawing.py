"""Boxes, trails and captions on a BGR image. Each kind of mark differs in shape as well as in colour."""

from collections.abc import Sequence

import cv2
import numpy as np

from workbench.core.boxes import NONE, Boxes

Colour = tuple[int, int, int]
SKY, GREEN, VERMILION, INK, WHITE = (
    (233, 180, 86),
    (154, 201, 31),
    (33, 107, 242),
    (26, 20, 16),
    (255, 255, 255),
)
YELLOW = (66, 228, 240)
_CLASS_COLOURS = (SKY, YELLOW, (167, 121, 204), WHITE, (0, 159, 230))  # none is that of a verdict
_FONT = cv2.FONT_HERSHEY_SIMPLEX
_FAR = 1 << 15  # OpenCV draws in fixed point, so distant corners are pulled in


class Overlay:
    """Draws in place, with lines that suit the picture's size."""

    def __init__(self, image: np.ndarray) -> None:
        self._image = image
        self._width = max(round(len(image) / 400), 2)
        self._font_scale = max(len(image) / 1400, 0.38)

    def detections(self, boxes: Boxes, classes: Sequence[str] = ()) -> None:
        """Outlines, with the track and the score. Several classes are told apart by name and colour."""
        columns = (column.tolist() for column in (boxes.track, boxes.score, boxes.class_id))
        for corners, track, score, class_id in zip(_corners(boxes), *columns, strict=True):
            name = f"{classes[class_id]} " if len(classes) > 1 else ""
            number = "" if track == NONE else f"#{track} "
            self.outline(corners, _colour(class_id))
            self.caption(f"{name}{number}{score:.2f}", corners[:2], _colour(class_id))

    def confirmed(self, boxes: Boxes) -> None:
        """Thick brackets at the corners."""
        for left, top, right, bottom in _corners(boxes):
            arm = max(min(right - left, bottom - top) // 3, 2)
            brackets = [
                np.array([(x + across, y), (x, y), (x, y + down)], np.int32)
                for x, across in ((left, arm), (right, -arm))
                for y, down in ((top, arm), (bottom, -arm))
            ]
            cv2.polylines(self._image, brackets, False, GREEN, self._width + 1)

    def rejected(self, boxes: Boxes) -> None:
        """Crossed out."""
        for left, top, right, bottom in _corners(boxes):
            self.outline([left, top, right, bottom], VERMILION)
            cv2.line(self._image, (left, top), (right, bottom), VERMILION, self._width, cv2.LINE_AA)
            cv2.line(self._image, (left, bottom), (right, top), VERMILION, self._width, cv2.LINE_AA)

    def trail(self, boxes: Boxes) -> None:
        """The path of the feet."""
        feet = [((left + right) // 2, bottom) for left, _, right, bottom in _corners(boxes)]
        cv2.polylines(
            self._image,
            [np.array(feet, np.int32)],
            False,
            _colour(boxes.class_id[-1]),
            self._width,
            cv2.LINE_AA,
        )

    def outline(self, corners: list[int], colour: Colour) -> None:
        """A rectangle from its left, top, right and bottom."""
        cv2.rectangle(self._image, corners[:2], corners[2:], colour, self._width)

    def caption(self, text: str, at: list[int], ground: Colour) -> None:
        """Above a point, or as near to that as the picture allows."""
        (width, height), _ = cv2.getTextSize(text, _FONT, self._font_scale, 1)
        pad = self._width + 1
        left = max(min(at[0], self._image.shape[1] - width - 2 * pad), 0)
        bottom = max(at[1], height + 2 * pad)
        cv2.rectangle(
            self._image, (left, bottom - height - 2 * pad), (left + width + 2 * pad, bottom), ground, -1
        )
        ink = WHITE if ground == INK else INK
        cv2.putText(
            self._image, text, (left + pad, bottom - pad), _FONT, self._font_scale, ink, 1, cv2.LINE_AA
        )


def _colour(class_id: int) -> Colour:
    return _CLASS_COLOURS[class_id % len(_CLASS_COLOURS)]


def _corners(boxes: Boxes) -> list[list[int]]:
    start = boxes.xywh[:, :2]
    return np.hstack([start, start + boxes.xywh[:, 2:]]).clip(-_FAR, _FAR).round().astype(int).tolist()
