"""Our figures against pycocotools, trackeval and a plain statement of the pedestrian protocol."""

from dataclasses import replace

import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from trackeval.metrics import CLEAR

from workbench.core.boxes import Boxes
from workbench.core.labels import Labels
from workbench.core.overlap import iou
from workbench.evaluation.curve import Curve
from workbench.evaluation.matching import match, pedestrian
from workbench.evaluation.mota import clear_mot

FRAMES = range(1, 21)


def crowd(seed):
    """Close objects, with duplicates, tied scores, changes of identity and empty frames."""
    rng = np.random.default_rng(seed)
    start = np.column_stack([rng.uniform(0, 120, (8, 2)), rng.uniform(20, 40, 8), rng.uniform(40, 90, 8)])
    people = Boxes.join(
        Boxes.of(start + np.array([frame, 0, 0, 0]), frame, track=np.arange(8)) for frame in FRAMES
    )
    people = people[(rng.random(len(people)) < 0.8) & (people.frame != 5)]
    found = people[rng.integers(len(people), size=200)]
    found = found.with_columns(
        xywh=found.xywh + rng.normal(0, 4, (200, 4)),
        score=rng.integers(1, 40, 200) / 40,
        track=rng.integers(2, size=200) * 8 + found.track,
        frame=np.where(found.frame == 9, 5, found.frame),
    )
    ignore = rng.random(len(people)) < 0.15
    return found, Labels(objects=people[~ignore], ignored=people[ignore], complete=frozenset(FRAMES))


def coco_rows(boxes, **more):
    columns = zip(
        boxes.frame.tolist(), boxes.class_id.tolist(), boxes.xywh.tolist(), boxes.score, strict=True
    )
    return [
        {"image_id": frame, "category_id": kind, "bbox": box, "area": 1, "score": float(score)} | more
        for frame, kind, box, score in columns
    ]


@pytest.mark.parametrize("classes", [1, 3])
@pytest.mark.parametrize("seed", range(6))
def test_plain_ap_is_that_of_pycocotools(seed, classes):
    found, labels = crowd(seed)
    found = found.with_columns(class_id=found.track % 8 % classes + (np.arange(200) < 30) * (classes > 1))
    labels = replace(labels, objects=labels.objects.with_columns(class_id=labels.objects.track % classes))
    rows = coco_rows(labels.objects, iscrowd=0)
    for kind in range(classes):
        rows += coco_rows(labels.ignored, iscrowd=1, category_id=kind)
    truth = COCO()
    truth.dataset = {
        "info": {},
        "images": [{"id": frame} for frame in FRAMES],
        "categories": [{"id": kind} for kind in range(classes)],
        "annotations": [row | {"id": number} for number, row in enumerate(rows, 1)],
    }
    truth.createIndex()
    reference = COCOeval(truth, truth.loadRes(coco_rows(found)), "bbox")
    reference.evaluate()
    reference.accumulate()
    curve, expected = Curve.of(match(found, labels)), reference.eval["precision"][0, :, :, 0, -1].mean(axis=0)
    assert [curve.of_class(kind).ap for kind in range(classes)] == pytest.approx(expected)
    assert curve.ap == pytest.approx(expected.mean())


@pytest.mark.parametrize("seed", range(4))
def test_the_pedestrian_protocol_is_as_stated(seed):
    found, labels = crowd(seed)
    objects, ignored = labels.objects.with_aspect(0.41), labels.ignored.with_aspect(0.41)
    judged, free = [], np.ones(len(objects), bool)
    for box in found.with_aspect(0.41).best_first():
        overlaps = iou(box.xywh, objects.xywh)[0] * free * (objects.frame == box.frame)
        if overlaps.max() >= 0.5:
            free[overlaps.argmax()] = False
            judged.append((box.score[0], True))
        elif box.height[0] >= 48 and iou(box.xywh, ignored.on(box.frame).xywh).max(initial=0) < 0.5:
            judged.append((box.score[0], False))
    points = []
    for threshold in {score for score, _ in judged}:
        kept = [hit for score, hit in judged if score >= threshold]
        points.append((sum(kept) / len(objects), np.mean(kept), kept.count(False) / len(FRAMES)))
    steps = np.arange(1, len(objects) + 1) / len(objects)
    ap = np.mean([max((p for r, p, _ in points if r >= step), default=0) for step in steps])
    misses = [
        min((1 - r for r, _, rate in points if rate <= most), default=1) for most in np.logspace(-2, 0, 9)
    ]

    curve = Curve.of(match(found, labels, pedestrian(60)))
    assert curve.ap == pytest.approx(ap)
    assert curve.log_average_miss_rate == pytest.approx(np.prod(misses) ** (1 / 9))


@pytest.mark.parametrize("seed", range(8))
def test_mota_is_that_of_trackeval(seed):
    found, labels = crowd(seed)
    found = found[np.unique(found.frame * 100 + found.track, return_index=True)[1]]
    truth = labels.objects
    reference = CLEAR({"PRINT_CONFIG": False}).eval_sequence(
        {
            "num_timesteps": len(FRAMES),
            "num_gt_ids": 8,
            "num_gt_dets": len(truth),
            "num_tracker_dets": len(found),
            "gt_ids": [truth.on(frame).track for frame in FRAMES],
            "tracker_ids": [found.on(frame).track for frame in FRAMES],
            "similarity_scores": [iou(truth.on(frame).xywh, found.on(frame).xywh) for frame in FRAMES],
        }
    )
    ours = clear_mot(found, Labels(objects=truth, complete=labels.complete))
    assert ours == tuple(reference[name] for name in ("CLR_TP", "CLR_FN", "CLR_FP", "IDSW"))
    assert ours.switches
    assert ours.mota == pytest.approx(reference["MOTA"])
