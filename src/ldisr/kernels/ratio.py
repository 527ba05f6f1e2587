"""The per-pixel multiply."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ldisr import _core
from ldisr.arrays import Array
from ldisr.errors import InputError
from ldisr.frames import (
    ChannelOrder,
    ImageLike,
    YuvFrame,
    checked_frame,
    checked_pixels,
    layout_pixels,
)
from ldisr.kernels.arguments import contiguous, numbers
from ldisr.kernels.outputs import checked_out, checked_yuv_out

_INTERLEAVED = ("rgb", "bgr", "rgba", "bgra")


def apply_ratio(
    image: ImageLike,
    ratio: ArrayLike,
    out: ImageLike = None,
    *,
    channel_order: ChannelOrder = "rgb",
) -> Any:
    """Multiply each pixel by its gain.

    Integers are rounded to the nearest, ties to even, and saturate. Floats are not clipped.
    Alpha is left alone. A negative gain counts as 0, and NaN as 1.

    Parameters
    ----------
    image : array or YuvFrame
        Grey or with 3 or 4 channels; uint8, uint16 or float32; any strides.
    ratio : (H, W) or (H, W, 3) array of float32
        One gain a pixel, or one for each colour in the image's own order (RGB for YUV).
    out : array or YuvFrame, optional
        Receives the result. It may be `image`.
    channel_order : {"rgb", "bgr", "nv12", "i420", "yuyv", "uyvy", "p010"}
        In a YUV frame, one gain scales luma about its black level, and chroma about 128 by the
        mean gain of its 2×2 block.

    Returns
    -------
    ndarray or YuvFrame
        Of the image's shape and type.

    Examples
    --------
    >>> apply_ratio(np.array([[100, 200]], np.uint8), np.full((1, 2), 1.5, np.float32))
    array([[150, 255]], dtype=uint8)
    """
    if type(image) is YuvFrame or channel_order not in _INTERLEAVED:
        return _apply_to_yuv(image, ratio, out, channel_order)
    if out is None:
        image = checked_pixels(image)
        out = np.empty_like(image, order="C" if 0 in image.strides else "K")
    if not _core.kernels.takes_ratio(image, ratio, out):
        image = checked_pixels(image)
        ratio, out = _checked_gains(ratio, image.shape), checked_out(out, image.dtype, image.shape)
    _core.kernels.apply_ratio(image, ratio, out)
    return out


def _apply_to_yuv(image: ImageLike, ratio: ArrayLike, out: ImageLike, channel_order: str) -> Any:
    frame = checked_frame(image, channel_order)
    gains = _checked_gains(ratio, (*frame.pixels.shape, 3))
    if type(image) is YuvFrame:
        out, target = checked_yuv_out(image, frame, out)
    else:
        whole = layout_pixels(image, channel_order)
        out = np.empty(whole.shape, whole.dtype) if out is None else out
        out = checked_out(out, whole.dtype, whole.shape)
        target = checked_frame(out, channel_order, "out")
    _core.kernels.apply_ratio(frame, gains, target)
    return out


def _checked_gains(ratio: ArrayLike, shape: tuple[int, ...]) -> Array:
    gains = numbers(ratio, "ratio")
    size = shape[:2]
    if gains.shape != size:
        coloured = shape[2:] in ((3,), (4,))
        if gains.shape != (*size, 1) and not (coloured and gains.shape == (*size, 3)):
            expected = f"{size} or {(*size, 3)}" if coloured else size
            raise InputError(f"ratio has shape {gains.shape}; expected {expected}")
    if gains.dtype == np.float32 and gains.flags.aligned:
        return gains
    return contiguous(gains, np.float32)
