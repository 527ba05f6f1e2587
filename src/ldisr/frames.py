"""Checks the pixels that callers bring, and describes their layout to the core."""

from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from ldisr.arrays import Array, as_array
from ldisr.errors import InputError, InputTypeError

ChannelOrder: TypeAlias = Literal["rgb", "bgr", "nv12", "i420"]
#: An array, anything that exposes one, or a `YuvFrame`.
ImageLike: TypeAlias = Any

PIXEL_TYPES = frozenset(np.dtype(name) for name in ("uint8", "uint16", "float32"))
#: Coordinates stay exact in float32, and their products in int32, below these.
MAX_SIDE = 1 << 16
MAX_PIXELS = 1 << 28
#: Above what resampling or a highlight overshoots to, far below an image scaled 0 to 255.
_FLOAT_CEILING = 4.0


class YuvFrame(NamedTuple):
    """An 8-bit YUV 4:2:0 frame as a decoder's separate, possibly padded, planes.

    `y` is (H, W); `u` and `v` are (⌈H/2⌉, ⌈W/2⌉). For NV12's interleaved plane pass
    `uv[..., 0]` and `uv[..., 1]`. Luma runs from 16 to 235 unless `full_range`.
    """

    y: Array
    u: Array
    v: Array
    full_range: bool = False


class Frame(NamedTuple):
    """Checked pixels, as the core reads them. With `u` and `v`, `pixels` is the luma plane."""

    pixels: Array
    bgr: bool = False
    u: Array | None = None
    v: Array | None = None
    limited_range: bool = False


def checked_pixels(image: object, name: str = "image") -> Array:
    """A view of `image` that a kernel may read. Only misaligned or byte-swapped data is copied."""
    pixels = as_array(image, name)
    if pixels.dtype not in PIXEL_TYPES or not pixels.flags.aligned:
        native = pixels.dtype.newbyteorder("=")
        if native not in PIXEL_TYPES:
            raise InputTypeError(f"{name} is {pixels.dtype}; expected uint8, uint16 or float32")
        pixels = pixels.astype(native)
    shape = pixels.shape
    if not (len(shape) == 2 or (len(shape) == 3 and shape[2] in (1, 3, 4))) or not pixels.size:
        raise InputError(f"{name} has shape {shape}; expected (H, W), (H, W, 3) or (H, W, 4)")
    if shape[0] > MAX_SIDE or shape[1] > MAX_SIDE or shape[0] * shape[1] > MAX_PIXELS:
        raise InputError(
            f"{name} is {shape[1]}×{shape[0]}; expected at most {MAX_SIDE:,} pixels a side "
            f"and {MAX_PIXELS:,} in all"
        )
    return pixels


def checked_frame(image: ImageLike, channel_order: str = "rgb", name: str = "image") -> Frame:
    """Describe a photo or a video frame to the core, without copying it."""
    if type(image) is Frame:
        return image
    if type(image) is YuvFrame:
        return _yuv_frame(image, name)
    pixels = checked_pixels(image, name)
    if channel_order in ("nv12", "i420"):
        return _yuv_frame(_split_planes(pixels, channel_order, name), name)
    if channel_order not in ("rgb", "bgr", "rgba", "bgra"):
        raise InputError(
            f"channel_order is {channel_order!r}; expected 'rgb', 'bgr', 'nv12' or 'i420'"
        )
    if pixels.itemsize == 4:
        _check_float_range(pixels, name)
    return Frame(pixels, channel_order[0] == "b")


def _check_float_range(pixels: Array, name: str) -> None:
    grid = pixels[:: len(pixels) // 16 + 1, :: pixels.shape[1] // 16 + 1]
    # A few specular highlights in a linear image may be far above 1; a tenth of it is not.
    if np.count_nonzero(grid > _FLOAT_CEILING) * 10 > grid.size:
        raise InputError(
            f"{name} is float32 with values up to {np.nanmax(grid):.0f}; expected 0 to 1, "
            "so divide an image scaled 0 to 255 by 255"
        )


def _split_planes(pixels: Array, layout: str, name: str) -> YuvFrame:
    """The planes of a frame stored as one (3H/2, W) array, as OpenCV and PyAV hand it over."""
    if pixels.ndim != 2 or len(pixels) % 3 or pixels.shape[1] % 2:
        raise InputError(
            f"{name} has shape {pixels.shape}; expected (3H/2, W) with even H and W for {layout}"
        )
    height, width = len(pixels) * 2 // 3, pixels.shape[1]
    luma, chroma = pixels[:height], pixels[height:]
    if layout == "nv12":
        return YuvFrame(luma, chroma[:, 0::2], chroma[:, 1::2])
    if not chroma.flags.c_contiguous:
        raise InputError(f"{name} is i420 with padded rows; pass its planes as a YuvFrame")
    u, v = chroma.reshape(2, height // 2, width // 2)
    return YuvFrame(luma, u, v)


def _yuv_frame(frame: YuvFrame, name: str) -> Frame:
    y, u, v = (checked_pixels(plane, name) for plane in frame[:3])
    if not y.dtype == u.dtype == v.dtype == np.uint8:
        raise InputTypeError(f"{name} has {y.dtype}, {u.dtype}, {v.dtype} planes; expected uint8")
    half = ((y.shape[0] + 1) // 2, (y.shape[1] + 1) // 2)
    if y.ndim != 2 or u.shape != half or v.shape != half or u.strides != v.strides:
        raise InputError(
            f"{name} has planes {y.shape}, {u.shape} and {v.shape}; expected (H, W) and two "
            f"of {half} with equal strides"
        )
    return Frame(y, False, u, v, not frame.full_range)
