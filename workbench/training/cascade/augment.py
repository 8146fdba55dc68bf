"""Stills as other cameras might have taken them: smaller, tilted, dim, grey, cut off, or hidden in part."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from workbench.core.overlap import area, covered


class View(NamedTuple):
    """A picture with its boxes, as read from a still or after augmentation."""

    image: np.ndarray
    objects: np.ndarray  # (n, 4)
    ignored: np.ndarray  # (m, 4)
    scale: float = 1.0  # of the still that it came from


def varied(view: View, rng: np.random.Generator, min_height: float) -> View:
    """A random variant. Shrinking keeps the typical object at least `min_height` tall."""
    if rng.random() < 0.3:
        view = _hidden_in_part(view, rng)
    view = _warped(view, rng, min_height)
    if rng.random() < 0.3:
        view = _cut(view, rng)
    return view._replace(image=_relit(view.image, rng))


def upside_down(view: View) -> View:
    """More background from the same still. Its objects are ignored, as some look the same either way up."""
    boxes = np.concatenate([view.objects, view.ignored])
    boxes[:, 1] = len(view.image) - boxes[:, 1] - boxes[:, 3]
    return View(cv2.flip(view.image, 0), boxes[:0], boxes)


def _warped(view: View, rng: np.random.Generator, min_height: float) -> View:
    image = view.image
    rows, columns = image.shape[:2]
    scale = rng.uniform(0.75, 1.1 if len(view.objects) else 1.6)
    if rng.random() < 0.4:
        # Backgrounds shrink too, or blur alone would pass for an object.
        typical = np.median(view.objects[:, 3]) if len(view.objects) else 6 * min_height
        scale = min(scale, min_height * 2 ** rng.uniform(0, 1.7) / typical)
    size = max(8, round(columns * scale * 2 ** rng.uniform(-0.2, 0.2))), max(8, round(rows * scale))
    if scale < 0.7:
        image = cv2.blur(image, (2 * round(rng.uniform(0.2, 0.8) / scale) + 1,) * 2)
    mirror = rng.choice([-1, 1])
    matrix = np.array(
        [[mirror * size[0] / columns, 0, size[0] * (mirror < 0)], [0, size[1] / rows, 0], [0, 0, 1]]
    )
    matrix = cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), rng.normal(0, 2.5), 1) @ matrix
    # OpenCV puts whole coordinates at pixel centres, and boxes put them at pixel corners.
    centred = np.column_stack([matrix[:, :2], matrix @ (0.5, 0.5, 1) - 0.5])
    image = cv2.warpAffine(image, centred, size, borderMode=cv2.BORDER_REPLICATE)

    def carried(boxes: np.ndarray) -> np.ndarray:
        centre = (boxes[:, :2] + boxes[:, 2:] / 2) @ matrix[:, :2].T + matrix[:, 2]
        extent = boxes[:, 2:] * (size[0] / columns, size[1] / rows)
        return np.column_stack([centre - extent / 2, extent]).astype(np.float32)

    return View(image, carried(view.objects), carried(view.ignored), scale)


def _cut(view: View, rng: np.random.Generator) -> View:
    """The frame's edge moved into an object, whose box keeps its full extent."""
    if not len(view.objects):
        return view
    x, y, width, height = view.objects[rng.integers(len(view.objects))]
    left, top, (bottom, right) = 0, 0, view.image.shape[:2]
    match rng.integers(5):
        case 0:
            left = max(0, int(x + width * rng.uniform(-0.1, 0.4)))
        case 1:
            right = min(right, int(x + width * rng.uniform(0.6, 1.1)))
        case 2:
            top = max(0, int(y + height * rng.uniform(-0.05, 0.18)))
        case _:
            bottom = min(bottom, int(y + height * rng.uniform(0.65, 1.05)))
    if right - left < 8 or bottom - top < 8:
        return view
    frame, corner = (
        np.array([[left, top, right - left, bottom - top]]),
        np.array([left, top, 0, 0], np.float32),
    )
    seen = covered(view.objects, frame)[:, 0] > 0.55
    ignored = np.concatenate([view.ignored, view.objects[~seen]])
    return View(
        view.image[top:bottom, left:right].copy(), view.objects[seen] - corner, ignored - corner, view.scale
    )


def _hidden_in_part(view: View, rng: np.random.Generator) -> View:
    """Pastes another piece of the picture over the side or the lower part of some objects."""
    image = view.image.copy()
    rows, columns = image.shape[:2]
    for x, y, width, height in view.objects[area(view.objects) > 100]:
        if rng.random() < 0.5:
            centre = (
                x + width * (0.5 + rng.choice([-1, 1]) * rng.uniform(0.5, 0.8)),
                y + height * rng.uniform(0.5, 0.8),
            )
            radii = width * rng.uniform(0.3, 0.55), height * rng.uniform(0.3, 0.55)
        else:
            centre = x + width * rng.uniform(0.2, 0.8), y + height * rng.uniform(0.9, 1.1)
            radii = width * rng.uniform(0.4, 1.2), height * rng.uniform(0.15, 0.35)
        mask = np.zeros((rows, columns), np.uint8)
        cv2.ellipse(mask, (centre, (2 * radii[0], 2 * radii[1]), 0), 255, -1)
        left, top, across, down = cv2.boundingRect(mask)
        source = rng.integers(rows - down + 1), rng.integers(columns - across + 1)
        patch = view.image[source[0] : source[0] + down, source[1] : source[1] + across][::-1]
        where = np.s_[top : top + down, left : left + across]
        np.copyto(image[where], patch, where=mask[where][..., None] > 0)
    return view._replace(image=image)


def _relit(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    saturation = 0.0 if rng.random() < 0.12 else rng.uniform(0.5, 1.4)
    mixing = saturation * np.eye(3) + (1 - saturation) * np.array([0.114, 0.587, 0.299])
    if saturation:
        mixing *= rng.uniform(0.9, 1.1, (3, 1))
        if rng.random() < 0.2:
            mixing = mixing[rng.permutation(3)]
    gain, gamma, haze = 2 ** rng.uniform(-0.7, 0.4), 2 ** rng.uniform(-0.6, 0.6), rng.uniform(-10, 35)
    if rng.random() < 0.25:
        gain, haze = rng.uniform(1.1, 1.7), rng.uniform(-70, -10)  # harsh sun: both ends clip
    curve = np.clip(haze + (255 - haze) * gain * np.linspace(0, 1, 256) ** gamma, 0, 255).astype(np.uint8)
    image = cv2.LUT(cv2.transform(image, mixing), curve)
    focus = rng.random()
    if focus < 0.2:
        image = cv2.GaussianBlur(image, (3, 3), rng.uniform(0.5, 1.0))
    elif focus > 0.6:
        sharpening = rng.uniform(0.4, 2.0)
        image = cv2.addWeighted(image, 1 + sharpening, cv2.blur(image, (3, 3)), -sharpening, 0)
    if rng.random() < 0.25:
        packed = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(25, 70))])[1]
        image = np.asarray(cv2.imdecode(packed, cv2.IMREAD_COLOR))
    return image
