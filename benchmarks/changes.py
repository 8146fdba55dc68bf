"""A `scene` detector beside its base once the light or the view has changed."""

from argparse import Namespace
from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np

from benchmarks.common import print_table, scenes
from workbench.core.boxes import Boxes

FRAMES = 60


def _curve(shape: Callable[[np.ndarray], np.ndarray]) -> Callable[[np.ndarray], np.ndarray]:
    table = np.clip(255 * shape(np.linspace(0, 1, 256)), 0, 255).astype(np.uint8)
    return lambda image: cv2.LUT(image, table)


def _night(image: np.ndarray) -> np.ndarray:
    noise = np.random.default_rng(int(image[::50, ::50].sum())).integers(0, 8, image.shape[:2], np.uint8)
    return cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) // 3 + noise, cv2.COLOR_GRAY2BGR)


def _shadow(image: np.ndarray) -> np.ndarray:
    shaded, third = image.copy(), image.shape[1] // 3
    shaded[:, third : 2 * third] //= 2
    return shaded


def _shift(pixels: int) -> tuple[Callable[[np.ndarray], np.ndarray], int]:
    return lambda image: np.roll(image, (pixels, pixels), (0, 1)), pixels


# Each is a change to the picture, and how far it moves things down and to the right.
CHANGES = {
    "None": (lambda image: image, 0),
    "Half the light": (_curve(lambda level: level / 2), 0),
    "Overexposed": (_curve(lambda level: 1.6 * level), 0),
    "Gamma 1.8": (_curve(lambda level: level**1.8), 0),
    "Grey, dim and noisy": (_night, 0),
    "A third in shadow": (_shadow, 0),
    "Out of focus": (lambda image: cv2.blur(image, (5, 5)), 0),
    "Moved 2 pixels": _shift(2),
    "Moved 12 pixels": _shift(12),
}


def run(options: Namespace) -> None:
    chosen, rows = scenes(options), {name: [name] for name in CHANGES}
    for scene in chosen:
        base, numbers = scene.cascade(), scene.test[:FRAMES]
        adapted = scene.adapter(base).adapt(scene.full_frames(), method="scene", guarded=False).detector
        frames = list(scene.video.frames(numbers))
        for name, (change, moved) in CHANGES.items():
            streams, found = [one.start(all_candidates=True) for one in (base, adapted)], [[], []]
            for frame in frames:
                image = change(frame.image)
                for stream, boxes in zip(streams, found, strict=True):
                    boxes.append(stream.step(image, frame.number))
            before, after = (
                scene.score(replace(boxes, xywh=boxes.xywh - (moved, moved, 0, 0)), numbers).ap()
                for boxes in map(Boxes.join, found)
            )
            rows[name].append(f"{before:.3f} → {after:.3f}")
    print_table([["Change", *(scene.name for scene in chosen)], *rows.values()])
