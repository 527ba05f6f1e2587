"""WebP, AVIF, GIF and BMP, and the palettes and inks of the other formats, through Pillow."""

import importlib
import io
from typing import Any

import numpy as np
from PIL import Image

from ldisr.arrays import Array
from ldisr.files.codecs.tags import exif_orientation
from ldisr.files.formats import format_of_content
from ldisr.files.photo import Encoding, Parts, Photo, check_size, upright, with_depth


def opened(data: bytes, format: str) -> Image.Image:
    """Unlike `Image.open`, loads one plug-in and leaves the limit on size to us."""
    name = "WebP" if format == "webp" else format.title()
    plugin = importlib.import_module(f"PIL.{name}ImagePlugin")
    image: Image.Image = getattr(plugin, f"{name}ImageFile")(io.BytesIO(data))
    check_size(*image.size)
    return image


def pixels_of(image: Image.Image) -> Array:
    """Grey, RGB or RGBA, as stored."""
    if image.has_transparency_data:
        mode = "RGBA"
    elif image.mode == "CMYK" and (image.info.get("icc_profile") or b"")[16:20] == b"CMYK":
        image, mode = _inks_to_srgb(image), "RGB"
    else:
        mode = "L" if image.mode in ("1", "L") or _has_grey_palette(image) else "RGB"
    return np.array(image if image.mode == mode else image.convert(mode))


def _has_grey_palette(image: Image.Image) -> bool:
    palette = image.getpalette() if image.mode == "P" else None
    return palette is not None and palette[0::3] == palette[1::3] == palette[2::3]


def _inks_to_srgb(image: Image.Image) -> Image.Image:
    from PIL import ImageCms

    profile, srgb = io.BytesIO(image.info["icc_profile"]), ImageCms.createProfile("sRGB")
    return ImageCms.profileToProfile(image, profile, srgb, outputMode="RGB") or image


def decode(data: bytes) -> Photo:
    format = format_of_content(data) or ""
    image = opened(data, format)
    if _suits_opencv(image, data):
        from ldisr.files.codecs.opencv import decode_pixels

        stored = decode_pixels(data)
    else:
        stored = pixels_of(image)
    pixels = upright(stored, exif_orientation(image.info.get("exif", b"")))
    lossless = format != "avif" and (format != "webp" or _is_lossless_webp(data))
    return Photo(pixels, Encoding(format, image.info.get("icc_profile") or b"", lossless=lossless))


def _suits_opencv(image: Image.Image, data: bytes) -> bool:
    """It is several times faster on a still WebP and on a plain BMP that is all there."""
    if image.format == "BMP" and data[28:34] == b"\x18\0\0\0\0\0" and image.mode == "RGB":
        row_bytes = (3 * image.width + 3) // 4 * 4
        return len(data) >= int.from_bytes(data[10:14], "little") + row_bytes * image.height
    return image.format == "WEBP" and b"ANIM" not in data


def _is_lossless_webp(data: bytes) -> bool:
    start = 12
    while data[start : start + 4] in (b"VP8X", b"ICCP", b"ALPH"):
        start += 8 + (int.from_bytes(data[start + 4 : start + 8], "little") + 1) // 2 * 2
    return data[start : start + 4] != b"VP8 "


def encode(photo: Photo) -> Parts:
    encoding = photo.encoding
    tuning: dict[str, dict[str, Any]] = {
        "webp": {"lossless": encoding.lossless, "exact": True, "method": 2},
        "avif": {"subsampling": "4:4:4", "speed": 8, "max_threads": 1},
    }
    options = tuning.get(encoding.format, {})
    stream = io.BytesIO()
    Image.fromarray(with_depth(photo.pixels, 8)).save(
        stream, encoding.format, quality=encoding.quality, icc_profile=encoding.profile, **options
    )
    return [stream.getvalue()]
