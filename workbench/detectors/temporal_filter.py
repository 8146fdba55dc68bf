"""Evidence from the last few frames: it steadies scores and boxes, and carries an object through a miss."""

from __future__ import annotations

import math
from collections import deque
from typing import Annotated, NamedTuple

import numpy as np
from numba import njit
from pydantic import Field

from workbench.detectors.bounds import Logit, Positive, Share, Weight

_FrameCount = Annotated[float, Field(ge=0, le=1000)]
_STEPS_PER_OCTAVE = 4  # to which a frame's duration is rounded


class SmoothingParameters(NamedTuple):
    """The temporal filter's tracker and scores. All are floats, since its kernels take them as one tuple."""

    memory_seconds: Weight = 1.0
    min_memory: _FrameCount = 6.0  # frames at the stored rate
    max_memory: _FrameCount = 24.0
    max_boxes: _FrameCount = 400.0  # on a frame
    # Matching boxes to tracks:
    min_logit: Logit = -4.0  # of an earlier frame's box, for it to count
    match_iou: Share = 0.45  # with a track's expected box
    first_match_iou: Share = 0.225  # while the track's speed is unknown
    max_logit: Logit = 3.0  # beyond which a track earns no more credit
    strength_bonus: Weight = 0.03  # IoU for each logit of the track
    staleness_cost: Weight = 0.3  # IoU for each second since it was seen
    # The alpha-beta filter:
    position_gain: Positive = 0.7  # of a settled track, at `gain_fps`
    size_gain: Share = 0.35
    gain_fps: Positive = 10.0
    speed_rate: Weight = 2.0  # the speed's gain for each second
    vertical_speed_share: Share = 0.5  # of that gain, since up and down is more often noise
    logit_rate: Weight = 3.0  # the logit's gain for each second
    weak_box_margin: Weight = 1.0  # logits under its track from which a box moves the track less...
    weak_box_slope: Weight = 0.5  # ...and how fast
    # The score of a box that is seen:
    own_share: Share = 0.35  # of its logit; the rest is its track's
    new_track_cost: Weight = 0.5  # logits, divided by the track's count of boxes
    duplicate_share: Share = 0.6  # of the smaller box inside a better one, from which it may be a duplicate
    duplicate_cost: Weight = 12.0  # logits for each unit of share beyond that
    parting_speed: Positive = 0.3  # heights a second at which two boxes are surely on different objects
    # The score of an object that is missed:
    min_boxes_to_carry: _FrameCount = 3.0
    miss_cost: Weight = 2.5  # logits
    miss_cost_per_second: Weight = 5.0
    occlusion_discount: Share = 0.75  # of those costs, for a track wholly behind another object
    short_track_cost: Weight = 4.0  # logits, divided by the track's count of boxes

    def memory_at(self, fps: float) -> int:
        """How many earlier frames count at that rate."""
        return int(min(max(round(self.memory_seconds * fps), self.min_memory), self.max_memory))


class _PastFrame(NamedTuple):
    number: int
    time: float
    periods: float  # since the frame before it
    rows: np.ndarray


