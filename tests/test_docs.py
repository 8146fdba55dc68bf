"""The examples of the reference pages run, in order, in one folder that starts with a short clip."""

import re
import shlex
from pathlib import Path

import cv2
import pytest

from tests.support.clips import write_clip
from workbench import load
from workbench.adaptation.methods.table import METHODS
from workbench.cli import main
from workbench.core.files import bundled
from workbench.core.labels import Labels
from workbench.detectors.run import detect_frames
from workbench.formats.table import write_labels
from workbench.video.open import open_video

ROOT = Path(__file__).parents[1]
PAGES = sorted([ROOT / "README.md", *(ROOT / "docs").glob("*.md")])
RUN = ("commands", "python", "batch", "video", "label-formats", "contributing")


def examples(page):
    return re.findall(r"^```(\w*)\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


def test_the_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frames = open_video(bundled("sample_data/campus.mp4")).frames(range(1, 31))
    images = [frame.image[130:340, 440:] for frame in frames]
    video = open_video(write_clip(Path("gate.mp4"), images, rate=10))
    cv2.imwrite("still.jpg", images[0])
    write_labels("truth.txt", Labels(detect_frames(load(), video).above(0.8)))
    names = {}
    for language, text in (example for name in RUN for example in examples(ROOT / "docs" / f"{name}.md")):
        if language == "python":
            exec(text, names := {})
        elif language == "toml":
            Path("jobs.toml").write_text(text)
        elif language == "sh":
            for line in text.splitlines():
                assert main(shlex.split(line)[1:]) == 0, line
    monkeypatch.setitem(METHODS, "threshold", names["METHOD"])
    assert main(shlex.split("adapt gate.mp4 -o new.detector --truth truth.txt --method threshold")) == 0
    assert load("new.detector").card.threshold > 0.7


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_and_option_in_the_docs_exists(page, capsys):
    for command, rest in re.findall(
        r"(?:^|`|run\.py )workbench ([a-z]+)([^`\n]*)", page.read_text("utf-8"), re.MULTILINE
    ):
        assert main([command, "--help"]) == 0, command
        offered = capsys.readouterr().out
        assert [option for option in re.findall(r"--[a-z-]+", rest) if option not in offered] == []
