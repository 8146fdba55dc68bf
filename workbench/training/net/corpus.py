"""The pictures that the bundled network is trained on: labelled stills, and footage that a teacher labels."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import cv2
import numpy as np

from workbench.core.boxes import Boxes
from workbench.core.images import read_image
from workbench.core.suppress import suppress
from workbench.detectors.base import Detector
from workbench.detectors.net.background import Background
from workbench.formats.stills import read_stills
from workbench.training.net.examples import (
    Cutout,
    Example,
    blank_negatives,
    cutout,
    difference_mask,
    paint,
    stands_alone,
    surround,
)
from workbench.video.open import open_video

CLASSES = ("person", "car")
TEACHER_CLASSES = ("person", "car,truck,bus")
_TAUGHT_SETS = ("inria-train", "background-streets")  # the teacher adds their vehicles and bystanders
_PEOPLE_SETS = ("tud-motionpairs", "poses")  # their vehicles count neither way
_PORTRAITS = "street-fashion"  # too closely cropped for anything but cut-outs
_HOUSES = "background-houses"
_ANIMAL_CLIPS = ("mouse_arena", "zebrafish_overhead")
_FRAMES_A_CLIP = 60
_CERTAIN, _POSSIBLE = 0.85, 0.25  # the teacher's scores for an object, and for what counts neither way
_CUTOUT_SIDE = 128


@dataclass
class Corpus:
    """Examples and cut-outs in groups, each from one camera or one set of stills."""

    clips: list[list[Example]] = field(default_factory=list)
    stills: list[Example] = field(default_factory=list)  # with a background made by hiding the objects
    empty: list[Example] = field(default_factory=list)
    cutouts: list[list[Cutout]] = field(default_factory=list)


def read_corpus(data: Path, teacher: Detector, cache: Path) -> Corpus:
    """`data` has `stills/` and `footage/`. The teacher's boxes are kept in `cache`, as they are slow."""
    corpus = Corpus()
    for path in sorted((data / "footage").glob("*.mp4")):
        if path.stem not in _ANIMAL_CLIPS:
            video = open_video(path)
            numbers = np.unique(np.linspace(1, video.frame_count, _FRAMES_A_CLIP).round().astype(int))
            pictures = [frame.image for frame in video.frames(numbers.tolist())]
            examples = _clip_examples(pictures, _taught(teacher, pictures, cache / f"{path.stem}.npz"))
            corpus.clips.append(examples)
            corpus.cutouts.append([each for example in examples for each, _ in _segmented(example, 3)])
    for name in (*_TAUGHT_SETS, *_PEOPLE_SETS, _PORTRAITS):
        examples = list(_still_examples(data / "stills" / name))
        if name in _TAUGHT_SETS:
            found = _taught(teacher, [example.picture for example in examples], cache / f"{name}.npz")
            examples = [
                _taught_example(each.picture, None, Boxes.join([each.objects, found.on(number)]))
                for number, each in enumerate(examples, 1)
            ]
        segmented = [list(_segmented(example, 8)) for example in examples]
        corpus.cutouts.append([each for parts in segmented for each, _ in parts])
        if name != _PORTRAITS:
            corpus.stills += map(_with_objects_hidden, examples, segmented)
    corpus.empty += _still_examples(data / "stills" / _HOUSES)
    corpus.cutouts = [group for group in corpus.cutouts if group]
    return corpus


def _taught(teacher: Detector, pictures: Sequence[np.ndarray], path: Path) -> Boxes:
    """The teacher's boxes, whose frames count those pictures from 1."""
    if not path.exists():
        stream = teacher.start(all_candidates=True)
        np.savez(path, **vars(Boxes.join(stream.step(each, n) for n, each in enumerate(pictures, 1))))
    with np.load(path) as stored:
        return Boxes.of(**stored)


def _clip_examples(pictures: Sequence[np.ndarray], found: Boxes) -> list[Example]:
    boxes = [found.on(number) for number in range(1, len(pictures) + 1)]
    background = Background.of(pictures[::2], [each.above(_CERTAIN).xywh for each in boxes[::2]])
    return [
        _taught_example(picture, background.matched_to(picture) if background else None, each)
        for picture, each in zip(pictures, boxes, strict=True)
    ]


