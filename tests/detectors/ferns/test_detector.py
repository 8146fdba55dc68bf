import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from workbench.core.boxes import Boxes
from workbench.core.errors import WorkbenchError
from workbench.detectors.base import Card
from workbench.detectors.ferns.crops import crop
from workbench.detectors.ferns.detector import Blend, FernDetector
from workbench.detectors.ferns.export import export_onnx
from workbench.detectors.ferns.ferns import Ferns
from workbench.detectors.file import load_detector, save_detector
from workbench.detectors.onnx.runtime import Session
from workbench.detectors.recorded import RecordedDetector

RNG = np.random.default_rng(0)
IMAGE = RNG.integers(256, size=(120, 160, 3), dtype=np.uint8)
XYWH = np.column_stack([RNG.uniform(-30, 150, (40, 2)), RNG.uniform(5, 90, (40, 2))])
BOXES = Boxes.of(XYWH, score=[0, 1, *RNG.random(38)], track=np.arange(40))
FERNS = Ferns(
    RNG.integers(24 * 58, size=(60, 12, 2), dtype=np.int32), RNG.normal(size=(60, 4096, 2)).astype(np.float32)
)
VERIFIER = FernDetector(
    card=Card(poses=("sitting", "standing")),
    base=RecordedDetector.of(BOXES),
    ferns=FERNS,
    aspect=0.4,
    blend=Blend(log_odds=True, base_weight=0.3, vote_weight=0.2, bias=-1),
)


def documented_verify():
    page = (Path(__file__).parents[3] / "docs" / "other-detectors.md").read_text("utf-8")
    exec(page.split("```python")[1].split("```")[0], names := {})
    return names["verify"]


@pytest.mark.parametrize("log_odds", [True, False])
def test_the_onnx_export_agrees_when_run_as_the_docs_say(tmp_path, log_odds):
    verifier = replace(VERIFIER, blend=VERIFIER.blend.model_copy(update={"log_odds": log_odds}))
    export_onnx(verifier, tmp_path / "verifier.onnx")
    session = Session((tmp_path / "verifier.onnx").read_bytes())
    ours, verify = verifier.verify(IMAGE, BOXES), documented_verify()
    theirs = verify(session._session, IMAGE, BOXES.xywh, BOXES.score)
    np.testing.assert_allclose(theirs[ours.track], ours.score, atol=1e-5)
    _, poses = session.run({"crops": crop(IMAGE, ours.xywh, verifier.aspect), "base_scores": ours.score})
    assert np.array_equal(poses, ours.pose)
    assert json.loads(session.metadata["poses"]) == ["sitting", "standing"]
    assert verify(session._session, IMAGE, [], []).shape == (0,)


def test_boxes_and_the_export_keep_the_classes(tmp_path):
    boxes, names = BOXES.with_columns(class_id=np.arange(40) % 2), ("car", "bus")
    verifier = replace(VERIFIER, base=RecordedDetector.of(boxes, names))
    verifier = verifier.with_card(classes=names, class_thresholds={"bus": 0.7})
    found = verifier.detect(IMAGE, all_candidates=True)
    assert sorted(found.of_class(1).xywh.tolist()) == sorted(boxes.of_class(1).xywh.tolist())
    buses = verifier.with_classes(["bus"])
    assert buses.detect(IMAGE, all_candidates=True) == found.of_class(1).with_columns(class_id=0)
    export_onnx(buses, tmp_path / "verifier.onnx")
    facts = Session((tmp_path / "verifier.onnx").read_bytes()).metadata
    assert (facts["classes"], facts["threshold"]) == ('["bus"]', "0.7")


def test_only_a_verifier_exports(tmp_path):
    with pytest.raises(WorkbenchError, match="only a fern verifier"):
        export_onnx(VERIFIER.base, tmp_path / "verifier.onnx")
    assert not list(tmp_path.iterdir())


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_no_box_makes_it_read_outside_the_picture():
    wild = Boxes.of([(1e30, -1e30, 5, 5), (0, 0, 0, 0), (np.nan, np.inf, 9, 9), (0, 0, -5, -1e9)])
    assert np.isfinite(VERIFIER.verify(IMAGE[:1, :1], wild).score).all()
    assert not len(VERIFIER.verify(IMAGE, Boxes.of()))


@pytest.mark.parametrize(
    "damage",
    [
        {"ferns": replace(FERNS, pairs=FERNS.pairs + 24 * 58)},
        {"ferns": replace(FERNS, pairs=-FERNS.pairs)},
        {"ferns": replace(FERNS, tables=FERNS.tables[:, :100])},
        {"card": Card()},
        {"aspect": -1.0},
        {"base": RecordedDetector.of(BOXES, ("car", "bus"))},
    ],
)
def test_a_damaged_file_is_refused(tmp_path, damage):
    save_detector(replace(VERIFIER, **damage), tmp_path / "a.detector")
    with pytest.raises(WorkbenchError, match="is damaged"):
        load_detector(tmp_path / "a.detector")
