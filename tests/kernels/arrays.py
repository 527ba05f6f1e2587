"""Pixel types, and the same pixels laid out in memory in every way that callers bring."""

import numpy as np

TYPES = ("uint8", "uint16", "float32")


class DlpackOnly:
    def __init__(self, array):
        self._array = array

    def __dlpack__(self, **options):
        return self._array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self._array.__dlpack_device__()


def as_type(pixels, dtype):
    """uint8 pixels over the whole range of another type."""
    white = 1 if np.dtype(dtype).kind == "f" else np.iinfo(dtype).max
    return (pixels * (white / 255)).astype(dtype)


def noise(rng, shape, dtype):
    if np.dtype(dtype).kind == "f":
        return rng.random(shape, np.float32)
    return rng.integers(np.iinfo(dtype).max, size=shape, dtype=dtype, endpoint=True)


def _padded(pixels, axis):
    if axis == pixels.ndim:
        return np.dstack([pixels] * 3)[..., 2]
    widths = [(0, int(i == axis)) for i in range(pixels.ndim)]
    return np.pad(pixels, widths)[tuple(map(slice, pixels.shape))]


def _flipped(pixels, axis):
    return np.flip(np.flip(pixels, axis).copy(), axis)


LAYOUTS = {
    "packed": lambda pixels: pixels.copy(),
    "padded rows": lambda pixels: _padded(pixels, 1),
    "padded pixels": lambda pixels: _padded(pixels, 2),
    "upside down": lambda pixels: _flipped(pixels, 0),
    "mirrored": lambda pixels: _flipped(pixels, 1),
    "reversed channels": lambda pixels: _flipped(pixels, -1),
    "every other column": lambda pixels: pixels.repeat(2, axis=1)[:, ::2],
    "planar": lambda pixels: np.moveaxis(np.moveaxis(pixels, -1, 0).copy(), 0, -1),
    "transposed": lambda pixels: pixels.swapaxes(0, 1).copy().swapaxes(0, 1),
}
