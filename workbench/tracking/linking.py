"""One round of association: how well tracklets continue each other, and which links are beyond doubt.

A tracklet is a chain through `following`, which holds each box's successor or -1. A box's state is its
centre, the log of its size and its confidence from 0 to 1. Lengths are in box sizes and times in seconds.
A tick counts the frames on which the detector ran.
"""

import numpy as np
from numba import njit

APPEARANCE_NORM = 765  # no root of nine equal histograms is over a third, so each fits a byte
X, Y, LOG_SIZE, CONFIDENCE = range(4)
# An end of a tracklet has a state, and then:
SPEED_X, SPEED_Y, SPEED_VARIANCE, PLACE_VARIANCE, MEAN_TIME, TICK, COUNT = range(4, 11)
# More rivals than this are never close enough to matter, and a bound keeps memory linear.
_RIVALS = 4

# Standard deviations: of a box about the true centre, of the log of its size, and of its confidence.
_PLACE, _SIZE, _CONFIDENCE = 0.07, 0.15, 0.35
# And in sizes a second: of the speed of an unknown object, and of its change between two tracklets.
_SPEED, _TURN = 1.6, 0.2
# A Bhattacharyya coefficient this far below 1 costs a factor of e, as a true link usually does.
_APPEARANCE = 0.045
# A weak tracklet is a poor rival: most are a second box on the same object.
_WEAKNESS = 3.2
_MAX_COST = 3.3


