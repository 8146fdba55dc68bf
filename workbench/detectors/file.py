"""The `.detector` file: safetensors, with a tree of detectors described in JSON metadata."""

from __future__ import annotations

import json
from functools import cache
from os import PathLike
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict, ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from workbench.core.errors import WorkbenchError
from workbench.core.files import bundled, replacing
from workbench.detectors.base import Card, Detector, Parts
from workbench.detectors.migrations import migrated

FORMAT_VERSION = 2
MAX_BYTES = 2 << 30
BUNDLED = "resources/person.detector"
GENERAL = "resources/general.detector"
_METADATA_KEY = "detector-workbench"

# By name, so that loading a cascade does not import onnxruntime. A file can only pick from this table.
KINDS = {
    "cascade": "workbench.detectors.cascade.detector:CascadeDetector",
    "net": "workbench.detectors.net.detector:NetDetector",
    "scene": "workbench.detectors.scene.detector:SceneDetector",
    "onnx": "workbench.detectors.onnx.detector:OnnxDetector",
    "recorded": "workbench.detectors.recorded:RecordedDetector",
    "ferns": "workbench.detectors.ferns.detector:FernDetector",
}


class _Node(BaseModel):
    model_config = ConfigDict(extra="forbid")

    kind: str
    card: Card
    values: dict[str, Any]
    inner: dict[str, _Node]


def to_bytes(detector: Detector) -> bytes:
    """The file's contents. Equal detectors give equal bytes."""
    arrays: dict[str, np.ndarray] = {}

    def describe(part: Detector, prefix: str) -> _Node:
        parts = part.to_parts()
        arrays.update({prefix + name: np.ascontiguousarray(array) for name, array in parts.arrays.items()})
        inner = {name: describe(child, f"{prefix}{name}/") for name, child in parts.inner.items()}
        return _Node(kind=part.kind, card=part.card, values=parts.values, inner=inner)

    header = {"version": FORMAT_VERSION, "detector": describe(detector, "").model_dump(mode="json")}
    return save(arrays, {_METADATA_KEY: json.dumps(header, sort_keys=True)})


def save_detector(detector: Detector, path: str | PathLike[str]) -> None:
    """Writes a `.detector` file. An existing one stays until the new one is whole."""
    with replacing(Path(path)) as draft:
        draft.write_bytes(to_bytes(detector))


def load_detector(path: str | PathLike[str] | None = None) -> Detector:
    """The detector in a `.detector` file of any version so far, or with no path the bundled one."""
    if path is None:
        return _bundled_detector()
    path = Path(path)
    if not path.is_file():
        raise WorkbenchError(f"{path}: {'is a folder, not a detector' if path.is_dir() else 'no such file'}")
    if path.stat().st_size > MAX_BYTES:
        raise WorkbenchError(f"{path}: is over the limit of {MAX_BYTES >> 30} GB for a detector")
    try:
        with safe_open(path, "numpy") as stored:
            text = (stored.metadata() or {}).get(_METADATA_KEY)
            if text is None:
                raise WorkbenchError(f"{path}: holds another program's tensors, not a detector")
            header = json.loads(text)
            if header["version"] > FORMAT_VERSION:
                raise WorkbenchError(f"{path}: has format {header['version']}; update workbench to open it")
            arrays = {name: stored.get_tensor(name) for name in stored.keys()}  # noqa: SIM118
        return _build(_Node.model_validate(migrated(header["detector"], header["version"])), arrays, "")
    except OSError as error:
        raise WorkbenchError(f"{path}: cannot be read: {error.strerror or error}") from error
    except SafetensorError as error:
        raise WorkbenchError(f"{path}: is not a .detector file, or is cut short") from error
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        cause = error.errors()[0]["msg"] if isinstance(error, ValidationError) else error
        raise WorkbenchError(f"{path}: is damaged: {cause}") from error


@cache
def load_general() -> Detector:
    """The bundled network, for people and vehicles on any camera."""
    return load_detector(bundled(GENERAL))


@cache
def _bundled_detector() -> Detector:
    return load_detector(bundled(BUNDLED))


def _build(node: _Node, arrays: dict[str, np.ndarray], prefix: str) -> Detector:
    if node.kind not in KINDS:
        raise ValueError(f"unknown kind of detector {node.kind!r}")
    own = {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}
    inner = {name: _build(child, arrays, f"{prefix}{name}/") for name, child in node.inner.items()}
    parts = Parts(node.values, {name: array for name, array in own.items() if "/" not in name}, inner)
    return resolve_name(KINDS[node.kind]).from_parts(node.card, parts)
