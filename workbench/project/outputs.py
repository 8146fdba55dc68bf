"""Checks on where a result is to go, made before the work starts."""

import os
from collections.abc import Iterable
from pathlib import Path

from workbench.core.errors import WorkbenchError
from workbench.core.images import IMAGE_SUFFIXES, image_files


def refuse_inputs(output: Path, inputs: Iterable[Path | None]) -> None:
    """No result takes the place of an input, under any of its names, or of a file in an input folder."""
    if not output.exists():
        return
    for source in inputs:
        if source is None or not source.exists():
            continue
        if output.samefile(source):
            raise WorkbenchError(f"{output}: is an input, and would be overwritten; choose another name")
        if source.is_dir() and source.resolve() in output.resolve().parents and _is_read_with(source, output):
            raise WorkbenchError(f"{output}: is part of the input {source}; choose another name")


def check_output(output: Path, inputs: Iterable[Path | None]) -> None:
    """Fails now if writing the file would fail after minutes of work, or would destroy an input."""
    refuse_inputs(output, inputs)
    if output.is_dir():
        raise WorkbenchError(f"{output}: is a folder; give the name of a file")
    folder = next(parent for parent in output.absolute().parents if parent.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise WorkbenchError(f"{output}: cannot be written: {folder} is not a folder that you may write to")


def _is_read_with(folder: Path, file: Path) -> bool:
    """A folder of pictures is read for its pictures alone, so results may be kept in it."""
    if file.suffix.lower() in IMAGE_SUFFIXES:
        return True
    return file.suffix.lower() != ".detector" and not image_files(folder)
