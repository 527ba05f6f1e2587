"""PGM and PPM. OpenCV ignores their white level, and Pillow cuts their colour to 8 bits."""

import re

import numpy as np

from ldisr.files.photo import Encoding, Parts, Photo, check_size, with_depth, without_alpha

_HEADER = re.compile(rb"P([2356])" + rb"(?:\s|#[^\r\n]*+)++(\d{1,9})" * 3 + rb"\s")
_WORD = re.compile(rb"\S+")


def decode(data: bytes) -> Photo:
    header = _HEADER.match(data, endpos=1 << 16)
    if not header or not 0 < int(header[4]) < 1 << 16:
        raise ValueError("its header is wrong")
    kind, width, height, white = map(int, header.groups())
    check_size(width, height)
    channels = 3 if kind % 3 == 0 else 1
    count, pixel_type = width * height * channels, np.dtype("u1" if white < 256 else "u2")
    if kind >= 5:
        levels = np.frombuffer(data, pixel_type.newbyteorder(">"), count, header.end())
    else:
        levels = np.fromiter((int(w[0]) for w in _WORD.finditer(data, header.end())), int, count)
    full = np.iinfo(pixel_type).max
    if white != full or kind < 5:
        levels = np.rint(levels.clip(0, white) * (full / white))
    pixels = levels.astype(pixel_type).reshape(height, width, channels)
    return Photo(pixels if channels == 3 else pixels[..., 0], Encoding("netpbm"))


def encode(photo: Photo) -> Parts:
    pixels = with_depth(without_alpha(photo.pixels), 16)
    kind, (height, width) = 5 if pixels.ndim == 2 else 6, pixels.shape[:2]
    header = f"P{kind}\n{width} {height}\n{np.iinfo(pixels.dtype).max}\n"
    return [header.encode(), np.ascontiguousarray(pixels, pixels.dtype.newbyteorder(">")).data]
