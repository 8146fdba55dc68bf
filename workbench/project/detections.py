"""Detections, stored block by block so that work resumes where it stopped."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable
from contextlib import suppress

import numpy as np

from workbench.core.boxes import Boxes
from workbench.core.errors import WorkbenchError
from workbench.core.progress import SILENT, Progress
from workbench.core.threads import thread_map
from workbench.detectors.base import Detector
from workbench.detectors.run import detect_frames
from workbench.project.database import sealed, unsealed
from workbench.project.source import identity
from workbench.project.store import Project
from workbench.video.base import Video

Run = Callable[[Detector, range, int, Progress], Boxes]  # (detector, frames, threads, progress)
BLOCK = 50  # frames
_BEHIND_COSTS = 4  # the user is more likely to go on than to go back
_ROW = np.dtype([("frame", "<i4"), ("xywh", "<f4", 4), ("score", "<f4"), ("pose", "<i4")])


class DetectionStore:
    """Every candidate of one detector. Any thread may read while others detect.

    A project keeps the boxes of every base, and of the `adapted` detector that ran last.
    Without `keep`, the project is only read. `run` is for a caller with a quicker way to the same boxes.
    """

    def __init__(
        self,
        project: Project,
        detector: Detector,
        video: Video,
        adapted: bool = False,
        keep: bool = True,
        run: Run | None = None,
    ) -> None:
        self.detector, self.video = detector, video
        self._database, self._key, self._adapted = project.database, identity(detector), adapted
        self._run: Run = run or (lambda detector, *work: detect_frames(detector, video, *work))
        self._keep, self._lock = keep, threading.Lock()
        self._joined: tuple[object, Boxes] = (None, Boxes.of())
        with self._database.transaction() as connection:
            query = "SELECT first, last, boxes FROM detections WHERE detector = ?"
            rows = connection.execute(query, (self._key,)).fetchall()
        # Replaced whole and never changed, so that readers need no lock.
        self._blocks: dict[int, tuple[range, Boxes]] = {}
        for first, last, blob in rows:
            try:
                self._blocks[first] = range(first, last + 1), _unpack(blob)
            except (ValueError, TypeError):
                continue  # a damaged block is detected again

    @property
    def boxes(self) -> Boxes:
        """All that is stored so far, in frame order."""
        blocks, (joined_from, boxes) = self._blocks, self._joined
        if joined_from is not blocks:
            boxes = Boxes.join(blocks[first][1] for first in sorted(blocks))
            self._joined = blocks, boxes
        return boxes

    def on(self, frame: int) -> Boxes | None:
        """None if the frame is still to be done."""
        frames, boxes = self._blocks.get(_first_of(frame), (range(0), None))
        return boxes.on(frame) if boxes is not None and frame in frames else None

    @property
    def done(self) -> list[range]:
        """The runs of frames that are done."""
        runs: list[range] = []
        for _, (frames, _) in sorted(self._blocks.items()):
            follows = bool(runs) and runs[-1].stop == frames.start
            runs.append(range(runs.pop().start, frames.stop) if follows else frames)
        return runs

    @property
    def share_done(self) -> float:
        return sum(len(frames) for frames, _ in self._blocks.values()) / max(self.video.estimated_count, 1)

    def next_block(self, playhead: int) -> range | None:
        """The block still to do that is nearest the playhead, or None when all is done."""
        here = _first_of(playhead)
        missing = self._missing(range(1, self.video.estimated_count + 1, BLOCK))
        if not missing and not self.video.indexed:
            missing = self._missing(range(1, self.video.frame_count + 1, BLOCK))
        return min(
            missing,
            key=lambda block: max(block.start - here, _BEHIND_COSTS * (here - block.start)),
            default=None,
        )

    def detect_block(self, block: range, threads: int = 1, progress: Progress = SILENT) -> Boxes:
        try:
            self.video.time(block[-1])
        except WorkbenchError:  # the footage is shorter than it was thought to be before it was indexed
            block = range(block.start, min(block.stop, self.video.frame_count + 1))
        boxes = self._run(self.detector, block, threads, progress)
        if self._keep:
            self._store(block, boxes)
        with self._lock:
            self._blocks = self._blocks | {block.start: (block, boxes)}
        return boxes

    def detect(self, frames: Iterable[int], threads: int = 1, progress: Progress = SILENT) -> Boxes:
        """The candidates on these frames. What is missing is detected and stored first."""
        numbers = sorted(frames)
        self.video.index(progress.part(0, 0))
        firsts = sorted({_first_of(number) for number in numbers})
        missing, quiet = self._missing(firsts), Progress(cancelled=progress.cancelled)
        for done, _ in enumerate(
            thread_map(lambda block: self.detect_block(block, 1, quiet), missing, threads), 1
        ):
            progress.report(done / len(missing))
        return Boxes.join(self._blocks[first][1] for first in firsts).on(numbers)

    def _store(self, block: range, boxes: Boxes) -> None:
        # These can be worked out again, so a full disk or a read-only project need not stop the work.
        with suppress(WorkbenchError), self._database.transaction(write=True) as connection:
            if self._adapted:
                connection.execute("DELETE FROM detections WHERE adapted AND detector != ?", (self._key,))
            row = (self._key, self._adapted, block.start, block.stop - 1, _pack(boxes))
            connection.execute("INSERT OR REPLACE INTO detections VALUES (?, ?, ?, ?, ?)", row)

    def _missing(self, firsts: Iterable[int]) -> list[range]:
        end, stored = self.video.estimated_count + 1, self._blocks
        blocks = (range(first, min(first + BLOCK, end)) for first in firsts)
        return [block for block in blocks if block.start not in stored or stored[block.start][0] != block]


def _first_of(frame: int) -> int:
    return frame - (frame - 1) % BLOCK


def _pack(boxes: Boxes) -> bytes:
    rows = np.empty(len(boxes), _ROW)
    for name in _ROW.names or ():
        rows[name] = getattr(boxes, name)
    return sealed(rows.tobytes())


def _unpack(blob: bytes) -> Boxes:
    rows = np.frombuffer(unsealed(blob), _ROW)
    return Boxes.of(rows["xywh"], rows["frame"], rows["score"], pose=rows["pose"])
