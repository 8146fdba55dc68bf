"""The names of a model's classes."""

import ast
from collections.abc import Mapping

from workbench.detectors.classes import ClassList

# COCO's categories by id. The 80-class models leave out the unused ids, shown here as empty.
_COCO_BY_ID = (  # noqa: SIM905
    ",person,bicycle,car,motorcycle,airplane,bus,train,truck,boat,traffic light,fire hydrant,,stop sign,"
    "parking meter,bench,bird,cat,dog,horse,sheep,cow,elephant,bear,zebra,giraffe,,backpack,umbrella,,,"
    "handbag,tie,suitcase,frisbee,skis,snowboard,sports ball,kite,baseball bat,baseball glove,skateboard,"
    "surfboard,tennis racket,bottle,,wine glass,cup,fork,knife,spoon,bowl,banana,apple,sandwich,orange,"
    "broccoli,carrot,hot dog,pizza,donut,cake,chair,couch,potted plant,bed,,dining table,,,toilet,,tv,"
    "laptop,mouse,remote,keyboard,cell phone,microwave,oven,toaster,sink,refrigerator,,book,clock,vase,"
    "scissors,teddy bear,hair drier,toothbrush"
).split(",")
_COCO = [name for name in _COCO_BY_ID if name]
_MAX_NAMES_LENGTH = 200_000
_MOST_CLASSES = 100_000  # where the output does not show how many there are


def class_list(metadata: Mapping[str, str], count: int | None) -> ClassList:
    """A model's classes. `count` is how many its output has, where it shows that."""
    usual = {80: _COCO, None: _COCO, 91: _COCO_BY_ID, 1: ["object"]}.get(count, [])
    names = _stored_names(metadata) or dict(enumerate(usual))
    count = count or _MOST_CLASSES
    return ClassList({number: name for number, name in names.items() if name and 0 <= number < count}, count)


def default_class(classes: ClassList) -> str | int:
    """The model's only class, or else person."""
    return 0 if classes.count == 1 or list(classes.names) == [0] else "person"


def _stored_names(metadata: Mapping[str, str]) -> dict[int, str]:
    """Ultralytics stores them as the text of a Python dict, or in older releases a list."""
    try:
        names = ast.literal_eval(metadata.get("names", "")[:_MAX_NAMES_LENGTH])
        pairs = names.items() if isinstance(names, dict) else enumerate(names)
        return {int(number): " ".join(str(name).split()) for number, name in pairs}
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return {}
