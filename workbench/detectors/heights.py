"""The least height, for detectors that cannot choose the sizes that they search."""

from workbench.core.boxes import HEIGHT_SLACK, Boxes


def tall_enough(boxes: Boxes, min_height: float | None) -> Boxes:
    """Boxes a little under the least height stay, since they may be on an object that reaches it."""
    return boxes[boxes.height >= min_height / HEIGHT_SLACK] if min_height else boxes
