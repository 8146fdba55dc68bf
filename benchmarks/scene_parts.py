"""The change in AP when each part of an adapted `scene` detector is switched off."""

from __future__ import annotations

from argparse import Namespace
from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np

from benchmarks.accuracy import Row, base_of
from benchmarks.common import print_table, scenes
from workbench.detectors.cascade.regression import Regression
from workbench.detectors.replay import Replay
from workbench.detectors.scene.detector import SceneDetector
from workbench.detectors.scene.scorer import FrameDetections

ROWS = Row("scene"), Row("scene", "frames"), Row("scene", "verdicts", "yolox")


def variants(whole: SceneDetector) -> dict[str, SceneDetector]:
    """The detector without each part. Those that share its first stage come first, so that it runs once."""
    scorer, exemplars = whole.scorer, whole.exemplars

    def smoothing(**changes: float) -> SceneDetector:
        return replace(whole, smoothing=whole.smoothing._replace(**changes))

    def fitted(**changes: Any) -> SceneDetector:
        return replace(whole, scorer=replace(scorer, **changes))

    def scoring(**changes: float) -> SceneDetector:
        return fitted(parameters=scorer.parameters._replace(**changes))

    return {
        "Temporal filter": smoothing(memory_seconds=0.0, min_memory=0.0, duplicate_cost=0.0),
        "Carrying a missed object": smoothing(min_boxes_to_carry=1000.0),
        "Weak boxes move a track less": smoothing(weak_box_slope=0.0),
        "Smoothing the score": smoothing(own_share=1.0),
        "Discount for occlusion": smoothing(occlusion_discount=0.0),
        "Cost of a duplicate": smoothing(duplicate_cost=0.0),
        "Damping of vertical speed": smoothing(vertical_speed_share=1.0),
        "Looser first match": smoothing(first_match_iou=whole.smoothing.match_iou),
        "Preference for strong, recent tracks": smoothing(strength_bonus=0.0, staleness_cost=0.0),
        "Cost of a new track": smoothing(new_track_cost=0.0),
        "Cost of carrying a short track": smoothing(short_track_cost=0.0),
        "Exemplars": replace(whole, exemplars=replace(exemplars, logits=0 * exemplars.logits)),
        "Box regression": fitted(
            regression=Regression(0 * scorer.regression.weights, 0 * scorer.regression.bias)
        ),
        "Second pass": scoring(second_pass_logit=100.0),
        "Ground plane": fitted(ground=scorer.ground._replace(trust=0.0)),
        "Trees": scoring(tree_weight=0.0),
        "Limit on the trees' cost": scoring(max_tree_cost=100.0),
        "Cost of little foreground": scoring(faint_cost=0.0),
        "Leaning to the more confident box": scoring(blend_slope=0.0, pair_logit_weight=0.0),
        "Static objects": fitted(
            static_objects=FrameDetections(*(each[:0] for each in scorer.static_objects))
        ),
    }


def run(options: Namespace) -> None:
    changes: dict[str, dict[Row, list[float]]] = defaultdict(lambda: defaultdict(list))
    for scene in scenes(options):
        replay = Replay(scene.video, scene.test.start)
        for row in ROWS:
            for seed in options.seeds:
                whole = row.adapt(scene, base_of(scene, row.base, options), seed, guarded=False).detector
                assert isinstance(whole, SceneDetector), f"{scene.name}: scene learned nothing"
                before = scene.score(replay.detect(whole, scene.test, scene.threads)).ap()
                for name, detector in variants(whole).items():
                    after = scene.score(replay.detect(detector, scene.test, scene.threads)).ap()
                    changes[name][row].append(after - before)
    rows = [(name, *(float(np.mean(by_row[row])) for row in ROWS)) for name, by_row in changes.items()]
    print_table([("Without", *ROWS), *rows])
