"""Opening footage of any kind."""

from os import PathLike
from pathlib import Path

from workbench.core.errors import WorkbenchError
from workbench.core.images import image_files, is_image
from workbench.video.base import Video
from workbench.video.file import VideoFile
from workbench.video.folder import ImageFolder

# For file dialogs only: what a file is, is told from its content.
VIDEO_SUFFIXES = (
    *(".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".ts", ".mts", ".m2ts", ".mpg", ".mpeg"),
    *(".wmv", ".asf", ".flv", ".dav", ".h264", ".264", ".h265", ".265", ".hevc", ".mjpeg"),
)
MAX_ASPECT = 10


def open_video(path: str | PathLike[str], aspect: float | None = None, threads: int = 1) -> Video:
    """A video file, a folder of pictures or one picture.

    `aspect` is the width over the height that the picture should have, for a recorder that does not
    say. `threads` is how many threads each pass over the frames decodes with.
    """
    path = Path(path)
    if aspect is not None and not 1 / MAX_ASPECT <= aspect <= MAX_ASPECT:
        raise WorkbenchError(
            f"{path}: an aspect of {aspect:g} is not between 1:{MAX_ASPECT} and {MAX_ASPECT}:1"
        )
    try:
        if path.is_dir():
            return ImageFolder(path, image_files(path), aspect)
        if not path.is_file():
            raise WorkbenchError(f"{path}: {'is not a regular file' if path.exists() else 'no such file'}")
        if not path.stat().st_size:
            raise WorkbenchError(f"{path}: is empty")
    except OSError as error:
        raise WorkbenchError(f"{path}: cannot be read: {error.strerror}") from error
    return ImageFolder(path, [path], aspect) if is_image(path) else VideoFile(path, aspect, threads)
