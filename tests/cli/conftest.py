import shutil
from typing import NamedTuple

import pytest

from tests.support.clips import write_clip
from tests.support.scenes import Yard, candidates, posts, truth, walkers
from workbench.cli import main
from workbench.formats.table import write_detections, write_labels


class Outcome(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture(scope="session")
def yard_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("yard")
    write_clip(folder / "yard.mp4", (frame.image for frame in Yard().frames()), rate=10)
    write_detections(folder / "boxes.txt", candidates())
    write_detections(folder / "labels.txt", walkers()[::45])
    write_detections(folder / "rejects.txt", posts()[::15])
    write_labels(folder / "truth.txt", truth())
    return folder


@pytest.fixture
def workbench(yard_files, tmp_path, monkeypatch, capsys):
    """Runs a command line in a folder that holds the yard's video, boxes and labels."""
    shutil.copytree(yard_files, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return lambda line: Outcome(main(line.split()), *capsys.readouterr())
