"""Reading and writing photos."""

import importlib
from collections.abc import Callable
from functools import cache

import numpy as np

from ldisr.arrays import Array
from ldisr.errors import FormatError, InputError
from ldisr.files import colour, formats
from ldisr.files.atomic import PathLike, mode_like, parsing, read_bytes, write_bytes
from ldisr.files.metadata import Policy, exif_tags, kept_metadata
from ldisr.files.photo import (
    Info,
    Parts,
    Photo,
    at_full_scale,
    bits_in_use,
    swap_red_blue,
    upright,
    white_of,
    with_depth,
)
from ldisr.frames import PIXEL_TYPES, Gamma, ImageLike, checked_frame

MAX_FILE_BYTES = (1 << 31) - (1 << 20)
_READ_AT_ONCE = 1 << 25
_STORAGE = ("quality", "chroma", "bit_depth", "premultiplied", "extra", "heif_properties")


def read_image(path: PathLike, *, channel_order: str = "rgb") -> Array:
    """Read a photo, turned upright, at the depth that the file holds.

    Parameters
    ----------
    path : str or path
        A JPEG, PNG, TIFF, WebP, AVIF, HEIC, GIF, BMP, PGM or PPM file, whatever its name.
    channel_order : {"rgb", "bgr"}

    Returns
    -------
    (H, W), (H, W, 3) or (H, W, 4) array
        uint8, uint16 or, from a floating-point TIFF, float32.

    Raises
    ------
    FileError
        If the file is missing, damaged, cut short or past a limit.
    """
    if channel_order not in ("rgb", "bgr"):
        raise InputError(f"channel_order is {channel_order!r}; expected 'rgb' or 'bgr'")
    pixels = _as_stored(read_photo(path))
    return pixels if channel_order == "rgb" else swap_red_blue(pixels, in_place=True)


def read_gamma(path: PathLike) -> Gamma:
    """The curve or colour space that a photo's tags give, as a `gamma`; 2.2 without any."""
    return colour.gamma_of(_read_info(path))


def write_image(
    path: PathLike,
    image: ImageLike,
    *,
    like: PathLike | None = None,
    quality: int | None = None,
    metadata: Policy = "safe",
    channel_order: str = "rgb",
) -> None:
    """Write a photo, atomically, keeping its depth and alpha where the format can hold them.

    Parameters
    ----------
    path : str or path
        Its extension names the format.
    image : (H, W), (H, W, 3) or (H, W, 4) array
    like : str or path, optional
        The photo that `image` came from. Its colour description, compression and `metadata` are
        kept, and its format if `path` names none. Nobody who cannot read it can read the copy.
    quality : int, optional
        1 to 100, for JPEG, WebP, AVIF and HEIC. The default is 95, or a JPEG's own if higher.
    metadata : {"safe", "all", "none"}
        "safe" keeps credits, captions and dates, but not the place, the camera or thumbnails.
    channel_order : {"rgb", "bgr"}
    """
    frame = checked_frame(image, channel_order)
    if frame.u is not None:
        raise InputError("image is a YUV frame; expected grey, RGB or BGR pixels")
    pixels = frame.pixels[..., 0] if frame.pixels.shape[2:] == (1,) else frame.pixels
    info = {} if like is None else _read_info(like)
    write_photo(
        path, Photo(swap_red_blue(pixels) if frame.bgr else pixels, info), quality, metadata
    )


def _read_info(path: PathLike) -> Info:
    """A JPEG's tags can be had without decoding it."""
    head = read_bytes(path, MAX_FILE_BYTES, head=formats.HEAD_BYTES)
    if formats.format_of_content(head) != "jpeg":
        return {key: value for key, value in read_photo(path).info.items() if key != "floated"}
    from ldisr.files.jpeg import jpeg_header

    data = read_bytes(path, MAX_FILE_BYTES)
    with parsing(path, "damaged JPEG file ({})"):
        return jpeg_header(data)[0] | {"format": "jpeg", "limit": mode_like(path)}


