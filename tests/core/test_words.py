import pytest

from workbench.core.words import clock, counted, duration, threshold_words


def test_counts():
    assert [counted(1, "box"), counted(1200, "box"), counted(0, "frame")] == [
        "1 box",
        "1,200 boxes",
        "0 frames",
    ]


@pytest.mark.parametrize(
    ("seconds", "short", "exact"),
    [(0, "0:00", "0:00:00.000"), (62.5, "1:02", "0:01:02.500"), (3599.9996, "1:00:00", "1:00:00.000")],
)
def test_clocks(seconds, short, exact):
    assert (clock(seconds), clock(seconds, exact=True)) == (short, exact)


def test_durations():
    assert [duration(seconds) for seconds in (0.2, 42, 300, 9000)] == ["1 s", "42 s", "5 min", "2.5 h"]


def test_a_threshold_reads_as_0_or_1_only_if_it_is():
    shown = [threshold_words(value) for value in (0.5, 0.9984, 0.002, 0, 1, -3.141)]
    assert shown == ["0.50", "0.998", "0.002", "0.00", "1.00", "-3.14"]
