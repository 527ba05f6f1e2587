"""Decoded pixels with what a file says about them, and the conversions that codecs share."""

import importlib
import io
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ldisr._core import checks
from ldisr.arrays import Array
from ldisr.errors import FormatError
from ldisr.frames import MAX_PIXELS, MAX_SIDE, checked_frame

#: An encoded file, in pieces that need not be joined.
Parts: TypeAlias = list[bytes | memoryview]
#: Pillow's and pillow-heif's keys, and where they apply: `format`, `quality` (if lossy), `cicp`
#: (H.273's primaries and transfer), `iptc`, `text`, `premultiplied`, `extra` (a channel that is no
#: alpha), `limit` (of a copy's mode), `lost` (what a copy would lack) and `floated` (dark uint16
#: pixels are held as float32, or the core would take them for fewer bits).
Info: TypeAlias = dict[str, Any]
TAGS = ("icc_profile", "exif", "xmp", "dpi")
#: Pillow writes the tags around this, and a faster encoder's pixels then take its place.
ONE_PIXEL = np.zeros((1, 1), np.uint8)


class Photo(NamedTuple):
    """Upright grey, RGB or RGBA pixels with straight alpha."""

    pixels: Array
    info: Info


def check_size(width: int, height: int) -> None:
    """Called with a header's claim, before any pixel is allocated."""
    if not (0 < width <= MAX_SIDE and 0 < height <= MAX_SIDE and width * height <= MAX_PIXELS):
        limits = f"1 to {MAX_SIDE:,} pixels a side and at most {MAX_PIXELS:,} in all"
        raise FormatError(f"the image is {width}×{height}; expected {limits}")


def opened(data: bytes, format: str) -> Any:
    """Unlike `Image.open`, loads one plug-in and leaves the limit on size to us."""
    name = "WebP" if format == "webp" else format.title()
    plugin = importlib.import_module(f"PIL.{name}ImagePlugin")
    image = getattr(plugin, f"{name}ImageFile")(io.BytesIO(data))
    check_size(*image.size)
    return image


def saved(pixels: Array, format: str, info: Info, **options: Any) -> bytes:
    from PIL import Image

    stream, tags = io.BytesIO(), {key: info[key] for key in TAGS if info.get(key)}
    Image.fromarray(with_depth(pixels, 8)).save(stream, format, **tags, **options)
    return stream.getvalue()


def pixels_of(image: Any) -> Array:
    """Grey, RGB or RGBA, as stored."""
    if image.mode == "CMYK" and (profile := image.info.get("icc_profile") or b"")[16:20] == b"CMYK":
        return in_srgb(np.asarray(image), profile)
    palette = image.getpalette() if image.mode == "P" else None
    grey = image.mode in ("1", "L") or (palette and palette[0::3] == palette[1::3] == palette[2::3])
    mode = "RGBA" if image.has_transparency_data else "L" if grey else "RGB"
    return np.array(image if image.mode == mode else image.convert(mode))


def in_srgb(pixels: Array, profile: bytes) -> Array:
    """Of 8-bit (H, W, C) pixels in the profile's own channels; for a grey one, the first."""
    from PIL import Image, ImageCms

    mode = {b"GRAY": "L", b"CMYK": "CMYK"}.get(profile[16:20], "RGB")
    image = Image.frombytes(mode, pixels.shape[1::-1], pixels[..., : len(mode)].tobytes())
    spaces = io.BytesIO(profile), ImageCms.createProfile("sRGB")
    exact = ImageCms.Flags.NOOPTIMIZE if mode == "L" else ImageCms.Flags.NONE
    return np.array(ImageCms.profileToProfile(image, *spaces, outputMode="RGB", flags=exact))


def upright(pixels: Array, orientation: Any) -> Array:
    """Apply an EXIF orientation."""
    if orientation not in range(2, 9):
        return pixels
    import cv2

    pixels = cv2.transpose(pixels) if orientation >= 5 else pixels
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


def bits_in_use(pixels: Array) -> int:
    """The depth that the core takes a uint16 array to have; 16 for other types."""
    return checks.bits(checked_frame(pixels)) if pixels.dtype == np.uint16 else 16


def at_full_scale(pixels: Array) -> Array:
    """A sensor's 8, 10 or 12 bits spread over their uint16, whose low bits are about to be lost."""
    if (bits := bits_in_use(pixels)) == 16:
        return pixels
    levels, spread = np.rint(np.linspace(0, 65535, 1 << bits)).astype(np.uint16), pixels.copy()
    without_alpha(spread)[:] = levels[without_alpha(pixels)]
    return spread


def white_of(pixels: Array) -> Any:
    return pixels.dtype.type(1 if pixels.dtype == np.float32 else 256**pixels.itemsize - 1)


def times_alpha(pixels: Array, power: int) -> Array:
    """Premultiplied pixels for a `power` of 1, and straight ones for -1. Each undoes the other."""
    full, alpha = white_of(pixels), pixels[..., 3:]
    colours = pixels[..., :3] * np.where(alpha > 0, alpha / np.float32(full), 1) ** power
    colours = colours if full == 1 else np.rint(colours.clip(0, full))
    return np.dstack([colours.astype(pixels.dtype), alpha])


def without_alpha(pixels: Array) -> Array:
    return pixels[..., :3] if pixels.ndim == 3 else pixels
