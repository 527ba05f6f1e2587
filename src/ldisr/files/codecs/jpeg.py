"""JPEG through simplejpeg, which reports the damage that OpenCV prints and paints grey."""

import re
from collections.abc import Iterator

import numpy as np
import simplejpeg  # type: ignore[import-untyped]

from ldisr.arrays import Array
from ldisr.files.codecs.tags import exif_orientation
from ldisr.files.photo import (
    Encoding,
    Parts,
    Photo,
    check_size,
    upright,
    with_depth,
    without_alpha,
)

_MARKER = re.compile(rb"\xff([\xc0-\xcf\xda-\xfe])")
_FRAMES = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_SCAN, _APP1, _APP2 = 0xDA, 0xE1, 0xE2
_PROFILE = b"ICC_PROFILE\0"
_PROFILE_PIECE = 65519
_MAX_SEGMENTS = 10_000
#: libjpeg's words for lost pixels, as against a camera's harmless departures from the standard.
_LOST_PIXELS = re.compile("premature end|bad (huffman|arithmetic)|instead of RST", re.IGNORECASE)
_SUBSAMPLING = {0x22: "420", 0x21: "422"}


def decode(data: bytes) -> Photo:
    frame, exif, pieces = b"", b"", []
    for marker, body in _header_segments(data):
        if marker in _FRAMES:
            frame = frame or body
        elif marker == _APP1 and body.startswith(b"Exif\0"):
            exif = exif or body
        elif marker == _APP2 and body.startswith(_PROFILE):
            pieces.append(body[len(_PROFILE) :])
    if len(frame) < 9:
        raise ValueError("its header is incomplete")
    check_size(int.from_bytes(frame[3:5]), int.from_bytes(frame[1:3]))
    profile = b"".join(piece[2:] for piece in sorted(pieces))
    encoding = Encoding(
        "jpeg", profile, subsampling=_SUBSAMPLING.get(frame[7], "444"), lossless=False
    )
    return Photo(upright(_pixels(data, frame[5]), exif_orientation(exif)), encoding)


def _header_segments(data: bytes) -> Iterator[tuple[int, bytes]]:
    position = 2
    for _ in range(_MAX_SEGMENTS):
        found = _MARKER.search(data, position)
        if not found or found[1][0] == _SCAN:
            return
        start = found.end()
        position = start + int.from_bytes(data[start : start + 2])
        yield found[1][0], data[start + 2 : position]
    raise ValueError(f"its header has over {_MAX_SEGMENTS:,} segments")


def _pixels(data: bytes, channels: int) -> Array:
    try:
        if channels == 3:
            return np.asarray(simplejpeg.decode_jpeg(data, "RGB"))
        decoded = np.asarray(simplejpeg.decode_jpeg(data, "GRAY" if channels == 1 else "CMYK"))
        if channels == 1:
            return decoded[..., 0]
    except ValueError as error:
        if _LOST_PIXELS.search(str(error)):
            raise
    # Pillow converts printers' inks, and reads what is merely irregular.
    from ldisr.files.codecs import pillow

    return pillow.pixels_of(pillow.opened(data, "jpeg"))


def encode(photo: Photo) -> Parts:
    pixels = np.ascontiguousarray(with_depth(without_alpha(photo.pixels), 8))
    quality, profile = photo.encoding.quality, photo.encoding.profile
    if pixels.ndim == 2:
        data = simplejpeg.encode_jpeg(pixels[..., None], quality, "GRAY", "Gray", False)
    else:
        data = simplejpeg.encode_jpeg(pixels, quality, "RGB", photo.encoding.subsampling, False)
    starts = range(0, len(profile), _PROFILE_PIECE)
    bodies = [
        _PROFILE + bytes([number, len(starts)]) + profile[start : start + _PROFILE_PIECE]
        for number, start in enumerate(starts, 1)
    ]
    segments = [bytes([0xFF, _APP2]) + (len(body) + 2).to_bytes(2) + body for body in bodies]
    after_jfif = 4 + int.from_bytes(data[4:6])
    return [data[:after_jfif], *segments, memoryview(data)[after_jfif:]]
