"""The user's false alarms, remembered by place and look, so that each stays gone until its place changes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from workbench.core.boxes import Boxes
from workbench.core.overlap import iou
from workbench.detectors.checks import checked

MOST_REJECTIONS = 300
_SIDE, _SEARCH = 20, 3  # of a patch, and how far round its place it is looked for, in its own pixels
_SAME_PLACE = 0.4  # IoU
_SAME_LOOK = 0.85  # correlation, which ignores colour, gain and offset


@dataclass(frozen=True, eq=False)
class Rejections:
    """Boxes in the network's pixels, of the head's classes, each with a grey patch of what it held."""

    boxes: Boxes
    patches: np.ndarray  # (n, 20, 20) uint8

    @classmethod
    def none(cls) -> Rejections:
        """No false alarm."""
        return cls(Boxes.of(), np.zeros((0, _SIDE, _SIDE), np.uint8))

    @classmethod
    def of(cls, rejects: Boxes, pictures: Mapping[int, np.ndarray]) -> Rejections:
        """Those of the rejects whose frame is at hand, less any that an earlier one already removes."""
        kept = cls.none()
        for row in np.flatnonzero(np.isin(rejects.frame, list(pictures))):
            box, picture = rejects[row], pictures[int(rejects.frame[row])]
            classes = range(int(rejects.class_id.max()) + 1)
            if len(kept.boxes) < MOST_REJECTIONS and len(kept.removed_from(box, picture, classes)):
                patch = _patch(picture, box.xywh[0], 0)
                kept = cls(Boxes.join([kept.boxes, box]), np.concatenate([kept.patches, patch[None]]))
        return kept

    def removed_from(self, found: Boxes, picture: np.ndarray, reported: Sequence[int]) -> Boxes:
        """The candidates, less those on a false alarm that the picture still shows."""
        if not (len(self.boxes) and len(found)):
            return found
        near = iou(self.boxes.xywh, found.xywh) >= _SAME_PLACE
        near &= np.asarray(reported)[self.boxes.class_id, None] == found.class_id
        kept = np.ones(len(found), bool)
        for row in np.flatnonzero(near.any(axis=1)):
            if (near[row] & kept).any():
                surround = _patch(picture, self.boxes.xywh[row], _SEARCH)
                # A blank patch correlates with anything.
                if self.patches[row].std() > 1:
                    likeness = cv2.matchTemplate(surround, self.patches[row], cv2.TM_CCOEFF_NORMED).max()
                    kept &= ~near[row] | (likeness < _SAME_LOOK)
        return found[kept]

    def to_arrays(self) -> dict[str, np.ndarray]:
        """As a detector file stores them."""
        return {
            "rejected_boxes": self.boxes.xywh,
            "rejected_classes": self.boxes.class_id,
            "rejected_patches": self.patches,
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], class_count: int) -> Rejections:
        """Raises ValueError or KeyError unless they are sound."""
        xywh = checked(arrays, "rejected_boxes", np.float32, (None, 4))
        if len(xywh) > MOST_REJECTIONS or (xywh[:, 2:] <= 0).any():
            raise ValueError("the network's false alarms are impossible")
        classes = checked(arrays, "rejected_classes", np.int32, (len(xywh),), below=class_count)
        patches = checked(arrays, "rejected_patches", np.uint8, (len(xywh), _SIDE, _SIDE))
        return cls(Boxes.of(xywh, class_id=classes), patches)


def _patch(picture: np.ndarray, xywh: np.ndarray, margin: int) -> np.ndarray:
    """The box and a margin in grey. It is sampled at three times the size and averaged, against aliasing."""
    left, top, width, height = xywh.tolist()
    across, down, side = width / _SIDE / 3, height / _SIDE / 3, _SIDE + 2 * margin
    source = np.array([[across, 0, left - 3 * margin * across], [0, down, top - 3 * margin * down]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    large = cv2.warpAffine(
        picture, source, (3 * side, 3 * side), flags=flags, borderMode=cv2.BORDER_REPLICATE
    )
    return cv2.cvtColor(cv2.resize(large, (side, side), interpolation=cv2.INTER_AREA), cv2.COLOR_BGR2GRAY)
