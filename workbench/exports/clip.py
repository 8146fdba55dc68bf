"""The footage as an MP4, with detections, their trails and the user's verdicts drawn on it."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.codec.context import ThreadType
from av.video.reformatter import Colorspace, VideoReformatter

from workbench.core.boxes import Boxes
from workbench.core.errors import WorkbenchError
from workbench.core.files import replacing
from workbench.core.labels import Labels
from workbench.core.progress import SILENT, Progress
from workbench.core.words import clock
from workbench.exports.drawing import INK, Overlay
from workbench.video.base import Frame, Video
from workbench.video.picture import resized

_TRAIL_SECONDS = 2.0
_TICK = Fraction(1, 90_000)
_BT709 = 1  # as a tag, for the matrix, the primaries and the transfer alike


def export_clip(
    path: Path,
    video: Video,
    boxes: Boxes,
    labels: Labels | None = None,
    numbers: Sequence[int] | None = None,
    progress: Progress = SILENT,
    classes: Sequence[str] = (),
) -> None:
    """H.264 that any player opens, with the footage's own frame times. `numbers` must rise."""
    numbers = video.numbers if numbers is None else numbers
    if not len(numbers):
        raise WorkbenchError(f"{path}: there are no frames to write")
    size = video.size[0] + video.size[0] % 2, video.size[1] + video.size[1] % 2  # 4:2:0 needs even sides
    drawn = _with_overlays(video.frames(progress.over(numbers)), boxes, labels or Labels(), video, classes)
    start, last, reformatter = video.time(numbers[0]), -1, VideoReformatter()
    with replacing(path) as draft, av.open(f"file:{draft}", "w", "mp4", {"movflags": "faststart"}) as output:
        rate = Fraction(video.fps).limit_denominator(1001)
        stream = output.add_stream("libx264", rate, {"preset": "superfast", "crf": "24"})
        codec = stream.codec_context
        (codec.width, codec.height), codec.pix_fmt, codec.time_base = size, "yuv420p", _TICK
        codec.colorspace = codec.color_primaries = codec.color_trc = _BT709
        codec.thread_type = ThreadType.AUTO  # whole frames at once, so that encoding goes on beside drawing
        try:
            for image, _, time in drawn:
                picture = av.VideoFrame.from_numpy_buffer(_padded(image, size), "bgr24")
                picture = reformatter.reformat(
                    picture, format="yuv420p", dst_colorspace=Colorspace.ITU709, threads=1
                )
                last = max(round((time - start) / _TICK), last + 1)
                picture.pts, picture.time_base = last, _TICK
                output.mux(stream.encode(picture))
            output.mux(stream.encode())
        except av.FFmpegError as error:
            raise WorkbenchError(f"{path}: cannot be written: {error.strerror}") from error


def _with_overlays(
    frames: Iterator[Frame], boxes: Boxes, labels: Labels, video: Video, classes: Sequence[str]
) -> Iterator[Frame]:
    boxes, objects, rejects = (
        each[np.argsort(each.frame, kind="stable")] for each in (boxes, labels.objects, labels.rejects)
    )
    for frame in frames:
        overlay, number = Overlay(frame.image), frame.number
        for _, path in boxes.between(number - round(_TRAIL_SECONDS * video.fps), number).by_track():
            if path.frame[-1] == number:
                overlay.trail(path)
        overlay.detections(boxes.between(number, number), classes)
        overlay.rejected(rejects.between(number, number))
        overlay.confirmed(objects.between(number, number))
        taken = video.wall_clock(number)
        when = f"{taken:%Y-%m-%d %H:%M:%S}" if taken else clock(frame.time, exact=True)
        overlay.caption(f"frame {number}  {when}", [0, len(frame.image)], INK)
        yield frame


def _padded(image: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Shrunk only if it does not fit, as a folder's larger pictures do not."""
    height, width = image.shape[:2]
    if (width, height) == size:
        return image
    scale = min(size[0] / width, size[1] / height, 1)
    image = resized(image, (max(round(width * scale), 1), max(round(height * scale), 1)))
    return np.pad(image, ((0, size[1] - image.shape[0]), (0, size[0] - image.shape[1]), (0, 0)))
