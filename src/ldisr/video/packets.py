"""Opening a local file for FFmpeg, and telling whether all of its packets were there."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import av
from av.container import InputContainer

from ldisr.errors import FormatError, MissingFileError
from ldisr.files.atomic import PathLike, named_errors, read_bytes
from ldisr.video.formats import DEMUXERS, MAX_PIXELS

_HEAD_BYTES = 256
_MATROSKA_SEGMENT = b"\x18\x53\x80\x67"
_TRANSPORT_PACKET_BYTES = (188, 192, 204)
#: Seconds by which a whole file's packets may fall short of its stated duration.
_SLACK = 0.5


@contextmanager
def open_container(path: PathLike) -> Iterator[InputContainer]:
    """FFmpeg gets an open file, never its name, and no protocol with which to open another."""
    try:
        head = read_bytes(path, sys.maxsize, head=_HEAD_BYTES)
    except MissingFileError:
        if re.match(r"\w\w+://?", str(path)):
            raise MissingFileError(f"{path}: is a URL; expected a local file") from None
        raise
    with named_errors(path):
        named = open(path, "rb", buffering=0)  # noqa: SIM115
    with named, open(named.fileno(), "rb", buffering=0, closefd=False) as file:
        try:
            container = av.open(
                file,
                "r",
                options={"max_pixels": str(MAX_PIXELS)},
                container_options={"format_whitelist": DEMUXERS, "protocol_whitelist": "none"},
                metadata_errors="replace",
            )
        except (av.FFmpegError, OSError) as error:
            cause = (
                "damaged or cut short, so that its index is missing and no frame can be decoded"
                if head[4:8] == b"ftyp"
                else "not a video, or damaged; expected MP4, MOV, MKV, WebM, AVI, MPEG or the like"
            )
            raise FormatError(f"{path}: {cause}") from error
        with container:
            try:
                yield container
            except av.FFmpegError as error:
                raise FormatError(f"{path}: cannot be decoded ({error.strerror})") from error


class Inventory:
    """Compares the packets that came with what the file promised.

    Most demuxers just stop where a file was cut, without an error.
    """

    def __init__(self, path: PathLike, container: InputContainer, video: av.VideoStream) -> None:
        self._path, self._container, self._video = path, container, video
        #: For each stream, the tick at which its packets end, and whether the last was partial.
        self._ends: dict[int, int] = {}
        self._partial: dict[int, bool] = {}

    def add(self, packet: av.Packet[Any]) -> None:
        self._ends[packet.stream_index] = (packet.dts or 0) + (packet.duration or 1)
        self._partial[packet.stream_index] = packet.is_corrupt

    def is_cut_short(self) -> bool:
        container, video = self._container, self._video
        if any(self._partial.values()):
            return True
        match container.format.name.split(",")[0]:
            case "mov":
                indexes = (stream.index_entries for stream in container.streams)
                ends = (index[-1].pos + index[-1].size for index in indexes if len(index))
                return max(ends, default=0) > (container.size or 0)
            case "matroska":
                head = read_bytes(self._path, sys.maxsize, head=_HEAD_BYTES)
                return _matroska_size(head) > (container.size or 0)
            case "avi":
                # Empty slots, which repeat a frame, may end a file that has its closing index.
                head = read_bytes(self._path, sys.maxsize, head=8)
                first_part = int.from_bytes(head[4:], "little") + 8
                return self._ends[video.index] < video.frames and first_part != container.size
            case "mpegts":
                return all((container.size or 0) % size for size in _TRANSPORT_PACKET_BYTES)
            case "flv" | "asf" | "mxf":
                end = max(t * (container.streams[i].time_base or 0) for i, t in self._ends.items())
                return end + _SLACK < (container.duration or 0) / av.time_base
        return False


def _matroska_size(head: bytes) -> int:
    """What the segment says of the file's size; 0 if it was streamed, and so says nothing."""
    before, found, rest = head.partition(_MATROSKA_SEGMENT)
    if not rest or not rest[0]:
        return 0
    length = 9 - rest[0].bit_length()
    unknown = (1 << 7 * length) - 1
    size = int.from_bytes(rest[:length]) & unknown
    return 0 if size == unknown else len(before) + len(found) + length + size
