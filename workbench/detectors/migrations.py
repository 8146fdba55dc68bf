"""Bringing the description in an older `.detector` file up to the current format."""

from typing import Any

Node = dict[str, Any]


def migrated(node: Node, version: int) -> Node:
    """A node of that format version, with all inside it, as the current version writes it."""
    return _from_version_1(node) if version < 2 else node


def _from_version_1(node: Node) -> Node:
    """Version 1 had one class."""
    card, values = dict(node["card"]), dict(node["values"])
    card["classes"] = [card.pop("object_name", "person")]
    if node["kind"] == "onnx":
        values["classes"] = [[values.pop("class")]]
    inner = {name: _from_version_1(child) for name, child in dict(node["inner"]).items()}
    return node | {"card": card, "values": values, "inner": inner}
