import numpy as np
import pytest

from workbench.core import pairs
from workbench.core.boxes import Boxes
from workbench.core.overlap import iou


@pytest.mark.parametrize(("count", "other_count"), [(0, 5), (5, 0), (200, 60), (60, 200)])
def test_pairs_agree_with_the_full_table_of_overlaps(count, other_count, monkeypatch):
    monkeypatch.setattr(pairs, "_PAIRS_AT_ONCE", 100)
    random = np.random.default_rng(0)
    boxes, others = (
        Boxes.of(random.uniform(5, 30, (n, 4)), random.integers(1, 9, n)) for n in (count, other_count)
    )
    table = iou(boxes.xywh, others.xywh) * (boxes.frame[:, None] == others.frame)
    best = [row.argmax() if row.max(initial=0) >= 0.3 else -1 for row in table]
    assert pairs.closest(boxes, others, 0.3).tolist() == best
    assert pairs.touches(boxes, others, 0.3).tolist() == [row >= 0 for row in best]
    assert len(pairs.overlapping(boxes, others, 0.3)[0]) == np.count_nonzero(table >= 0.3)
