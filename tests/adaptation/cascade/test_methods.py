"""The three methods on the bundled detector and the first seconds of the sample clip."""

from dataclasses import replace

import numpy as np
import pytest

import workbench
from workbench.adaptation.evidence import Evidence, TypedCache
from workbench.adaptation.method import NothingToLearn
from workbench.adaptation.methods.papers.cascade import uimil
from workbench.adaptation.methods.papers.cascade.margins import margins
from workbench.adaptation.methods.table import METHODS
from workbench.core.boxes import Boxes
from workbench.core.errors import Cancelled
from workbench.core.files import bundled
from workbench.core.labels import Labels
from workbench.core.pairs import nearest
from workbench.core.progress import SILENT, Progress
from workbench.detectors.file import load_detector, save_detector, to_bytes
from workbench.detectors.run import detect_frames
from workbench.tracking.tracker import track
from workbench.video.open import open_video

NAMES = ["incremental", "milboost", "uimil"]
SEEN, UNSEEN = range(1, 17), range(18, 22)


@pytest.fixture(scope="module")
def clip():
    video = open_video(next(bundled("sample_data").glob("*.mp4")))
    base = workbench.load().with_min_height(60)
    return Evidence(video, (SEEN,), base, detect_frames(base, video, SEEN))


@pytest.fixture(scope="module")
def walkers(clip):
    """One walker, whom the user will not have, and the rest. The clip has no false alarm that lasts."""
    tracked = track(detect_frames(clip.base, clip.video, range(1, UNSEEN.stop)).above(0.5), clip.video.fps)
    unwanted = tracked.track == np.bincount(tracked.track).argmax()
    return tracked[~unwanted], tracked[unwanted]


@pytest.fixture(scope="module")
def judged(clip, walkers):
    return replace(clip, labels=Labels(walkers[0].on([2, 8, 14]), walkers[1].on(SEEN)))


def mean_margin(cascade, video, boxes):
    cells = [
        cascade.cells(cascade.pyramid(video.read(frame).image), here.xywh) for frame, here in boxes.by_frame()
    ]
    return margins(cascade, np.concatenate(cells)).mean()


@pytest.mark.parametrize("name", NAMES)
def test_what_was_rejected_sinks_on_later_frames_and_the_file_agrees(name, judged, walkers, tmp_path):
    adapted = METHODS[name].run(judged, None, SILENT)
    kept, rejected = (
        mean_margin(adapted, judged.video, later) - mean_margin(judged.base, judged.video, later)
        for later in (boxes.on(UNSEEN) for boxes in walkers)
    )
    assert rejected < min(kept, 0) - 0.3
    assert (
        np.mean(
            nearest(walkers[0].on(UNSEEN), detect_frames(adapted, judged.video, UNSEEN).above(0.5))[0] > 0.5
        )
        > 0.7
    )
    assert np.array_equal(adapted.verifier.trees.tests, judged.base.verifier.trees.tests)
    save_detector(adapted, tmp_path / "a.detector")
    image = judged.video.read(20).image
    assert load_detector(tmp_path / "a.detector").detect(image, True) == adapted.detect(image, True)


@pytest.mark.parametrize("name", NAMES[:2])
def test_earlier_runs_leave_no_trace(name, judged):
    METHODS[name].run(
        replace(judged, labels=replace(judged.labels, rejects=judged.labels.rejects[:3])), None, SILENT
    )
    again, afresh = (
        METHODS[name].run(given, None, SILENT)
        for given in (judged, replace(judged, span_cache=TypedCache(), frame_cache=TypedCache()))
    )
    assert to_bytes(again) == to_bytes(afresh)


def test_incremental_raises_a_drawn_miss(clip):
    sign = Boxes.of([(600, 400, 40, 100)], 3)
    adapted = METHODS["incremental"].run(replace(clip, labels=Labels(sign)), None, SILENT)
    assert mean_margin(adapted, clip.video, sign) > mean_margin(clip.base, clip.video, sign) + 0.5


def test_uimil_raises_the_weakest_tracked_boxes_with_no_labels(clip, walkers):
    adapted, weakest = (
        METHODS["uimil"].run(clip, None, SILENT),
        Boxes.join(walkers).on(SEEN).best_first()[-8:],
    )
    assert mean_margin(adapted, clip.video, weakest) > mean_margin(clip.base, clip.video, weakest) + 0.2


def test_with_no_weight_on_the_labels_the_table_stays(judged):
    method = METHODS["incremental"]
    adapted = method.run(judged, method.settings(online_share=0), SILENT)
    np.testing.assert_allclose(adapted.verifier.trees.table, judged.base.verifier.trees.table, atol=1e-7)


def test_chained_updates_go_further_than_restarted_ones(clip):
    method, table = METHODS["uimil"], clip.base.verifier.trees.table
    bags = uimil.collect(clip, method.settings(), SILENT)
    bags = bags[np.arange(len(bags)) % (len(bags) // 40) == 0]
    restarted, chained = (
        uimil.learn(clip, bags, method.settings(bags_per_update=20, chained=chain), SILENT)
        for chain in (False, True)
    )
    assert (
        np.abs(chained.verifier.trees.table - table).sum()
        > np.abs(restarted.verifier.trees.table - table).sum()
    )


@pytest.mark.parametrize("name", NAMES)
def test_with_nothing_to_go_on_it_says_so(name, clip):
    with pytest.raises(NothingToLearn):
        METHODS[name].run(
            replace(clip, base_boxes=Boxes.of(), span_cache=TypedCache(), frame_cache=TypedCache()),
            None,
            SILENT,
        )


@pytest.mark.parametrize("name", NAMES)
def test_it_can_be_cancelled(name, judged):
    progress = Progress(lambda share, text: share > 0.2 and progress.cancel())
    with pytest.raises(Cancelled):
        METHODS[name].run(judged, None, progress)
