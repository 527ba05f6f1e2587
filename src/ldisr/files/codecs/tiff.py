"""TIFF: through OpenCV above 8 bits, which Pillow would cut down, and through Pillow otherwise.

Both complain about tags that they do not know, so they are given only those that describe pixels.
"""

import cv2
import numpy as np

from ldisr.errors import FormatError
from ldisr.files.codecs.opencv import decode_pixels, encode_pixels
from ldisr.files.codecs.tags import ORIENTATION, SHORT, UNDEFINED, Directory
from ldisr.files.photo import Encoding, Parts, Photo, check_size, upright

_WIDTH, _HEIGHT, _BITS, _PHOTOMETRIC, _SAMPLES, _PLANAR = 256, 257, 258, 262, 277, 284
_SUBFILE, _EXTRA_SAMPLES, _PROFILE = 254, 338, 34675
#: The (offsets, lengths) of strips and of tiles.
_EXTENTS = ((273, 279), (324, 325))
_PIXEL_TAGS = (
    *(_WIDTH, _HEIGHT, _BITS, 259, _PHOTOMETRIC, 266, 273, _SAMPLES, 278, 279, _PLANAR, 292, 293),
    *(317, 320, 322, 323, 324, 325, _EXTRA_SAMPLES, 339, 347, *range(512, 522), *range(529, 533)),
)
_GREY, _RGB = 1, 2
_STRAIGHT_ALPHA = {_EXTRA_SAMPLES: (SHORT, np.array([2]))}
_LZW = 5


def decode(data: bytes) -> Photo:
    tags = Directory(data)
    if tags.value(_SUBFILE) & 1 or data[8:10] == b"CR":
        raise FormatError("is a camera's raw file, or a preview; expected a developed photo")
    check_size(tags.value(_WIDTH), tags.value(_HEIGHT))
    for offsets, lengths in _EXTENTS:
        if lengths in tags.entries:
            ends = tags.values(offsets).astype(float) + tags.values(lengths)
            if ends.max() > len(data):
                raise ValueError("it ends early")
    samples, photometric = tags.value(_SAMPLES, 1), tags.value(_PHOTOMETRIC, _GREY)
    unnamed_alpha = (photometric, samples) == (_RGB, 4) and _EXTRA_SAMPLES not in tags.entries
    plain = tags.rewritten(_PIXEL_TAGS, _STRAIGHT_ALPHA if unnamed_alpha else {})
    profile = tags.values(_PROFILE).tobytes()
    if tags.value(_BITS, 1) <= 8:
        from ldisr.files.codecs import pillow

        image = pillow.opened(bytes(plain), "tiff")
        image.info["icc_profile"] = profile
        pixels = pillow.pixels_of(image)
    elif (photometric, samples) in ((_GREY, 1), (_RGB, 3), (_RGB, 4)) and (
        samples == 1 or tags.value(_PLANAR, 1) == 1
    ):
        pixels = decode_pixels(plain)
    else:
        raise FormatError("above 8 bits, a TIFF must be grey, or interleaved RGB or RGBA")
    return Photo(upright(pixels, tags.value(ORIENTATION, 1)), Encoding("tiff", profile))


def encode(photo: Photo) -> Parts:
    data = encode_pixels(".tif", photo.pixels, (cv2.IMWRITE_TIFF_COMPRESSION, _LZW))
    added = dict(_STRAIGHT_ALPHA) if photo.pixels.shape[2:] == (4,) else {}
    if photo.encoding.profile:
        added[_PROFILE] = (UNDEFINED, np.frombuffer(photo.encoding.profile, np.uint8))
    tags = Directory(data)
    return [memoryview(tags.rewritten(tags.entries, added)) if added else data]
