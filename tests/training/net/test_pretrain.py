import json

import cv2
import numpy as np

from tests.support.campus import check_frames, pictures
from tests.support.clips import write_clip
from workbench.detectors.file import load_general
from workbench.training.net.corpus import read_corpus
from workbench.training.net.pretrain import pretrain

SETS = "inria-train", "background-streets", "tud-motionpairs", "poses", "street-fashion", "background-houses"


def test_a_small_corpus_trains_the_same_network_on_any_number_of_threads(tmp_path):
    images, truth = check_frames(1)
    for name in SETS:
        (tmp_path / "stills" / name / "images").mkdir(parents=True)
        cv2.imwrite(str(tmp_path / "stills" / name / "images" / "1.jpg"), *images.values())
        classes = ("sitting", "standing") if name == "poses" else ("person",)
        coco = {
            "images": [{"id": 1, "file_name": "1.jpg", "width": 768, "height": 576}],
            "annotations": [
                {"image_id": 1, "category_id": 1, "bbox": box} for box in truth.objects.xywh.tolist()
            ],
            "categories": [{"id": number, "name": each} for number, each in enumerate(classes, 1)],
        }
        (tmp_path / "stills" / name / "labels.json").write_text(json.dumps(coco))
    (tmp_path / "footage").mkdir()
    write_clip(tmp_path / "footage" / "clip.mp4", pictures(range(1, 60, 10)), rate=1)
    corpus = read_corpus(tmp_path, load_general(), tmp_path)
    assert len(corpus.stills) == 4 and all(each.background is not None for each in corpus.clips[0])
    assert sum(map(len, corpus.cutouts)) > 10
    one, two = (pretrain(corpus, steps=3, threads=threads).matrices for threads in (1, 2))
    assert all(np.array_equal(one[name], two[name]) for name in one)
    assert not np.array_equal(one["stem"], pretrain(corpus, steps=3, seed=1).matrices["stem"])