def _taught_example(picture: np.ndarray, background: np.ndarray | None, found: Boxes) -> Example:
    found = found[suppress(found.xywh, found.score, 0.6)]  # one thing may be boxed twice
    negatives = blank_negatives(picture, np.ones(len(CLASSES)))
    paint(negatives, found[~found.reach(_CERTAIN)].above(_POSSIBLE).xywh, 0)
    return Example(picture, background, found.above(_CERTAIN), negatives)


def _still_examples(folder: Path) -> Iterator[Example]:
    wanted = "sitting,standing" if folder.name == "poses" else "person"
    for still in read_stills(folder / "labels.json", wanted)[1]:
        picture = read_image(still.path)
        negatives = blank_negatives(picture, np.array([1, 0]))
        paint(negatives, still.ignored, 0)
        yield Example(picture, None, Boxes.of(still.objects), negatives)


def _segmented(example: Example, most: int) -> Iterator[tuple[Cutout, tuple[slice, slice]]]:
    """The largest objects that stand alone, outlined by GrabCut, each with where it was."""
    boxes = example.objects[stands_alone(example.objects, example.objects, 0.1)]
    for row in np.argsort(-boxes.xywh[:, 2:].max(axis=1))[:most]:
        box, place = boxes[row], surround(boxes.xywh[row], example.picture)
        if not place or box.xywh[0, 2:].max() < 24:
            continue
        whole = cutout(example.picture, box, place, np.zeros(example.picture[place].shape[:2], np.uint8))
        moving = None
        if example.background is not None:
            moving = difference_mask(example.picture[place], example.background[place])
        if (opacity := _outline(whole, moving)) is not None:
            whole.pixels[..., 3] = opacity
            yield whole, place


def _outline(whole: Cutout, moving: np.ndarray | None) -> np.ndarray | None:
    """Its opacity, or None if the outline does not fill the box as an object would."""
    size = whole.pixels.shape[1::-1]
    scale = min(_CUTOUT_SIDE / max(size), 1.0) * (0.6 if whole.class_id else 1.0)
    small = cv2.resize(whole.pixels[..., :3], None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    left, top, width, height = whole.xywh * scale
    down, across = np.indices(small.shape[:2]) + 0.5
    x, y = np.abs(2 * (across - left) / width - 1), (down - top) / height
    inside = (x <= 1) & (y >= 0) & (y <= 1)
    if whole.class_id:
        likely, core = np.hypot(x, 2 * y - 1) < 1.05, np.hypot(x, 2 * y - 1) < 0.55
    else:
        likely, core = x < np.where(y < 0.17, 0.3, 0.6), (x < 0.12) & (y > 0.06) & (y < 0.55)
    if moving is not None and (differs := cv2.resize(moving, small.shape[1::-1]) > 127)[inside].mean() > 0.25:
        likely, core, inside = differs, core & differs, inside & (differs | core)
    mask = np.select([core, inside & likely, inside], [cv2.GC_FGD, cv2.GC_PR_FGD, cv2.GC_PR_BGD]).astype(
        np.uint8
    )
    if min((mask & 1).sum(), (mask == cv2.GC_BGD).sum()) < 20:
        return None
    cv2.setRNGSeed(0)
    cv2.grabCut(small, mask, (0, 0, 0, 0), np.zeros((1, 65)), np.zeros((1, 65)), 2, cv2.GC_INIT_WITH_MASK)
    solid = mask & 1
    _, _, wide, tall = cv2.boundingRect(solid)
    if tall < 0.88 * height or wide < 0.65 * width or not 0.3 < solid.sum() / (width * height) < 0.92:
        return None
    return cv2.resize(cv2.GaussianBlur(solid * 255, (3, 3), 0.6), size)


def _with_objects_hidden(example: Example, parts: list[tuple[Cutout, tuple[slice, slice]]]) -> Example:
    """A still has no background, but the picture from beside each object makes a passable one."""
    background = example.picture.copy()
    for part, (rows, columns) in parts:
        beside = np.roll(example.picture[rows], part.pixels.shape[1], axis=1)[:, columns]
        np.copyto(background[rows, columns], beside, where=part.pixels[..., 3:] > 100)
    return replace(example, background=background)
