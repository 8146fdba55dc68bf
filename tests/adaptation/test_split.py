import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.scenes import Yard, posts, walkers
from workbench.adaptation.frames import runs_of
from workbench.adaptation.split import ValidationSplit, moving_boxes, near_checks, training_labels
from workbench.adaptation.stretches import MOST, Stretches
from workbench.core.boxes import Boxes
from workbench.core.labels import Labels
from workbench.video.base import Frame

FRAMES = range(1, 151)


def split_of(frames, labels, confident, fps):
    return ValidationSplit.of(frames, labels, moving_boxes(frames, confident, fps), fps)


def test_margins_shrink_so_that_most_footage_is_left():
    assert runs_of(set(FRAMES) - near_checks(FRAMES, [50], fps=10)) == (range(1, 45), range(56, 151))
    assert len(set(FRAMES) - near_checks(FRAMES, range(5, 150, 15), fps=30)) == 100


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.integers(1, 300), st.sets(st.integers(1, 300), max_size=12))
def test_a_split_never_teaches_what_it_holds_back(count, labelled):
    split = split_of(range(1, count + 1), Labels(complete=frozenset(labelled)), walkers(), fps=10)
    assert not set(split.training) & set(split.held_out)
    assert len(split.training) >= count / 2


@pytest.mark.parametrize("labelled", [range(1, 7), range(70, 76), range(145, 151), range(5, 150, 25)])
def test_both_sides_of_a_split_get_labels_wherever_the_user_worked(labelled):
    split = split_of(FRAMES, Labels(complete=frozenset(labelled)), walkers(), fps=2)
    assert len(set(labelled) & set(split.held_out)) == 2
    assert len(set(labelled) & set(split.training)) >= 3


def test_the_guard_watches_where_something_moves():
    early = Boxes.join([walkers(60), posts(900)])
    split = split_of(range(1, 901), Labels(), early, fps=10)
    assert len(set(split.tracked) & set(range(1, 61))) >= 10
    assert len(set(split.training) & set(range(1, 61))) >= 20


def test_a_held_back_verdict_does_not_teach_through_its_spread():
    people, split = walkers(), ValidationSplit(list(range(1, 90)), list(range(100, 151)), [])
    clicks = people[(people.track == 1) & (people.frame == 120) | (people.track == 2) & (people.frame == 5)]
    taught = split.training_labels(Labels(clicks), Labels(people[people.track < 3])).objects
    assert set(taught.xywh[:, 1]) == set(people[people.track == 2].xywh[:, 1])


def test_a_rejected_box_on_a_confirmed_object_is_no_negative():
    person = walkers()[0]
    labels = Labels(rejects=posts()[:2].with_columns(xywh=[person.xywh[0] + 3, posts().xywh[0]]))
    taught = training_labels(labels, Labels(person), FRAMES)
    assert (taught.misplaced.frame.tolist(), taught.rejects.frame.tolist()) == ([1], [2])


class MostlyEmpty(Yard):
    busy = range(60_000, 64_000)

    def frames(self, numbers=None):
        for number in numbers:
            image = np.full((60, 80, 3), 100 + number // 5000, np.uint8)
            if number in self.busy:
                image[20:40, number % 71 :][:, :8] = 0
            yield Frame(image, number, 0.0)


def test_long_footage_is_sampled_all_over_but_mostly_where_things_happen():
    video = MostlyEmpty()
    sample = Stretches.of(video, range(1, 100_001))
    frames = np.array(sample.frames([]))
    assert len(frames) <= MOST
    assert np.histogram(frames, 5, (0, 100_000))[0].all()
    assert np.isin(frames, video.busy).mean() > 0.15  # they are 4% of the footage
    assert {777, 99_999} <= set(sample.frames([777, 99_999]))
    assert len(sample.frames(range(1, 100_001))) < 2 * MOST
