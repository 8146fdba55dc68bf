"""CVML, the XML of CAVIAR's and PETS's truth: boxes by their centre, on frames counted from 0."""

from pathlib import Path

from workbench.core.boxes import NONE
from workbench.formats.annotations import Annotations, ReadOptions
from workbench.formats.numbering import shift_to_one
from workbench.formats.numbers import number, whole_number
from workbench.formats.rows import BoxCollector
from workbench.formats.text import xml_parts


def read(path: Path, options: ReadOptions) -> Annotations:
    """Every frame that the file lists is labelled in full."""
    rows, complete, shift = BoxCollector(), [], shift_to_one((), options, usual_first=0)
    for part in xml_parts(path):
        if part.tag != "frame":
            continue
        frame = whole_number(part.get("number"), "a frame's number") + shift
        complete.append(frame)
        for thing in part.iterfind("objectlist/object"):  # a group's box only surrounds its members'
            if (box := thing.find("box")) is not None:
                x, y, width, height = (
                    number(box.get(name), f"a box's {name}") for name in ("xc", "yc", "w", "h")
                )
                track = whole_number(thing.get("id", NONE), "an object's id")
                rows.add(frame, (x - width / 2, y - height / 2, width, height), track=track)
    return rows.finish(options, complete)
