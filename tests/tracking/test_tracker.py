import numpy as np
import pytest

from tests.support.scenes import candidates
from workbench.core.boxes import NONE, Boxes
from workbench.core.errors import Cancelled
from workbench.core.progress import Progress
from workbench.tracking.appearance import describe
from workbench.tracking.judgement import TrackRule, confident_tracks, judge_tracks
from workbench.tracking.linking import APPEARANCE_NORM
from workbench.tracking.tracker import find_tracks, track
from workbench.tracking.tracklets import Tracklets, fill_gaps, mended, smooth
from workbench.video.times import FrameTimes

FPS = 10


def walker(frames, x=0.0, speed=5.0, y=50.0, score=0.9, height=100.0):
    frames = np.array(list(frames))
    xywh = [(x + speed * frame, y, 0.4 * height, height) for frame in frames]
    return Boxes.of(xywh, frames, score)


def ids(tracked):
    return set(tracked.track.tolist())


def test_people_who_cross_keep_their_tracklets():
    right, left = walker(range(1, 41)), walker(range(1, 41), x=205, speed=-5, y=54)
    tracked = track(Boxes.join([right, left]), FPS)
    assert (ids(tracked[:40]), ids(tracked[40:])) == ({1}, {2})


def test_a_gap_is_joined_and_filled_but_not_past_the_limit():
    whole = walker(range(1, 41))
    seen = whole[(whole.frame < 15) | (whole.frame > 22)]
    tracked = track(seen, FPS)
    assert ids(tracked) == {1}
    np.testing.assert_allclose(fill_gaps(tracked).xywh, whole.on(range(15, 23)).xywh, atol=1e-3)
    assert ids(track(seen, FPS, max_gap=0.5)) == {1, 2}


@pytest.mark.parametrize("seed", range(4))
def test_long_footage_tracked_in_parts_gives_the_tracklets_of_the_whole(seed, monkeypatch):
    random = np.random.default_rng(seed)
    boxes = candidates(600, seed=seed)
    boxes = boxes[random.permutation(len(boxes))[: int(0.8 * len(boxes))]]
    whole = track(boxes, FPS, cuts=(333,))
    monkeypatch.setattr("workbench.tracking.tracker._AT_ONCE", 211)
    assert track(boxes, FPS, cuts=(333,)) == whole


def test_no_tracklet_crosses_a_cut():
    assert track(walker(range(1, 21)), FPS, cuts=(11,)).track.tolist() == [1] * 10 + [2] * 10


def test_a_link_with_an_equal_rival_is_not_made():
    twins = Boxes.of([(100, 0, 40, 100), (90, 0, 40, 100), (110, 0, 40, 100)], [1, 2, 2])
    assert len(ids(track(twins, FPS))) == 3


def test_appearance_settles_what_position_cannot():
    image = np.zeros((100, 200, 3), np.uint8)
    image[:, :100], image[:, 100:] = (0, 0, 200), (200, 0, 0)
    red, blue = describe(image, np.array([(20, 0, 40, 100), (140, 0, 40, 100)]))
    assert np.linalg.norm(red) == pytest.approx(APPEARANCE_NORM, rel=0.01)
    twins = Boxes.of([(100, 0, 40, 100), (90, 0, 40, 100), (110, 0, 40, 100)], [1, 2, 2])
    assert track(twins, FPS, appearance=np.array([red, blue, red])).track.tolist() == [1, 2, 1]


def test_weak_duplicates_do_not_break_a_tracklet():
    person, duplicates = walker(range(1, 31)), walker(range(2, 31, 3), x=4, score=0.05)
    tracked = track(Boxes.join([person, duplicates]), FPS)
    assert ids(tracked[:30]) == {1}
    assert 1 not in ids(tracked[30:])


@pytest.mark.parametrize(("fps", "step", "speed"), [(25, 10, 2.5), (2, 1, 30), (10, 1, 22)])
def test_sparse_frames_and_fast_objects_are_tracked(fps, step, speed):
    assert ids(track(walker(range(1, 20 * step, step), speed=speed), fps)) == {1}


@pytest.mark.parametrize("seed", range(5))
def test_any_boxes_get_one_tracklet_each_whatever_their_order_and_score_scale(seed):
    rng = np.random.default_rng(seed)
    boxes = Boxes.of(rng.uniform(30, 90, (400, 4)), rng.integers(1, 40, 400), rng.random(400))
    tracked = track(boxes, FPS)
    assert tracked.with_columns(track=NONE) == boxes
    assert len(np.unique(np.column_stack([tracked.track, tracked.frame]), axis=0)) == len(boxes)
    assert (np.diff(Tracklets.of(tracked).first) >= 0).all()
    order = rng.permutation(400)
    again = track(boxes[order].with_columns(score=64 * boxes.score[order] - 8), FPS)
    assert len(set(zip(tracked.track[order], again.track, strict=True))) == len(ids(tracked)) < 400


def test_no_boxes_give_no_tracklets():
    nothing = track(Boxes.of(), FPS)
    assert (
        len(Tracklets.of(nothing)) == len(fill_gaps(nothing)) == len(confident_tracks(nothing, 0.5, FPS)) == 0
    )


def test_tracking_can_be_cancelled():
    progress = Progress()
    progress.cancel()
    with pytest.raises(Cancelled):
        track(walker(range(1, 9)), FPS, progress=progress)


def test_only_lasting_confident_tracklets_are_trusted_and_not_their_weak_ends():
    person = walker(range(1, 13), score=[0.4] + [0.9] * 4 + [0.4] + [0.9] * 5 + [0.4]).with_columns(track=1)
    brief, weak = (
        walker(range(1, 4)).with_columns(track=2),
        walker(range(1, 13), score=0.4).with_columns(track=3),
    )
    tracked = Boxes.join([person, brief, weak])
    assert confident_tracks(tracked[np.arange(len(tracked)) != 3], 0.5, FPS).frame.tolist() == list(
        range(2, 12)
    )


