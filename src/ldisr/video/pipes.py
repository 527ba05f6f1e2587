"""Y4M streams. FFmpeg reads and makes the header, and no frame waits for the next.

Python does the waiting, as PyAV would lose a Ctrl-C that came while FFmpeg was in a callback.
"""

from __future__ import annotations

import io
import itertools
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import av
from av.container import InputContainer

from ldisr.errors import DamagedVideoError, FileError, FormatError
from ldisr.files.atomic import PathLike, named_errors
from ldisr.frames import Gamma
from ldisr.video.clip import Clip
from ldisr.video.formats import SIZE_LIMIT, Y4M, is_standard

SIGNATURE, FRAME = b"YUV4MPEG2 ", b"FRAME\n"
_LONGEST_LINE = 256


class PipedClip(Clip):
    """`container` holds the header alone."""

    is_live = True

    def __init__(
        self,
        path: PathLike,
        container: InputContainer,
        file: io.BufferedIOBase,
        gamma: Gamma | None,
    ) -> None:
        self._file, self._problem = file, ""
        super().__init__(path, container, gamma)
        self.frame_count = None

    def damage(self) -> DamagedVideoError | None:
        if not self._problem:
            return None
        return DamagedVideoError(f"{self.path}: {self._problem}, after {self._count:,} frames")

    def _opening_times(self) -> list[int]:
        return []

    def _demuxed(self) -> Iterator[av.Packet[Any]]:
        stream = self.stream
        parts = stream.format.components
        size = sum(part.width * part.height * (1 + (part.bits > 8)) for part in parts)
        for index in itertools.count():
            packet = av.Packet(size)
            with named_errors(self.path):
                line = self._file.readline(_LONGEST_LINE)
                is_frame = re.fullmatch(rb"FRAME( .*)?\n", line)
                is_whole = is_frame and self._file.readinto(packet) == size
            if not is_whole:
                if is_frame or (line and FRAME.startswith(line)):
                    self._problem = "the stream is cut short (truncated) within a frame"
                elif line:
                    self._problem = "the stream is damaged, or has a second header"
                return
            packet.stream, packet.time_base = stream, 1 / self.rate
            packet.pts, packet.dts, packet.duration = index, index, 1
            yield packet


@contextmanager
def open_piped_clip(path: PathLike, gamma: Gamma | None) -> Iterator[PipedClip]:
    with open_pipe(path, "rb") as file:
        with named_errors(path):
            header = file.read(len(SIGNATURE))
            if header != SIGNATURE:
                raise FormatError(
                    f"{path}: is {'no Y4M stream' if header else 'empty'}; expected what "
                    "`ffmpeg -i VIDEO -f yuv4mpegpipe -` writes"
                )
            header += file.readline(_LONGEST_LINE)
        try:
            container = av.open(io.BytesIO(header), "r", Y4M)
        except av.FFmpegError as error:
            raise FormatError(
                f"{path}: has a damaged Y4M header; expected a known layout, and {SIZE_LIMIT}"
            ) from error
        with container:
            yield PipedClip(path, container, file, gamma)


@contextmanager
def open_pipe(path: PathLike, mode: str, **text: Any) -> Iterator[Any]:
    """A FIFO waits for its other end. `BrokenPipeError` is left as it is."""
    if is_standard(path):
        name, stream = ("stdin", sys.stdin) if mode == "rb" else ("stdout", sys.stdout)
        if stream is None or stream.isatty():
            raise FileError(f"{name} is {'a terminal' if stream else 'closed'}; expected a pipe")
        yield stream.buffer
        return
    with named_errors(path):
        file = open(path, mode, **text)  # noqa: SIM115
    try:
        yield file
    finally:
        with suppress(OSError):  # Each frame has been flushed, or has raised already.
            file.close()
