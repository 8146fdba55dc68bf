"""Training a cascade for any object from labelled stills."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

import numpy as np

from workbench.core.errors import WorkbenchError
from workbench.core.progress import SILENT, Progress
from workbench.detectors.base import Card
from workbench.detectors.cascade.channels import plane_count
from workbench.detectors.cascade.detector import FLOOR, CascadeDetector
from workbench.detectors.cascade.regression import Regression
from workbench.detectors.cascade.stages import Proposer, Verifier, crop_features
from workbench.detectors.cascade.trees import Trees, flat
from workbench.detectors.cascade.window import Window, usual_aspect
from workbench.formats.stills import Still
from workbench.training.cascade.boost import BoostSettings, as_columns, boost, feature_pairs
from workbench.training.cascade.finish import finish
from workbench.training.cascade.mining import (
    PreparedView,
    ViewSampler,
    WindowSamples,
    crop_objects,
    hardest,
    scan_background,
    scan_objects,
)

MIN_OBJECTS = 10


@dataclass(frozen=True)
class Recipe:
    """How much work training does. Rounds are tree counts; each round mines with the one before."""

    views: int  # of the stills, for each round
    proposer_rounds: tuple[int, ...] = (32, 128, 384)
    verifier_rounds: tuple[int, ...] = (256, 640, 2048)
    proposer_loss: float = 0.04  # share of held-out objects that the scan may drop

    @classmethod
    def suiting(cls, stills: int) -> Recipe:
        """A few stills are each seen many ways, and support fewer trees."""
        if stills < 500:
            return cls(views=max(300, 2 * stills), verifier_rounds=(96, 192, 512))
        return cls(views=min(stills, 3000))


def train(
    stills: Sequence[Still],
    object_name: str = "object",
    seed: int = 0,
    threads: int = 1,
    progress: Progress = SILENT,
    recipe: Recipe | None = None,
) -> CascadeDetector:
    """A calibrated detector, whose card holds its curve on held-out stills. A seed fixes the result."""
    stills = [
        replace(still, objects=still.objects[(still.objects[:, 2:] >= FLOOR / 2).all(axis=1)])
        for still in stills
    ]
    training, held = split(stills)
    sizes = np.concatenate([np.empty((0, 2)), *(still.objects[:, 2:] for still in training)])
    if len(sizes) < MIN_OBJECTS or not any(len(still.objects) for still in held):
        raise WorkbenchError(
            f"training needs {MIN_OBJECTS} labelled objects or more, {FLOOR / 2:g} pixels or more a side, "
            "and another still with one to validate on"
        )
    aspect = round(usual_aspect(sizes), 2)
    least = float(np.clip(np.quantile(sizes[:, 1], 0.05), FLOOR, 44))
    recipe, rng = recipe or Recipe.suiting(len(training)), np.random.default_rng(seed)
    sampler, held_out = ViewSampler(training, least, threads), ViewSampler(held, least, threads)
    scanning, verifying = Window.fitting(aspect, 59, 2), Window.for_verifying(aspect)
    proposer = train_proposer(
        sampler, held_out, scanning, recipe, rng, progress.part(0, 0.2, "Training the scan")
    )
    verifier = train_verifier(
        sampler, proposer, verifying, recipe, rng, progress.part(0.2, 0.93, "Training the verifier")
    )
    card = Card(
        classes=(object_name,),
        settings={
            "seed": seed,
            "stills": len(training),
            "objects": len(sizes),
            "recipe": json.loads(json.dumps(asdict(recipe))),
        },
    )
    return finish(
        card, proposer, verifier, sampler, held_out, recipe.views, rng, progress.part(0.93, 1, "Validating")
    )


def train_proposer(
    sampler: ViewSampler,
    held_out: ViewSampler,
    window: Window,
    recipe: Recipe,
    rng: np.random.Generator,
    progress: Progress,
) -> Proposer:
    """Boosts the scan's trees, in rounds of hard negative mining."""
    shape = plane_count(sharp=False, cues=False), window.rows, window.columns
    objects: list[WindowSamples] = []
    background: list[np.ndarray] = []
    trees = None

    def near_objects(prepared: PreparedView, count: int = 3) -> WindowSamples:
        return scan_objects(
            prepared.pyramid, prepared.levels(window), window, prepared.objects, count, prepared.rng
        )

    def mine(prepared: PreparedView) -> tuple[WindowSamples, np.ndarray]:
        def is_background(boxes: np.ndarray) -> np.ndarray:
            return prepared.is_background(boxes, window.aspect, 0.3)

        levels = prepared.levels(window)
        return near_objects(prepared), scan_background(
            prepared.pyramid, levels, window, trees, is_background, 14, prepared.rng
        )

    unseen = WindowSamples.join(
        list(
            held_out.map(
                lambda prepared: near_objects(prepared, 6), recipe.views // 3, rng, progress.part(0, 0.1)
            )
        )
    )
    for number, count in enumerate(recipe.proposer_rounds):
        step = 0.9 / len(recipe.proposer_rounds)
        share = progress.part(0.1 + number * step, 0.1 + (number + 1) * step)
        found, negatives = zip(*sampler.map(mine, recipe.views, rng, share.part(0, 0.8)), strict=True)
        objects.append(WindowSamples.join(found))
        background.append(np.concatenate(negatives))
        settings = BoostSettings(count, depth=2, rate=0.35, candidates=1536)
        centred = [part.features[::3] for part in objects]
        trees = _boost(centred, background, shape, settings, rng, sampler.threads, share.part(0.8, 1))
        # An object is safe if any window near it gets through, so only its best one must.
        sums = trees.running_sums(trees.cells(unseen.features)).reshape(-1, 6, count)
        best = sums[np.arange(len(sums)), sums.mean(axis=2).argmax(axis=1)]
        trees = trees.keeping(best, recipe.proposer_loss)
    assert trees is not None
    return Proposer(window, trees, Regression.fit(*WindowSamples.join(objects), ridge=30))


