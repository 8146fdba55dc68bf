"""Detections, stored block by block so that work resumes where it stopped."""

from __future__ import annotations

import sqlite3
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain, groupby

import numpy as np
from numpy.typing import ArrayLike

from workbench.core.boxes import Boxes
from workbench.core.errors import WorkbenchError
from workbench.core.progress import SILENT, Progress
from workbench.detectors.base import Detector
from workbench.detectors.run import detect_run, detect_shares, even_shares
from workbench.project.database import verified, with_checksum
from workbench.project.keys import InputKeys, detector_key
from workbench.project.store import Project
from workbench.video.base import Frame, Video

DetectRange = Callable[[Detector, range, int, Progress], Boxes]  # (detector, frames, threads, progress)
BLOCK = 50  # frames
_BEHIND_COSTS = 4  # the user is more likely to go on than to go back
_BLOCKS_IN_A_SHARE = 100
_NO_BLOCK = range(0), Boxes.of()
_ROW = np.dtype(
    [("frame", "<i4"), ("xywh", "<f4", 4), ("score", "<f4"), ("pose", "<i4"), ("class_id", "<i4")]
)


class DetectionStore:
    """Every candidate of one detector. Any thread may read while others detect.

    A project keeps the boxes of every base, and of the `adapted` detector that ran last, for as long as
    the code and the footage stay the same.
    Without `keep`, the project is only read. `run` is a quicker way to the same boxes, for `detect_block`.
    """

    def __init__(
        self,
        project: Project,
        detector: Detector,
        video: Video,
        adapted: bool = False,
        keep: bool = True,
        run: DetectRange | None = None,
    ) -> None:
        self.detector, self.video = detector, video
        self._database, self._key, self._adapted = project.database, detector_key(detector), adapted
        self._inputs = InputKeys(project.footage)
        self._run: DetectRange = run or (lambda detector, *work: detect_run(detector, video, *work))
        self._keep, self._tidied, self._lock = keep, False, threading.Lock()
        self._blocks: dict[int, tuple[range, Boxes]] = {}  # by first frame
        self.done: list[range] = []  # the runs of frames; replaced whole, so that readers need no lock
        last_read = 0
        while rows := self._read_after(last_read):
            for last_read, last, inputs, blob in rows:
                with suppress(ValueError, TypeError):  # a damaged block is detected again
                    if last_read == _first_of(last) and inputs == self._inputs.up_to(last):
                        self._add(range(last_read, last + 1), _unpack(blob))

    @property
    def boxes(self) -> Boxes:
        """A copy of all that is stored so far, in frame order."""
        return self.above(None)

    def above(self, threshold: ArrayLike | None) -> Boxes:
        """The stored boxes that reach a threshold (one for all, or one for each class), in frame order."""
        firsts = (first for run in self.done for first in run[::BLOCK])
        blocks = (self._blocks[first][1] for first in firsts)
        return Boxes.join(blocks if threshold is None else (boxes.above(threshold) for boxes in blocks))

    def has(self, frame: int) -> bool:
        """Whether the frame is done."""
        return frame in self._blocks.get(_first_of(frame), _NO_BLOCK)[0]

    def on(self, frame: int) -> Boxes | None:
        """None if the frame is still to be done."""
        return self._blocks[_first_of(frame)][1].on(frame) if self.has(frame) else None

    def stored(self, frames: Iterable[int]) -> Boxes:
        """The candidates on those of these frames that are done."""
        by_block = groupby(sorted(frames), _first_of)
        return Boxes.join(self._blocks.get(first, _NO_BLOCK)[1].on(numbers) for first, numbers in by_block)

    @property
    def share_done(self) -> float:
        """The part of the footage that is done, from 0 to 1."""
        return sum(map(len, self.done)) / max(self.video.estimated_count, 1)

    def next_block(self, playhead: int) -> range | None:
        """The block still to do that is nearest the playhead, or None when all is done."""
        here = _first_of(playhead)
        edges = [1, here, *(edge for run in self.done for edge in (run.start - 1, run.stop))]
        missing = self._missing(edges)
        if not missing and not self.video.indexed:
            self.video.index()
            missing = self._missing(edges)
        return min(
            missing,
            key=lambda block: max(block.start - here, _BEHIND_COSTS * (here - block.start)),
            default=None,
        )

    def detect_block(self, block: range, threads: int = 1, progress: Progress = SILENT) -> None:
        """Detects and stores a block that `next_block` gave."""
        try:
            self.video.time(block[-1])
        except WorkbenchError:  # the footage is shorter than it was thought to be before it was indexed
            block = range(block.start, min(block.stop, self.video.frame_count + 1))
        if block:
            self._store(block, self._run(self.detector, block, threads, progress))

    def detect(self, frames: Iterable[int], threads: int = 1, progress: Progress = SILENT) -> Boxes:
        """The candidates on these frames. What is missing is detected and stored first."""
        numbers = sorted(frames)
        self.video.index(progress.part(0, 0))
        blocks = even_shares(self._missing(numbers), threads, _BLOCKS_IN_A_SHARE)
        shares = [list(chain(*share)) for share in blocks]
        detect_shares(self.detector, self.video, shares, self._store_each, threads, progress)
        return self.stored(numbers)

    def _store_each(self, stepped: Iterator[tuple[Frame, Boxes]]) -> None:
        found = []
        for frame, boxes in stepped:
            found.append(boxes)
            if frame.number % BLOCK == 0 or frame.number == self.video.frame_count:
                self._store(range(_first_of(frame.number), frame.number + 1), Boxes.join(found))
                found = []

    def _store(self, block: range, boxes: Boxes) -> None:
        if not (self._add(block, boxes) and self._keep):
            return
        row = (self._key, self._adapted, block.start, block[-1], self._inputs.up_to(block[-1]), _pack(boxes))
        # These can be worked out again, so a full disk or a read-only project need not stop the work.
        with suppress(WorkbenchError), self._database.transaction(write=True) as connection:
            if not self._tidied:
                self._delete_stale(connection)
                self._tidied = True
            connection.execute("INSERT OR REPLACE INTO detections VALUES (?, ?, ?, ?, ?, ?)", row)

    def _delete_stale(self, connection: sqlite3.Connection) -> None:
        stored = connection.execute("SELECT DISTINCT inputs FROM detections").fetchall()
        stale = [row for row in stored if row[0] not in self._inputs.keys]
        connection.executemany("DELETE FROM detections WHERE inputs = ?", stale)
        if self._adapted:
            connection.execute("DELETE FROM detections WHERE adapted AND detector != ?", (self._key,))

    def _add(self, block: range, boxes: Boxes) -> bool:
        """False if it is there already. It may have been chosen short, before the footage was counted."""
        with self._lock:
            if self.has(block[-1]):
                return False
            self._blocks[block.start] = block, boxes
            runs: list[range] = []
            for run in sorted([*self.done, block], key=lambda run: run.start):
                if runs and runs[-1].stop >= run.start:
                    runs[-1] = range(runs[-1].start, max(runs[-1].stop, run.stop))
                else:
                    runs.append(run)
            self.done = runs
        return True

    def _read_after(self, first: int) -> list[tuple[int, int, str, bytes]]:
        """A few blocks at a time, so that an edit never waits long for the file."""
        query = "SELECT first, last, inputs, boxes FROM detections WHERE detector = ? AND first > ?"
        with self._database.transaction() as connection:
            return connection.execute(
                f"{query} ORDER BY first LIMIT {_BLOCKS_IN_A_SHARE}", (self._key, first)
            ).fetchall()

    def _missing(self, frames: Iterable[int]) -> list[range]:
        """The blocks of these frames that are still to be done, or have grown with the footage."""
        end = self.video.estimated_count + 1
        firsts = sorted({_first_of(number) for number in frames if 0 < number < end})
        blocks = (range(first, min(first + BLOCK, end)) for first in firsts)
        return [block for block in blocks if not self.has(block[-1])]


def _first_of(frame: int) -> int:
    return frame - (frame - 1) % BLOCK


def _pack(boxes: Boxes) -> bytes:
    rows = np.empty(len(boxes), _ROW)
    for name in _ROW.names or ():
        rows[name] = getattr(boxes, name)
    return with_checksum(rows.tobytes())


def _unpack(blob: bytes) -> Boxes:
    rows = np.frombuffer(verified(blob), _ROW)
    return Boxes.of(rows["xywh"], rows["frame"], rows["score"], pose=rows["pose"], class_id=rows["class_id"])
