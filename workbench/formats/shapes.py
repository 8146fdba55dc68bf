"""The upright boxes round other shapes."""

import numpy as np

from workbench.formats.annotations import BadLabels
from workbench.formats.numbers import number


def points_in(value: object) -> np.ndarray:
    """A JSON list of [x, y] pairs, as (n, 2)."""
    if not (isinstance(value, list) and value and all(isinstance(p, list) and len(p) == 2 for p in value)):
        raise BadLabels("has a shape whose points are not a list of x, y pairs")
    return np.array([[number(each, "part of a point") for each in point] for point in value])


def box_round(points: np.ndarray) -> list[float]:
    """Left, top, width and height."""
    return [*points.min(axis=0), *np.ptp(points, axis=0)]


def turned(xywh: list[float], degrees: float, pivot: float) -> list[float]:
    """The box round one that is turned clockwise, about its top left (`pivot` 0) or its centre (0.5)."""
    corner, size = np.array(xywh[:2]), np.array(xywh[2:])
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    corners = (np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) - pivot) * size
    return box_round(corner + pivot * size + corners @ np.array([[cos, sin], [-sin, cos]]))
