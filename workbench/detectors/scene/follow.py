"""Evidence from the last few frames: it steadies scores and boxes, and carries an object through a miss."""

from __future__ import annotations

from collections import deque

import numpy as np
from numba import njit

_MOST_BOXES = 400
_MATCH = 0.45  # IoU with a track's expected box
_WORTH_FOLLOWING = -4.0  # logit
_SURE = 3.0  # logit beyond which a track earns no more credit
_OWN_SHARE = 0.35  # of a box's final logit; the rest is its track's
_PLACE_GAIN, _SIZE_GAIN = 0.7, 0.35  # of a settled track, at 10 frames a second
_MISS_COST, _MISS_COST_PER_SECOND = 2.5, 5.0  # logits
_NESTED, _TWIN_COST = 0.6, 12.0  # share of the smaller box in the larger; logits for each unit beyond it
_PARTING = 0.3  # heights a second at which two boxes are surely on different objects
_EXCUSED = 0.75  # of that cost, for a track wholly behind another object


def memory_at(fps: float) -> int:
    """How many earlier frames count: about a second's worth."""
    return min(max(round(fps), 6), 24)


class TemporalFilter:
    """Tracks afresh through its memory at every frame, so that nothing older can sway the result."""

    def __init__(self, fps: float, size: tuple[int, int], aspect: float) -> None:
        self._past: deque[tuple[int, np.ndarray]] = deque(maxlen=memory_at(fps) + 1)
        self._memory, self._fps, self._size, self._aspect = memory_at(fps), fps, size, aspect
        self._given: np.ndarray | None = None  # the logits of the last step
        self._repeated = 0  # frames in a row that have had them

    def repeats(self, logits: np.ndarray, number: int) -> bool:
        """Takes the place of `step`, if its memory is full of these same logits: the result is as before."""
        if self._repeated <= self._memory or not self._continues(logits, number):
            return False
        self._past.append((number, self._past[-1][1]))
        return True

    def _continues(self, logits: np.ndarray, number: int) -> bool:
        return logits is self._given and number == self._past[-1][0] + 1

    def step(self, xywh: np.ndarray, logits: np.ndarray, number: int) -> tuple[np.ndarray, np.ndarray]:
        """This frame's boxes and logits, returned best first."""
        self._repeated, self._given = self._repeated + 1 if self._continues(logits, number) else 1, logits
        if self._past and number <= self._past[-1][0]:
            self._past.clear()
        rows = np.empty((len(xywh), 6))
        rows[:, :2], rows[:, 2:4], rows[:, 4] = xywh[:, :2] + xywh[:, 2:] / 2, xywh[:, 2:], logits
        self._past.append((number, rows[np.argsort(-logits, kind="stable")[:_MOST_BOXES]]))
        numbers, frames = zip(*(each for each in self._past if each[0] >= number - self._memory), strict=True)
        rows = np.concatenate(frames)
        rows[:, _FRAME] = np.repeat(numbers, list(map(len, frames)))
        rows = _follow(rows, number, self._fps, *self._size, self._aspect)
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


@njit(nogil=True, cache=True, error_model="numpy", inline="always")
def _expected(tracks: np.ndarray, track: int, frame: float) -> tuple[float, float]:
    gap = frame - tracks[track, _FRAME]
    return tracks[track, _X] + gap * tracks[track, _SPEED_X], tracks[track, _Y] + gap * tracks[
        track, _SPEED_Y
    ]


@njit(nogil=True, cache=True, error_model="numpy")
def _best_track(tracks: np.ndarray, rows: np.ndarray, row: int, fps: float, aspect: float) -> int:
    """The free track that fits a box best, strong and recent ones first; or -1."""
    frame, best, most = rows[row, _FRAME], -1, -np.inf
    for track in range(len(tracks)):
        gap = frame - tracks[track, _FRAME]
        if gap > 0:
            x, y = _expected(tracks, track, frame)
            fit = _overlap(x, y, tracks[track, _HEIGHT], rows, row, aspect)[0]
            # Until its speed is known, a track may be further from its next box.
            if fit > (_MATCH if tracks[track, _SEEN] > 1 else _MATCH / 2):
                fit += 0.03 * min(tracks[track, _LOGIT], _SURE) - 0.3 * gap / fps
                if fit > most:
                    best, most = track, fit
    return best


