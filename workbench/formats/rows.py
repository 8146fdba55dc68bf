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

MAX_IMPLIED = 2_000_000  # frames in a task, and boxes between keyframes: a small file can ask for any number
_COLUMNS = 9


class BoxCollector:
    """Takes a reader's boxes one at a time, and makes `Annotations` of them."""

    def __init__(self) -> None:
        self.classes: dict[int, str] = {}
        self.naming: Naming = "boxes"
        self._keys: dict[str, int] = {}
        self._cells = array("d")
        self._all_scored = True
        self.implied: list[range] = []  # the rows that `move_last` made
        self._implied_count = 0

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

    def move_last(self, until: int, xywh: Sequence[float], step: int = 1) -> None:
        """Copies of the last box on the frames after it, moving evenly to be `xywh` on frame `until`."""
        last = np.array(self._cells[-_COLUMNS:])
        if not (between := range(int(last[0]) + step, until, step)):
            return
        self._implied_count += len(between)
        if self._implied_count > MAX_IMPLIED:
            raise BadLabels(f"is over the limit of {MAX_IMPLIED:,} boxes between keyframes")
        self.implied.append(range(len(self), len(self) + len(between)))
        for frames in np.array_split(np.arange(between.start, until, step), len(between) // 50_000 + 1):
            copies = np.tile(last, (len(frames), 1))
            copies[:, 0] = frames
            copies[:, 1:5] += np.outer((frames - last[0]) / (until - last[0]), xywh - last[1:5])
            self._cells.frombytes(copies.tobytes())

    def drop_implied(self) -> set[int]:
        """Takes out the boxes that `move_last` made, and returns the frames that had no others."""
        table, kept = np.array(self._cells).reshape(-1, _COLUMNS), np.ones(len(self), bool)
        for rows in self.implied:
            kept[rows.start : rows.stop] = False
        self._cells, self.implied = array("d", table[kept].tobytes()), []
        return set(np.setdiff1d(table[~kept, 0], table[kept, 0]).astype(int).tolist())

    def __len__(self) -> int:
        return len(self._cells) // _COLUMNS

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
