import csv
import json
import re
from html.parser import HTMLParser

import numpy as np
import pytest
import yaml
from pycocotools.coco import COCO

from tests.support.clips import number_shown, numbered_clip, numbered_image, write_clip, write_folder
from workbench.core.boxes import Boxes
from workbench.core.errors import Cancelled, WorkbenchError
from workbench.core.images import read_image
from workbench.core.labels import Labels
from workbench.core.progress import Progress
from workbench.evaluation.curve import Curve
from workbench.evaluation.matching import match
from workbench.exports.clip import export_clip
from workbench.exports.drawing import SKY
from workbench.exports.events import export_events
from workbench.exports.report import Report, export_report
from workbench.exports.training_set import GREY, export_training_set
from workbench.formats.annotations import Footage
from workbench.formats.stills import read_stills
from workbench.formats.table import read_truth
from workbench.video.chain import Chain
from workbench.video.open import open_video

LEFT, MIDDLE, RIGHT = [8, 8, 24, 32], [64, 8, 24, 32], [120, 8, 24, 32]
LABELS = Labels(
    objects=Boxes.of([LEFT, LEFT], [3, 7]),
    rejects=Boxes.of([RIGHT, RIGHT], [3, 9]),
    ignored=Boxes.of([MIDDLE], 3),
    complete=frozenset({3, 5, 12}),
)


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return open_video(numbered_clip(tmp_path_factory.mktemp("footage") / "gate.mp4", 20))


def is_grey(image, box):
    x, y, width, height = box
    return np.abs(image[y + 2 : y + height - 2, x + 2 : x + width - 2].astype(int) - GREY).max() < 8


@pytest.mark.parametrize("format", ["yolo", "coco"])
def test_a_training_set_shows_only_what_is_known(tmp_path, video, format):
    notes = export_training_set(tmp_path / "set", video, LABELS, format, "walker")
    assert "5 pictures, with 2 objects and 2 hard negatives" in notes[0]
    name, stills = read_stills(tmp_path / "set")
    assert (name, [int(still.path.stem[6:]) for still in stills]) == ("walker", [2, 4, 6, 8, 11])
    assert [len(still.objects) for still in stills] == [1, 0, 1, 0, 0]
    assert stills[0].objects[0] == pytest.approx(LEFT, abs=1e-3)
    full, empty, confirmed, rejected, _ = (read_image(still.path) for still in stills)
    assert number_shown(empty) == 5
    assert [is_grey(full, box) for box in (LEFT, MIDDLE, RIGHT)] == [False, format == "yolo", False]
    assert [is_grey(confirmed, box) for box in (LEFT, MIDDLE, RIGHT)] == [False, True, True]
    assert [is_grey(rejected, box) for box in (LEFT, MIDDLE, RIGHT)] == [True, True, False]
    assert read_truth(tmp_path / "set", footage=Footage.of(video)).objects.frame.tolist() == [3, 7]


def test_training_sets_suit_their_trainers(tmp_path, video):
    export_training_set(tmp_path / "coco", video, LABELS, "coco")
    assert [each["iscrowd"] for each in COCO(tmp_path / "coco/labels.json").imgToAnns[3]] == [0, 1]
    export_training_set(tmp_path / "yolo", video, LABELS, "yolo")
    description = yaml.safe_load((tmp_path / "yolo/data.yaml").read_text())
    assert description["names"] == {0: "person"}
    assert (tmp_path / "yolo" / description["val"]).read_text() == "./images/frame_000011.jpg\n"
    assert (tmp_path / "yolo/labels/frame_000008.txt").read_text() == ""


def test_a_training_set_replaces_nothing_and_is_whole_or_absent(tmp_path, video):
    (tmp_path / "mine.json").write_text("1")
    with pytest.raises(WorkbenchError, match="already exists"):
        export_training_set(tmp_path, video, LABELS)
    with pytest.raises(WorkbenchError, match="no reviewed frames"):
        export_training_set(tmp_path / "set", video, Labels())
    progress = Progress(lambda share, text: share > 0.3 and progress.cancel())
    with pytest.raises(Cancelled):
        export_training_set(tmp_path / "set", video, LABELS, progress=progress)
    assert [json.loads(path.read_text()) for path in tmp_path.iterdir()] == [1]


