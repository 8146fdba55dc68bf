"""The boxes before and after adaptation, filled in from the playhead outward."""

from __future__ import annotations

import time
from functools import partial
from itertools import chain

from PySide6.QtCore import QObject, Signal

from workbench.core.boxes import Boxes
from workbench.core.progress import Progress
from workbench.detectors.base import Detector
from workbench.detectors.replay import Replay
from workbench.detectors.run import detect_run
from workbench.gui.jobs import BackgroundJob, DebouncedJob, threads_for
from workbench.gui.state.labelling import Labelling
from workbench.gui.state.layers import Layer
from workbench.gui.state.player import Player
from workbench.gui.state.tracks import NO_TRACKS, TrackIndex
from workbench.project.detections import BLOCK, DetectionStore
from workbench.project.tracklets import tracklets
from workbench.video.base import Video

_NEAR = 1500  # frames
_TRACKING_SHARE = 0.2  # of the time, at most, while detection goes on


class Detections(QObject):
    replaced = Signal()  # another detector is `before` or `after`
    changed = Signal()  # more boxes, or other ones
    tracked = Signal()
    threshold_changed = Signal()

    def __init__(self, labelling: Labelling, video: Video, player: Player, parent: QObject) -> None:
        super().__init__(parent)
        self._labelling, self._project, self._video, self._player = (
            labelling,
            labelling.project,
            video,
            player,
        )
        self.before: Layer | None = None
        self.after: Layer | None = None
        self.tracks: TrackIndex = NO_TRACKS  # of `before`, so that they stay put while the detector adapts
        self.chosen_threshold = self._project.settings.threshold
        self._earlier: list[Layer] = []  # they stand in until `after` has reached a frame
        self.tracked_runs: list[range] = []  # the frames that `tracks` covers
        self._paused, self._next_tracking, self._tracking_runs = False, 0.0, list[range]()
        self.loading, self.filling = BackgroundJob(self), BackgroundJob(self)
        self.tracking = DebouncedJob(self._track, 0, self)
        self._playhead_job, self._playhead_replay = (
            DebouncedJob(self._detect_playhead, 30, self),
            Replay(video),
        )
        self._block_replay = Replay(video)
        player.moved.connect(self._playhead_job.cancel)
        player.moved.connect(self._playhead_job.soon)
        labelling.tracklets_changed.connect(self.tracking.now)

    @property
    def in_use(self) -> Layer | None:
        return self.after or self.before

    @property
    def threshold(self) -> float:
        return self.threshold_of(self.in_use) if self.in_use else 0.5

    def threshold_of(self, layer: Layer) -> float:
        chosen = self.chosen_threshold if layer in (self.in_use, *self._earlier) else None
        return layer.detector.card.threshold if chosen is None else chosen

    def set_threshold(self, threshold: float | None) -> None:
        """None goes back to the detector's own."""
        self.chosen_threshold = threshold
        self.threshold_changed.emit()

    def on(self, frame: int, before: bool = False) -> tuple[Layer | None, Boxes | None]:
        """The newest detector that has seen the frame, and its boxes over the threshold."""
        for layer in (self.before,) if before else (self.after, *self._earlier, self.before):
            if layer and (boxes := self.passing(layer, frame)) is not None:
                return layer, boxes
        return None, None

    def passing(self, layer: Layer, frame: int) -> Boxes | None:
        boxes = layer.on(frame)
        return None if boxes is None else boxes.above(self.threshold_of(layer))

    def both_on(self, frame: int) -> tuple[Boxes, Boxes] | None:
        (_, before), (layer, after) = self.on(frame, before=True), self.on(frame)
        return None if before is None or after is None or layer is self.before else (before, after)

    def load(self) -> None:
        """Starts on the detectors that the project's settings name."""
        project, video, run = self._project, self._video, self._project.settings.run

        def work(progress: Progress) -> tuple[Layer, Layer | None]:
            before = Layer(DetectionStore(project, project.detector(None), video))
            return before, None if run is None else self.adapted_layer(project.detector(run))

        self.loading.submit(work, self._loaded, "Loading the detector")

    def adapted_layer(self, detector: Detector) -> Layer:
        """For a worker to call: it reads the project."""
        return Layer(DetectionStore(self._project, detector, self._video, adapted=True, run=self._detect_run))

    def _detect_run(self, detector: Detector, frames: range, threads: int, progress: Progress) -> Boxes:
        if detector.stages:
            return self._block_replay.detect(detector, frames, 1, progress)
        return detect_run(detector, self._video, frames, threads, progress)

    def use(self, after: Layer | None) -> None:
        fullest = sorted(self._earlier, key=lambda layer: -sum(map(len, layer.store.done)))[:1]
        self._earlier, self.after = [self.after, *fullest] if after and self.after else [], after
        self.filling.cancel()
        self.replaced.emit()
        self.threshold_changed.emit()
        self._playhead_job.now()
        self._fill()

    def set_paused(self, paused: bool) -> None:
        """Adapting and exporting detect what they need themselves, on every core."""
        if paused != self._paused:
            self._paused = paused
            self._fill()
        self.notice_growth()

    def notice_growth(self) -> None:
        if self.before and self.before.store.done != self._tracking_runs:
            if self.before.finished or time.monotonic() > self._next_tracking:
                self.tracking.soon()
            self.changed.emit()

    def _loaded(self, layers: tuple[Layer, Layer | None]) -> None:
        self.before = layers[0]
        self.use(layers[1])
        self.notice_growth()

    def _fill(self) -> None:
        layers = [layer for layer in (self.after, self.before) if layer and not layer.finished]
        if layers and not (self._paused or self.filling.busy):
            ahead = self._player.frame + BLOCK * self._player.playing
            work = partial(_detect_nearest, layers, min(ahead, self._player.frame_count))
            self.filling.submit(work, self._filled, "Detecting")

    def _filled(self, finished: list[Layer]) -> None:
        for layer in finished:
            layer.finished = True
        self.notice_growth()
        self.changed.emit()
        self._fill()

    def _detect_playhead(self) -> None:
        frame = self._player.frame
        layers = [layer for layer in (self.after, self.before) if layer and layer.on(frame) is None]
        if layers and not self._player.playing:

            def keep(boxes: Boxes) -> None:
                layers[0].single_frames[frame] = boxes
                self.changed.emit()
                self._playhead_job.soon()

            self._playhead_job.submit(
                partial(self._playhead_replay.detect, layers[0].detector, [frame], 1), keep
            )

    def _track(self) -> None:
        if not self.before:
            return
        store, marks, video, began = self.before.store, self._labelling.marks, self._video, time.monotonic()
        runs = self._tracking_runs = store.done
        is_preview = not self.tracked_runs and sum(map(len, runs)) > 2 * _NEAR
        if is_preview:  # hours take seconds to track, so what is near the playhead comes first
            low, high = self._player.frame - _NEAR, self._player.frame + _NEAR
            runs = [run[max(low - run.start, 0) : max(high - run.start, 0)] for run in runs]

        def work(progress: Progress) -> TrackIndex:
            boxes = store.stored(chain(*runs)) if is_preview else store.boxes
            return TrackIndex.of(tracklets(boxes, video, marks, progress))

        def keep(tracks: TrackIndex) -> None:
            self._next_tracking = began + (time.monotonic() - began) / _TRACKING_SHARE
            self.tracks, self.tracked_runs = tracks, runs
            self.tracked.emit()
            if is_preview:
                self.tracking.soon()

        self.tracking.submit(work, keep)


def _detect_nearest(layers: list[Layer], playhead: int, progress: Progress) -> list[Layer]:
    """Detects one block. Returns the layers that have none left to do."""
    blocks = {layer: block for layer in layers if (block := layer.store.next_block(playhead))}
    if blocks:
        layer = min(blocks, key=lambda each: abs(blocks[each].start + BLOCK / 2 - playhead))
        layer.store.detect_block(blocks[layer], threads_for(layer.store.video), progress)
    return [layer for layer in layers if layer not in blocks]
