import numpy as np
import pytest

from workbench.video.change import changed, changed_from, changed_rows


def noise(random, planes=3):
    return random.integers(40, 200, (24, 32, planes), np.uint8)


def test_an_object_shows_through_a_change_of_light():
    scene = noise(np.random.default_rng(0))
    dusk = (0.6 * scene + 10).astype(np.uint8)
    dusk[5:12, 8:12] = 255
    assert (changed_from(dusk, [scene], 20)[0] == (dusk[..., 0] == 255)).all()


@pytest.mark.parametrize("seed", range(3))
def test_the_kernels_match_plain_array_code(seed):
    random = np.random.default_rng(seed)
    picture, reference = noise(random), noise(random, 4)
    light = random.uniform((0.5, -9), (1.5, 9), (3, 2)).astype(np.float32)
    relit = np.minimum(light[:, 0] * reference[..., :3] + light[:, 1], 255)
    plain = abs(picture - relit).max(axis=2) > min(light[1, 0], 1) * (0.25 * reference[..., 3] + 30)
    assert (changed(picture, reference, light, np.float32(0.25), np.float32(30)) == plain).all()

    was, limits = noise(random), random.integers(20, 90, (6, 8), np.uint8)
    difference = picture[::4].astype(int) - was[::4]
    plain = abs(difference[:, ::4] + difference[:, 1::4]).max(axis=2) > 2 * limits.astype(int)
    flags, count = changed_rows(picture.reshape(24, -1), was[::4].reshape(6, -1), limits, limits.min(), 4)
    assert (flags == plain).all() and count == plain.sum()