def test_a_clip_keeps_frames_times_and_colours(tmp_path):
    times = [0, 0.1, 0.2, 0.3, 1.0, 1.1, 1.2, 1.3]
    images = [numbered_image(number, (641, 801)) for number in range(1, 9)]
    for image in images:
        image[420:480, :100] = (40, 40, 220)
    source = open_video(write_clip(tmp_path / "a.mkv", images, times=times, pix_fmt="yuv444p"))
    export_clip(tmp_path / "b.mp4", source, Boxes.of([[200, 500, 100, 200]], 5, 0.9, 1), numbers=range(2, 9))
    clip = open_video(tmp_path / "b.mp4")
    frames = list(clip.frames())
    assert (clip.size, clip.damage) == ((642, 802), ())
    assert [number_shown(frame.image) for frame in frames] == list(range(2, 9))
    assert [frame.time for frame in frames] == pytest.approx(np.array(times[1:]) - 0.1, abs=1e-3)
    assert np.abs(frames[0].image[450, 50].astype(int) - (40, 40, 220)).max() < 8
    on_edge = [np.abs(frame.image[560:640, 200].astype(int) - SKY).mean() for frame in frames]
    assert np.argmin(on_edge) == 3 and min(on_edge) < 25


def test_a_clip_of_pictures_of_many_sizes_and_boxes_far_outside(tmp_path):
    images = [numbered_image(1, size) for size in ((160, 96), (400, 100), (30, 50))]
    boxes = Boxes.of([[-1e6, -1e6, 1e6, 1e6], [1e6, 0, 5, 5]], 2)
    export_clip(
        tmp_path / "a.mp4", open_video(write_folder(tmp_path / "in", images)), boxes, Labels(boxes, boxes)
    )
    assert open_video(tmp_path / "a.mp4").frame_count == 3


def read_events(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_events_have_their_own_recordings_times_and_their_verdicts(tmp_path, video):
    second = open_video(numbered_clip(tmp_path / "=cmd;@x.mkv", 4, times=[0, 0.5, 1.25, 2]))
    boxes = Boxes.of(
        [LEFT, LEFT, RIGHT, MIDDLE, MIDDLE, MIDDLE],
        [22, 23, 9, 2, 3, 15],
        [0.6, 0.8, 0.7, 1, 1, 1],
        [1, 1, 2, 3, 3, -1],
    )
    export_events(tmp_path / "a.csv", Chain([video, second]), boxes, LABELS, "+1")
    rows = read_events(tmp_path / "a.csv")
    assert [(row["event"], row["start"], row["end"], row["verdict"]) for row in rows] == [
        ("3", "0:00:00.040", "0:00:00.080", ""),
        ("2", "0:00:00.320", "0:00:00.320", "false alarm"),
        ("4", "0:00:00.560", "0:00:00.560", ""),
        ("1", "0:00:00.500", "0:00:01.250", ""),
    ]
    assert [rows[-1][name] for name in ("first_frame", "best_frame", "best_score")] == ["2", "3", "0.8"]
    assert (rows[-1]["object"], rows[-1]["recording"]) == ("'+1", "'=cmd;'@x.mkv")
    export_events(tmp_path / "a.csv", video, Boxes.of())
    assert read_events(tmp_path / "a.csv") == []


def test_a_report_is_one_file_in_which_text_stays_text(tmp_path, video):
    hostile = '<script>alert("x")</script>'
    curve = Curve.of(match(Boxes.of([LEFT, RIGHT], 3, [0.9, 0.5]), LABELS))
    changes = {
        hostile: Boxes.of([LEFT] * 50, np.arange(50) % 20 + 1),
        "Lost": Boxes.of([[-900, 0, 1, 5000]]),
        "None": Boxes.of(),
    }
    export_report(
        tmp_path / "a.html", video, Report(hostile, {hostile: curve}, {hostile: hostile}, changes, [hostile])
    )
    page, tags, parser = (tmp_path / "a.html").read_text("utf-8"), [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.feed(page)
    assert "script" not in dict(tags) and not re.search(r"https?:|href", re.sub(r'"data:[^"]*"', "", page))
    sources = [attributes["src"] for tag, attributes in tags if tag == "img"]
    assert len(sources) == 2 + 36 + 1 and all(source.startswith("data:image/") for source in sources)
    assert "36 of 50" in page and curve.support.describe() in page and f"{curve.ap:.3f}" in page


def test_a_report_without_curves_says_so(tmp_path, video):
    export_report(tmp_path / "a.html", video, Report("Gate"))
    assert "unmeasured" in (tmp_path / "a.html").read_text("utf-8")