def train_verifier(
    sampler: ViewSampler,
    proposer: Proposer,
    window: Window,
    recipe: Recipe,
    rng: np.random.Generator,
    progress: Progress,
) -> Verifier:
    """Boosts the verifier's trees on the proposer's windows, in rounds of hard negative mining."""
    shape = plane_count(sharp=True, cues=False), window.rows, window.columns
    smooth = plane_count(sharp=False, cues=False) * window.rows * window.columns
    objects: list[np.ndarray] = []
    fitting: list[WindowSamples] = []
    background: list[np.ndarray] = []
    trees = None

    def mine(prepared: PreparedView) -> tuple[WindowSamples, WindowSamples, np.ndarray]:
        proposals = prepared.proposals(proposer)
        clear = proposals[prepared.is_background(proposals, window.aspect, 0.42)]
        if trees is None:
            clear = clear[prepared.rng.permutation(len(clear))[:8]]
        features = flat(crop_features(window, prepared.pyramid, clear))
        if trees is not None:
            features = features[hardest(trees.scores(features), np.ones(len(clear), bool), 8, prepared.rng)]
        return *crop_objects(prepared.pyramid, window, prepared.objects, proposals, prepared.rng), features

    total = sum(recipe.verifier_rounds) + 600 * len(recipe.verifier_rounds)
    done = 0
    for count in recipe.verifier_rounds:
        mining = progress.part(done / total, (done + 600) / total)
        done += 600 + count
        found, loose, negatives = zip(*sampler.map(mine, 3 * recipe.views, rng, mining), strict=True)
        close, far = WindowSamples.join(found), WindowSamples.join(loose)
        objects.append(close.features)
        fitting += [part._replace(features=part.features[:, :smooth]) for part in (close, far)]
        background.append(np.concatenate(negatives))
        del found, loose, negatives
        settings = BoostSettings(
            count, depth=4, rate=min(0.3, 0.09 * (2048 / count) ** 0.5), sample=min(16000, 8 * count + 2000)
        )
        trees = _boost(
            objects,
            background,
            shape,
            settings,
            rng,
            sampler.threads,
            progress.part((done - count) / total, done / total),
        )
    assert trees is not None
    return Verifier(window, trees, Regression.fit(*WindowSamples.join(fitting), ridge=60))


def _boost(
    objects: list[np.ndarray],
    background: list[np.ndarray],
    shape: tuple[int, int, int],
    settings: BoostSettings,
    rng: np.random.Generator,
    threads: int,
    progress: Progress,
) -> Trees:
    counts = [sum(map(len, objects)), sum(map(len, background))]
    if not all(counts):
        raise WorkbenchError(
            f"the stills show no {'background' if counts[0] else 'object'} large enough to learn from"
        )
    is_object = np.repeat([True, False], counts)
    return boost(
        as_columns(objects + background), is_object, feature_pairs(shape), settings, rng, threads, progress
    )


def split(stills: Sequence[Still]) -> tuple[list[Still], list[Still]]:
    """The stills to train on, and those to validate on: the data set's own, or else about a tenth.

    The tenth is taken in runs, since neighbouring stills are often frames of one video.
    """
    run = max(1, min(16, len(stills) // 60))
    counts = np.array([len(still.objects) for still in stills], int)
    places = np.arange(len(stills))
    sparest = np.where(counts > 0, counts, np.inf).argmin() if len(stills) else 0
    choices = [np.array([still.validation for still in stills], bool), places // run % 10 == 4]
    # The last choice is for a few stills, of which the usual tenth may show no object, or too many.
    held = next(
        (each for each in choices if counts[each].any() and counts[~each].sum() >= MIN_OBJECTS),
        places == sparest,
    )
    return [s for s, out in zip(stills, held, strict=True) if not out], [
        s for s, out in zip(stills, held, strict=True) if out
    ]