def read_photo(path: PathLike, *, whole: bool = False) -> Photo:
    """A file's first picture. For a copy that must be `whole`, there may be nothing besides."""
    data = read_bytes(path, MAX_FILE_BYTES, head=_READ_AT_ONCE)
    format = formats.format_of_content(data)
    if format is None:
        raise FormatError(f"{path}: not an image; expected {formats.FORMAT_NAMES}")
    if len(data) == _READ_AT_ONCE:
        data = read_bytes(path, MAX_FILE_BYTES)
    with parsing(path, f"damaged {format.upper()} file ({{}})"):
        pixels, info = _codec(format)[0](data)
    if pixels.dtype not in PIXEL_TYPES:
        raise FormatError(f"{path}: holds {pixels.dtype}; expected uint8, uint16 or float32")
    if "mp" in info and formats.suffix_of(path) == ".mpo":  # In a .jpg they are previews.
        info["lost"] = "further pictures"
    if whole and info.get("lost"):
        raise FormatError(f"{path}: a copy would lose its {info['lost']}; expected one plain photo")
    if info.get("exif") and format not in ("tiff", "heif"):  # Their decoders turn them.
        pixels = upright(pixels, exif_tags(info["exif"], "Orientation").get(274))
    info |= {"format": format, "limit": mode_like(path)}
    if bits_in_use(pixels) < 16 and _may_be_dark(info):
        return Photo(pixels / np.float32(65535), info | {"floated": True})
    return Photo(pixels, info)


def _may_be_dark(info: Info) -> bool:
    """Whether a uint16 photo with small values is dark, and not a sensor's 8, 10 or 12 bits."""
    curve = colour.gamma_of(info)
    return info.get("format") in ("avif", "heif") or (not isinstance(curve, str) and curve < 1.5)


def _as_stored(photo: Photo) -> Array:
    return with_depth(photo.pixels, 16) if "floated" in photo.info else photo.pixels


def write_photo(
    path: PathLike, photo: Photo, quality: int | None = None, metadata: Policy = "safe"
) -> None:
    """Write in the format that `path` names, or else in the photo's own."""
    pixels, info = _as_stored(photo), photo.info
    if not (format := formats.format_of_name(path) or info.get("format")):
        raise InputError(f"{path}: the name gives no format; expected {formats.FORMAT_NAMES}")
    if quality is not None and quality not in range(1, 101):
        raise InputError(f"quality is {quality!r}; expected a whole number from 1 to 100")
    if format not in ("png", "tiff", "netpbm") and not _may_be_dark(info):
        pixels = at_full_scale(pixels)
    if pixels.ndim == 2 and format in ("webp", "avif"):  # They store grey as colour.
        pixels = np.dstack([pixels] * 3)
    if info and pixels.shape[2:] == (4,) and format in ("jpeg", "netpbm"):
        pixels = np.where(
            pixels[..., 3:] > 0, pixels, white_of(pixels)
        )  # What was cut out stays out.
    with parsing(path, f"cannot be {format.upper()} ({{}})"):
        pixels, options = colour.described_for(format, pixels, info)
        options |= {key: info[key] for key in _STORAGE if key in info}
        options |= kept_metadata(info, metadata, format)
        parts = _codec(format)[1](pixels, options | ({"quality": int(quality)} if quality else {}))
    write_bytes(path, *parts, limit=info.get("limit", 0o777))


@cache
def _codec(format: str) -> tuple[Callable[[bytes], Photo], Callable[[Array, Info], Parts]]:
    """Loaded on first use. A plain JPEG needs neither OpenCV nor Pillow."""
    module = importlib.import_module(f"ldisr.files.{'jpeg' if format == 'jpeg' else 'codecs'}")
    return getattr(module, f"read_{format}"), getattr(module, f"write_{format}")
