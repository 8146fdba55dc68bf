"""The boxes before and after adaptation, filled in from the playhead outward."""

from __future__ import annotations

import time
from functools import partial
from itertools import chain

import numpy as np
from PySide6.QtCore import QObject, Signal

from workbench.core.boxes import Boxes
from workbench.core.progress import Progress
from workbench.detectors.base import Card, Detector
from workbench.detectors.replay import Replay
from workbench.detectors.run import detect_run
from workbench.gui.jobs import BackgroundJob, DebouncedJob, threads_for
from workbench.gui.state.labelling import Labelling
from workbench.gui.state.layers import Layer
from workbench.gui.state.player import Player
from workbench.jobs.track_index import NO_TRACKS, TrackIndex
from workbench.project.detections import BLOCK, DetectionStore
from workbench.project.tracklets import tracklets
from workbench.video.base import Video

_NEAR = 1500  # frames
_TRACKING_SHARE = 0.2  # of the time, at most, while detection goes on


class Detections(QObject):
    """The base detector's boxes, the adapted one's, and their tracklets and thresholds."""

    replaced = Signal()  # another detector is `before` or `after`
    changed = Signal()  # more boxes, or other ones
    classes_changed = Signal()  # the detector's file was replaced by one that finds other classes
    tracked = Signal()
    threshold_changed = Signal()

    def __init__(self, labelling: Labelling, video: Video, player: Player, parent: QObject) -> None:
        super().__init__(parent)
        self._labelling, self._video, self._player = labelling, video, player
        self._project = labelling.project
        self._classes = self._project.classes
        self.before: Layer | None = None
        self.after: Layer | None = None
        self.preview: Layer | None = None  # the best so far of a fit that is under way
        # Of `before`, so that they stay put while the detector adapts; of `after` for a class it never finds.
        self.tracks: TrackIndex = NO_TRACKS
        self.tracked_runs: list[range] = []  # the frames that `tracks` covers
        self.taught: frozenset[int] = frozenset()  # the classes that `before` has not found at all
        self.chosen_thresholds = dict(self._project.settings.thresholds)  # by class name
        self._earlier: list[Layer] = []  # they stand in until `after` has reached a frame
        self._last_preview: Layer | None = None  # and this one until `preview` has
        self._paused, self._next_tracking = False, 0.0
        self._tracking_input: object = None
        self.loading, self.filling = BackgroundJob(self), BackgroundJob(self)
        self.tracking = DebouncedJob(self._track, 0, self)
        self._playhead_job = DebouncedJob(self._detect_playhead, 30, self)
        self._playhead_replay, self._block_replay = Replay(video), Replay(video)
        player.moved.connect(self._playhead_job.cancel)
        player.moved.connect(self._playhead_job.soon)
        player.changed.connect(self._fill)
        labelling.tracklets_changed.connect(self.tracking.now)

    @property
    def in_use(self) -> Layer | None:
        """The detector that an export would write."""
        return self.after or self.before

    @property
    def newest(self) -> Layer | None:
        """The detector that the picture and the curve show."""
        return self.preview or self.in_use

    def thresholds_of(self, layer: Layer | None) -> tuple[float, ...]:
        """The operating point of each class. The user's own hold for detectors of the method in use."""
        if not layer:
            return (Card().threshold,) * len(self._classes)
        card = layer.detector.card
        own = card.class_thresholds | (self.chosen_thresholds if self.is_adjustable(layer) else {})
        return tuple(own.get(name, card.threshold) for name in self._classes)

    def is_adjustable(self, layer: Layer) -> bool:
        """Whether its scores mean what those of the detector in use do."""
        if layer is self.before:
            return self.after is None
        return self.after is not None and layer.detector.card.method == self.after.detector.card.method

    @property
    def track_thresholds(self) -> tuple[float, ...]:
        """The operating points that suit the scores in `tracks`."""
        pairs = zip(self.thresholds_of(self.before), self.thresholds_of(self.in_use), strict=True)
        return tuple(pair[class_id in self.taught] for class_id, pair in enumerate(pairs))

    def set_threshold(self, class_id: int, threshold: float | None) -> None:
        """Sets one class's operating point. None goes back to the detector's own."""
        name = self._classes[class_id]
        others = {other: value for other, value in self.chosen_thresholds.items() if other != name}
        self.chosen_thresholds = others if threshold is None else others | {name: threshold}
        self.threshold_changed.emit()

    def on(self, frame: int, before: bool = False) -> tuple[Layer | None, Boxes | None]:
        """The newest detector that has seen the frame, and its boxes over the threshold."""
        newer = () if before else (self.preview, self._last_preview, self.after, *self._earlier)
        for layer in (*newer, self.before):
            if layer and (boxes := self.passing(layer, frame)) is not None:
                return layer, boxes
        return None, None

    def passing(self, layer: Layer, frame: int) -> Boxes | None:
        """A layer's boxes over its thresholds on a frame, or None if it has not searched the frame."""
        boxes = layer.on(frame)
        return None if boxes is None else boxes.above(self.thresholds_of(layer))

    def both_on(self, frame: int) -> tuple[Boxes, Boxes] | None:
        """The boxes before and after adaptation on a frame, once both are known."""
        (_, before), (layer, after) = self.on(frame, before=True), self.on(frame)
        return None if before is None or after is None or layer is self.before else (before, after)

    def load(self) -> None:
        """Starts on the detectors that the project's settings name."""
        project, video, run = self._project, self._video, self._project.settings.run

        def work(progress: Progress) -> tuple[Layer, Layer | None]:
            before = Layer(DetectionStore(project, project.detector(None), video))
            return before, None if run is None else self.adapted_layer(project.detector(run))

        self.loading.submit(work, self._loaded, "Loading the detector")

    def adapted_layer(self, detector: Detector, keep: bool = True) -> Layer:
        """For a background job to call: it reads the project. Without `keep`, its boxes are not stored."""
        store = DetectionStore(self._project, detector, self._video, True, keep, self._detect_run)
        return Layer(store)

    def _detect_run(self, detector: Detector, frames: range, threads: int, progress: Progress) -> Boxes:
        if detector.stages:
            return self._block_replay.detect(detector, frames, 1, progress)
        return detect_run(detector, self._video, frames, threads, progress)

    def use(self, after: Layer | None) -> None:
        """Puts an adapted detector in use, or with None the base."""
        fullest = sorted(self._earlier, key=lambda layer: -sum(map(len, layer.store.done)))[:1]
        self._earlier, self.after = [self.after, *fullest] if after and self.after else [], after
        self.filling.cancel()
        self.notice_growth()
        self.replaced.emit()
        self.threshold_changed.emit()
        self._playhead_job.now()
        self._fill()

    def show_preview(self, layer: Layer | None) -> None:
        """Shows an interim detector in the picture, or with None stops doing so."""
        if layer is self.preview:
            return
        has_boxes = self.preview and self.preview.on(self._player.frame) is not None
        self._last_preview = layer and (self.preview if has_boxes else self._last_preview)
        self.preview = layer
        self.threshold_changed.emit()
        self._playhead_job.soon()
        self._fill()

    def set_paused(self, paused: bool) -> None:
        """Adapting and exporting detect what they need themselves, on every core."""
        if paused != self._paused:
            self._paused = paused
            self._fill()
        self.notice_growth()

    def notice_growth(self) -> None:
        """Has new boxes tracked."""
        if self.before and self._to_track() != self._tracking_input:
            if all(layer.finished for layer, _ in self._to_track()) or time.monotonic() > self._next_tracking:
                self.tracking.soon()
            self.changed.emit()

    def _loaded(self, layers: tuple[Layer, Layer | None]) -> None:
        if self._project.classes != self._classes:
            self.classes_changed.emit()
            return
        self.before = layers[0]
        self.use(layers[1])
        self.notice_growth()

    def _fill(self) -> None:
        wanted = [self.preview] * self._player.playing if self._paused else [self.after, self.before]
        layers = [layer for layer in wanted if layer and not layer.finished]
        if layers and not self.filling.busy:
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
        layers = [layer for layer in (self.newest, self.before) if layer and layer.on(frame) is None]
        if layers and not self._player.playing:

            def keep(boxes: Boxes) -> None:
                layers[0].single_frames[frame] = boxes
                self.changed.emit()
                self._playhead_job.soon()

            self._playhead_job.submit(
                partial(self._playhead_replay.detect, layers[0].detector, [frame], 1), keep
            )

    def _to_track(self) -> list[tuple[Layer, list[range]]]:
        layers = (self.before, self.after if self.taught else None)
        return [(layer, layer.store.done) for layer in layers if layer]

    def _track(self) -> None:
        if not self.before:
            return
        before, after, marks, began = self.before, self.after, self._labelling.marks, time.monotonic()
        runs, self._tracking_input = before.store.done, self._to_track()
        video, classes = self._video, frozenset(range(len(self._classes)))
        is_partial = not self.tracked_runs and sum(map(len, runs)) > 2 * _NEAR
        if is_partial:  # hours take seconds to track, so what is near the playhead comes first
            low, high = self._player.frame - _NEAR, self._player.frame + _NEAR
            runs = [run[max(low - run.start, 0) : max(high - run.start, 0)] for run in runs]

        def boxes_of(layer: Layer) -> Boxes:
            return layer.store.stored(chain(*runs)) if is_partial else layer.store.boxes

        def work(progress: Progress) -> tuple[TrackIndex, frozenset[int]]:
            boxes = boxes_of(before)
            taught = classes.difference(np.flatnonzero(np.bincount(boxes.class_id)).tolist())
            if taught and after:
                more = boxes_of(after)
                boxes = Boxes.join([boxes, more[np.isin(more.class_id, list(taught))]])
            return TrackIndex.of(tracklets(boxes, video, marks, progress)), taught

        def keep(found: tuple[TrackIndex, frozenset[int]]) -> None:
            self._next_tracking = began + (time.monotonic() - began) / _TRACKING_SHARE
            (self.tracks, self.taught), self.tracked_runs = found, runs
            self.tracked.emit()
            if is_partial:
                self.tracking.soon()

        self.tracking.submit(work, keep)


def _detect_nearest(layers: list[Layer], playhead: int, progress: Progress) -> list[Layer]:
    """Detects one block. Returns the layers that have none left to do."""
    blocks = {layer: block for layer in layers if (block := layer.store.next_block(playhead))}
    if blocks:
        layer = min(blocks, key=lambda each: abs(blocks[each].start + BLOCK / 2 - playhead))
        layer.store.detect_block(blocks[layer], threads_for(layer.store.video), progress)
    return [layer for layer in layers if layer not in blocks]
