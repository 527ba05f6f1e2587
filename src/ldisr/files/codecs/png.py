"""PNG through OpenCV, which alone keeps 16-bit colour.

Its libpng prints every complaint, so it is given only the chunks that hold pixels, checked.
"""

import struct
import zlib
from collections.abc import Iterator

from ldisr.files.codecs.opencv import decode_pixels, encode_pixels
from ldisr.files.codecs.tags import exif_orientation
from ldisr.files.photo import Encoding, Parts, Photo, check_size, upright, with_depth

_SIGNATURE_BYTES = 8
_HEADER_END = 33
_PIXEL_CHUNKS = (b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"IEND")
_COLOUR_CHUNKS = (b"gAMA", b"cHRM", b"sRGB", b"cICP")
_PALETTE = 3
_MAX_CHUNKS = 1 << 19
_MAX_PROFILE_BYTES = 1 << 23


def decode(data: bytes) -> Photo:
    kept: Parts = [data[:_SIGNATURE_BYTES]]
    first: dict[bytes, memoryview] = {}
    for kind, chunk in _chunks(data):
        needed = kind in _PIXEL_CHUNKS
        if zlib.crc32(chunk[4:-4]) == int.from_bytes(chunk[-4:]):
            first.setdefault(kind, chunk)
        elif needed:
            raise ValueError(f"a checksum of its {kind.decode()} chunk is wrong")
        if needed:
            kept.append(chunk)
    if b"IDAT" not in first or data[12:16] != b"IHDR":
        raise ValueError("it lacks a header or pixels")
    width, height, bits, colour_type = struct.unpack_from(">IIBB", data, 16)
    check_size(width, height)
    if colour_type == _PALETTE or (b"tRNS" in first and bits < 16):
        from ldisr.files.codecs import pillow

        pixels = pillow.pixels_of(pillow.opened(b"".join(kept), "png"))
    else:
        pixels = decode_pixels(b"".join(kept))
    exif, profile = (bytes(first.get(kind, b"")[8:-4]) for kind in (b"eXIf", b"iCCP"))
    colour_chunks = b"".join(first.get(kind, b"") for kind in _COLOUR_CHUNKS)
    encoding = Encoding("png", _inflated_profile(profile), colour_chunks=colour_chunks)
    return Photo(upright(pixels, exif_orientation(exif)), encoding)


def _chunks(data: bytes) -> Iterator[tuple[bytes, memoryview]]:
    view, start = memoryview(data), _SIGNATURE_BYTES
    for _ in range(_MAX_CHUNKS):
        end = start + 12 + int.from_bytes(data[start : start + 4])
        if end > len(data):
            raise ValueError("it ends early")
        kind = data[start + 4 : start + 8]
        yield kind, view[start:end]
        if kind == b"IEND":
            return
        start = end
    raise ValueError(f"it has over {_MAX_CHUNKS:,} chunks")


def _inflated_profile(body: bytes) -> bytes:
    inflater = zlib.decompressobj()
    profile = inflater.decompress(body.partition(b"\0")[2][1:], _MAX_PROFILE_BYTES)
    return profile if inflater.eof else b""


def encode(photo: Photo) -> Parts:
    data = encode_pixels(".png", with_depth(photo.pixels, 16))
    colour = photo.encoding.colour_chunks
    if photo.encoding.profile:
        chunk = b"iCCPICC profile\0\0" + zlib.compress(photo.encoding.profile)
        colour = (len(chunk) - 4).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4)
    return [data[:_HEADER_END], colour, data[_HEADER_END:]]
