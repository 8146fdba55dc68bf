"""Bytes to text, JSON and XML, within limits."""

import json
import re
from collections.abc import Generator
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ElementTree, ParseError, SubElement, indent

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import iterparse

from workbench.formats.annotations import MAX_BOXES, BadLabels

MAX_BYTES = 1 << 30
MAX_NESTING = 100
MAX_XML_ELEMENTS = 3_000_000  # in one track, frame or picture
_NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


def check_file(path: Path) -> None:
    if not path.is_file():
        raise BadLabels("is not a regular file" if path.exists() else "no such file")
    if path.stat().st_size > MAX_BYTES:
        raise BadLabels(f"is over the limit of {MAX_BYTES >> 30} GB for a label file")


def read_text(path: Path, at_most: int = -1) -> str:
    check_file(path)
    with path.open("rb") as file:
        data = file.read(at_most)
    return data.decode(json.detect_encoding(data), "replace")


def read_json(path: Path) -> Any:
    text = read_text(path)
    if text.count("{") > 2 * MAX_BOXES or text.count("[") > 3 * MAX_BOXES:
        raise BadLabels(f"is over the limit of {MAX_BOXES:,} boxes")
    try:
        return json.loads(text)
    except RecursionError as error:
        raise BadLabels("is nested too deeply") from error
    except ValueError as error:
        raise BadLabels(f"is not valid JSON: {error}") from error


def xml_parts(path: Path) -> Generator[Element, None, None]:
    """The root, bare, and then each of its children, whole. Only one child is in memory at a time."""
    check_file(path)
    depth = elements = 0
    try:
        with path.open("rb") as file:
            for event, element in iterparse(file, ("start", "end")):
                if event == "end":
                    depth -= 1
                    if depth == 1:
                        yield element
                        element.clear()
                        elements = 0
                    continue
                depth, elements = depth + 1, elements + 1
                if depth == 1:
                    yield element
                if depth > MAX_NESTING:
                    raise BadLabels(f"is nested more than {MAX_NESTING} deep")
                if elements > MAX_XML_ELEMENTS:
                    raise BadLabels(f"has more than {MAX_XML_ELEMENTS:,} elements in one part")
    except DefusedXmlException as error:
        raise BadLabels("declares XML entities, which are never expanded") from error
    except (ParseError, LookupError, ValueError) as error:
        raise BadLabels(f"is not valid XML: {error}") from error


def add_element(parent: Element, tag: str, **texts: object) -> Element:
    """A new element, with a child that holds each of the texts."""
    element = SubElement(parent, tag)
    for name, text in texts.items():
        SubElement(element, name).text = xml_safe(str(text))
    return element


def write_xml(root: Element, path: Path) -> None:
    indent(root)
    ElementTree(root).write(path, "utf-8", xml_declaration=True)


def xml_safe(text: str) -> str:
    return _NOT_XML.sub("\ufffd", text)


def number(value: object, name: str) -> float:
    """A number from XML or JSON, where some tools write it as text, in their own locale."""
    if value is None:
        raise BadLabels(f"lacks {name}")
    try:
        if not isinstance(value, str | int | float):
            raise ValueError
        found = float(value.replace(",", ".") if isinstance(value, str) else value)
        if abs(found) < 1e38:  # so also not NaN, and no sum of them overflows
            return found
    except (ValueError, OverflowError):
        pass
    raise BadLabels(f"has {str(value)[:40]!r} as {name}, which is not a usable number")


def whole_number(value: object, name: str) -> int:
    found = number(value, name)
    if not found.is_integer() or abs(found) >= 2**53:
        raise BadLabels(f"has {found:g} as {name}, which is not a whole number of a usable size")
    return int(found)


def is_set(value: object) -> bool:
    return str(value).strip().lower() in ("1", "1.0", "true", "yes")
