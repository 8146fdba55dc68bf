"""Adapt an object detector to one camera."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from os import PathLike

    from workbench.detectors.base import Detector

__all__ = ["load"]


def load(path: str | PathLike[str] | None = None) -> Detector:
    """The detector in a `.detector` file, or the bundled person detector."""
    # Imported here so that `workbench --help` does not wait for numpy.
    from workbench.detectors.file import load_detector

    return load_detector(path)
