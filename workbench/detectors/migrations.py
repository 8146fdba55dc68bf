"""Bringing the description in an older `.detector` file up to the current format."""

import json
from importlib.resources import files
from typing import Any

Node = dict[str, Any]
_SCENE_1 = "scene_version_1.json"  # what version 1 ran with: it must not follow the defaults


def migrated(node: Node, version: int) -> Node:
    """A node of that format version, with all inside it, as the current version writes it."""
    return _from_version_1(node) if version < 2 else node


def _from_version_1(node: Node) -> Node:
    """Version 1 had one class, and left a scene's parameters to the code."""
    card, values = dict(node["card"]), dict(node["values"])
    card["classes"] = [card.pop("object_name", "person")]
    if node["kind"] == "onnx":
        values["classes"] = [[values.pop("class")]]
    if node["kind"] == "scene":
        values["parameters"] = json.loads(files("workbench.detectors").joinpath(_SCENE_1).read_bytes())
    inner = {name: _from_version_1(child) for name, child in dict(node["inner"]).items()}
    return node | {"card": card, "values": values, "inner": inner}
