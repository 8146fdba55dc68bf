from tests.support.scenes import POST, posts, walkers
from workbench.adaptation.questions import questions
from workbench.core.boxes import Boxes
from workbench.core.labels import Labels

PEOPLE = walkers()
PEOPLE = PEOPLE.with_columns(score=[{1: 0.9, 2: 0.95, 3: 0.4}[track] for track in PEOPLE.track])
FLICKER = posts().with_columns(score=0.7, track=10 + posts().frame // 50)
SPECK = Boxes.of([(5, 5, 8, 16)], 9, 0.05, track=20)
TRACKED = Boxes.join([PEOPLE, FLICKER, SPECK])


def test_a_recurring_false_alarm_and_a_likely_miss_come_first():
    asked = questions(TRACKED, Labels(), 0.5, fps=10)
    tracks = asked.boxes.track.tolist()
    assert {min(track, 10) for track in tracks[:2]} == {3, 10}
    assert tracks.index(20) > tracks.index(1)
    assert asked.boxes.track[asked.is_miss].tolist() == [3]
    assert len(set(asked.group[asked.boxes.track // 10 == 1])) == 1
    assert len(set(asked.group)) == 5


def test_what_is_answered_is_not_asked_again_and_its_look_alikes_wait():
    asked = questions(TRACKED, Labels(rejects=FLICKER[60]), 0.5, fps=10)
    assert 11 not in asked.boxes.track
    assert asked.boxes.track[0] == 3
    assert not any(questions(TRACKED, Labels(regions=Boxes.of([POST])), 0.5, 10).boxes.track // 10 == 1)


def test_any_scale_of_score_gives_the_same_order():
    rescaled = TRACKED.with_columns(score=TRACKED.score * 80 - 20)
    assert list(questions(rescaled, Labels(), 20, 10).boxes.track) == list(
        questions(TRACKED, Labels(), 0.5, 10).boxes.track
    )


def test_questions_keep_away_from_check_frames():
    frames = frozenset({2, 149})
    asked = questions(PEOPLE, Labels(PEOPLE.on(frames), complete=frames, checks=frames), 0.5, fps=10)
    assert len(asked) == 3
    assert all(7 < frame < 144 for frame in asked.boxes.frame)
    assert not len(questions(Boxes.of(), Labels(), 0.5, fps=10))