def test_the_table_describes_each_tracklet():
    moving = walker([5, 3, 4], score=[0.2, 0.4, 0.9], speed=50).with_columns(track=7)
    table = Tracklets.of(Boxes.join([walker([1]), moving, walker([9]).with_columns(track=2)]))
    assert (table.id.tolist(), table.first.tolist(), table.last.tolist()) == ([2, 7], [9, 3], [9, 5])
    assert (table.best_row.tolist(), table.index.tolist()) == ([4, 3], [NONE, 1, 1, 1, 0])
    np.testing.assert_allclose([table.mean_score, table.travel], [[0.9, 0.5], [0, 1]], atol=1e-6)


def test_smoothing_lessens_noise_and_keeps_steady_motion():
    steady = walker([*range(1, 30), *range(34, 60)]).with_columns(track=1)
    np.testing.assert_allclose(smooth(steady, 4).xywh, steady.xywh, atol=1e-3)
    noisy = steady.with_columns(xywh=steady.xywh + np.random.default_rng(0).normal(size=steady.xywh.shape))
    assert np.std(smooth(noisy, 4).xywh - steady.xywh) < 0.6


def test_no_tracklet_changes_class():
    boxes = walker(range(1, 21)).with_columns(class_id=[0] * 10 + [1] * 10)
    tracked = track(Boxes.join([boxes, walker(range(1, 21), x=2).with_columns(class_id=2)]), FPS)
    assert tracked.track.tolist() == [1] * 10 + [3] * 10 + [2] * 20
    assert Tracklets.of(tracked).class_id.tolist() == [0, 2, 1]


def test_a_gap_is_measured_in_seconds_not_frames():
    standing = walker(range(1, 21), speed=0)
    for pause, count in ((0.5, 1), (1.9, 2), (600, 2)):
        seconds = np.arange(20) / FPS + pause * (np.arange(20) >= 10)
        assert len(ids(track(standing, FrameTimes(FPS, seconds=seconds)))) == count


def test_a_walker_is_followed_filled_in_and_smoothed_through_a_change_of_rate():
    seconds = np.concatenate([np.arange(50) / 25, 2 + np.arange(12) / 2])
    times, frames = FrameTimes(25, seconds=seconds), np.arange(1, 63)
    whole = Boxes.of([(60 * second, 50, 40, 100) for second in seconds], frames, 0.9)
    found = find_tracks(whole[~np.isin(frames, (50, 51, 56))], times, 0.5)
    assert ids(found) == {1}
    np.testing.assert_allclose(found.xywh, whole.xywh, atol=0.01)


def test_nothing_is_filled_in_or_smoothed_across_a_cut():
    joined = Boxes.join([walker(range(1, 9)), walker(range(12, 20), x=300)]).with_columns(track=1)
    assert mended(joined, FrameTimes(FPS, cuts=(10,))) == joined
    assert len(mended(joined, FPS)) == 19


def test_each_class_has_its_own_threshold():
    pair = Boxes.join([walker(range(1, 13)), walker(range(1, 13), y=400).with_columns(class_id=1)])
    assert find_tracks(pair, FPS, (0.95, 0.5)).class_id.tolist() == [1] * 12
    judgement = judge_tracks(track(pair, FPS), FPS, TrackRule(moving_score=(0.5, 0.95)))
    assert judgement.real.tolist() == [True, False]


def test_what_stays_put_must_score_higher():
    tracked = track(Boxes.join([walker(range(1, 13)), walker(range(1, 13), y=400, speed=0)]), FPS)
    judgement = judge_tracks(tracked, FPS, TrackRule(min_travel=0.2, moving_score=0.5, still_score=0.95))
    assert (judgement.lasting.tolist(), judgement.real.tolist()) == ([True, True], [True, False])


@pytest.mark.parametrize("fps", [1, 0.1])
def test_sparse_pictures_keep_passers_by_and_what_is_parked_is_one_track(fps):
    passer, parked = walker([3], y=400), walker(range(1, 9), speed=0)
    found = find_tracks(Boxes.join([parked, passer]), fps, 0.5)
    assert Tracklets.of(found).count.tolist() == [8, 1]


def test_a_time_lapse_is_tracked_at_its_own_rate_and_said_to_be_one():
    people = Boxes.join(walker(range(first, first + 8), y=150 * first, speed=70) for first in range(1, 9))
    said = []
    assert len(ids(find_tracks(people, 1, 0.5, notify=said.append))) == 8 and not said
    found = find_tracks(people, 25, 0.5, notify=said.append)
    assert (len(found), len(ids(found))) == (len(people), 8)
    assert "time-lapse" in said[0] and "--fps" in said[0]


def test_fast_traffic_is_tracked_and_is_no_time_lapse():
    # Three sizes a second, and each in view too briefly for a track at the true rate.
    cars = Boxes.join(
        Boxes.of([(9 * step, 60 * car, 40, 30) for step in range(6)], 10 * car + np.arange(6))
        for car in range(1, 9)
    )
    said = []
    assert (len(ids(find_tracks(cars, 14, 0.5, notify=said.append))), said) == (8, [])


def test_flickering_false_alarms_are_no_time_lapse():
    random, said = np.random.default_rng(0), []
    corners = random.uniform(0, 900, (60, 2))
    noise = Boxes.of(np.column_stack([corners, np.full((60, 2), 50)]), random.integers(1, 300, 60))
    assert not len(find_tracks(noise, 25, 0.5, notify=said.append)) and not said
