"""The empty scene, and how it is matched to a frame that has shaken, drifted or changed its light."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np
from numba import njit

from workbench.video.change import fit_light

_CORNERS = 80
_LEAST_CORNERS = 12  # a view with fewer is too plain to register, and is taken to be where it was
_PATCH = 4  # pixels from a corner to the edge of the patch that is compared
_IN_PLACE, _LOST = 0.7, 0.15  # shares of the corners that match
_FURTHEST = 0.12  # of the picture's longer side, that a fixed camera may shake or drift
_UNCOVERED_WEIGHT = 12  # in the median, of a pixel that no known object covers against one that is covered
_IDENTITY = np.eye(2, 3)


class Background:
    """A picture of the scene with nothing in it, at the network's scale."""

    def __init__(self, picture: np.ndarray) -> None:
        self.picture = picture
        self._green = np.ascontiguousarray(picture[..., 1])
        spacing = max(np.sqrt(self._green.size / _CORNERS) / 2, 1)
        corners = cv2.goodFeaturesToTrack(self._green, _CORNERS, 0.02, spacing, blockSize=5)
        corners = np.zeros((0, 2), np.float32) if corners is None else corners.reshape(-1, 2)
        self._corners = corners[_has_contrast(self._green, corners)]

    @classmethod
    def of(cls, pictures: Sequence[np.ndarray], objects: Sequence[np.ndarray]) -> Background | None:
        """The median of the registered pictures, avoiding each one's boxes. None if the camera moves."""
        reference = cls(pictures[len(pictures) // 2])
        size, layers, weights = reference._green.shape[::-1], [], []
        for picture, xywh in zip(pictures, objects, strict=True):
            if (motion := reference.motion_to(picture)) is None:
                continue
            weight: np.ndarray = np.full(picture.shape, _UNCOVERED_WEIGHT, np.uint8)
            for left, top, width, height in xywh:
                rows = slice(max(int(top - 0.1 * height), 0), max(int(top + 1.1 * height) + 1, 0))
                weight[rows, max(int(left - 0.2 * width), 0) : max(int(left + 1.2 * width) + 1, 0)] = 1
            if motion is not _IDENTITY:
                back = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
                picture = cv2.warpAffine(picture, motion, size, flags=back, borderMode=cv2.BORDER_REPLICATE)
                weight = cv2.warpAffine(weight, motion, size, flags=back)
            layers.append(picture.reshape(size[1], -1))
            weights.append(weight.reshape(size[1], -1))
        if 2 * len(layers) <= len(pictures):
            return None
        return cls(_weighted_median(np.stack(layers), np.stack(weights)).reshape(size[1], size[0], 3))

    def matched_to(self, picture: np.ndarray) -> np.ndarray | None:
        """The background in that picture's place and light, or None if the picture shows another view."""
        if picture.shape != self.picture.shape or (motion := self.motion_to(picture)) is None:
            return None
        matched = self.picture
        if motion is not _IDENTITY:  # what comes into view has no background, so it stands for its own
            size = picture.shape[1::-1]
            matched = cv2.warpAffine(matched, motion, size, picture.copy(), borderMode=cv2.BORDER_TRANSPARENT)
        sparse = np.ascontiguousarray(picture[::5, ::5]), cv2.cvtColor(matched[::5, ::5], cv2.COLOR_BGR2BGRA)
        gain, offset = fit_light(*sparse).T
        return cv2.transform(matched, np.column_stack([np.diag(gain), offset]))

    def motion_to(self, picture: np.ndarray) -> np.ndarray | None:
        """The (2, 3) map from the background's pixels to the picture's, or None if there is none."""
        corners = self._corners
        if len(corners) < _LEAST_CORNERS:
            return _IDENTITY
        in_place = _matching_share(self.picture, corners, picture, corners)
        if in_place >= _IN_PLACE:
            return _IDENTITY
        green = cv2.extractChannel(picture, 1)
        stop = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.05
        moved, status, _ = cv2.calcOpticalFlowPyrLK(
            self._green, green, corners, corners.copy(), winSize=(15, 15), maxLevel=2, criteria=stop
        )
        found = np.flatnonzero(status)
        if len(found) >= _LEAST_CORNERS / 2:
            motion, _ = cv2.estimateAffinePartial2D(corners[found], moved[found], ransacReprojThreshold=1.0)
            if motion is not None:
                placed = (corners @ motion[:, :2].T + motion[:, 2]).astype(np.float32)
                is_near = 0.5 < np.abs(placed - corners).max() < _FURTHEST * max(picture.shape)
                if is_near and _matching_share(self.picture, corners, picture, placed) > max(in_place, _LOST):
                    return motion
        return _IDENTITY if in_place > _LOST else None


def _has_contrast(green: np.ndarray, corners: np.ndarray) -> np.ndarray:
    """Corners that are mere noise would never match."""
    patches = (cv2.getRectSubPix(green, (2 * _PATCH + 1,) * 2, corner.tolist()) for corner in corners)
    return np.array([patch.std() > 6 for patch in patches], bool)


@njit(nogil=True, cache=True)
def _matching_share(first: np.ndarray, here: np.ndarray, second: np.ndarray, there: np.ndarray) -> float:
    """The share of the points whose patches correlate, in two pictures of one size."""
    height, width = first.shape[:2]
    matches, count = 0, (2 * _PATCH + 1) ** 2
    for point in range(len(here)):
        x, y, u, v = (
            round(here[point, 0]),
            round(here[point, 1]),
            round(there[point, 0]),
            round(there[point, 1]),
        )
        sum_a = sum_b = sum_aa = sum_bb = sum_ab = np.int64(0)
        for down in range(-_PATCH, _PATCH + 1):
            for across in range(-_PATCH, _PATCH + 1):
                a = np.int64(first[min(max(y + down, 0), height - 1), min(max(x + across, 0), width - 1), 1])
                b = np.int64(second[min(max(v + down, 0), height - 1), min(max(u + across, 0), width - 1), 1])
                sum_a, sum_b = sum_a + a, sum_b + b
                sum_aa, sum_bb, sum_ab = sum_aa + a * a, sum_bb + b * b, sum_ab + a * b
        spreads = float(count * sum_aa - sum_a * sum_a) * float(count * sum_bb - sum_b * sum_b)
        matches += count * sum_ab - sum_a * sum_b > 0.85 * np.sqrt(spreads)
    return matches / len(here)


@njit(nogil=True, cache=True)
def _weighted_median(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Over the first axis of (count, rows, columns) uint8, bit by bit, which needs no sorting."""
    median = np.zeros(values.shape[1:], np.uint8)
    balance = np.empty(values.shape[2], np.int16)
    for row in range(values.shape[1]):
        found = median[row]
        for bit in range(7, -1, -1):
            trial = found | np.uint8(1 << bit)
            balance[:] = 0
            for layer in range(len(values)):
                value, weight = values[layer, row], weights[layer, row]
                for column in range(len(found)):
                    share = np.int16(weight[column])
                    balance[column] += share if value[column] >= trial[column] else -share
            for column in range(len(found)):
                found[column] = trial[column] if balance[column] > 0 else found[column]
    return median
