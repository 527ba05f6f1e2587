"""The first tag directory of a TIFF file or an EXIF block.

Pillow's reader warns about every maker's note that it dislikes, and takes longer than decoding a
small JPEG. This one touches only the tags that it is asked for.
"""

import struct
from collections.abc import Iterable

import numpy as np

from ldisr.arrays import Array

ORIENTATION = 274
SHORT, UNDEFINED = 3, 7
_ELEMENTS = {1: "u1", SHORT: "u2", 4: "u4", UNDEFINED: "u1", 16: "u8"}


class Directory:
    def __init__(self, data: bytes | memoryview) -> None:
        self.data = data
        self.order = {b"II": "<", b"MM": ">"}[bytes(data[:2])]
        big = struct.unpack_from(f"{self.order}H", data, 2) == (43,)
        self.offset = struct.Struct(self.order + ("Q" if big else "I"))
        self.count = struct.Struct(self.order + ("Q" if big else "H"))
        self.entry = struct.Struct(self.order + ("HHQ8s" if big else "HHI4s"))
        (start,) = self.offset.unpack_from(data, self.offset.size)
        (count,) = self.count.unpack_from(data, start)
        start += self.count.size
        table = data[start : start + min(count, 1 << 16) * self.entry.size]
        self.entries = {entry[0]: entry[1:] for entry in self.entry.iter_unpack(table)}

    def values(self, tag: int) -> Array:
        kind, count, field = self.entries.get(tag, (UNDEFINED, 0, b""))
        element = np.dtype(self.order + _ELEMENTS[kind])
        if count * element.itemsize <= len(field):
            return np.frombuffer(field, element, count)
        return np.frombuffer(self.data, element, count, self.offset.unpack(field)[0])

    def value(self, tag: int, default: int = 0) -> int:
        return int(self.values(tag)[0]) if tag in self.entries else default

    def rewritten(self, kept: Iterable[int], added: dict[int, tuple[int, Array]]) -> bytearray:
        """The file with a new directory at its end: the `kept` tags, and `added` (type, values)."""
        data = bytearray(self.data)
        entries = {tag: self.entries[tag] for tag in kept if tag in self.entries}
        for tag, (kind, values) in added.items():
            field = values.astype(self.order + _ELEMENTS[kind]).tobytes()
            if len(field) > self.offset.size:
                data += bytes(len(data) % 2) + field
                field = self.offset.pack(len(data) - len(field))
            entries[tag] = (kind, len(values), field)
        data += bytes(len(data) % 2)
        self.offset.pack_into(data, self.offset.size, len(data))
        data += self.count.pack(len(entries))
        data += b"".join(self.entry.pack(tag, *entries[tag]) for tag in sorted(entries))
        data += self.offset.pack(0)
        return data


def exif_orientation(exif: bytes) -> int:
    """Like a viewer, shows the photo as stored if its EXIF block is absent or broken."""
    try:
        return Directory(exif.removeprefix(b"Exif\0\0")).value(ORIENTATION, 1) if exif else 1
    except (LookupError, OverflowError, ValueError, struct.error):
        return 1
