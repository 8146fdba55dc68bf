"""Feeds the readers damaged copies of good files. Each must be read, or refused in one line.

python -m tests.fuzz 100000 [SEED]
"""

import faulthandler
import json
import random
import re
import shutil
import sys
import tempfile
import warnings
from collections import Counter
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from tests.formats import samples
from tests.support.clips import numbered_clip, numbered_image, write_folder
from workbench.core.errors import WorkbenchError
from workbench.formats import table
from workbench.formats.stills import read_stills
from workbench.video.open import open_video

HANG_SECONDS = 60
FOOTAGE_SHARE = 0.1
TOKENS = (
    *(
        b"",
        b"0",
        b"-1",
        b"0.5",
        b"1,5",
        b"1e999",
        b"1e38",
        b"nan",
        b"-inf",
        b"2147483648",
        b"9" * 25,
        b"9" * 5000,
    ),
    *(
        b"null",
        b"true",
        b"[]",
        b"{}",
        b"[[1]]",
        b'""',
        b'"a"',
        b'"\\ud800"',
        b'"\\u0000"',
        b"'",
        b'"',
        b"../x",
    ),
    *(
        b"<a/>",
        b"&amp;",
        b"&a;",
        b"*a",
        b"\0",
        b"\xff\xfe",
        "٣".encode(),
        "²".encode(),
        b"\n",
        b"\r",
        b";",
        b",",
        b" ",
    ),
)
WORD = re.compile(rb'"[^"\n]*"|\[[^][]*\]|[-\w.]+')


def mutated(data, rng, is_text):
    for _ in range(rng.choice((1, 1, 1, 2, 3, 8))):
        start = rng.randrange(len(data) + 1)
        end, kind = start + rng.choice((1, 4, 30, 400)), rng.randrange(10 if is_text else 5)
        if kind == 0:
            data = data[:start] + data[end if rng.random() < 0.7 else len(data) :]
        elif kind == 1:
            data = data[:end] + data[start:]
        elif kind < 5:
            filling = rng.choice((rng.randbytes(end - start), bytes(end - start), b"\xff" * 4))
            data = data[:start] + filling + data[start + len(filling) :]
        elif words := list(WORD.finditer(data)):
            word = rng.choice(words)
            new = rng.choice(TOKENS) if kind < 9 else rng.choice(words)[0]
            data = (
                data[: word.start()]
                + (b'"%s"' % new if word[0][:1] == b'"' and kind < 7 else new)
                + data[word.end() :]
            )
    return data


def label_files(root):
    """Pairs of the file to damage and the path to read."""
    header = "frame;id;x;y;w;h;score;class;z\n" + samples.MOT.replace(",-1\n", "\n").replace(
        ",", ";"
    ).replace(".", ",")
    texts = {"a.txt": samples.MOT, "a.csv": header, "a.xml": samples.CVAT, "b.xml": samples.CVAT_IMAGES}
    files = [
        samples.saved(root / name, text)
        for name, text in (texts | {"c.xml": samples.CVML, "d.xml": samples.VOC}).items()
    ]
    for name in ("b.txt", "e.xml", "a.json", "yolo", "voc"):
        table.write_labels(root / name, samples.LABELS, footage=samples.FOOTAGE)
    table.write_detections(root / "b.json", samples.LABELS.objects)
    files += (root / name for name in ("b.txt", "e.xml", "a.json", "b.json"))
    sides = {"x": 40, "y": 25, "width": 20, "height": 50, "rotation": 10}
    shape = {"label": "person", "shape_type": "circle", "points": [[1, 2], [30, 40]], "group_id": 1}
    region = {"original_width": 200, "original_height": 100, "value": sides | {"rectanglelabels": ["person"]}}
    keys = [sides | {"frame": frame, "time": frame / 10, "enabled": True} for frame in (1, 4)]
    track = {"value": {"framesCount": 6, "labels": ["person"], "sequence": keys}}
    documents = {
        "gate_3.json": {"shapes": [shape], "imagePath": "gate_3.jpg", "imageWidth": 200, "imageHeight": 100},
        "c.json": [{"id": 1, "data": {"image": "gate_3.jpg"}, "annotations": [{"result": [region]}]}],
        "d.json": [{"id": 1, "data": {"video": "gate.mp4"}, "annotations": [{"result": [track]}]}],
    }
    files += (samples.saved(root / name, json.dumps(document)) for name, document in documents.items())
    files.append(samples.saved(root / "b.csv", "frame,x1,y1,x2,y2,label\n1,0,0,5,9,person\n2,0,0,5,9,car\n"))
    files.append(Path(shutil.make_archive(root / "a", "zip", root / "yolo")))
    samples.saved(root / "poses/labels/1.txt", f"0 .5 .5 .4 .4{' .4 .6 .9' * 4} .8 3\n" * 2)
    inner = (
        "poses/labels/1.txt",
        "yolo/labels/frame_000005.txt",
        "yolo/data.yaml",
        "voc/Annotations/frame_000002.xml",
    )
    return [(file, file) for file in files] + [(root / name, root / Path(name).parts[0]) for name in inner]


