"""Array types, and taking other libraries' arrays without a copy."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ldisr.errors import InputTypeError

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float32]


def as_array(value: object, name: str) -> Array:
    """A NumPy view of any buffer-protocol, array-interface or CPU DLPack object."""
    if type(value) is np.ndarray:
        return value
    try:
        if hasattr(value, "__dlpack__") and not isinstance(value, np.ndarray):
            return np.from_dlpack(value)
        array = np.asarray(value)
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        raise InputTypeError(f"{name} is not an array in CPU memory: {error}") from error
    if array.dtype.kind not in "buif":
        raise InputTypeError(f"{name} is a {type(value).__name__}; expected an array of numbers")
    return array
