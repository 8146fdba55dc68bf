"""A part of the sample clip for the `scene` method, and a way to put someone on its empty grass."""

import numpy as np

import workbench
from tests.support.campus import Pictures, pictures
from workbench.adaptation.evidence import Evidence
from workbench.adaptation.methods.scene.method import METHOD
from workbench.core.labels import Labels
from workbench.core.progress import SILENT
from workbench.detectors.run import detect_frames

BASE = workbench.load().with_min_height(50)
SPOT = np.array([[60, 330, 32, 84]], np.float32)  # on the grass, where nobody walks


def footage():
    return [np.ascontiguousarray(image[100:540, 200:]) for image in pictures(range(1, 61))]


def evidence_of(images, labels=None, base=BASE):
    video = Pictures(images)
    return Evidence(video, (video.numbers,), base, detect_frames(base, video), labels or Labels())


def adapted(evidence):
    return METHOD.run(evidence, None, SILENT)


def with_person(image, person):
    x, y, width, height = SPOT[0].astype(int)
    image = image.copy()
    image[y : y + height, x : x + width][person[1]] = person[0][person[1]]
    return image