def footage_files(root):
    kinds = [(end, "libx264") for end in ("mp4", "mkv", "ts", "h264")]
    kinds += [("avi", "mpeg4"), ("mpg", "mpeg2video"), ("mov", "libx265")]
    clips = [numbered_clip(root / f"a.{end}", 24, (64, 48), codec=codec) for end, codec in kinds]
    folders = [
        write_folder(root / end, [numbered_image(1, (24, 16))], f".{end}")
        for end in ("jpg", "png", "tif", "bmp")
    ]
    return [(clip, clip) for clip in clips] + [(next(folder.iterdir()), folder) for folder in folders]


def use_labels(path, rng):
    choice = rng.randrange(8)
    if choice == 0:
        read_stills(path)
    elif choice == 1:
        with tempfile.TemporaryDirectory() as folder:
            table.convert(path, Path(folder, rng.choice(("a.txt", "a.xml", "a.json", "yolo", "voc"))))
    else:
        footage = rng.choice((None, samples.FOOTAGE))
        boxes = table.read(path, None, footage, meaning=rng.choice(("truth", "detections", "boxes"))).boxes
        assert np.isfinite(boxes.xywh).all() and np.isfinite(boxes.score).all()
        assert (boxes.frame >= 1).all() and (boxes.xywh[:, 2:] > 0).all()


def use_footage(path, rng):
    video = open_video(path)
    try:
        count = video.frame_count
        frames = [*islice(video.frames(), 100), *video.frames(rng.choices(video.numbers, k=2))]
        assert len(frames) == min(count, 100) + 2 and video.fps > 0
        assert all(frame.image.shape == (*video.size[::-1], 3) and frame.time >= 0 for frame in frames)
    finally:
        video.close()


def fuzz(root, count, seed=0, before_each=lambda: None):
    """Counts the outcomes. Anything but a clean refusal is raised, and leaves its input in `root`."""
    labels, footage, outcomes = label_files(root), footage_files(root), Counter()
    for attempt in range(count):
        rng = random.Random(f"{seed} {attempt}")
        is_text = rng.random() >= FOOTAGE_SHARE
        file, path = rng.choice(labels if is_text else footage)
        good = file.read_bytes()
        file.write_bytes(mutated(good, rng, is_text))
        before_each()
        try:
            with warnings.catch_warnings(action="error", category=RuntimeWarning):
                (use_labels if is_text else use_footage)(path, rng)
            outcomes["read"] += 1
        except WorkbenchError as error:
            assert len(str(error).splitlines()) == 1, error
            outcomes["refused"] += 1
        except Exception as error:
            error.add_note(f"input {attempt} of seed {seed} is in {file}")
            raise
        file.write_bytes(good)
    return outcomes


if __name__ == "__main__":
    faulthandler.enable()
    folder = Path(tempfile.mkdtemp(prefix="fuzz-"))
    print(f"An input that crashes or hangs stays in {folder}", flush=True)
    watch = partial(faulthandler.dump_traceback_later, HANG_SECONDS, exit=True)
    print(dict(fuzz(folder, *map(int, sys.argv[1:]), before_each=watch)))
    shutil.rmtree(folder)
