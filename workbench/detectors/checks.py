"""Checks on a stored detector's arrays. Kernels do not check bounds, so loading must."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import DTypeLike


def checked(
    arrays: Mapping[str, np.ndarray],
    name: str,
    dtype: DTypeLike,
    shape: tuple[int | None, ...],
    below: int | None = None,
) -> np.ndarray:
    """The named array, if it has that type and shape (None: any length) and only finite values.

    With `below`, its values are indices, from 0 up to but not including that.
    """
    array = arrays[name]
    fits = array.ndim == len(shape) and all(n in (None, m) for n, m in zip(shape, array.shape, strict=True))
    if array.dtype != dtype or not fits:
        raise ValueError(f"{name} has the wrong type or shape")
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        raise ValueError(f"{name} holds a value that is not a number")
    if below is not None and array.size and not (array.min() >= 0 and array.max() < below):
        raise ValueError(f"{name} holds an index out of range")
    return array
