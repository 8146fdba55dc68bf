import numpy as np
import pytest

from workbench.detectors.net.network import _cells
from workbench.training.net.loss import Targets, loss_gradient

OBJECTS = np.array([[10, 8, 14, 40, 0], [36, 30, 24, 16, 1]], np.float32)


def targets(objects=OBJECTS, known=1, misplaced=None):
    return Targets(objects, np.full((16, 16, 2), known, np.uint8), (64, 64), misplaced)


def gradient(head, *given, **named):
    out = np.empty_like(head)
    return loss_gradient(head, targets(*given, **named), out), out


def test_the_gradient_of_the_scores_is_the_slope_of_the_loss():
    rng = np.random.default_rng(0)
    head = rng.normal(0, 0.5, (8, 8, 32)).astype(np.float32)
    step = np.zeros_like(head)
    step[..., 16:24] = 1e-3 * rng.standard_normal((8, 8, 8))
    slope = (gradient(head + step)[0] - gradient(head - step)[0]) / 2
    assert slope == pytest.approx((gradient(head)[1] * step).sum(), rel=0.01)


def test_descending_it_gives_cells_that_decode_to_the_objects():
    head = np.zeros((8, 8, 32), np.float32)
    rates = np.where(np.arange(32) < 16, 0.03, 3.0).astype(np.float32)
    for _ in range(400):
        head -= rates * gradient(head)[1]
    cells = _cells(head[..., :24].copy(), 64, 64, 1.0, 4, 32.0, 4)
    assert set(cells[:, 5]) == {0, 1}
    assert np.abs(cells[:, :4] - OBJECTS[cells[:, 5].astype(int), :4]).max() < 0.5


def test_unknown_cells_are_left_alone_unless_they_predict_a_wrong_box():
    head, nothing = np.zeros((8, 8, 32), np.float32), OBJECTS[:0]
    assert not gradient(head, nothing, known=0)[1].any()
    out = gradient(head, nothing, known=0, misplaced=np.array([[2.0, 6.0, 32.0, 32.0]]))[1]
    assert out[2, 2, 16 + 2] > 0  # the cell at (18, 22), whose box is 32 a side
    assert not out[5:].any() and not out[:, 5:].any()
