"""Reading and writing photos."""

import importlib
from functools import cache
from types import ModuleType

from ldisr.arrays import Array
from ldisr.errors import Error, FormatError, InputError
from ldisr.files.atomic import PathLike, read_bytes, write_bytes
from ldisr.files.formats import FORMAT_NAMES, HEAD_BYTES, format_of_content, format_of_name
from ldisr.files.photo import Encoding, Photo, swap_red_blue
from ldisr.frames import PIXEL_TYPES, ImageLike, checked_frame

MAX_FILE_BYTES = (1 << 31) - (1 << 20)
_READ_AT_ONCE = 1 << 25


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
    pixels = read_photo(path).pixels
    return pixels if channel_order == "rgb" else swap_red_blue(pixels, in_place=True)


def write_image(
    path: PathLike,
    image: ImageLike,
    *,
    like: PathLike | None = None,
    quality: int | None = None,
    channel_order: str = "rgb",
) -> None:
    """Write a photo, atomically, keeping its depth and alpha where the format can hold them.

    Parameters
    ----------
    path : str or path
        Its extension names the format.
    image : (H, W), (H, W, 3) or (H, W, 4) array
    like : str or path, optional
        The photo that `image` came from. Its colour profile and compression are kept, and its
        format if `path` names none. Its location, thumbnail and other metadata are not.
    quality : int, optional
        1 to 100, for JPEG, WebP, AVIF and HEIC. The default shows no loss.
    channel_order : {"rgb", "bgr"}
    """
    frame = checked_frame(image, channel_order)
    if frame.u is not None:
        raise InputError("image is a YUV frame; expected grey, RGB or BGR pixels")
    pixels = frame.pixels[..., 0] if frame.pixels.shape[2:] == (1,) else frame.pixels
    encoding = Encoding("") if like is None else read_photo(like).encoding
    write_photo(path, Photo(swap_red_blue(pixels) if frame.bgr else pixels, encoding), quality)


def read_photo(path: PathLike) -> Photo:
    """A photo's pixels, and what `write_photo` keeps of its file."""
    data = read_bytes(path, MAX_FILE_BYTES, head=_READ_AT_ONCE)
    format = format_of_content(data[:HEAD_BYTES])
    if format is None:
        raise FormatError(f"{path}: not an image; expected {FORMAT_NAMES}")
    if len(data) == _READ_AT_ONCE:
        data = read_bytes(path, MAX_FILE_BYTES)
    try:
        photo: Photo = _codec(format).decode(data)
    except Error as error:
        raise type(error)(f"{path}: {error}") from error
    except Exception as error:  # Five libraries' decoders raise nearly every kind.
        raise FormatError(f"{path}: damaged {format.upper()} file ({_cause(error)})") from error
    if photo.pixels.dtype not in PIXEL_TYPES:
        raise FormatError(f"{path}: holds {photo.pixels.dtype}; expected uint8, uint16 or float32")
    return photo


def write_photo(path: PathLike, photo: Photo, quality: int | None = None) -> None:
    """Write in the format that `path` names, or else in the photo's own."""
    pixels, encoding = photo
    format = format_of_name(path) or encoding.format
    if not format:
        raise InputError(f"{path}: the name gives no format; expected that of {FORMAT_NAMES}")
    if quality is not None:
        if quality not in range(1, 101):
            raise InputError(f"quality is {quality!r}; expected a whole number from 1 to 100")
        encoding = encoding._replace(quality=int(quality), lossless=False)
    # A profile of inks, or of grey for what is now RGBA, does not describe these pixels.
    fits = encoding.profile[16:20] == (b"GRAY" if pixels.ndim == 2 else b"RGB ")
    encoding = encoding._replace(format=format, profile=encoding.profile if fits else b"")
    try:
        parts = _codec(format).encode(Photo(pixels, encoding))
    except Error as error:
        raise type(error)(f"{path}: {error}") from error
    except Exception as error:
        raise FormatError(f"{path}: cannot be {format.upper()} ({_cause(error)})") from error
    write_bytes(path, *parts)


@cache
def _codec(format: str) -> ModuleType:
    module = "pillow" if format in ("webp", "avif", "gif", "bmp") else format
    return importlib.import_module(f"ldisr.files.codecs.{module}")


def _cause(error: Exception) -> str:
    return " ".join(str(error).split())[:200] or type(error).__name__
