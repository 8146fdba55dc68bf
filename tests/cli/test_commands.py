import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.clips import write_folder
from tests.support.scenes import Yard, candidates, posts, truth, walkers
from workbench import load
from workbench.core.boxes import Boxes
from workbench.core.files import bundled
from workbench.exports.training_set import export_training_set
from workbench.formats.table import read_detections, read_truth, write_labels
from workbench.project import edits
from workbench.project.adapt import Adapter
from workbench.project.source import Source
from workbench.project.store import Project
from workbench.training.cascade.train import Recipe
from workbench.video.open import open_video

YARD = "yard.mp4 --detections boxes.txt"


def test_help_imports_nothing_heavy():
    script = "import sys; from workbench.cli import main; main(['--help']); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert "evaluate" in loaded
    assert not {"numpy", "PySide6", "pydantic", "rich"} & set(loaded.split())


def test_adapt_lists_the_methods_of_the_table(workbench):
    assert "boosted-mil-ferns" in workbench("adapt --help").out


def test_detect_writes_what_python_finds_and_shows_the_least_height(workbench):
    clip = bundled("sample_data/campus.mp4")
    Path("campus.mp4").write_bytes(clip.read_bytes())
    outcome = workbench("detect campus.mp4 -o out.txt --frames 3-4 --threads 1")
    found = Boxes.join(load().start().step(*frame) for frame in open_video(clip).frames([3, 4]))
    assert len(found)
    assert read_detections("out.txt") == found
    assert (outcome.out, "48 pixels tall" in outcome.err) == ("", True)


def test_all_keeps_the_weak_candidates(workbench):
    workbench(f"detect {YARD} -o some.txt")
    workbench(f"detect {YARD} -o all.txt --all")
    assert len(read_detections("all.txt")) == len(candidates())
    assert len(read_detections("some.txt")) == len(candidates().above(0.5))


def test_track_follows_the_walkers_and_the_post(workbench):
    workbench(f"track {YARD} -o tracks.txt --frames 1-40")
    assert [len(boxes) for _, boxes in read_detections("tracks.txt").by_track()] == [40] * 4


def test_adapting_raises_ap_on_later_frames(workbench):
    adapted = workbench(
        f"adapt {YARD} -o a.detector --frames 1-100 --method ferns --labels labels.txt --rejects rejects.txt"
    )
    assert (adapted.code, "(adapted)" in adapted.out) == (0, True)
    workbench(f"detect {YARD} --detector a.detector -o after.txt --all")
    before, after = (
        json.loads(workbench(f"evaluate {name}.txt truth.txt --frames 101-150 --json --plot curve.png").out)
        for name in ("boxes", "after")
    )
    assert after["ap"] > before["ap"] + 0.05
    assert Path("curve.png").read_bytes().startswith(b"\x89PNG")
    assert "footage yard.mp4" in workbench("info a.detector").out
    assert workbench("export a.detector a.onnx").code == 0
    assert "--detections" in workbench("detect yard.mp4 --detector a.detector -o after.txt").err


def test_a_kept_base_is_written_and_is_no_error(workbench):
    outcome = workbench(f"adapt {YARD} -o a.detector --frames 1-3")
    assert (outcome.code, "Kept the base detector" in outcome.err) == (0, True)
    assert load("a.detector").card.method is None


def test_sparse_truth_scores_only_its_own_frames(workbench):
    write_labels("sparse.txt", truth().on([10, 60, 110]))
    write_labels("dense.txt", truth().on(range(1, 21)))
    assert json.loads(workbench("evaluate boxes.txt sparse.txt --frames 1-100 --json").out)["frames"] == 2
    assert json.loads(workbench("evaluate boxes.txt dense.txt --frames 1-30 --json").out)["frames"] == 30
    assert "says nothing of 130 frames" in workbench("evaluate boxes.txt dense.txt").err


def test_results_may_be_kept_in_a_folder_of_pictures_but_not_replace_one(workbench):
    write_folder(Path("stills"), [frame.image for frame in Yard().frames([1, 2])])
    for _ in range(2):
        assert workbench("detect stills --detections boxes.txt -o stills/out.txt").code == 0
    picture = next(Path("stills").glob("*.png"))
    assert "part of the input" in workbench(f"detect stills --detections boxes.txt -o {picture}").err


