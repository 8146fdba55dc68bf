"""The grey crops that ferns look at."""

import numpy as np
from numba import njit

ROWS, COLUMNS = 58, 24
# A crop takes in the outline of the object and some of what is round it.
MARGIN_ACROSS, MARGIN_DOWN = 1.6, 1.2


def crop(image: np.ndarray, xywh: np.ndarray, aspect: float) -> np.ndarray:
    """(n, ROWS, COLUMNS) uint8. Only a box's centre and height count: its width is `aspect` of its height."""
    x, y, width, height = xywh.astype(np.float64).T[:, :, None]
    rows = _pixels(y + height / 2, MARGIN_DOWN * height, ROWS, image.shape[0])
    columns = _pixels(x + width / 2, MARGIN_ACROSS * aspect * height, COLUMNS, image.shape[1])
    return _grey(np.ascontiguousarray(image), rows, columns)


def _pixels(centre: np.ndarray, length: np.ndarray, count: int, limit: int) -> np.ndarray:
    """The pixels under `count` evenly spaced points. Those off the picture take its edge."""
    places = centre + length * ((np.arange(count) + 0.5) / count - 0.5)
    return np.fmin(np.fmax(places, 0), limit - 1).astype(np.uint32)


@njit(nogil=True, cache=True)
def _grey(image: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    crops = np.empty((len(rows), ROWS, COLUMNS), np.uint8)
    for box in range(len(rows)):
        for row in range(ROWS):
            line = image[rows[box, row]]
            for column in range(COLUMNS):
                x = columns[box, column]
                crops[box, row, column] = (29 * line[x, 0] + 150 * line[x, 1] + 77 * line[x, 2]) >> 8
    return crops
