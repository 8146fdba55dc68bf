"""Bytes to text, JSON and XML, within limits."""

import codecs
import json
import re
from collections.abc import Generator, Mapping
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ElementTree, ParseError, SubElement, indent

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import iterparse

from workbench.formats.annotations import MAX_BOXES, BadLabels
from workbench.formats.numbers import number

MAX_BYTES = 1 << 30
MAX_NESTING = 100
MAX_XML_ELEMENTS = 3_000_000  # in one track, frame or picture
_AS_WESTERN = "workbench.cp1252"  # the name of an error handler
_NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


def check_file(path: Path) -> None:
    """Refuses what is missing, is no regular file, or is too large."""
    if not path.is_file():
        raise BadLabels("is not a regular file" if path.exists() else "no such file")
    if path.stat().st_size > MAX_BYTES:
        raise BadLabels(f"is over the limit of {MAX_BYTES >> 30} GB for a label file")


def _as_western(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error(_AS_WESTERN, _as_western)


def read_text(path: Path) -> str:
    """A whole file, in any Unicode form. Bytes that are not Unicode are Windows-1252.

    No code page is guessed: on a few class names, guessing is wrong about half of the time.
    """
    check_file(path)
    data = path.read_bytes()
    if bytes(8) in data[:4096]:
        raise BadLabels("is not a text file, so holds no labels")
    return data.decode(json.detect_encoding(data), _AS_WESTERN)


def read_json(path: Path) -> Any:
    """A whole JSON file, parsed."""
    text = read_text(path)
    if text.count("{") > 2 * MAX_BOXES or text.count("[") > 3 * MAX_BOXES:
        raise BadLabels(f"is over the limit of {MAX_BOXES:,} boxes")
    try:
        return json.loads(text)
    except RecursionError as error:
        raise BadLabels("is nested too deeply") from error
    except ValueError as error:
        raise BadLabels(f"is not valid JSON: {error}") from error


def records(parent: dict[str, Any], name: str) -> list[dict[str, Any]]:
    """The list of objects that a JSON object has under that name. Empty if it has none."""
    found = parent.get(name) or []
    if not isinstance(found, list) or not all(isinstance(record, dict) for record in found):
        raise BadLabels(f"has {name} that are not a list of objects")
    return found


def size_in(
    fields: Mapping[str, Any], width: str = "width", height: str = "height"
) -> tuple[int, int] | None:
    """The picture's size from those two fields, unless one is missing or 0."""
    across, down = (round(number(fields.get(side) or 0, f"a picture's {side}")) for side in (width, height))
    return (across, down) if 0 < min(across, down) <= max(across, down) < 2**31 else None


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
    """Indented, in UTF-8."""
    indent(root)
    ElementTree(root).write(path, "utf-8", xml_declaration=True)


def xml_safe(text: str) -> str:
    """Without the control characters that XML cannot hold."""
    return _NOT_XML.sub("\ufffd", text)


def is_set(value: object) -> bool:
    """Whether a flag from XML or JSON is on."""
    return str(value).strip().lower() in ("1", "1.0", "true", "yes")
