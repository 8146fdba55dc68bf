import numpy as np
import pytest

from workbench.detectors.temporal_filter import SmoothingParameters, TemporalFilter

NO_BOXES, NO_LOGITS = np.empty((0, 4), np.float32), np.empty(0)


def new_filter(fps=10):
    return TemporalFilter(fps, (240, 160), 0.4, SmoothingParameters())


def walk(smoother, frames, missing=(), clock=lambda number: number / 10):
    for number in frames:
        boxes = np.array([[5.0 * number, 40, 30, 80]], np.float32)[: int(number not in missing)]
        found = smoother.step(boxes, np.full(len(boxes), 5.0 + number % 3), number, clock(number))
    return found


def same(first, second):
    return all(map(np.array_equal, first, second))


def test_a_walker_is_carried_through_a_miss_with_a_lower_score():
    seen, carried = walk(new_filter(), range(1, 13)), walk(new_filter(), range(1, 13), missing=(11, 12))
    assert carried[0] == pytest.approx(seen[0], abs=2)
    assert -4 < carried[1][0] < seen[1][0] - 2


@pytest.mark.parametrize(("number", "time"), [(13, 601.2), (13, 3.0), (13, 0.1), (12, 1.3)])
def test_no_box_is_carried_over_a_pause_or_a_jump(number, time):
    smoother = new_filter()
    walk(smoother, range(1, 13))
    assert not len(smoother.step(NO_BOXES, NO_LOGITS, number, time)[0])
    assert not len(smoother.step(NO_BOXES, NO_LOGITS, number + 1, time + 0.1)[0])


@pytest.mark.parametrize(
    "clock", [lambda n: 0.0, lambda n: -0.001, lambda n: np.nan, lambda n: 1.7e9 + n / 10 + n % 2 * 0.004]
)
def test_no_clock_or_a_jittery_one_gives_the_boxes_of_the_stored_rate(clock):
    frames = [*range(1, 9), 11, 12]
    assert same(walk(new_filter(), frames, [12], clock), walk(new_filter(), frames, [12]))


def test_slower_footage_is_smoothed_as_if_adapted_at_its_own_rate():
    slow, native = (walk(new_filter(fps), range(1, 7), [6], lambda n: n / 5) for fps in (20, 5))
    assert len(slow[0]) == 1
    assert slow[0] == pytest.approx(native[0])
    assert slow[1] == pytest.approx(native[1])


def test_dropped_frames_do_not_leave_the_carried_box_behind():
    smoother = new_filter()
    walk(smoother, range(1, 13))
    carried, _ = smoother.step(NO_BOXES, NO_LOGITS, 13, 1.6)
    assert carried[0, 0] == pytest.approx(5 * 16, abs=1)


@pytest.mark.parametrize("seed", range(8))
def test_on_any_clock_neither_a_cut_nor_skipping_repeats_changes_the_boxes(seed):
    random = np.random.default_rng(seed)
    times = np.cumsum(np.repeat(random.choice([0.02, 0.1, 0.3, 9, -1], 5), random.integers(1, 40, 5)))
    frames = []
    while len(frames) < len(times):
        boxes = np.float32([(50, 40, 30, 80)] * 3 + random.normal(0, 4, (3, 4)))
        frames += [(boxes, random.normal(1, 3, 3))] * random.choice([1, 25])
    whole, memory = new_filter(), SmoothingParameters().memory_at(10)
    for number, time in enumerate(times):
        if not whole.repeats(frames[number][1], number, time):
            found = whole.step(*frames[number], number, time)
        cut = new_filter()
        for early in range(max(number - memory, 0), number + 1):
            expected = cut.step(*frames[early], early, times[early])
        assert same(found, expected)
