"""A fern verifier as a plain ONNX model, which runs without this package."""

import json
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from onnx import ModelProto, TensorProto, helper, numpy_helper

from workbench.core.errors import WorkbenchError
from workbench.core.files import replacing
from workbench.detectors.base import Detector
from workbench.detectors.cascade.merge import logit, sigmoid
from workbench.detectors.ferns.crops import COLUMNS, MARGIN_ACROSS, MARGIN_DOWN, ROWS
from workbench.detectors.ferns.detector import FernDetector

# Old enough for the runtimes that people have; onnx's own defaults are newer than most read.
OPSET, IR_VERSION = 17, 8
_USAGE = f"""Re-scores another detector's boxes. For each box, take a window about its centre that is \
crop_width by crop_height (see the metadata) times the box's height. Cut it into {ROWS} rows and {COLUMNS} \
columns, and take the pixel under the middle of each part, or the nearest one in the picture. \
Its grey is (29 B + 150 G + 77 R) // 256."""


def export_onnx(detector: Detector, path: str | PathLike[str]) -> None:
    """Writes a fern verifier, without its base, as an ONNX model that re-scores crops."""
    if not isinstance(detector, FernDetector):
        raise WorkbenchError(
            f"{path}: only a fern verifier exports as ONNX; adapt with one of the fern methods"
        )
    with replacing(Path(path)) as draft:
        draft.write_bytes(_model(detector).SerializeToString())


def _model(detector: FernDetector) -> ModelProto:
    graph, blend = _Graph(), detector.blend
    count, bits, _ = detector.ferns.pairs.shape
    pixels = graph.add("Cast", graph.add("Flatten", "crops"), to=TensorProto.INT32)
    first, second = (
        graph.add("Gather", pixels, side, axis=1) for side in np.moveaxis(detector.ferns.pairs, 2, 0)
    )
    set_bits = graph.add("Cast", graph.add("Greater", first, second), to=TensorProto.INT32)
    places = (1 << np.arange(bits)[::-1]).astype(np.int32)
    codes = graph.add("ReduceSum", graph.add("Mul", set_bits, places), np.array([2], np.int64), keepdims=0)
    rows = graph.add("Add", codes, np.arange(count, dtype=np.int32) << bits)
    each_fern = graph.add("Gather", detector.ferns.tables.reshape(count << bits, -1), rows)
    votes = graph.add("ReduceSum", each_fern, np.array([1], np.int64), keepdims=0)
    graph.add("ArgMax", votes, output="poses", axis=1, keepdims=0)

    base = "base_scores"
    if blend.log_odds:
        least = np.float32(sigmoid(logit(np.zeros(1)))[0])  # where `logit` clips
        probability, rest = (
            graph.add("Log", graph.add("Max", side, least))
            for side in (base, graph.add("Sub", np.float32(1), base))
        )
        base = graph.add("Sub", probability, rest)
    vote = graph.add(
        "Mul", graph.add("ReduceMax", votes, axes=[1], keepdims=0), np.float32(blend.vote_weight)
    )
    margin = graph.add("Add", graph.add("Mul", base, np.float32(blend.base_weight)), vote)
    graph.add("Sigmoid", graph.add("Add", margin, np.float32(blend.bias)), output="scores")

    declare = helper.make_tensor_value_info
    inputs = [
        declare("crops", TensorProto.UINT8, ["n", ROWS, COLUMNS]),
        declare("base_scores", TensorProto.FLOAT, ["n"]),
    ]
    outputs = [declare("scores", TensorProto.FLOAT, ["n"]), declare("poses", TensorProto.INT64, ["n"])]
    model = helper.make_model(
        helper.make_graph(graph.nodes, "fern verifier", inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
        producer_name="detector-workbench",
        doc_string=_USAGE,
    )
    facts = {
        "crop_width": MARGIN_ACROSS * detector.aspect,
        "crop_height": MARGIN_DOWN,
        "classes": detector.card.classes,
        "threshold": detector.card.thresholds[0],
        "thresholds": detector.card.thresholds,
        "poses": detector.card.poses,
    }
    helper.set_model_props(model, {name: json.dumps(value) for name, value in facts.items()})
    return model


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[TensorProto] = []

    def add(self, operator: str, *inputs: Any, output: str = "", **attributes: Any) -> str:
        """Inputs are earlier outputs, by name, or arrays. Returns the name of this one's output."""
        names = [given if isinstance(given, str) else self._constant(given) for given in inputs]
        output = output or f"{operator}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def _constant(self, value: Any) -> str:
        self.constants.append(numpy_helper.from_array(np.asarray(value), f"constant_{len(self.constants)}"))
        return self.constants[-1].name
