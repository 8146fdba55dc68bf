import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pycocotools import mask

from workbench.core.boxes import Boxes
from workbench.core.errors import Cancelled, WorkbenchError
from workbench.core.files import replacing
from workbench.core.overlap import iou
from workbench.core.pairs import nearest
from workbench.core.progress import Progress
from workbench.core.suppress import suppress
from workbench.core.threads import thread_map

seeded = settings(max_examples=25, derandomize=True, deadline=None)


def scattered(seed, count):
    random = np.random.default_rng(seed)
    xywh = np.column_stack([random.uniform(0, 60, (count, 2)), random.uniform(5, 40, (count, 2))])
    return Boxes.of(xywh, random.integers(1, 4, count), random.random(count))


def test_iou_agrees_with_pycocotools():
    first, second = scattered(0, 30).xywh, scattered(1, 20).xywh
    assert iou(first, second) == pytest.approx(mask.iou(first.astype(float), second.astype(float), [0] * 20))


@seeded
@given(st.integers(0, 999), st.integers(0, 40), st.floats(0.1, 0.9))
def test_suppression_is_greedy(seed, count, limit):
    boxes, kept = scattered(seed, count), []
    for row in np.argsort(-boxes.score):
        if iou(boxes.xywh[[row]], boxes.xywh[kept]).max(initial=0) <= limit:
            kept.append(row)
    assert suppress(boxes.xywh, boxes.score, limit).tolist() == kept


@seeded
@given(st.integers(0, 999), st.integers(0, 20), st.integers(0, 20))
def test_nearest_looks_only_on_the_same_frame(seed, count, other_count):
    boxes, others = scattered(seed, count), scattered(seed + 1, other_count)
    plain = iou(boxes.xywh, others.xywh) * (boxes.frame[:, None] == others.frame)
    assert nearest(boxes, others)[0] == pytest.approx(plain.max(axis=1, initial=0))


@seeded
@given(st.integers(0, 999), st.integers(0, 20))
def test_frames_join_up_again(seed, count):
    boxes = scattered(seed, count)
    assert Boxes.join(part for _, part in boxes.by_frame()).best_first() == boxes.best_first()


def test_a_failed_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "kept.txt"
    path.write_text("old")
    with pytest.raises(WorkbenchError, match="No space"), replacing(path) as draft:
        draft.write_text("half")
        raise OSError(28, "No space left on device")
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("kept.txt", "old")]


def test_parts_of_progress_nest_and_share_cancellation():
    heard = []
    whole = Progress(lambda share, text: heard.append((share, text)))
    part = whole.part(0.5, 1, "Second").part(0, 0.5)
    part.report(0.5)
    assert heard == [(0.625, "Second")]
    whole.cancel()
    with pytest.raises(Cancelled):
        part.report(1)


def test_threads_keep_the_order_and_read_little_ahead():
    numbers = iter(range(1000))
    squares = thread_map(lambda number: number**2, numbers, 3)
    assert [next(squares) for _ in range(4)] == [0, 1, 4, 9]
    assert next(numbers) < 20
