from fractions import Fraction

import numpy as np
import pytest

from tests.support.clips import numbered_clip, numbered_image, write_clip
from tests.video.footage import assert_frames
from workbench.core.errors import WorkbenchError
from workbench.video.open import open_video

COLOURS = np.array([[20, 20, 20], [235, 235, 235], [40, 40, 220], [40, 200, 40], [220, 60, 30]], np.uint8)
BARS = np.tile(COLOURS.repeat(32, axis=0), (96, 1, 1))


@pytest.mark.parametrize("colorspace", [1, 6], ids=["BT.709", "BT.601"])
@pytest.mark.parametrize("color_range", [1, 2], ids=["limited", "full"])
@pytest.mark.parametrize("pix_fmt", ["yuv420p", "yuv420p10le"])
def test_colours_follow_the_files_tags(tmp_path, colorspace, color_range, pix_fmt):
    def tag(stream):
        stream.codec_context.colorspace, stream.codec_context.color_range = colorspace, color_range

    path = write_clip(tmp_path / "a.mp4", [BARS] * 2, prepare=tag, pix_fmt=pix_fmt)
    assert np.abs(open_video(path).read(2).image[48, 16::32].astype(int) - COLOURS).max() <= 4


@pytest.mark.parametrize(
    ("codec", "pix_fmt", "size"),
    [
        ("ffv1", "gray", (160, 96)),
        ("libx265", "yuv420p10le", (160, 96)),
        ("libx264", "yuv422p", (162, 97)),
        ("libx264", "yuv444p", (161, 97)),
        ("ffv1", "yuv420p", (161, 97)),
        ("ffv1", "gray16le", (161, 97)),
        ("rawvideo", "bgr24", (161, 97)),
    ],
)
def test_any_pixel_format_and_size_gives_plain_bgr(tmp_path, codec, pix_fmt, size):
    name = "a.avi" if codec == "rawvideo" else "a.mkv"
    image = (
        assert_frames(numbered_clip(tmp_path / name, 12, size, codec=codec, pix_fmt=pix_fmt), range(1, 13))
        .read(3)
        .image
    )
    assert (image.shape, image.dtype) == ((size[1], size[0], 3), np.uint8)
    assert image.flags.c_contiguous and image.flags.writeable
    assert np.abs(image[:40].astype(int) - numbered_image(3, size)[:40]).mean() < 4


@pytest.mark.parametrize("quarter_turns", range(4))
@pytest.mark.parametrize("mirrored", [False, True])
def test_pictures_come_upright(tmp_path, quarter_turns, mirrored):
    stored = numbered_image(37)
    path = write_clip(
        tmp_path / "a.mp4",
        [stored] * 2,
        prepare=lambda s: s.set_display_rotation(90 * quarter_turns, hflip=mirrored),
    )
    upright = np.rot90(stored, quarter_turns)[:, :: -1 if mirrored else 1]
    video = open_video(path)
    assert video.size == upright.shape[1::-1]
    assert np.abs(video.read(2).image.astype(int) - upright).mean() < 8


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_pixels_are_made_square(tmp_path, name):
    def widen(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)

    video = assert_frames(numbered_clip(tmp_path / name, 12, size=(80, 96), prepare=widen), range(1, 13))
    assert (video.size, video.read(1).image.shape) == ((160, 96), (96, 160, 3))


def test_the_aspect_setting_widens_a_picture_with_no_flag(tmp_path):
    path = numbered_clip(tmp_path / "a.mp4", 12, size=(96, 108))
    assert assert_frames(path, range(1, 13), aspect=16 / 9).size == (192, 108)
    for aspect in (0, -1, 1000, float("nan")):
        with pytest.raises(WorkbenchError, match="aspect"):
            open_video(path, aspect)


@pytest.mark.parametrize(
    ("codec", "options"),
    [("libx264", {"x264-params": "tff=1:keyint=10"}), ("mpeg2video", {"flags": "+ildct+ilme"})],
)
def test_interlaced_pictures_count_once_and_lose_their_combs(tmp_path, codec, options):
    images = [numbered_image(number) for number in range(1, 26)]
    for image in images:
        image[60::2, :40], image[61::2, :40] = 40, 210
    video = assert_frames(write_clip(tmp_path / "a.ts", images, codec=codec, options=options), range(1, 26))
    assert video.fps == 25
    assert np.ptp(video.read(5).image[66:90, 8:32]) < 30
