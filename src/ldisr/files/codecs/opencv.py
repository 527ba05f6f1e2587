"""OpenCV's codecs, in RGB order and with errors."""

from collections.abc import Sequence

import cv2
import numpy as np

from ldisr.arrays import Array
from ldisr.files.photo import swap_red_blue


def decode_pixels(data: bytes | bytearray) -> Array:
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None:
        raise ValueError("its pixels cannot be decoded")
    return swap_red_blue(pixels, in_place=True)


def encode_pixels(suffix: str, pixels: Array, options: Sequence[int] = ()) -> memoryview:
    done, encoded = cv2.imencode(suffix, swap_red_blue(pixels), options)
    if not done:
        raise ValueError("the encoder refused the pixels")
    return encoded.ravel().data
