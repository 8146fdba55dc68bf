import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.scenes import Yard, posts, walkers
from workbench.adaptation.evidence_split import Trial, away_from, runs_of, teaching
from workbench.adaptation.stretches import MOST, Sample
from workbench.core.boxes import Boxes
from workbench.core.labels import Labels
from workbench.video.base import Frame

FRAMES = range(1, 151)


def test_margins_shrink_so_that_most_footage_is_left():
    assert runs_of(away_from(FRAMES, [50], fps=10)) == (range(1, 45), range(56, 151))
    assert len(away_from(FRAMES, range(5, 150, 15), fps=30)) == 100


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.integers(1, 300), st.sets(st.integers(1, 300), max_size=12))
def test_a_trial_never_teaches_what_it_holds_back(count, labelled):
    trial = Trial.of(range(1, count + 1), Labels(complete=frozenset(labelled)), walkers(), fps=10)
    assert not set(trial.taught) & set(trial.held)
    assert len(trial.taught) >= count / 2


@pytest.mark.parametrize("labelled", [range(1, 7), range(70, 76), range(145, 151), range(5, 150, 25)])
def test_both_sides_of_a_trial_get_labels_wherever_the_user_worked(labelled):
    trial = Trial.of(FRAMES, Labels(complete=frozenset(labelled)), walkers(), fps=2)
    assert len(set(labelled) & set(trial.held)) == 2
    assert len(set(labelled) & set(trial.taught)) >= 3


def test_the_guard_watches_where_something_moves():
    early = Boxes.join([walkers(60), posts(900)])
    trial = Trial.of(range(1, 901), Labels(), early, fps=10)
    assert len(set(trial.watched) & set(range(1, 61))) >= 10
    assert len(set(trial.taught) & set(range(1, 61))) >= 20


def test_a_held_back_verdict_does_not_teach_through_its_spread():
    people, trial = walkers(), Trial(list(range(1, 90)), list(range(100, 151)), [])
    clicks = people[(people.track == 1) & (people.frame == 120) | (people.track == 2) & (people.frame == 5)]
    assert set(trial.teaching(Labels(clicks), Labels(people[people.track < 3])).objects.track) == {2}


def test_a_rejected_box_on_a_confirmed_object_is_no_negative():
    person = walkers()[0]
    labels = Labels(rejects=posts()[:2].with_columns(xywh=[person.xywh[0] + 3, posts().xywh[0]]))
    taught = teaching(labels, Labels(person), FRAMES)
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
    sample = Sample.of(video, range(1, 100_001))
    frames = np.array(sample.frames([]))
    assert len(frames) <= MOST
    assert np.histogram(frames, 5, (0, 100_000))[0].all()
    assert np.isin(frames, video.busy).mean() > 0.15  # they are 4% of the footage
    assert {777, 99_999} <= set(sample.frames([777, 99_999]))
    assert len(sample.frames(range(1, 100_001))) < 2 * MOST
