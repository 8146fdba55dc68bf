"""The methods, the papers' baselines and each departure undone, as `papers` compares them."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any
from unittest.mock import patch

import numpy as np

from workbench.adaptation.evidence import Evidence, TypedCache
from workbench.adaptation.method import SampleLearner
from workbench.adaptation.methods.papers.cascade import incremental, uimil
from workbench.adaptation.methods.papers.cascade.bags import cascade_of
from workbench.adaptation.methods.papers.cascade.hybrid import cell_frequencies
from workbench.adaptation.methods.papers.cascade.margins import changed
from workbench.adaptation.methods.table import METHODS
from workbench.core.progress import SILENT, Progress
from workbench.detectors.base import Detector

FERN_METHODS = ("ferns", "boosted-ferns", "mil-ferns", "boosted-mil-ferns")
SHARES = (1e-6, 1e-5, 1e-4, 1e-3, 1e-2, 1e-1)
DESCENT_STEPS = (1, 5, 10, 50, 200)


@dataclass(frozen=True)
class Variant:
    method: str
    settings: dict[str, Any] = field(default_factory=dict)
    base: str = "cascade"  # or "yolox"
    constants: dict[str, float] = field(default_factory=dict)  # by their path under workbench.adaptation
    learner: Callable[..., Detector] | None = None  # in place of the method's own

    @property
    def given(self) -> str:
        if self.settings.get("collector") == "truth":
            return "truth"
        return {"incremental": "handful", "milboost": "pruned"}.get(self.method, "nothing")

    def adapt(self, evidence: Evidence) -> Detector:
        method = METHODS[self.method]
        learner = method.learner(method.settings(**self.settings))
        assert isinstance(learner, SampleLearner)
        if any(name.startswith("collectors") for name in self.constants):
            evidence = replace(evidence, span_cache=TypedCache())
        with ExitStack() as patches:
            for name, value in self.constants.items():
                patches.enter_context(patch(f"workbench.adaptation.{name}", value))
            return replace(learner, learn=self.learner or learner.learn).fit(evidence, SILENT, lambda _: None)


def descend(
    steps: int,
    evidence: Evidence,
    samples: incremental.IncrementalSamples,
    settings: incremental.IncrementalSettings,
    progress: Progress,
) -> Detector:
    """Chapter 3's baseline: steepest descent on the same loss, with a backtracking line search."""
    cascade = cascade_of(evidence)
    windows, weights = incremental.weighted(cascade, samples, settings.online_share)
    frequencies, sign = cell_frequencies(cascade), np.where(windows.is_object, 1.0, -1.0)
    given = (frequencies, np.ones(2), windows.columns, np.zeros(len(windows)), windows.sizes, sign, weights)
    units, change, length = np.ones(frequencies.shape), np.zeros(frequencies.size), 4.0
    loss, gradient = uimil.loss(change, units, *given)
    for _ in range(steps):
        length *= 2
        while True:
            trial = uimil.loss(change - length * gradient, units, *given)
            if trial[0] <= loss - length * (gradient**2).sum() / 2:
                break
            length /= 2
        change, (loss, gradient) = change - length * gradient, trial
    return changed(cascade, change.reshape(frequencies.shape), windows)


def _labels_only(**more: Any) -> Variant:
    settings = {"hold_tracked": False} | more.pop("settings", {})
    return Variant("incremental", settings, **more)


def _same_samples(method: str, base: str) -> Variant:
    return Variant(method, {"collector": "aggressive"}, base)


def _fern_departures(base: str) -> dict[str, Variant]:
    return {
        f"30 ferns of 10 bits, {base}": Variant("ferns", {"ferns": 30, "bits": 10}, base),
        f"Ferns outweigh the base's score, {base}": Variant("ferns", {"weight": 10}, base),
        f"All negatives, {base}": Variant("ferns", {}, base, {"ferns.samples._HARD_SHARE": 1.0}),
        f"Tracked is enough, {base}": Variant("ferns", {}, base, {"collectors._MIN_TRAVEL": -1.0}),
    }


COMPARISONS: dict[str, dict[str, Variant]] = {
    "methods": {
        **{name: Variant(name) for name in ("incremental", "milboost", "uimil", *FERN_METHODS)},
        **{f"{name} over YOLOX-Nano": Variant(name, base="yolox") for name in FERN_METHODS},
    },
    "descent": {
        "Closed form": _labels_only(),
        **{f"Steepest descent, {n}": _labels_only(learner=partial(descend, n)) for n in DESCENT_STEPS},
    },
    "lambda": {f"λ = {share:g}": _labels_only(settings={"online_share": share}) for share in SHARES},
    "bags": {
        "milboost, each window a positive": Variant("milboost"),
        "milboost, noisy-OR bags": Variant("milboost", {"windows": "bag"}),
        "milboost, the best window": Variant("milboost", {"windows": "best"}),
        "uimil, bags of 10": Variant("uimil"),
        "uimil, hard labels": Variant("uimil", {"bag_size": 1}),
    },
    "collectors": {
        name: Variant("uimil", {"collector": name})
        for name in ("aggressive", "conservative", "confident", "background", "truth")
    },
    "chaining": {
        f"{'Chained' if chained else 'Restarted'}, every {bags} bags": Variant(
            "uimil", {"bags_per_update": bags, "chained": chained}
        )
        for bags in (100, 20)
        for chained in (False, True)
    },
    "learners": {
        f"{short}, {base}": _same_samples(name, base)
        for base in ("cascade", "yolox")
        for short, name in zip(("SIRF", "B-SIRF", "MIRF", "B-MIRF"), FERN_METHODS, strict=True)
    },
    "departures": {
        "incremental, labels only": _labels_only(),
        "The same, untempered and unbounded": _labels_only(
            settings={"max_step": 10},
            constants={
                "cascade.hybrid._TEMPERATURE": 1.0,
                "cascade.hybrid._MAX_LOG_WEIGHT": 50.0,
                "cascade.hybrid._UNIFORM_SHARE": 1e-6,
            },
        ),
        "milboost, from zero": Variant("milboost", {"from_zero": True, "steps": 200, "max_drift": 100}),
        "milboost, any drift": Variant("milboost", {"max_drift": 100}),
        "uimil, λ = 0.001": Variant("uimil", {"online_share": 1e-3}),
        "uimil, tracked is enough": Variant("uimil", constants={"collectors._MIN_TRAVEL": -1.0}),
        **_fern_departures("cascade"),
        **_fern_departures("yolox"),
    },
}
