"""Evidence from the last few frames: it steadies scores and boxes, and carries an object through a miss."""

from __future__ import annotations

from collections import deque

import numpy as np
from numba import njit

_MOST_BOXES = 400
# match IoU, birth logit, own share, position gain, size gain, coast cost, coast per second, hidden relief, newcomer cost
P = np.array([0.4, -3.0, 0.5, 0.6, 0.35, 2.5, 4.0, 0.6, 0.5, 0.35, 4.0])


def memory_at(fps: float) -> int:
    """How many earlier frames count: about a second's worth."""
    return min(max(round(fps), 6), 24)


class Follower:
    """Tracks afresh through its memory at every frame, so that nothing older can sway the result."""

    def __init__(self, fps: float, size: tuple[int, int], aspect: float) -> None:
        self._past: deque[np.ndarray] = deque()
        self._memory, self._fps, self._size, self._aspect = memory_at(fps), fps, size, aspect
        self._last = 0

    def step(self, xywh: np.ndarray, logits: np.ndarray, number: int) -> tuple[np.ndarray, np.ndarray]:
        """This frame's boxes and logits, returned best first."""
        if number <= self._last:
            self._past.clear()
        self._last = number
        while self._past and self._past[0][0, 5] < number - self._memory:
            self._past.popleft()
        if len(xywh):
            rows = np.empty((len(xywh), 6))
            rows[:, :2], rows[:, 2:4] = xywh[:, :2] + xywh[:, 2:] / 2, xywh[:, 2:]
            rows[:, 4], rows[:, 5] = logits, number
            self._past.append(rows[np.argsort(-logits, kind="stable")[:_MOST_BOXES]])
        if not self._past:
            return xywh, logits
        rows = _follow(np.concatenate(self._past), number, self._fps, *self._size, self._aspect, P)
        rows = rows[np.argsort(-rows[:, 4], kind="stable")]
        rows[:, :2] -= rows[:, 2:4] / 2
        return rows[:, :4].astype(np.float32), rows[:, 4]


_X, _Y, _WIDTH, _HEIGHT, _LOGIT, _FRAME, _SPEED_X, _SPEED_Y, _SEEN, _OWN = range(10)


@njit(nogil=True, cache=True, error_model="numpy", inline="always")
def _overlap(
    x: float, y: float, height: float, rows: np.ndarray, row: int, aspect: float
) -> tuple[float, float]:
    """IoU with a row, both at one shape, and the share of the first box that is inside it."""
    other = rows[row, _HEIGHT]
    least = min(height, other)
    across = min(aspect * (height + other) / 2 - abs(x - rows[row, _X]), aspect * least)
    down = min((height + other) / 2 - abs(y - rows[row, _Y]), least)
    shared = max(across, 0.0) * max(down, 0.0) / aspect
    return shared / (height * height + other * other - shared), shared / (height * height)


@njit(nogil=True, cache=True, error_model="numpy")
def _follow(
    rows: np.ndarray, now: int, fps: float, width: int, height: int, aspect: float, P: np.ndarray
) -> np.ndarray:
    """`rows` are (centre x, centre y, width, height, logit, frame), by frame and then best first."""
    tracks = np.zeros((len(rows), 10))
    count = 0
    for row in range(len(rows)):
        frame, best, most = rows[row, _FRAME], -1, 0.0
        if rows[row, _LOGIT] < P[1] and frame < now:
            continue
        for track in range(count):
            gap = frame - tracks[track, _FRAME]
            if gap > 0:
                x = tracks[track, _X] + gap * tracks[track, _SPEED_X]
                y = tracks[track, _Y] + gap * tracks[track, _SPEED_Y]
                fit = _overlap(x, y, tracks[track, _HEIGHT], rows, row, aspect)[0]
                # Until its speed is known, a track may be further from its next box.
                if fit > (P[0] if tracks[track, _SEEN] > 1 else P[0] / 2):
                    fit += 0.03 * min(tracks[track, _LOGIT], 3.0) - 0.3 * gap / fps + 1
                    if fit > most:
                        best, most = track, fit
        if best < 0:
            for column in range(6):
                tracks[count, column] = rows[row, column]
            tracks[count, _SEEN], tracks[count, _OWN] = 1, rows[row, _LOGIT]
            count += 1
            continue
        state = tracks[best]
        gap, seen = frame - state[_FRAME], state[_SEEN] + 1
        # A weak box moves a strong track little.
        doubt = 1 / (1 + P[9] * max(min(state[_LOGIT], P[10]) - rows[row, _LOGIT] - 1, 0.0))
        settled = min(1.0, P[3] * (10 * gap / fps) ** 0.5)
        gain = doubt * max(settled, 2 * (2 * seen - 1) / (seen * (seen + 1)))
        for axis in range(2):
            expected = state[_X + axis] + gap * state[_SPEED_X + axis]
            error = rows[row, _X + axis] - expected
            state[_X + axis] = expected + gain * error
            state[_SPEED_X + axis] += (
                min(gain * gain / (2 - gain), max(6 / (seen * (seen + 1)), 2 * gap / fps))
                * error
                / gap
                * (1.0 if axis == 0 else 0.5)
            )
            state[_WIDTH + axis] += (
                doubt
                * max(1 / seen, P[4] * settled / P[3])
                * (rows[row, _WIDTH + axis] - state[_WIDTH + axis])
            )
        state[_LOGIT] += max(1 / seen, min(1.0, 3 * gap / fps)) * (rows[row, _LOGIT] - state[_LOGIT])
        state[_FRAME], state[_SEEN], state[_OWN] = frame, seen, rows[row, _LOGIT]
    out = np.empty((count, 5))
    kept = 0
    for track in range(count):
        state = tracks[track]
        gap = now - state[_FRAME]
        x, y = state[_X] + gap * state[_SPEED_X], state[_Y] + gap * state[_SPEED_Y]
        logit = P[2] * state[_OWN] + (1 - P[2]) * state[_LOGIT] - P[8] / state[_SEEN]
        if gap:
            hidden = 0.0
            for other in range(count):
                if tracks[other, _FRAME] == now and tracks[other, _LOGIT] > 0:
                    hidden = max(hidden, _overlap(x, y, state[_HEIGHT], tracks, other, aspect)[1])
            logit = (
                min(state[_LOGIT], P[10]) - (P[5] + P[6] * gap / fps) * (1 - P[7] * hidden) - 4 / state[_SEEN]
            )
            if state[_SEEN] < 3 or not (0 < x < width and 0 < y < height):
                continue
        out[kept, 0], out[kept, 1], out[kept, 2], out[kept, 3], out[kept, 4] = (
            x,
            y,
            state[_WIDTH],
            state[_HEIGHT],
            logit,
        )
        kept += 1
    return out[:kept]