def test_train_learns_from_a_folder_of_labelled_stills(workbench, monkeypatch):
    monkeypatch.setattr(Recipe, "suiting", lambda stills: Recipe(30, (8,), (16,)))
    export_training_set(Path("set"), Yard(), truth().on(range(1, 150, 6)), "coco", "walker")
    outcome = workbench("train set -o walker.detector --plot curve.png")
    assert float(outcome.out.split("Validation AP:")[1].split()[0]) > 0.8
    assert load("walker.detector").card.classes[0] == "walker"


def test_convert_and_info(workbench):
    assert workbench("convert truth.txt truth.xml --video yard.mp4").code == 0
    assert len(read_truth("truth.xml").objects) == 450
    assert "CVAT" in workbench("info truth.xml").out
    assert "240×160" in workbench("info yard.mp4").out


@pytest.fixture
def saved(workbench):
    with Project.open("yard.mp4") as project:
        project.change_settings(source=Source(detections=Path("boxes.txt")), method="ferns")
        project.do(edits.import_labels, truth().on([30, 130]), "checks", as_checks=True)
        project.do(
            edits.judge, posts()[4].with_columns(track=1), edits.Kind.REJECT, posts().with_columns(track=1)
        )
        project.do(edits.complete, 70, walkers())
        adaptation = Adapter(project.open_video(), project.detector(None)).adapt_project(project)
        project.change_settings(
            run=project.runs.add(adaptation, project.clicks).id, thresholds={"person": 0.25}
        )
        project.save_as("yard.workbench")
    return Path("yard.workbench")


def test_a_project_is_adapted_and_exported_without_being_changed(workbench, saved):
    before = saved.read_bytes()
    assert "random check frames" in workbench("adapt yard.workbench -o again.detector").out
    for name in ("a.detector", "out.txt", "out.json", "events.csv", "clip.mp4", "report.html", "set"):
        assert workbench(f"export yard.workbench {name}").code == 0, name
    assert load("a.detector").card.threshold == 0.25
    assert read_truth("out.txt").complete == {30, 70, 130}
    assert open_video("clip.mp4").frame_count == 150
    assert len(list(Path("set").rglob("*.jpg"))) >= 3
    assert "Adapted with ferns" in workbench("info yard.workbench").out
    for name in ("yard.mp4", "boxes.txt"):
        assert "is an input" in workbench(f"export yard.workbench {name}").err
    assert saved.read_bytes() == before
    Path("yard.mp4").unlink()
    assert workbench("export yard.workbench rescued.txt").code == 0


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("detect none.mp4 -o out.txt", "none.mp4: no such file"),
        ("detect yard.mp4 -o yard.mp4", "yard.mp4: is an input"),
        (f"track {YARD} -o ./boxes.txt", "boxes.txt: is an input"),
        ("evaluate boxes.txt truth.txt --plot truth.txt", "truth.txt: is an input"),
        ("convert truth.txt truth.txt", "truth.txt: is an input"),
        ("detect yard.mp4 -o .", "is a folder"),
        ("detect yard.mp4 -o boxes.txt/out.txt", "cannot be written"),
        ("detect yard.mp4 -o out.txt --frames 0-5", "counting from 1"),
        ("detect yard.mp4 -o out.txt --frames 9-900", "has no frame 900"),
        ("detect yard.mp4 -o out.txt --min-height nan", "--min-height"),
        ("detect yard.mp4 -o out.txt --threads 0", "--threads"),
        ("detect yard.mp4 -o out.txt --class dog", "has no class 'dog'"),
        ("detect yard.mp4 -o out.txt --layout yolox", "is not one"),
        ("detect yard.mp4 -o out.txt --detector truth.txt", "truth.txt: is not a .detector"),
        ("detect yard.mp4", "--output"),
        (f"adapt {YARD} -o a.detector --method magic", "there is no method 'magic'"),
        (f"adapt {YARD} -o a.detector --method milboost", "the methods that fit"),
        (f"adapt {YARD} -o a.detector --labels none.txt", "none.txt"),
        (f"adapt {YARD} -o a.txt", "must end in .detector"),
        ("evaluate boxes.txt truth.txt --frames 500-600", "truth.txt: has no object"),
        ("export yard.mp4 out.txt", "yard.mp4: export takes"),
        ("info none.workbench", "none.workbench: no such file"),
        ("info \x1b[2Jname.detector", "\\x1b[2Jname.detector: no such file"),
        ("train none -o a.detector", "none"),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(workbench, line, message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    outcome = workbench(line)
    assert (outcome.code != 0, outcome.out, outcome.err.count("\n")) == (True, "", 1)
    assert message in outcome.err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
