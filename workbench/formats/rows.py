"""Gathering boxes one at a time, for the formats that nest them."""

from array import array
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from workbench.core.boxes import NONE
from workbench.formats.annotations import (
    ANY_CLASS,
    MAX_BOXES,
    Annotations,
    BadLabels,
    Naming,
    Picture,
    ReadOptions,
    build,
)

_COLUMNS = 9


class BoxCollector:
    """Takes a reader's boxes one at a time, and makes `Annotations` of them."""

    def __init__(self) -> None:
        self.classes: dict[int, str] = {}
        self.naming: Naming = "boxes"
        self._keys: dict[str, int] = {}
        self._cells = array("d")
        self._all_scored = True

    def key_for(self, name: str) -> int:
        """The number of a class, in a format that only names them."""
        key = self._keys.setdefault(name, len(self._keys))
        self.classes[key] = name
        return key

    def add(
        self,
        place: int,
        xywh: Sequence[float],
        class_key: int = ANY_CLASS,
        track: int = NONE,
        ignored: bool = False,
        score: float | None = None,
    ) -> None:
        """`place` is the frame, or the index of a picture whose frame is not known yet."""
        if len(self._cells) >= MAX_BOXES * _COLUMNS:
            raise BadLabels(f"is over the limit of {MAX_BOXES:,} boxes")
        self._all_scored &= score is not None
        self._cells.extend((place, *xywh, class_key, track, ignored, 1.0 if score is None else score))

    def repeat_last(self, places: np.ndarray, xywh: np.ndarray) -> None:
        """More boxes, like the last one in all else."""
        copies = np.tile(self._cells[-_COLUMNS:], (len(places), 1))
        copies[:, 0], copies[:, 1:5] = places, xywh
        self._cells.frombytes(copies.tobytes())

    def finish(
        self,
        options: ReadOptions,
        complete: Iterable[int],
        pictures: Mapping[int, Picture] | None = None,
        frames: Sequence[int] | None = None,
    ) -> Annotations:
        """`frames` gives each picture's frame, if places were indices."""
        table = np.frombuffer(self._cells).reshape(-1, _COLUMNS)
        return build(
            options,
            table[:, 0] if frames is None else np.array(frames, float)[table[:, 0].astype(int)],
            table[:, 1:5],
            class_key=table[:, 5],
            track=table[:, 6],
            ignored=table[:, 7],
            score=table[:, 8],
            classes=self.classes,
            complete=list(complete),
            scored=self._all_scored and len(table) > 0,
            pictures=pictures,
            naming=self.naming,
        )
