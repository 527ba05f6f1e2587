"""JPEG's pixels through simplejpeg, which reports the damage that OpenCV prints and paints grey."""

import re
from contextlib import suppress

import numpy as np
import simplejpeg  # type: ignore[import-untyped]

from ldisr.arrays import Array
from ldisr.files import photo
from ldisr.files.photo import TAGS, Info, Parts, Photo

_TAG_MARKER = re.compile(rb"\xff[\xe1-\xef\xfe]|JFIF\0..[\x01\x02]")
_TABLES = re.compile(rb"\xff\xdb\0[\x43\x84]\0(.{64})(?:(?:\xff\xdb\0\x43)?\x01(.{64}))?", re.S)
#: The sums of libjpeg's quantisation tables, for luma and chroma, at the qualities from 95 to 99.
_STEPS = ((369, 558), (292, 443), (221, 333), (151, 224), (86, 115))
#: libjpeg's words for lost pixels, as against a camera's harmless departures from the standard.
_LOST_PIXELS = re.compile("premature end|bad (huffman|arithmetic)|instead of RST", re.IGNORECASE)


def jpeg_header(data: bytes) -> tuple[Info, str]:
    """The tags, and the layout to decode to."""
    if (scan := data.find(b"\xff\xda")) < 0:
        raise ValueError("it has no pixels")
    header, info, layout = data[:scan], Info(), None
    if not _TAG_MARKER.search(header):
        with suppress(ValueError, IndexError):
            tables = list(filter(None, _TABLES.findall(header)[0]))
            height, width, colours, chroma = simplejpeg.decode_jpeg_header(data)
            layout = {"Gray": "GRAY", "YCbCr": "RGB"}.get(colours)
    if layout is None:
        image = photo.opened(data, "jpeg")
        info = {key: image.info[key] for key in (*TAGS, "comment", "mp") if image.info.get(key)}
        info["iptc"] = image.info.get("photoshop", {}).get(0x0404, b"")
        if not image.info.get("jfif_unit"):  # It is Pillow's guess, or EXIF's own.
            info.pop("dpi", None)
        tables, (width, height) = list(image.quantization.values()), image.size
        layout = "GRAY" if image.mode == "L" else image.mode
        chroma = {(2, 2): "420", (2, 1): "422"}.get(image.layer[0][1:3])
    photo.check_size(width, height)
    # Detail that a source has lost takes no room in its copy, and what it has kept stays.
    finer = (any(sum(t) < most for t, most in zip(tables, step, strict=False)) for step in _STEPS)
    info |= {"chroma": chroma if chroma in ("420", "422") else "444", "quality": 95 + sum(finer)}
    return info, layout


def read_jpeg(data: bytes) -> Photo:
    info, layout = jpeg_header(data)
    try:
        pixels = simplejpeg.decode_jpeg(data, layout)
        if layout != "CMYK":
            return Photo(pixels if layout == "RGB" else pixels[..., 0], info)
    except ValueError as error:
        if _LOST_PIXELS.search(str(error)):
            raise
    # Pillow converts printers' inks, and reads what is merely irregular.
    return Photo(photo.pixels_of(photo.opened(data, "jpeg")), info)


def write_jpeg(pixels: Array, info: Info) -> Parts:
    pixels = np.ascontiguousarray(photo.with_depth(photo.without_alpha(pixels), 8))
    layout = ("GRAY", "Gray") if pixels.ndim == 2 else ("RGB", str(info.get("chroma", 444)))
    data = simplejpeg.encode_jpeg(np.atleast_3d(pixels), info.get("quality", 95), *layout, False)
    if not any(map(info.get, (*TAGS, "comment", "iptc"))):
        return [data]
    iptc = info.get("iptc", b"")
    block = b"Photoshop 3.0\08BIM\4\4\0\0" + len(iptc).to_bytes(4) + iptc + bytes(len(iptc) % 2)
    extra = iptc and b"\xff\xed" + (len(block) + 2).to_bytes(2) + block
    tags = photo.saved(photo.ONE_PIXEL, "jpeg", info, comment=info.get("comment"), extra=extra)
    return [tags[: tags.rindex(b"\xff\xdb\0\x43")], memoryview(data)[data.index(b"\xff\xdb") :]]
