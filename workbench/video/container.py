"""A video file's packets, counted from its start, and the pictures that they decode to."""

from __future__ import annotations

import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import av
from av.codec.context import ThreadType
from av.container import InputContainer
from av.format import Flags
from av.stream import Disposition
from cachetools import LRUCache, cached

from workbench.core.errors import WorkbenchError
from workbench.core.images import MAX_PIXELS
from workbench.video.immortal import protect_constants

protect_constants()

# Playlists and devices would open whatever they name, and the last row shows any text file as a video.
_REFUSED_FORMATS = {
    *("hls", "dash", "concat", "imf", "sdp", "rtsp", "rtp", "sap", "image2", "vobsub", "lavfi"),
    *("avisynth", "vapoursynth", "webm_dash_manifest"),
    *("tty", "bin", "xbin", "adf", "idf"),
}
_DECODER_OPTIONS = {"max_pixels": str(MAX_PIXELS)}
_OPTIONS = _DECODER_OPTIONS | {
    "protocol_whitelist": "file",
    "format_whitelist": ",".join(av.formats_available - _REFUSED_FORMATS),
}
_MAX_FAILED_READS = 1000  # in a row
_PACKETS_COUNTED = 500
_LEAST_RATE_SHARE = 1 / 8  # of the busiest video stream's pictures; one with fewer holds thumbnails


class Key(NamedTuple):
    """A packet that decoding can start from, and how to find it again."""

    packet: int  # its place among the video's packets, from 0
    stamp: int  # in the stream's time base
    # The last packet up to it that has a position. In a program stream only the first of each chunk does.
    landmark: int
    position: int  # of the landmark, in bytes; -1 if there is none
    size: int  # of the landmark


class Demuxer:
    """Reads one file's packets. For one thread at a time."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._open()

    def _open(self) -> None:
        self.container = _open_container(self.path)
        self.stream = _video_stream(self.container, self.path)
        self.next_packet = 0
        self.read_errors = 0
        self.skipped_bytes = 0  # between the last two packets of video, and in no packet of any stream
        self.read_up_to = 0  # the byte after the last packet of any stream
        self._held: av.Packet | None = None
        self._packets = self._demux()

    def close(self) -> None:
        """Closes the file."""
        self.container.close()

    def has_flag(self, flags: Flags) -> bool:
        """Whether the container's format has any of these flags."""
        return bool(self.container.format.flags & flags.value)

    def read(self) -> av.Packet | None:
        """The video's next packet, or None at the end."""
        packet, self._held = self._held, None
        if packet is None:
            packet = self._next_of_video()
        self.next_packet += packet is not None
        return packet

    def _demux(self) -> Iterator[av.Packet]:
        return self.container.demux()

    def _next_of_video(self) -> av.Packet | None:
        self.skipped_bytes = 0
        for _ in range(_MAX_FAILED_READS):
            try:
                for packet in self._packets:
                    position = packet.pos or 0
                    self.skipped_bytes = max(self.skipped_bytes, position - self.read_up_to)
                    self.read_up_to = max(self.read_up_to, position) + packet.size
                    if packet.size and packet.stream_index == self.stream.index:
                        return packet
                return None
            except av.FFmpegError:
                self.read_errors += 1
                self._packets = self._demux()
        return None

    def go_to(self, keys: Sequence[Key], index: int) -> None:
        """Makes that key the next packet. Seeking is inexact in most formats, so each landing is checked."""
        key = keys[index]
        tries = (keys[max(index - back, 0)] for back in (0, 1, 4))
        if not (key.landmark and any(self._seek(start) and self._find(key) for start in tries)):
            self.close()
            self._open()
        while self.next_packet < key.packet and self.read() is not None:
            pass

    def _seek(self, key: Key) -> bool:
        by_bytes = self.has_flag(Flags.ts_discont | Flags.no_timestamps | Flags.generic_index)
        try:
            if by_bytes and not self.has_flag(Flags.no_byte_seek):
                self.container.seek(max(key.position, 0), unsupported_byte_offset=True)
            else:
                self.container.seek(key.stamp, stream=self.stream)
        except av.FFmpegError:
            return False
        self._packets = self._demux()
        return True

    def _find(self, key: Key) -> bool:
        while (packet := self._next_of_video()) is not None and (packet.pos or 0) <= key.position:
            if (packet.pos, packet.size) == (key.position, key.size):
                self._held, self.next_packet = packet, key.landmark
                return True
        return False


