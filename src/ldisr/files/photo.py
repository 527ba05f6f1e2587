"""Decoded pixels with what a file says about them, and the conversions that codecs share."""

from typing import NamedTuple, TypeAlias

import numpy as np

from ldisr.arrays import Array
from ldisr.errors import FormatError
from ldisr.frames import MAX_PIXELS, MAX_SIDE

#: An encoded file, in pieces that need not be joined.
Parts: TypeAlias = list[bytes | memoryview]


class Encoding(NamedTuple):
    """All that passes from a photo's file to its relit copy: no EXIF, XMP or thumbnail."""

    format: str
    profile: bytes = b""
    quality: int = 95
    #: JPEG's chroma subsampling. Detail that a source has lost takes no room in its copy.
    subsampling: str = "444"
    lossless: bool = True
    #: PNG's ways to describe colour without an ICC profile, as whole chunks.
    colour_chunks: bytes = b""


class Photo(NamedTuple):
    """Upright grey, RGB or RGBA pixels."""

    pixels: Array
    encoding: Encoding


def check_size(width: int, height: int) -> None:
    """Called with a header's claim, before any pixel is allocated."""
    if not (0 < width <= MAX_SIDE and 0 < height <= MAX_SIDE and width * height <= MAX_PIXELS):
        raise FormatError(
            f"the image is {width}×{height}; expected 1 to {MAX_SIDE:,} pixels a side and at most "
            f"{MAX_PIXELS:,} in all"
        )


def upright(pixels: Array, orientation: int) -> Array:
    """Apply an EXIF orientation."""
    if not 2 <= orientation <= 8:
        return pixels
    import cv2

    if orientation >= 5:
        pixels = cv2.transpose(pixels)
    flip = {2: 1, 3: -1, 4: 0, 6: 1, 7: -1, 8: 0}.get(orientation)
    return pixels if flip is None else cv2.flip(pixels, flip, pixels)


def swap_red_blue(pixels: Array, *, in_place: bool = False) -> Array:
    """RGB or RGBA from OpenCV's order, or the reverse."""
    if pixels.ndim == 2:
        return pixels
    import cv2

    swapped = pixels if in_place else np.empty(pixels.shape, pixels.dtype)
    code = cv2.COLOR_RGB2BGR if pixels.shape[2] == 3 else cv2.COLOR_RGBA2BGRA
    # On more pixels than this at once, OpenCV would start its threads.
    rows = max(1, (1 << 16) // pixels.shape[1])
    for top in range(0, len(pixels), rows):
        cv2.cvtColor(pixels[top : top + rows], code, swapped[top : top + rows])
    return swapped


def with_depth(pixels: Array, bits: int) -> Array:
    """Unsigned pixels of at most 8 or 16 bits, rounded to the nearest level."""
    if pixels.dtype == np.float32:
        levels = np.fmin(np.fmax(pixels, 0), 1) * np.float32((1 << bits) - 1)
        return np.asarray(np.rint(levels), f"uint{bits}")
    if pixels.itemsize * 8 > bits:
        return ((pixels.astype(np.uint32) + 128) // 257).astype(np.uint8)
    return pixels


def without_alpha(pixels: Array) -> Array:
    return pixels[..., :3] if pixels.ndim == 3 else pixels
