"""Telling image formats apart, by a file's first bytes and by its name."""

import os
import re
import sys

from ldisr.errors import FileError
from ldisr.files.atomic import PathLike, checked_path, read_bytes

#: Enough of a file to tell its format.
HEAD_BYTES = 64
FORMAT_NAMES = "JPEG, PNG, TIFF, WebP, AVIF, HEIC, GIF, BMP, PGM or PPM"
SUFFIXES = {
    **dict.fromkeys((".jpg", ".jpeg", ".jpe", ".jfif", ".mpo"), "jpeg"),
    **dict.fromkeys((".tif", ".tiff"), "tiff"),
    **dict.fromkeys((".heic", ".heif", ".hif"), "heif"),
    **dict.fromkeys((".pgm", ".ppm", ".pnm"), "netpbm"),
    **{f".{name}": name for name in ("png", "webp", "avif", "gif", "bmp")},
}
_SIGNATURE = re.compile(
    rb"(?P<jpeg>\xff\xd8\xff)"
    rb"|(?P<png>\x89PNG\r\n\x1a\n)"
    rb"|(?P<tiff>II[*+]\0|MM\0[*+])"
    rb"|(?P<webp>RIFF....WEBP)"
    rb"|(?P<avif>....ftyp(?:....)*avi[fs])"
    rb"|(?P<heif>....ftyp(?:he[iv][cxms]|m[is]f1))"
    rb"|(?P<gif>GIF8[79]a)"
    rb"|(?P<bmp>BM.{13}\0\0\0)"
    rb"|(?P<netpbm>P[2356]\s+[#\d])",
    re.DOTALL,
)


def format_of_content(data: bytes) -> str | None:
    found = _SIGNATURE.match(data, endpos=HEAD_BYTES)
    return found.lastgroup if found else None


def format_of_name(path: PathLike) -> str | None:
    return SUFFIXES.get(suffix_of(path))


def suffix_of(path: PathLike) -> str:
    return os.path.splitext(checked_path(path))[1].lower()


def is_photo(path: PathLike) -> bool:
    """By its name, or else by its first bytes."""
    if format_of_name(path):
        return True
    try:
        format = format_of_content(read_bytes(path, sys.maxsize, head=HEAD_BYTES))
    except FileError:
        return False
    # Cameras' raw files, such as .nef and .dng, start as a TIFF does.
    return format is not None and not (format == "tiff" and suffix_of(path))
