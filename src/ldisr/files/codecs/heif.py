"""HEIC and HEIF through pillow-heif, which is not registered with Pillow, as that is global."""

import io

import numpy as np

from ldisr.errors import MissingExtraError
from ldisr.files.photo import Encoding, Parts, Photo, check_size, with_depth

try:
    import pillow_heif
except ImportError as error:
    raise MissingExtraError("HEIC needs pillow-heif: pip install 'ldisr[heic]'") from error


def decode(data: bytes) -> Photo:
    file = pillow_heif.open_heif(io.BytesIO(data), convert_hdr_to_8bit=False)
    check_size(*file.size)
    pixels = np.array(file)  # libheif has turned it upright.
    if pixels.shape[2:] == (2,):
        pixels = np.ascontiguousarray(pixels[..., [0, 0, 0, 1]])
    return Photo(pixels, Encoding("heif", file.info.get("icc_profile") or b"", lossless=False))


def encode(photo: Photo) -> Parts:
    pixels = with_depth(photo.pixels, 16)
    mode = "L" if pixels.ndim == 2 else "RGBA"[: pixels.shape[2]]
    mode += ";16" if pixels.itemsize == 2 else ""
    file = pillow_heif.from_bytes(mode, pixels.shape[1::-1], pixels.tobytes())
    if photo.encoding.profile:
        file.info["icc_profile"] = photo.encoding.profile
    stream = io.BytesIO()
    # x265's scale is steeper than JPEG's: its 75 already looks like the original.
    file.save(stream, quality=max(1, photo.encoding.quality - 20))
    return [stream.getvalue()]
