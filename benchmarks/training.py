"""Boosting's speed and accuracy beside LightGBM's, on one matrix of the verifier's features."""

import time
from argparse import Namespace

import lightgbm
import numpy as np

from benchmarks.common import print_table
from workbench.core.progress import SILENT
from workbench.detectors.cascade.trees import flat
from workbench.detectors.file import load_detector
from workbench.formats.stills import read_stills
from workbench.training.cascade.boost import BoostSettings, as_columns, boost
from workbench.training.cascade.mining import PreparedView, ViewSampler, crop_objects

TREES, DEPTH, FEATURE_SHARE, RATE = 256, 4, 1 / 16, 0.2


def run(options: Namespace) -> None:
    features, is_object = _samples(options)
    cut, count = len(features) * 4 // 5, features.shape[1]
    training, unseen = features[:cut], features[cut:]

    def single_features(rng: np.random.Generator, wanted: int) -> np.ndarray:
        return np.column_stack([rng.choice(count, wanted, replace=False), np.zeros(wanted, int)])

    def ours(trees: int, sample: int) -> np.ndarray:
        settings = BoostSettings(trees, DEPTH, RATE, round(FEATURE_SHARE * count), sample)
        rng = np.random.default_rng(0)
        return boost(as_columns([training]), is_object[:cut], single_features, settings, rng, options.threads)

    settings = {
        "objective": "binary",
        "max_depth": DEPTH,
        "num_leaves": 2**DEPTH,
        "learning_rate": RATE,
        "verbose": -1,
    }
    settings |= {"feature_fraction": FEATURE_SHARE, "num_threads": options.threads, "force_col_wise": True}
    started = time.perf_counter()
    data = lightgbm.Dataset(training, is_object[:cut], params=settings).construct()
    binned = time.perf_counter()
    theirs = lightgbm.train(settings, data, TREES)
    peer = time.perf_counter() - binned
    rows = [
        [
            "LightGBM",
            f"{peer:.1f}, after {binned - started:.1f} of binning",
            "1.0",
            _error(theirs.predict(unseen), is_object[cut:]),
        ]
    ]
    ours(1, 100)
    for name, sample in (("Ours, as it trains", BoostSettings.sample), ("Ours, on every window", 1 << 22)):
        started = time.perf_counter()
        trees = ours(TREES, sample)
        took = time.perf_counter() - started
        rows.append(
            [name, f"{took:.1f}", f"{peer / took:.1f}", _error(trees.scores(unseen), is_object[cut:])]
        )
    print(f"{cut} windows × {count} features, {TREES} trees of depth {DEPTH}, {options.threads} threads")
    print_table([["Learner", "Seconds", "Speed over LightGBM's", "Held-out error"], *rows])


def _samples(options: Namespace) -> tuple[np.ndarray, np.ndarray]:
    detector, (_, stills) = load_detector(), read_stills(options.data / "stills" / "inria-train")
    window = detector.verifier.window

    def crops(prepared: PreparedView) -> tuple[np.ndarray, np.ndarray]:
        proposals = prepared.proposals(detector.proposer)
        objects = crop_objects(prepared.pyramid, window, prepared.objects, proposals, prepared.rng)[
            0
        ].features
        clear = proposals[prepared.is_background(proposals, window.aspect, 0.42)][:16]
        background = flat(detector.verifier.features(prepared.pyramid, clear))
        return np.concatenate([objects, background]), np.repeat(
            [True, False], [len(objects), len(background)]
        )

    views = list(
        ViewSampler(stills, 44, options.threads).map(crops, 5 * len(stills), np.random.default_rng(0), SILENT)
    )
    # By still, so that the held-out fifth shows other people.
    views = [view for first in range(len(stills)) for view in views[first :: len(stills)]]
    features, is_object = map(np.concatenate, zip(*views, strict=True))
    return features, is_object


def _error(scores: np.ndarray, is_object: np.ndarray) -> str:
    """With as many windows accepted as there are objects."""
    return f"{1 - is_object[np.argsort(-scores)[: is_object.sum()]].mean():.1%}"