class Decoder:
    """Pictures in display order. Each one's `pts` is the place of the packet that it came from."""

    def __init__(self, path: Path, threads: int = 1) -> None:
        self.demuxer = Demuxer(path)
        self.failed: list[int] = []  # the packets refused since the last `go_to`
        self.finished = False
        self._threads = threads
        self._configure()

    def _configure(self) -> None:
        self.codec = self.demuxer.stream.codec_context
        if not self.codec.is_open:
            self.codec.options = dict(_DECODER_OPTIONS)
            self.codec.thread_count = self._threads
            self.codec.thread_type = ThreadType.AUTO

    def go_to(self, keys: Sequence[Key], index: int) -> None:
        """Starts decoding afresh at that key."""
        if self.codec.is_open or keys[index].packet != self.demuxer.next_packet:
            self.demuxer.go_to(keys, index)
            self._configure()
            if self.codec.is_open:
                self.codec.flush_buffers()
        self.failed, self.finished = [], False

    def advance(self, only_if_referenced: bool = False) -> list[av.VideoFrame]:
        """Decodes one packet, and gives the pictures that are then ready."""
        place = self.demuxer.next_packet
        packet = self.demuxer.read()
        if packet is None:
            self.finished = True
        else:
            packet.pts = packet.dts = place
        self.codec.skip_frame = "NONREF" if only_if_referenced else "DEFAULT"
        try:
            return [picture for picture in self.codec.decode(packet) if picture.pts is not None]
        except av.FFmpegError:
            self.failed.append(place)
            return []


def is_damaged(picture: av.VideoFrame) -> bool:
    """Whether the decoder had to conceal errors in it."""
    return picture.is_corrupt or bool(picture.decode_error_flags)


def _open_container(path: Path) -> InputContainer:
    try:
        # The prefix stops a name such as `http:x.mp4` from being taken for an address.
        container = av.open(f"file:{path}", "r", options=_OPTIONS)
    except (FileNotFoundError, PermissionError) as error:
        raise WorkbenchError(f"{path}: cannot be read: {error.strerror}") from error
    except av.FFmpegError as error:
        cause = "is not a video, or is too damaged to open"
        if path.suffix.lower() in (".mp4", ".mov"):
            cause += " (a recording that was cut off lacks the index that this format keeps at its end)"
        elif path.suffix.lower() in (".m3u", ".m3u8", ".mpd", ".ffconcat", ".sdp"):
            cause = "is a playlist; open the video that it names"
        raise WorkbenchError(f"{path}: {cause}") from error
    container.flags &= ~av.container.Flags.gen_pts.value  # its guesses put H.264's B-frames out of order
    return container


def _video_stream(container: InputContainer, path: Path) -> av.VideoStream:
    """The largest stream of moving pictures. A cover or a thumbnail may be larger still."""
    stills = Disposition.attached_pic | Disposition.timed_thumbnails
    moving = [each for each in container.streams.video if not each.disposition & stills]
    playable = [stream for stream in moving if stream.codec_context is not None]
    if not playable:
        container.close()
        raise WorkbenchError(f"{path}: {'has no codec that FFmpeg knows' if moving else 'holds no video'}")
    if len(playable) > 1:
        counts = _picture_counts(path, path.stat().st_mtime_ns)
        enough = max(_LEAST_RATE_SHARE * max(counts[stream.index] for stream in playable), 2)
        playable = [stream for stream in playable if counts[stream.index] >= enough] or playable
    return max(playable, key=lambda stream: stream.codec_context.width * stream.codec_context.height)


@cached(LRUCache(64), lock=threading.Lock())
def _picture_counts(path: Path, modified: int) -> Counter[int]:
    """How many pictures each video stream has, or has at the start. A stream of thumbnails has few."""
    with _open_container(path) as container:
        counts = Counter({stream.index: stream.frames for stream in container.streams.video})
        if container.format.name == "avi" or not all(counts.values()):  # AVI counts empty chunks too
            counts.clear()
            with suppress(av.FFmpegError):
                for packet in islice(container.demux(*container.streams.video), _PACKETS_COUNTED):
                    counts[packet.stream_index] += packet.size > 0
    return counts
