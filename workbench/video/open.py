"""Opening footage of any kind."""

from datetime import datetime
from os import PathLike
from pathlib import Path

from workbench.core.errors import WorkbenchError
from workbench.core.images import image_files, is_image
from workbench.core.progress import SILENT, Progress
from workbench.video.base import Video
from workbench.video.camera import camera_difference
from workbench.video.chain import Chain
from workbench.video.file import VideoFile
from workbench.video.folder import ImageFolder
from workbench.video.listing import Listing, contents, ordered_recordings
from workbench.video.snapshots import Snapshots

MAX_ASPECT = 10
MIN_FPS, MAX_FPS = 1e-6, 10_000


def open_video(
    path: str | PathLike[str],
    aspect: float | None = None,
    threads: int = 1,
    *,
    fps: float | None = None,
    start: datetime | None = None,
    all_pictures: bool = False,
    progress: Progress = SILENT,
) -> Video:
    """A video file, one picture, a folder of pictures, or a folder of recordings as one timeline.

    `aspect` is the width over the height that the picture should have, for a recorder that does not
    say. `threads` is how many threads each pass over the frames decodes with. `fps` is the rate at which
    the frames were taken, for pictures with no times or a time-lapse. `start` is the wall-clock time of
    the first recording's first frame. With `all_pictures`, a folder's frames are all of its pictures in
    name order, whatever else their names say: projects of format 1 number them so.
    """
    path = Path(path)
    if aspect is not None and not 1 / MAX_ASPECT <= aspect <= MAX_ASPECT:
        raise WorkbenchError(
            f"{path}: an aspect of {aspect:g} is not between 1:{MAX_ASPECT} and {MAX_ASPECT}:1"
        )
    if fps is not None and not MIN_FPS <= fps <= MAX_FPS:
        raise WorkbenchError(f"{path}: {fps:g} frames a second is not between {MIN_FPS:f} and {MAX_FPS:,}")

    def open_one(path: Path) -> Video:
        if not path.is_dir():
            if is_image(path):
                return ImageFolder(path, Snapshots.of([path], fps), aspect)
            return VideoFile(path, aspect, threads, fps)
        files, _, notes = (image_files(path), [], []) if all_pictures else contents(path)
        if not files:
            raise WorkbenchError(f"{path}: holds no pictures")
        return ImageFolder(path, Snapshots.of(files, fps, keep_order=all_pictures), aspect, notes)

    paths, notes = Listing([path], []) if all_pictures and path.is_dir() else recordings_in(path)
    videos: list[Video] = []
    for each in progress.over(paths):
        try:
            video = open_one(each)
            if each != paths[-1]:
                video.index(progress.part(len(videos) / len(paths), (len(videos) + 1) / len(paths)))
        except WorkbenchError as error:
            if not videos and each == paths[-1]:
                raise
            notes.append(f"{error}; it is passed over")
            continue
        if difference := camera_difference(video, videos):
            notes.append(difference)
        videos.append(video)
    videos[0].start = start or videos[0].start
    return videos[0] if paths == [path] and not notes else Chain(videos, path, notes)


def recordings_in(path: Path) -> Listing:
    """The recordings of a folder in timeline order, or else the path itself."""
    try:
        if path.is_dir():
            if not (listing := ordered_recordings(path)).paths:
                raise WorkbenchError(f"{path}: holds no pictures and no videos")
            return listing
        if not path.is_file():
            raise WorkbenchError(f"{path}: {'is not a regular file' if path.exists() else 'no such file'}")
        if not path.stat().st_size:
            raise WorkbenchError(f"{path}: is empty")
    except OSError as error:
        raise WorkbenchError(f"{path}: cannot be read: {error.strerror}") from error
    return Listing([path], [])
