import re
from pathlib import Path

from tests.support.scenes import candidates, truth
from workbench.adaptation.methods.table import METHODS
from workbench.detectors.recorded import RecordedDetector
from workbench.formats.table import write_labels
from workbench.jobs import demo


def test_the_sample_opens_with_its_check_frames_once():
    for _ in range(2):
        with demo.open_demo() as project:
            assert (len(project.marks.labels.checks) >= 15, project.clicks) == (True, 1)


def test_with_no_display_the_demo_corrects_adapts_and_exports(workbench, monkeypatch):
    write_labels("checks.txt", truth().on(range(10, 150, 15)))
    monkeypatch.setattr(demo, "CLIP", Path("yard.mp4").absolute())
    monkeypatch.setattr(demo, "CHECKS", Path("checks.txt").absolute())
    monkeypatch.setattr("workbench.detectors.file.load_detector", lambda: RecordedDetector.of(candidates()))
    monkeypatch.setattr("workbench.adaptation.methods.table.default_method", lambda *_: METHODS["ferns"])
    monkeypatch.setattr("workbench.gui.display.has_display", lambda: False)
    outcome = workbench("demo -o out")
    before, after = map(float, re.findall(r"AP \w+: +([\d.]+)", outcome.out))
    assert after > before
    assert "6 frames labelled in full" in outcome.out
    assert sorted(path.name for path in Path("out").iterdir()) == ["campus.detector", "curves.png"]
