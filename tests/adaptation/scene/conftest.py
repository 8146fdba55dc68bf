import cv2
import numpy as np
import pytest

from tests.support.lawn import SPOT, adapted, evidence_of, footage


@pytest.fixture(scope="session")
def evidence():
    return evidence_of(footage()[:40])


@pytest.fixture(scope="session")
def scene(evidence):
    return adapted(evidence)


@pytest.fixture(scope="session")
def person(evidence):
    """Someone from the footage: their pixels, and which of them differ from the empty scene."""
    best = evidence.detections.best_first()[0]
    x, y, width, height = best.xywh[0].astype(int)
    patches = np.array([image[y : y + height, x : x + width] for image in evidence.video.images], float)
    patch = patches[best.frame[0] - 1]
    size = tuple(SPOT[0, 2:].astype(int))
    return cv2.resize(patch, size), cv2.resize(
        np.abs(patch - np.median(patches, axis=0)).max(axis=2), size
    ) > 30
