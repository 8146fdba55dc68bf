"""Hashes of all that stored results depend on, so that none outlives a change of its inputs."""

import hashlib
from bisect import bisect_left
from collections.abc import Sequence
from functools import cache
from importlib import metadata
from itertools import accumulate
from pathlib import Path

import workbench
from workbench.detectors.base import Detector
from workbench.detectors.file import to_bytes
from workbench.detectors.recorded import RecordedDetector
from workbench.project.recordings import Recording

DETECTION_CODE = ("core", "video", "tracking", "detectors")  # the packages that decide a detector's boxes
_LIBRARIES = ("av", "numba", "numpy", "onnxruntime", "opencv-python-headless", "pillow")


def detector_key(detector: Detector) -> str:
    """Equal for detectors that give the same candidates: the operating point and the curve do not count."""
    digest = hashlib.sha256(to_bytes(detector.with_card(threshold=0.0, measured={}, adapted_on={})))
    parts = [detector]
    for part in parts:
        parts.extend(part.inner.values())
        if isinstance(part, RecordedDetector) and (boxes := part.boxes) is not None:
            for column in (boxes.xywh, boxes.frame, boxes.score, boxes.class_id):
                digest.update(column.tobytes())
    return digest.hexdigest()[:32]


@cache
def code_key(packages: tuple[str, ...] = DETECTION_CODE) -> str:
    """From the source of those packages, and the versions of the libraries that decode and compute."""
    digest, root = hashlib.sha256(), Path(workbench.__file__).parent
    for package in packages:
        for path in sorted((root / package).rglob("*.py"), key=Path.as_posix):
            digest.update(path.read_bytes().replace(b"\r\n", b"\n"))
    for library in _LIBRARIES:
        digest.update(repr([each.version for each in metadata.distributions(name=library)][:1]).encode())
    return digest.hexdigest()[:32]


class InputKeys:
    """For each recording, a hash of the code and of the timeline up to its end.

    A frame's boxes depend on no later recording, so adding one keeps the detections that there are.
    """

    def __init__(self, recordings: Sequence[Recording]) -> None:
        digest, self.keys = hashlib.sha256(code_key().encode()), list[str]()
        for recording in recordings:
            digest.update(repr((recording.fingerprint, recording.aspect, recording.fps)).encode())
            self.keys.append(digest.hexdigest()[:16])
        self._last_frames = list(accumulate(recording.frame_count or 0 for recording in recordings[:-1]))

    def up_to(self, frame: int) -> str:
        """The key of the recording that holds that frame."""
        return self.keys[bisect_left(self._last_frames, frame)]
