"""Which of a model's classes the user means."""

import ast
from collections.abc import Mapping

from workbench.detectors.onnx.runtime import ModelError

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


def choose_class(wanted: str | int | None, metadata: Mapping[str, str], count: int | None) -> tuple[int, str]:
    """The class's number and name. `count` is how many classes the output has, where it shows that."""
    names = _stored_names(metadata) or dict(
        enumerate({80: _COCO, None: _COCO, 91: _COCO_BY_ID}.get(count, []))
    )
    text = "person" if wanted is None else str(wanted).strip().casefold()
    if wanted is None and (count == 1 or len(names) == 1):
        text = "0"
    if text.isdecimal():
        if count is not None and int(text) >= count:
            raise ModelError(f"has no class {text}: its classes go from 0 to {count - 1}")
        return int(text), names.get(int(text)) or "object"
    for number, name in names.items():
        if name and name.casefold() == text:
            return number, name
    if not names:
        raise ModelError(f"does not name its {count} classes; give a number from 0 with --class")
    known = ", ".join([name for name in names.values() if name][:12])
    raise ModelError(f"has no class {text!r}; give --class a number or one of its names ({known}, ...)")


def _stored_names(metadata: Mapping[str, str]) -> dict[int, str]:
    """Ultralytics stores them as the text of a Python dict, or in older releases a list."""
    try:
        names = ast.literal_eval(metadata.get("names", "")[:_MAX_NAMES_LENGTH])
        pairs = names.items() if isinstance(names, dict) else enumerate(names)
        return {int(number): " ".join(str(name).split()) for number, name in pairs}
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return {}
