"""Running an ONNX model that may come from anyone. This is the only place that imports onnxruntime."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

# onnxruntime reports usage to its maker unless this is set before it loads.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnx
import onnxruntime

_BUILT_IN_DOMAINS = {"", "ai.onnx", "ai.onnx.ml", "com.microsoft"}
_FATAL_ONLY = 4


class ModelError(ValueError):
    """A model cannot be used. The message says why, and reads on from the model's name."""


class Session:
    """A loaded ONNX model. It runs on the calling thread alone, and may be shared by several."""

    def __init__(self, model: bytes) -> None:
        _check_self_contained(model)
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = _FATAL_ONLY
        try:
            self._session = onnxruntime.InferenceSession(
                model, options, providers=["CPUExecutionProvider"], enable_fallback=False
            )
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise ModelError(f"cannot be loaded: {_one_line(error)}") from error
        self.inputs = self._session.get_inputs()
        self.output_names: list[str] = [output.name for output in self._session.get_outputs()]
        self.metadata: dict[str, str] = self._session.get_modelmeta().custom_metadata_map

    def run(self, feed: Mapping[str, np.ndarray]) -> list[np.ndarray]:
        """The model's tensor outputs, in order, for inputs given by name."""
        try:
            outputs = self._session.run(None, dict(feed))
        except Exception as error:
            raise ModelError(f"cannot be run: {_one_line(error)}") from error
        return [output for output in outputs if isinstance(output, np.ndarray)]


def _check_self_contained(model: bytes) -> None:
    """Refuses a model that would make the runtime open another file."""
    try:
        parsed = onnx.load_model_from_string(model)
    except Exception as error:
        raise ModelError("is not an ONNX model, or is cut short") from error
    if not parsed.HasField("graph"):
        raise ModelError("is not an ONNX model, or is cut short")
    domains = _BUILT_IN_DOMAINS | {function.domain for function in parsed.functions}
    for part in _messages(parsed):
        if isinstance(part, onnx.TensorProto) and (part.data_location or part.external_data):
            raise ModelError("keeps its weights in other files; save it again as one file")
        if isinstance(part, onnx.NodeProto) and (part.domain not in domains or part.op_type == "EPContext"):
            raise ModelError(f"needs the custom operator {part.op_type!r}; export it with standard ones")


def _messages(message: Any) -> Iterator[Any]:
    """The message and all inside it, so that subgraphs, functions and attributes are covered."""
    yield message
    for field in message.DESCRIPTOR.fields:
        if field.message_type is not None:
            value = getattr(message, field.name)
            single = hasattr(value, "DESCRIPTOR")
            for child in ([value] if message.HasField(field.name) else []) if single else value:
                yield from _messages(child)


def _one_line(error: Exception) -> str:
    return " ".join(str(error).split())[:300]