@njit(nogil=True, cache=True)
def fit_ends(
    ends: np.ndarray,
    inward: np.ndarray,
    tick: np.ndarray,
    seconds: np.ndarray,
    rate: np.ndarray,
    state: np.ndarray,
    appearance: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """A line through the last few boxes at each end, its speed shrunk to 0, and their mean appearance."""
    fits = np.zeros((len(ends), COUNT + 1))
    means = np.zeros((len(ends), appearance.shape[1]), np.uint8)
    histogram = np.zeros(appearance.shape[1], np.float32)
    for end in range(len(ends)):
        fit, box = fits[end], ends[end]
        count, times, squares, window = 0, 0.0, 0.0, max(4, round(0.7 * rate[box]))
        while box >= 0 and count < window:
            time = seconds[box] - seconds[ends[end]]
            for column in range(4):
                fit[column] += state[box, column]
            fit[SPEED_X] += time * state[box, X]
            fit[SPEED_Y] += time * state[box, Y]
            for column in range(appearance.shape[1]):
                histogram[column] += np.float32(appearance[box, column]) ** 2
            count, times, squares, box = count + 1, times + time, squares + time * time, inward[box]
        for column in range(4):
            fit[column] /= count
        for column in range(appearance.shape[1]):
            means[end, column], histogram[column] = np.sqrt(histogram[column] / count) + 0.5, 0
        spread = squares - times * times / count + (_PLACE / _SPEED) ** 2
        fit[SPEED_X] = (fit[SPEED_X] - times * fit[X]) / spread
        fit[SPEED_Y] = (fit[SPEED_Y] - times * fit[Y]) / spread
        fit[SPEED_VARIANCE], fit[PLACE_VARIANCE] = _PLACE**2 / spread, _PLACE**2 / count
        fit[TICK], fit[MEAN_TIME], fit[COUNT] = tick[ends[end]], seconds[ends[end]] + times / count, count
    return fits, means


@njit(nogil=True, cache=True)
def best_links(
    tails: np.ndarray,
    tail_appearance: np.ndarray,
    heads: np.ndarray,
    head_appearance: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    slack: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """For each tail, its few best heads among `starts` to `stops`, and minus the log of each affinity.

    A tail's `slack` is taken off the cost of all its links.
    """
    partners = np.empty((len(tails), _RIVALS), np.int64)
    costs = np.empty((len(tails), _RIVALS), np.float64)
    for tail in range(len(tails)):
        for slot in range(_RIVALS):
            partners[tail, slot], costs[tail, slot] = -1, np.inf
        a = tails[tail]
        size = np.exp(a[LOG_SIZE])
        for head in range(starts[tail], stops[tail]):
            gap = heads[head, TICK] - a[TICK]
            reach = size * (0.5 + 2 * _SPEED * (heads[head, MEAN_TIME] - a[MEAN_TIME]))
            if abs(heads[head, X] - a[X]) > reach or abs(heads[head, Y] - a[Y]) > reach:
                continue
            b = heads[head]
            cost = 0.5 * ((a[LOG_SIZE] - b[LOG_SIZE]) / _SIZE) ** 2
            cost += 0.5 * ((a[CONFIDENCE] - b[CONFIDENCE]) / _CONFIDENCE) ** 2
            if cost > _MAX_COST:
                continue
            cost += _position_cost(a, b, gap) - slack[tail]
            if cost > _MAX_COST + (head_appearance.shape[1] > 0):
                continue
            if head_appearance.shape[1]:
                unlike = np.int32(0)
                for column in range(head_appearance.shape[1]):
                    unlike += (
                        np.int32(tail_appearance[tail, column]) - np.int32(head_appearance[head, column])
                    ) ** 2
                # Half the squared distance between roots is 1 less the Bhattacharyya coefficient.
                cost += unlike / (2 * APPEARANCE_NORM**2 * _APPEARANCE) - 1
                if cost > _MAX_COST:
                    continue
            cost += _WEAKNESS * (1 - min(a[CONFIDENCE], b[CONFIDENCE]))
            partner = head
            for slot in range(_RIVALS):
                if cost < costs[tail, slot]:
                    costs[tail, slot], cost = cost, costs[tail, slot]
                    partners[tail, slot], partner = partner, partners[tail, slot]
    return partners, costs


@njit(nogil=True, cache=True)
def _position_cost(a: np.ndarray, b: np.ndarray, gap: float) -> float:
    """How unlikely it is that two ends share one speed and one line."""
    size = np.exp((a[LOG_SIZE] + b[LOG_SIZE]) / 2)
    apart = b[MEAN_TIME] - a[MEAN_TIME]
    variance_a, variance_b = a[SPEED_VARIANCE] + _TURN**2, b[SPEED_VARIANCE] + _TURN**2
    trust_a = variance_b / (variance_a + variance_b)
    variance = a[PLACE_VARIANCE] + b[PLACE_VARIANCE] + _PLACE**2 + apart**2 * variance_a * trust_a
    cost = 0.5 * np.log(variance / _PLACE**2)
    # A gap counts against a link, and more so when it is longer than the tracklets that vouch for it.
    cost += 0.2 * np.log(gap) + 0.5 * np.log(max(1.0, gap / min(a[COUNT], b[COUNT])))
    for place, speed in ((X, SPEED_X), (Y, SPEED_Y)):
        expected = apart * (trust_a * a[speed] + (1 - trust_a) * b[speed])
        cost += 0.5 * ((b[place] - a[place] - expected) / size) ** 2 / variance
        cost += 0.33 * ((a[speed] - b[speed]) / size) ** 2 / (variance_a + variance_b)
    return cost


def clear_links(partners: np.ndarray, costs: np.ndarray, margin: float) -> tuple[np.ndarray, np.ndarray]:
    """The tails and heads of the links that beat every rival, for either end, by `margin`."""
    tails = np.flatnonzero(partners[:, 0] >= 0)
    heads, own = partners[tails, 0], costs[tails, 0]
    offered = partners >= 0
    best = np.full(len(partners), np.inf)
    np.minimum.at(best, partners[offered], costs[offered])
    close = np.bincount(
        partners[offered][costs[offered] <= best[partners[offered]] + margin], minlength=len(best)
    )
    clear = (costs[tails, 1] >= own + margin) & (own == best[heads]) & (close[heads] == 1)
    return tails[clear], heads[clear]
