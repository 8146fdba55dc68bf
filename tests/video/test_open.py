import socket
import struct
import subprocess
import sys
import wave

import numpy as np
import pytest
from PIL import ExifTags, Image

from tests.support.clips import number_shown, numbered_clip, numbered_image, write_folder
from workbench.core.errors import WorkbenchError
from workbench.video.chain import Chain
from workbench.video.fingerprint import find_moved, fingerprint
from workbench.video.open import open_video

PLAYLISTS = {
    "m3u8": "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{}\n#EXT-X-ENDLIST\n",
    "ffconcat": "ffconcat version 1.0\nfile '{}'\n",
    "mpd": '<MPD profiles="urn:mpeg:dash:profile:isoff-on-demand:2011"><Period><AdaptationSet mimeType='
    '"video/mp4"><Representation id="1"><BaseURL>{}</BaseURL>'
    "</Representation></AdaptationSet></Period></MPD>",
}


def refusal(path):
    with pytest.raises(WorkbenchError) as caught:
        open_video(path)
    assert str(path) in str(caught.value) and "\n" not in str(caught.value)
    return str(caught.value)


@pytest.mark.parametrize("kind", PLAYLISTS)
@pytest.mark.parametrize("disguised", [False, True])
def test_a_playlist_opens_nothing(tmp_path, kind, disguised):
    numbered_clip(tmp_path / "local.ts", 5)
    path = tmp_path / f"list.{'mp4' if disguised else kind}"
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        for target in (f"http://127.0.0.1:{server.getsockname()[1]}/a.ts", "local.ts"):
            path.write_text(PLAYLISTS[kind].format(target))
            refusal(path)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_an_address_is_not_a_file():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        with pytest.raises(WorkbenchError):
            open_video(f"http://127.0.0.1:{server.getsockname()[1]}/a.ts")
        with pytest.raises(BlockingIOError):
            server.accept()


def test_files_that_are_not_footage(tmp_path):
    assert "no such file" in refusal(tmp_path / "a.mp4")
    assert "holds no pictures" in refusal(tmp_path)
    (tmp_path / "a.mp4").touch()
    assert "is empty" in refusal(tmp_path / "a.mp4")
    (tmp_path / "a.txt").write_text("1,1,10,10,20,40,1,-1,-1,-1\n" * 500)
    assert "not a video" in refusal(tmp_path / "a.txt")
    with wave.open(str(tmp_path / "a.wav"), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(8000))
    assert "holds no video" in refusal(tmp_path / "a.wav")
    cut = numbered_clip(tmp_path / "cut.mp4")
    cut.write_bytes(cut.read_bytes()[:5000])
    assert "cut off" in refusal(cut)


def test_huge_pictures_are_refused_from_their_header(tmp_path):
    (tmp_path / "a.y4m").write_bytes(b"YUV4MPEG2 W12000 H12000 F25:1 C420\nFRAME\n" + bytes(1000))
    assert "64 megapixels" in refusal(tmp_path / "a.y4m")
    for side in (9000, 60_000):
        header = struct.pack("<2sI4xIIiiHH24x", b"BM", 54, 54, 40, side, side, 1, 24)
        (tmp_path / "a.bmp").write_bytes(header)
        assert "64 megapixels" in refusal(tmp_path / "a.bmp")


def test_a_folder_is_read_in_natural_order_at_each_pictures_size(tmp_path):
    folder = write_folder(tmp_path / "кадры", [numbered_image(n, (100 + n, 60)) for n in range(1, 13)])
    (folder / "12.png").rename(folder / "12.PNG")
    (folder / "._1.png").write_text("left by macOS")
    (folder / "notes.txt").touch()
    video = open_video(folder)
    assert [(number_shown(f.image), f.image.shape[1]) for f in video.frames()] == [
        (n, 100 + n) for n in range(1, 13)
    ]
    assert (video.size, video.frame_count, video.damage) == ((101, 60), 12, ())
    assert (video.read(3).image == numbered_image(3, (103, 60))).all()
    assert (video.frame_size(3), open_video(folder, aspect=2).frame_size(3)) == ((103, 60), (120, 60))
    assert open_video(folder / "7.png").frame_count == 1


def test_a_bad_picture_keeps_its_number_and_is_reported(tmp_path):
    folder = write_folder(tmp_path, map(numbered_image, (1, 2, 3)))
    (folder / "2.png").write_bytes((folder / "2.png").read_bytes()[:200])
    video = open_video(folder)
    assert [number_shown(frame.image) for frame in video.frames()] == [1, 0, 3]
    assert video.damage == (f"{folder / '2.png'}: is damaged, or is not a picture; frame 2 is black",)


def test_stills_come_upright_and_in_eight_bits(tmp_path):
    tags = Image.Exif()
    tags[ExifTags.Base.Orientation] = 6
    Image.fromarray(np.rot90(numbered_image(9))).save(tmp_path / "1.jpg", exif=tags)
    Image.fromarray(np.full((8, 8), 100 << 8, np.uint16)).save(tmp_path / "2.png")
    turned, deep = open_video(tmp_path).frames()
    assert (turned.image.shape, number_shown(turned.image)) == ((96, 160, 3), 9)
    assert deep.image.shape == (8, 8, 3) and (deep.image == 100).all()


def test_a_chain_numbers_its_recordings_end_to_end(tmp_path):
    parts = [
        numbered_clip(tmp_path / "a.mp4", 12),
        write_folder(tmp_path / "b", map(numbered_image, (13, 14))),
        numbered_clip(tmp_path / "c.ts", 11, first=15, rate=10),
    ]
    chain = Chain([open_video(part) for part in parts])
    assert (chain.frame_count, chain.cuts, chain.locate(12), chain.locate(13)) == (
        25,
        (13, 15),
        (0, 12),
        (1, 1),
    )
    for order in (None, [25, 1, 14, 15, 12]):
        frames = [(frame.number, number_shown(frame.image), frame.time) for frame in chain.frames(order)]
        assert frames == [(n, n, chain.time(n)) for n in order or range(1, 26)]
    assert chain.time(25) == pytest.approx(14 / 25 + 1)
    for number in (0, 26):
        with pytest.raises(WorkbenchError, match="has no frame"):
            chain.read(number)


def test_moved_footage_is_found_and_changed_footage_is_not(tmp_path):
    (tmp_path / "elsewhere").mkdir()
    for path in (
        numbered_clip(tmp_path / "a.mp4"),
        write_folder(tmp_path / "b", map(numbered_image, (1, 2))),
    ):
        known = fingerprint(path)
        renamed = path.rename(path.with_stem("renamed"))
        assert find_moved(path.name, known, [tmp_path / "gone", tmp_path]) == renamed
        moved = renamed.rename(tmp_path / "elsewhere" / path.name)
        assert find_moved(path.name, known, [tmp_path]) == moved
        file = moved / "2.png" if moved.is_dir() else moved
        file.write_bytes(file.read_bytes()[:-1] + b"?")
        assert find_moved(path.name, known, [tmp_path]) is None


def test_long_use_beside_qt_does_not_abort_python():
    """Each conversion takes a reference from None, and each import has Qt look at what is left."""
    script = """
import PySide6.QtCore, av, workbench.video.open
picture, scaler = av.VideoFrame(16, 16, "bgr24"), av.video.reformatter.VideoReformatter()
for _ in range(100_000):
    scaler.reformat(picture, format="gray", threads=1)
    import os
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).stderr == b""