@njit(nogil=True, cache=True, error_model="numpy")
def _update(state: np.ndarray, box: np.ndarray, fps: float) -> None:
    """An alpha-beta filter, whose gains start as those of a least-squares line and then settle."""
    gap, seen = box[_FRAME] - state[_FRAME], state[_SEEN] + 1
    trust = 1 / (1 + 0.5 * max(min(state[_LOGIT], _SURE) - box[_LOGIT] - 1, 0.0))  # weak boxes move it little
    pace = min(np.sqrt(10 * gap / fps), 1 / _PLACE_GAIN)
    gain = trust * max(_PLACE_GAIN * pace, 2 * (2 * seen - 1) / (seen * (seen + 1)))
    speed_gain = min(gain * gain / (2 - gain), max(6 / (seen * (seen + 1)), 2 * gap / fps))
    size_gain = trust * max(1 / seen, _SIZE_GAIN * pace)
    for axis in range(2):
        expected = state[_X + axis] + gap * state[_SPEED_X + axis]
        error = box[_X + axis] - expected
        state[_X + axis] = expected + gain * error
        state[_SPEED_X + axis] += speed_gain * error / gap / (1 + axis)  # up and down is more often noise
        state[_WIDTH + axis] += size_gain * (box[_WIDTH + axis] - state[_WIDTH + axis])
    state[_LOGIT] += max(1 / seen, min(1.0, 3 * gap / fps)) * (box[_LOGIT] - state[_LOGIT])
    state[_FRAME], state[_SEEN], state[_OWN] = box[_FRAME], seen, box[_LOGIT]


@njit(nogil=True, cache=True, error_model="numpy")
def _twin_cost(tracks: np.ndarray, track: int, fps: float, aspect: float) -> float:
    """A box that is nested with a better one and keeps pace with it is a second box on the same object."""
    state, cost = tracks[track], 0.0
    for other in range(len(tracks)):
        if tracks[other, _FRAME] == state[_FRAME] and tracks[other, _LOGIT] > max(state[_LOGIT], 0):
            inside = _overlap(state[_X], state[_Y], state[_HEIGHT], tracks, other, aspect)[1]
            nested = inside * max(1.0, (state[_HEIGHT] / tracks[other, _HEIGHT]) ** 2)
            parting = abs(state[_SPEED_X] - tracks[other, _SPEED_X]) * fps / state[_HEIGHT]
            cost += _TWIN_COST * max(nested - _NESTED, 0.0) * max(1 - parting / _PARTING, 0.0)
    return cost


@njit(nogil=True, cache=True, error_model="numpy")
def _follow(rows: np.ndarray, now: int, fps: float, width: int, height: int, aspect: float) -> np.ndarray:
    """`rows` are (centre x, centre y, width, height, logit, frame), by frame and then best first."""
    tracks = np.zeros((len(rows), 10))
    count = 0
    for row in range(len(rows)):
        if rows[row, _LOGIT] < _WORTH_FOLLOWING and rows[row, _FRAME] < now:
            continue
        best = _best_track(tracks[:count], rows, row, fps, aspect)
        if best >= 0:
            _update(tracks[best], rows[row], fps)
            continue
        for column in range(rows.shape[1]):
            tracks[count, column] = rows[row, column]
        tracks[count, _SEEN], tracks[count, _OWN] = 1, rows[row, _LOGIT]
        count += 1
    out = np.empty((count, 5))
    kept = 0
    for track in range(count):
        state = tracks[track]
        x, y = _expected(tracks, track, now)
        logit = _OWN_SHARE * state[_OWN] + (1 - _OWN_SHARE) * state[_LOGIT] - 0.5 / state[_SEEN]
        if state[_FRAME] == now:
            logit -= _twin_cost(tracks[:count], track, fps, aspect)
        else:
            if state[_SEEN] < 3 or not (0 < x < width and 0 < y < height):
                continue
            hidden = 0.0
            for other in range(count):
                if tracks[other, _FRAME] == now and tracks[other, _LOGIT] > 0:
                    hidden = max(hidden, _overlap(x, y, state[_HEIGHT], tracks, other, aspect)[1])
            cost = _MISS_COST + _MISS_COST_PER_SECOND * (now - state[_FRAME]) / fps
            logit = min(state[_LOGIT], _SURE) - cost * (1 - _EXCUSED * hidden) - 4 / state[_SEEN]
        out[kept, _X], out[kept, _Y], out[kept, _LOGIT] = x, y, logit
        out[kept, _WIDTH], out[kept, _HEIGHT] = state[_WIDTH], state[_HEIGHT]
        kept += 1
    return out[:kept]
