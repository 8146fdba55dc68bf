"""Brightness and contrast of what is shown. Detectors and exports always get the footage as it is."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

_STEPS_TO_DOUBLE = 50


@dataclass(frozen=True)
class Tone:
    """Both values run from -100 to 100, and 0 changes nothing."""

    brightness: int = 0  # a gamma, so that shadows are lifted and highlights are kept
    contrast: int = 0

    def apply(self, bgr: np.ndarray) -> np.ndarray:
        """The image in this tone."""
        return cv2.LUT(bgr, self._table) if self.brightness or self.contrast else bgr

    @cached_property
    def _table(self) -> np.ndarray:
        lifted = np.linspace(0, 1, 256) ** 2 ** (-self.brightness / _STEPS_TO_DOUBLE)
        stretched = 0.5 + (lifted - 0.5) * 2 ** (self.contrast / _STEPS_TO_DOUBLE)
        return np.round(255 * stretched.clip(0, 1)).astype(np.uint8)
