import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from workbench.core.boxes import NONE, Boxes
from workbench.core.spread import nearest_on_track

PLACES = st.lists(st.tuples(st.integers(NONE, 3), st.integers(1, 9)), max_size=12)


def boxes_at(places):
    tracks, frames = np.array(places, int).reshape(-1, 2).T
    return Boxes.of(np.ones((len(places), 4)), frames, track=tracks)


@settings(derandomize=True, deadline=None)
@given(PLACES, PLACES)
def test_it_agrees_with_a_plain_search(tracked, judged):
    def plain(track, frame):
        same = [(abs(at - frame), row) for row, (on, at) in enumerate(judged) if on == track != NONE]
        return min(same, default=(0, NONE))[1]

    assert nearest_on_track(boxes_at(tracked), boxes_at(judged)).tolist() == [plain(*one) for one in tracked]
