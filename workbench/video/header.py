"""What a video file's first moments say about it."""

from __future__ import annotations

from dataclasses import dataclass

import av
import numpy as np
from av.format import Flags

from workbench.core.errors import WorkbenchError
from workbench.core.images import MAX_PIXELS
from workbench.video.container import Decoder, Demuxer
from workbench.video.times import DEFAULT_FPS, usual_step

_RATE_SAMPLE = 100  # packets
_MAX_PACKETS_TO_A_PICTURE = 10_000


@dataclass(frozen=True)
class StreamTiming:
    """How a video stream tells the time."""

    clock: str | None  # the packets' field that tells the time: "pts", "dts", or None in a bare stream
    tick: float  # seconds
    fps: float
    stated_duration: float  # seconds; 0 if the file does not say

    @classmethod
    def of(cls, demuxer: Demuxer) -> StreamTiming:
        """Reads the first packets. The stated rate counts only where their timestamps bear it out."""
        stream = demuxer.stream
        tick = float(stream.time_base or 0)
        stamps: dict[str, list[int | None]] = {"pts": [], "dts": []}
        while demuxer.next_packet < _RATE_SAMPLE and (packet := demuxer.read()) is not None:
            stamps["pts"].append(packet.pts)
            stamps["dts"].append(packet.dts)
        clock = None
        if tick and not demuxer.has_flag(Flags.no_timestamps):
            fields = ("dts",) if demuxer.container.format.name == "avi" else ("pts", "dts")
            clock = next((name for name in fields if any(s is not None for s in stamps[name])), None)
        rates = [float(rate) for rate in (stream.guessed_rate, stream.average_rate) if rate]
        stamped = np.array(stamps[clock] if clock and None not in stamps[clock] else [], float)
        if not len(stamped) and stream.codec_rate:
            rates.insert(0, float(stream.codec_rate))
        rates = [rate for rate in rates if 0 < rate <= 1000]
        if step := usual_step(stamped) * tick:
            rates = [rate for rate in rates if abs(rate * step - 1) < 0.02] or [1 / step]
        return cls(clock, tick, rates[0] if rates else DEFAULT_FPS, _stated_duration(demuxer, tick))


def _stated_duration(demuxer: Demuxer, tick: float) -> float:
    container, stream = demuxer.container, demuxer.stream
    if container.format.name == "avi":  # FFmpeg shortens its duration to suit a cut file, but not its count
        return stream.frames * tick
    if container.duration_estimation_method != "stream":
        return 0.0
    if stream.duration:
        return stream.duration * tick
    try:
        hours, minutes, seconds = map(float, stream.metadata.get("DURATION", "").split(":"))
        end = 3600 * hours + 60 * minutes + seconds
    except ValueError:
        end = (container.duration or 0) / av.time_base if len(container.streams) == 1 else 0
    return max(end - (stream.start_time or 0) * tick, 0.0) if np.isfinite(end) else 0.0


def first_picture(decoder: Decoder) -> av.VideoFrame:
    """The first picture that decodes."""
    path, codec = decoder.demuxer.path, decoder.codec
    check_size(decoder, codec.width, codec.height)
    while not decoder.finished and decoder.demuxer.next_packet < _MAX_PACKETS_TO_A_PICTURE:
        if pictures := decoder.advance():
            return pictures[0]
    raise WorkbenchError(
        f"{path}: holds no picture that can be decoded: it is damaged, encrypted, or over the limit of "
        f"{MAX_PIXELS // 10**6} megapixels"
    )


def check_size(decoder: Decoder, width: int, height: int) -> None:
    """Refuses a picture that is over the limit."""
    if width * height > MAX_PIXELS:
        raise WorkbenchError(
            f"{decoder.demuxer.path}: {width}×{height} is over the limit of {MAX_PIXELS // 10**6} megapixels"
        )
