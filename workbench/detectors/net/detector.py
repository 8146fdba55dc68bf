"""The network as a detector: the bundled one, or one that was trained for a camera."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, field_serializer
from scipy.special import expit, logit

from workbench.core.boxes import Boxes, clipped
from workbench.detectors.base import Card, Detector, Parts, Step
from workbench.detectors.bounds import Positive
from workbench.detectors.checks import checked
from workbench.detectors.classes import ClassGroups, ClassList
from workbench.detectors.heights import tall_enough
from workbench.detectors.net.architecture import BODY, Weights, weight_shapes
from workbench.detectors.net.background import Background
from workbench.detectors.net.inputs import resized, scaled_size
from workbench.detectors.net.key_frame import Resting, SparseFrame
from workbench.detectors.net.network import COARSE_SCALE, Decoding, Network
from workbench.detectors.net.rejections import Rejections
from workbench.detectors.temporal_filter import SmoothingParameters, TemporalFilter

MOST_CLASSES = 60
SMALL_OBJECT = 26.0  # a height in the network's pixels at which it finds people reliably
MOST_PIXELS, MOST_ENLARGED = 450_000, 2.0  # of the picture that it sees
_LEAST_OBJECT = 12.0  # the same, at which it still finds some
_LEAST_SHARE = 1 / 20  # of the picture's height: the bundled network's default least height
_LEAST_SCORE = 0.01
_Side = Annotated[int, Field(ge=1, le=4096)]


class Camera(BaseModel):
    """What the network knows of the camera that it was trained for."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    frame_height: int = Field(ge=1)
    size: tuple[_Side, _Side]  # to which each frame is scaled
    fps: float = Field(ge=0.001, le=10_000)
    aspects: tuple[Positive, ...]  # the usual width over height of each of the head's classes
    clips: bool = True  # False where the user's own boxes run on past the picture's edge
    resting: Resting = Resting()
    smoothing: SmoothingParameters = SmoothingParameters(min_memory=2.0, max_memory=12.0, duplicate_cost=0.0)

    @field_serializer("resting", "smoothing")
    def _by_name(self, group: Any) -> dict[str, float]:
        return group._asdict()


class NetParameters(BaseModel):
    """All that decides a `net` detector's boxes, beside its arrays. Its file stores them."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    head_classes: tuple[str, ...] = Field(min_length=1, max_length=MOST_CLASSES)
    reported: tuple[int, ...]  # for each of them, its place in the card's classes, or -1
    decoding: Decoding = Decoding(coarse_scale=COARSE_SCALE)
    # The network's score estimates a box's overlap. These turn it into a chance of being right.
    even_score: Annotated[float, Field(gt=0, lt=1)] = 0.48
    slope: Positive = 2.5
    camera: Camera | None = None

    @field_serializer("decoding")
    def _by_name(self, group: Any) -> dict[str, float]:
        return group._asdict()


@dataclass(frozen=True, eq=False, kw_only=True)
class NetDetector(Detector):
    """A small convolutional network for any classes: see docs/net.md."""

    kind = "net"
    weights: Weights = field(repr=False)
    parameters: NetParameters
    background: Background | None = None
    rejections: Rejections = field(default_factory=Rejections.none)

    @cached_property
    def network(self) -> Network:
        """The weights, ready to run."""
        return Network(self.weights, self.parameters.decoding, self.parameters.reported)

    @property
    def known_classes(self) -> tuple[str, ...]:
        return self.parameters.head_classes

    @property
    def _class_list(self) -> ClassList:
        # The bundled network's cars include larger vehicles.
        is_general = not self.parameters.camera and "car" in self.known_classes
        aliases = {"vehicle": (self.known_classes.index("car"),)} if is_general else {}
        return ClassList(dict(enumerate(self.known_classes)), aliases=aliases)

    def _with_class_groups(self, groups: ClassGroups) -> Self:
        places = {member: place for place, group in enumerate(groups) for member in group}
        reported = tuple(places.get(each, -1) for each in range(self.weights.class_count))
        return replace(self, parameters=self.parameters.model_copy(update={"reported": reported}))

    def least_height(self, frame_height: int) -> float:
        if camera := self.parameters.camera:  # a substream shows the same objects in fewer pixels
            least = self.card.min_height or math.ceil(_LEAST_OBJECT * camera.frame_height / camera.size[1])
            return least * min(frame_height / camera.frame_height, 1.0)
        return self.card.min_height or max(round(frame_height * _LEAST_SHARE), _LEAST_OBJECT)

    def size_for(self, width: int, height: int) -> tuple[int, int]:
        """The size at which the network sees such a frame."""
        if self.parameters.camera:
            return self.parameters.camera.size
        scale = SMALL_OBJECT / self.least_height(height)
        return scaled_size((width, height), min(scale, largest_scale(width, height)))

    def warm_up_for(self, number: int) -> set[int]:
        if not (camera := self.parameters.camera):
            return set()
        recent = range(number - camera.smoothing.memory_at(camera.fps), number + 1)
        return {*recent, *map(camera.resting.key_for, recent)} - {number}

    @property
    def is_stateless(self) -> bool:
        return not self.warm_up_for(2)

    @property
    def holds_picture(self) -> bool:
        return self.background is not None or len(self.rejections.boxes) > 0

    def frame_by_frame(self) -> Self:
        """A copy that needs no earlier frames, and so is quick to score on scattered ones."""
        if not (camera := self.parameters.camera):
            return self
        changes = {
            "resting": camera.resting._replace(frames_apart=1),
            "smoothing": camera.smoothing._replace(min_memory=0.0, max_memory=0.0, new_track_cost=0.0),
        }
        return replace(
            self, parameters=self.parameters.model_copy(update={"camera": camera.model_copy(update=changes)})
        )

    def _begin(self) -> Step:
        if self.parameters.camera:
            return _CameraStream(self, self.parameters.camera).step
        return lambda image, number, time: self.finished(self.scan(image), image)

    def scan(self, image: np.ndarray) -> Boxes:
        """One frame's candidates on their own, with logits for scores."""
        height, width = image.shape[:2]
        picture = resized(image, self.size_for(width, height))
        found = self.network.detect(picture, self.background.matched_to(picture) if self.background else None)
        found = self.rejections.removed_from(found, picture, self.parameters.reported)
        factors = np.array([width / picture.shape[1], height / len(picture)] * 2, np.float32)
        logits = logit(np.minimum(found.score, 0.999)) - np.float32(logit(self.parameters.even_score))
        return replace(found, xywh=found.xywh * factors, score=logits * np.float32(self.parameters.slope))

    def finished(self, found: Boxes, image: np.ndarray) -> Boxes:
        """Candidates with logits, as the detector reports them."""
        found = replace(found, score=expit(found.score)).above(_LEAST_SCORE)
        if not self.parameters.camera or self.parameters.camera.clips:
            found = replace(found, xywh=clipped(found.xywh, (image.shape[1], len(image))))
        return tall_enough(found, self.least_height(len(image)))

    def to_parts(self) -> Parts:
        arrays = {name: matrix.astype(np.float16) for name, matrix in self.weights.matrices.items()}
        arrays |= {"ranges": self.weights.ranges} | self.rejections.to_arrays()
        if self.background:
            arrays["background"] = self.background.picture
        return Parts(self.parameters.model_dump(mode="json"), arrays)

    @classmethod
    def from_parts(cls, card: Card, parts: Parts) -> Self:
        parameters = NetParameters.model_validate(parts.values)
        count, camera, background = len(parameters.head_classes), parameters.camera, None
        if len(parameters.reported) != count or set(parameters.reported) - {-1} != set(
            range(len(card.classes))
        ):
            raise ValueError("the network's classes are not its card's")
        if camera and (len(camera.aspects) != count or math.prod(camera.size) > 4 * MOST_PIXELS):
            raise ValueError("the network's camera is impossible")
        matrices = {
            name: checked(parts.arrays, name, np.float16, shape).astype(np.float32)
            for name, shape in weight_shapes(count).items()
        }
        if camera and "background" in parts.arrays:
            background = Background(checked(parts.arrays, "background", np.uint8, (*camera.size[::-1], 3)))
        return cls(
            card=card,
            weights=Weights(count, matrices, checked(parts.arrays, "ranges", np.float32, (len(BODY), 3))),
            parameters=parameters,
            background=background,
            rejections=Rejections.from_arrays(parts.arrays, count),
        )


