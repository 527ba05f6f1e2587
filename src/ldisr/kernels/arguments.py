"""Checks on numbers and arrays of them, for the kernels and every layer above."""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ldisr.arrays import Array, as_array
from ldisr.errors import InputError, InputTypeError


def number_within(value: Any, name: str, low: float, high: float) -> float:
    if type(value) is not float:
        if isinstance(value, str | bytes) or not hasattr(value, "__float__") or np.ndim(value):
            raise InputTypeError(f"{name} is a {type(value).__name__}; expected a number")
        try:
            value = float(value)
        except OverflowError:
            value = math.inf if value > 0 else -math.inf
    if not low <= value <= high:
        raise InputError(f"{name} is {value:g}; expected {low:g} to {high:g}")
    return float(value)


def whole_number(value: Any, name: str, least: int, most: float = math.inf) -> int:
    span = f"of at least {least}" if most == math.inf else f"from {least} to {most:,}"
    if not hasattr(value, "__index__") or np.ndim(value):
        raise InputTypeError(f"{name} is a {type(value).__name__}; expected a whole number {span}")
    if not least <= value <= most:
        raise InputError(f"{name} is {value}; expected a whole number {span}")
    return int(value)


def numbers(value: object, name: str) -> Array:
    """A view of `value`, whose elements are real numbers."""
    array = as_array(value, name)
    if array.dtype.kind not in "buif":
        raise InputTypeError(f"{name} is {array.dtype}; expected real numbers")
    return array


def contiguous(array: Array, dtype: DTypeLike) -> Array:
    """`array` as the core reads it. What is too large for `dtype` becomes infinite."""
    if array.dtype == dtype and array.flags.c_contiguous and array.flags.aligned:
        return array
    with np.errstate(over="ignore"):
        return array.astype(dtype, order="C")


def frozen(array: Array, dtype: DTypeLike) -> Array:
    """A contiguous read-only copy."""
    copy = contiguous(array, dtype).copy()
    copy.flags.writeable = False
    return copy
