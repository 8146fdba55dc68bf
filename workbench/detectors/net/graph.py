"""The network as an 8-bit ONNX graph, which onnxruntime runs about three times as fast as a float one."""

from __future__ import annotations

from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from workbench.detectors.net.architecture import (
    BODY,
    BOX_FIELDS,
    HEAD,
    INPUT,
    INPUT_CHANNELS,
    INPUT_STEP,
    INPUT_ZERO,
    Layer,
    Weights,
    strides,
)

# Processors without VNNI add two products in 16 bits, which full 8-bit weights would overflow.
_WEIGHT_LEVELS = 63
_OPSET, _IR_VERSION = 17, 9


def quantised_model(weights: Weights) -> bytes:
    """From (1, height, width, 8) uint8 to the head's (1, height / 8, width / 8, 4 * fields) float32."""
    graph, stride = _Graph(), strides()
    channels_first = graph.node("Transpose", INPUT, perm=[0, 3, 1, 2])
    grid = graph.constant(np.float32(INPUT_STEP)), graph.constant(np.uint8(INPUT_ZERO))
    outputs = {INPUT: (graph.node("DequantizeLinear", channels_first, *grid), INPUT_STEP)}
    for layer, (least, most, top) in zip(BODY, weights.ranges.tolist(), strict=True):
        value = graph.convolution(layer, *outputs[layer.source], weights.matrices[layer.name])
        if layer.skip:
            skip, step = outputs[layer.skip]
            if stride[layer.skip] != stride[layer.name]:
                skip = graph.rounded(graph.doubled(skip), 0, step * 255)[0]
            value = graph.node("Add", graph.rounded(value, least, most)[0], skip)
        outputs[layer.name] = graph.rounded(graph.node("Relu", value), 0, top)
    # The head stays in floats: eight bits would make boxes and scores coarse.
    head = weights.matrices[HEAD][:, : 4 * (BOX_FIELDS + weights.class_count)]
    features = graph.node("Transpose", outputs[BODY[-1].name][0], perm=[0, 2, 3, 1])
    result = graph.node(
        "Add", graph.node("MatMul", features, graph.constant(head[:-1])), graph.constant(head[-1])
    )
    given = helper.make_tensor_value_info(INPUT, TensorProto.UINT8, [1, "height", "width", INPUT_CHANNELS])
    made = helper.make_tensor_value_info(result, TensorProto.FLOAT, [1, "rows", "columns", head.shape[1]])
    return helper.make_model(
        helper.make_graph(graph.nodes, "net", [given], [made], graph.constants),
        opset_imports=[helper.make_opsetid("", _OPSET)],
        ir_version=_IR_VERSION,
    ).SerializeToString()


class _Graph:
    """Nodes in the quantise-dequantise form, which the runtime fuses into integer operators."""

    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        name = f"{operator}{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, list(inputs), [name], **attributes))
        return name

    def constant(self, value: Any) -> str:
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.array(value), name))
        return name

    def rounded(self, value: str, least: float, most: float) -> tuple[str, float]:
        """The value on 256 levels over that range, and the step between them."""
        step = max(most - least, 1e-6) / 255
        zero = np.clip(round(-least / step), 0, 255)
        grid = self.constant(np.float32(step)), self.constant(np.uint8(zero))
        return self.node("DequantizeLinear", self.node("QuantizeLinear", value, *grid), *grid), step

    def doubled(self, value: str) -> str:
        factors = self.constant(np.array([1, 1, 2, 2], np.float32))
        return self.node(
            "Resize", value, "", factors, coordinate_transformation_mode="asymmetric", nearest_mode="floor"
        )

    def convolution(self, layer: Layer, source: str, source_step: float, matrix: np.ndarray) -> str:
        steps = (np.abs(matrix[:-1]).max(axis=0) / _WEIGHT_LEVELS).clip(1e-6)
        kernels = np.rint(matrix[:-1] / steps).astype(np.int8)
        kernels = kernels.reshape(layer.kernel, layer.kernel, -1, layer.width).transpose(3, 2, 0, 1)
        bias_steps = steps * np.float32(source_step)
        bias = np.rint(matrix[-1] / bias_steps).clip(-(2**30), 2**30).astype(np.int32)
        stored = (
            self.node(
                "DequantizeLinear",
                *map(self.constant, (whole, step, np.zeros(layer.width, whole.dtype))),
                axis=0,
            )
            for whole, step in ((kernels, steps), (bias, bias_steps))
        )
        return self.node("Conv", source, *stored, strides=[layer.stride] * 2, pads=[layer.padding] * 4)