def largest_scale(width: int, height: int) -> float:
    """The most at which the network sees such a frame, which bounds its time and memory."""
    return min(math.sqrt(MOST_PIXELS / (width * height)), MOST_ENLARGED, 4096 / max(width, height))


class _CameraStream:
    """Scans each frame unless it equals its key frame, and steadies each class's boxes through time."""

    def __init__(self, detector: NetDetector, camera: Camera) -> None:
        self._detector, self._camera = detector, camera
        self._key: tuple[SparseFrame, list[Boxes]] | None = None
        self._last, self._found = 0, Boxes.of()
        self._shape: tuple[int, ...] = ()
        self._filters: list[TemporalFilter] = []
        self._smoothed: dict[int, Boxes] = {}

    def step(self, image: np.ndarray, number: int, time: float) -> Boxes:
        if image.shape != self._shape:
            self._start_filters(image)
        has_changed = False
        for class_id, (each, own) in enumerate(
            zip(self._filters, self._by_class(image, number), strict=True)
        ):
            if not each.repeats(own.score, number, time):
                xywh, logits = each.step(own.xywh, own.score, number, time)
                self._smoothed[class_id], has_changed = Boxes.of(xywh, score=logits, class_id=class_id), True
        if has_changed:
            self._found = self._detector.finished(Boxes.join(self._smoothed.values()).best_first(), image)
        return self._found

    def _start_filters(self, image: np.ndarray) -> None:
        camera, reported, self._shape = self._camera, self._detector.parameters.reported, image.shape
        self._filters = [
            TemporalFilter(
                camera.fps,
                (image.shape[1], len(image)),
                camera.aspects[reported.index(each)],
                camera.smoothing,
            )
            for each in range(len(self._detector.card.classes))
        ]

    def _by_class(self, image: np.ndarray, number: int) -> list[Boxes]:
        resting = self._camera.resting
        key_number = resting.key_for(number)
        if not key_number <= self._last < number:
            self._key = None
        self._last = number
        if self._key and self._key[0].still_shown_by(image):
            return self._key[1]
        found = self._detector.scan(image)
        by_class = [found.of_class(each) for each in range(len(self._filters))]
        if number == key_number and resting.frames_apart > 1:
            self._key = SparseFrame(image, self._camera.size[1] / len(image), resting), by_class
        return by_class