class TemporalFilter:
    """Steadies each frame's boxes by tracking through the last second or so.

    It tracks afresh at every frame, so that nothing older affects the result. Time is counted in periods
    of 1 / `fps` seconds. A frame is forgotten once it is more periods or more frames ago than the memory.
    """

    def __init__(
        self, fps: float, size: tuple[int, int], aspect: float, parameters: SmoothingParameters
    ) -> None:
        self._memory, self._fps, self._size, self._aspect = parameters.memory_at(fps), fps, size, aspect
        self._parameters = parameters
        self._past: deque[_PastFrame] = deque(maxlen=self._memory + 1)
        self._given: np.ndarray | None = None  # the logits of the last step
        self._repeated = 0  # evenly spaced frames in a row that have had them

    def repeats(self, logits: np.ndarray, number: int, time: float) -> bool:
        """Takes the place of `step`, if its memory is full of these same logits: the result is as before."""
        if self._repeated <= self._memory or not self._continues(logits, number, time):
            return False
        last = self._past[-1]
        self._past.append(_PastFrame(number, time, last.periods, last.rows))
        return True

    def step(
        self, xywh: np.ndarray, logits: np.ndarray, number: int, time: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """This frame's boxes and logits, returned best first."""
        self._repeated = self._repeated + 1 if self._continues(logits, number, time) else 1
        self._given = logits
        rows = np.empty((len(xywh), 6))
        rows[:, :2], rows[:, 2:4], rows[:, 4] = xywh[:, :2] + xywh[:, 2:] / 2, xywh[:, 2:], logits
        best = np.argsort(-logits, kind="stable")[: int(self._parameters.max_boxes)]
        self._past.append(_PastFrame(number, time, self._periods_until(number, time), rows[best]))
        rows = _track(self._remembered(), self._fps, *self._size, self._aspect, self._parameters)
        rows = rows[np.argsort(-rows[:, 4], kind="stable")]
        rows[:, :2] -= rows[:, 2:4] / 2
        return rows[:, :4].astype(np.float32), rows[:, 4]

    def _continues(self, logits: np.ndarray, number: int, time: float) -> bool:
        return (
            logits is self._given
            and number == self._past[-1].number + 1
            and self._periods_until(number, time) == self._past[-1].periods
        )

    def _periods_until(self, number: int, time: float) -> float:
        """Since the last frame. Infinite if the number or the time has jumped back."""
        if not self._past or number <= self._past[-1].number:
            return math.inf
        frames, seconds = number - self._past[-1].number, time - self._past[-1].time
        if seconds == 0 or not math.isfinite(seconds):  # the caller has no clock
            return frames
        if seconds < 0:
            return math.inf
        # Rounded, so that jitter in the timestamps of evenly spaced frames changes nothing.
        steps = round(_STEPS_PER_OCTAVE * math.log2(min(max(seconds * self._fps / frames, 1e-3), 1e6)))
        return frames * 2 ** (steps / _STEPS_PER_OCTAVE)

    def _remembered(self) -> np.ndarray:
        """The rows of the frames that count, oldest first, each with its time in periods; now is 0."""
        frames, ages, age, now = [], [], 0.0, self._past[-1].number
        for frame in reversed(self._past):
            if max(age, now - frame.number) > self._memory:
                break
            frames.append(frame.rows)
            ages.append(age)
            age += frame.periods
        rows = np.concatenate(frames[::-1])
        rows[:, _TIME] = -np.repeat(ages, list(map(len, frames)))[::-1]
        return rows


# The columns of a track. A box has those up to _TIME. Speeds are in pixels a period.
_X, _Y, _WIDTH, _HEIGHT, _LOGIT, _TIME, _SPEED_X, _SPEED_Y, _COUNT, _OWN = range(10)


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
def _expected(tracks: np.ndarray, track: int, time: float) -> tuple[float, float]:
    gap = time - tracks[track, _TIME]
    x = tracks[track, _X] + gap * tracks[track, _SPEED_X]
    return x, tracks[track, _Y] + gap * tracks[track, _SPEED_Y]


@njit(nogil=True, cache=True, error_model="numpy")
def _best_track(
    tracks: np.ndarray, rows: np.ndarray, row: int, fps: float, aspect: float, rules: SmoothingParameters
) -> int:
    """The free track that fits a box best, strong and recent ones first; or -1."""
    time, best, most = rows[row, _TIME], -1, -np.inf
    for track in range(len(tracks)):
        gap = time - tracks[track, _TIME]
        if gap > 0:
            x, y = _expected(tracks, track, time)
            fit = _overlap(x, y, tracks[track, _HEIGHT], rows, row, aspect)[0]
            if fit > (rules.match_iou if tracks[track, _COUNT] > 1 else rules.first_match_iou):
                strength = min(tracks[track, _LOGIT], rules.max_logit)
                fit += rules.strength_bonus * strength - rules.staleness_cost * gap / fps
                if fit > most:
                    best, most = track, fit
    return best


@njit(nogil=True, cache=True, error_model="numpy")
def _update(state: np.ndarray, box: np.ndarray, fps: float, rules: SmoothingParameters) -> None:
    """An alpha-beta filter, whose gains start as those of a least-squares line and then settle."""
    gap, seen = box[_TIME] - state[_TIME], state[_COUNT] + 1
    weakness = max(min(state[_LOGIT], rules.max_logit) - box[_LOGIT] - rules.weak_box_margin, 0.0)
    trust = 1 / (1 + rules.weak_box_slope * weakness)
    pace = min(np.sqrt(rules.gain_fps * gap / fps), 1 / rules.position_gain)
    gain = trust * max(rules.position_gain * pace, 2 * (2 * seen - 1) / (seen * (seen + 1)))
    speed_gain = min(gain * gain / (2 - gain), max(6 / (seen * (seen + 1)), rules.speed_rate * gap / fps))
    size_gain = trust * max(1 / seen, rules.size_gain * pace)
    for axis in range(2):
        expected = state[_X + axis] + gap * state[_SPEED_X + axis]
        error = box[_X + axis] - expected
        state[_X + axis] = expected + gain * error
        state[_SPEED_X + axis] += speed_gain * error / gap * (rules.vertical_speed_share if axis else 1.0)
        state[_WIDTH + axis] += size_gain * (box[_WIDTH + axis] - state[_WIDTH + axis])
    state[_LOGIT] += max(1 / seen, min(1.0, rules.logit_rate * gap / fps)) * (box[_LOGIT] - state[_LOGIT])
    state[_TIME], state[_COUNT], state[_OWN] = box[_TIME], seen, box[_LOGIT]


@njit(nogil=True, cache=True, error_model="numpy")
def _duplicate_cost(
    tracks: np.ndarray, track: int, fps: float, aspect: float, rules: SmoothingParameters
) -> float:
    """A box that is nested with a better one and keeps pace with it is a second box on the same object."""
    state, cost = tracks[track], 0.0
    for other in range(len(tracks)):
        if tracks[other, _TIME] == state[_TIME] and tracks[other, _LOGIT] > max(state[_LOGIT], 0):
            inside = _overlap(state[_X], state[_Y], state[_HEIGHT], tracks, other, aspect)[1]
            nested = inside * max(1.0, (state[_HEIGHT] / tracks[other, _HEIGHT]) ** 2)
            parting = abs(state[_SPEED_X] - tracks[other, _SPEED_X]) * fps / state[_HEIGHT]
            together = max(1 - parting / rules.parting_speed, 0.0)
            cost += rules.duplicate_cost * max(nested - rules.duplicate_share, 0.0) * together
    return cost


@njit(nogil=True, cache=True, error_model="numpy")
def _track(
    rows: np.ndarray, fps: float, width: int, height: int, aspect: float, rules: SmoothingParameters
) -> np.ndarray:
    """`rows` are (centre x, centre y, width, height, logit, time), by time and then best first."""
    tracks = np.zeros((len(rows), 10))
    count, now = 0, 0.0
    for row in range(len(rows)):
        if rows[row, _LOGIT] < rules.min_logit and rows[row, _TIME] < now:
            continue
        best = _best_track(tracks[:count], rows, row, fps, aspect, rules)
        if best >= 0:
            _update(tracks[best], rows[row], fps, rules)
            continue
        for column in range(rows.shape[1]):
            tracks[count, column] = rows[row, column]
        tracks[count, _COUNT], tracks[count, _OWN] = 1, rows[row, _LOGIT]
        count += 1
    out = np.empty((count, 5))
    kept = 0
    for track in range(count):
        state = tracks[track]
        x, y = _expected(tracks, track, now)
        if state[_TIME] == now:
            logit = rules.own_share * state[_OWN] + (1 - rules.own_share) * state[_LOGIT]
            logit -= rules.new_track_cost / state[_COUNT]
            logit -= _duplicate_cost(tracks[:count], track, fps, aspect, rules)
        else:
            if state[_COUNT] < rules.min_boxes_to_carry or not (0 < x < width and 0 < y < height):
                continue
            hidden = 0.0
            for other in range(count):
                if tracks[other, _TIME] == now and tracks[other, _LOGIT] > 0:
                    hidden = max(hidden, _overlap(x, y, state[_HEIGHT], tracks, other, aspect)[1])
            cost = rules.miss_cost + rules.miss_cost_per_second * (now - state[_TIME]) / fps
            logit = min(state[_LOGIT], rules.max_logit) - cost * (1 - rules.occlusion_discount * hidden)
            logit -= rules.short_track_cost / state[_COUNT]
        out[kept, _X], out[kept, _Y], out[kept, _LOGIT] = x, y, logit
        out[kept, _WIDTH], out[kept, _HEIGHT] = state[_WIDTH], state[_HEIGHT]
        kept += 1
    return out[:kept]
