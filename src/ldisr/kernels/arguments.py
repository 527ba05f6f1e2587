"""Checks that the kernels share."""

import numpy as np
from numpy.typing import DTypeLike

from ldisr import _core
from ldisr.arrays import Array, as_array
from ldisr.errors import InputError, InputTypeError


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


def checked_out(out: object, dtype: np.dtype[np.generic], shape: tuple[int, ...] | None) -> Array:
    """A view of `out` that a kernel may write to."""
    # NumPy would copy these, and the result would be lost.
    if isinstance(out, (list, tuple)):
        raise InputTypeError(f"out is a {type(out).__name__}; expected a writable array")
    pixels = as_array(out, "out")
    if pixels.dtype != dtype:
        raise InputTypeError(f"out is {pixels.dtype}; expected {dtype}, like the input")
    if shape is not None and pixels.shape != shape:
        raise InputError(f"out has shape {pixels.shape}; expected {shape}")
    flags = pixels.flags
    if not flags.writeable:
        raise InputError("out is read-only; expected a writable array")
    if not flags.aligned:
        raise InputError(f"out is misaligned; expected {dtype} samples at their natural addresses")
    return pixels


def overlap(a: Array, b: Array) -> bool:
    """Whether two arrays share a byte. Two crops of one canvas need not."""
    if not _core.kernels.extents_meet(a, b):
        return False
    return np.may_share_memory(a, b, max_work=1000)  # type: ignore[arg-type]
