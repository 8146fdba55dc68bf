"""Check frames: drawing them at random, and pointing out what their boxes may have missed."""

import cv2
import numpy as np

from workbench.core.boxes import Boxes
from workbench.core.overlap import covered
from workbench.project.marks import Kind, Marks
from workbench.video.base import Video
from workbench.video.change import changed_from

_WORKING_HEIGHT = 270
_SECONDS_AWAY = (-2.0, -1.0, 1.0, 2.0)
_CHANGE = 24  # grey levels
_CAMERA_MOVES = 0.4  # if this share of the picture changes, differences say nothing about objects


def propose_check_frames(
    frame_count: int, marks: Marks, count: int = 10, seed: int | None = None
) -> list[int]:
    """One frame at random from each of `count` equal parts of the footage, whatever it shows.

    Frames that the user has worked on are passed over, since their labels are for learning.
    """
    taken = marks.boxes.frame[~marks.is_spread & (marks.kind != Kind.REGION)]
    free = np.setdiff1d(np.arange(1, frame_count + 1), taken)
    random = np.random.default_rng(seed)
    count = min(count, len(free) // 4)  # most of a short clip must be left to learn from
    return [int(random.choice(part)) for part in np.array_split(free, count)] if count > 0 else []


def unboxed_movers(video: Video, frame: int, boxes: Boxes, min_height: float = 0.0) -> Boxes:
    """Things on this frame that are not there a second or two either side, and that no box covers."""
    first = max((cut for cut in video.cuts if cut <= frame), default=1)
    last = min((cut - 1 for cut in video.cuts if cut > frame), default=video.frame_count)
    others = {min(max(frame + round(seconds * video.fps), first), last) for seconds in _SECONDS_AWAY} - {
        frame
    }
    images = {number: image for image, number, _ in video.frames(sorted(others | {frame}))}
    image = images.pop(frame)
    scale = min(1.0, _WORKING_HEIGHT / image.shape[0])

    def small(picture: np.ndarray) -> np.ndarray:
        return cv2.blur(cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA), (3, 3))

    here = small(image)
    differs = changed_from(
        here, [small(other) for other in images.values() if other.shape == image.shape], _CHANGE
    )
    if len(differs) < 2 or np.mean(differs) > _CAMERA_MOVES:
        return Boxes.of()
    moving = (np.mean(differs, axis=0) > 0.7).astype(np.uint8)
    moving = cv2.morphologyEx(moving, cv2.MORPH_OPEN, np.ones((2, 2), np.uint8))
    moving = cv2.morphologyEx(moving, cv2.MORPH_CLOSE, np.ones((7, 3), np.uint8))
    # Boxed objects are wiped out first, so that someone walking beside one still shows.
    known = boxes.on(frame).xywh
    for x, y, width, height in known * scale:
        margin = 0.08 * height
        moving[
            max(round(y - margin), 0) : max(round(y + height + margin), 0),
            max(round(x - margin), 0) : max(round(x + width + margin), 0),
        ] = 0
    blobs = cv2.connectedComponentsWithStats(moving)[2][1:]
    xywh = blobs[:, :4] / scale
    tall = xywh[:, 3] >= max(0.6 * min_height, 8 / scale)
    solid = (blobs[:, 4] >= 0.25 * blobs[:, 2] * blobs[:, 3]) & (blobs[:, 2] >= 0.15 * blobs[:, 3])
    return Boxes.of(xywh[tall & solid & (covered(xywh, known).sum(axis=1) < 0.5)], frame)
