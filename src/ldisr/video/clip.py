"""Decoding a video file."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import Any

import av
from av.container import InputContainer
from av.stream import Disposition
from av.video.reformatter import VideoReformatter

from ldisr.errors import DamagedVideoError, FormatError
from ldisr.files.atomic import PathLike
from ldisr.video.filters import FilterChain
from ldisr.video.formats import MAX_PIXELS, SIZE_LIMIT, check_size
from ldisr.video.packets import Inventory
from ldisr.video.picture import Orientation, Picture
from ldisr.video.timing import FrameClock, Timeline


class Clip:
    """A file's main video stream, read once. Damage is passed over, and left for `check`."""

    def __init__(self, path: PathLike, container: InputContainer, workers: int) -> None:
        self._path, self._container = path, container
        self._stream = stream = _main_stream(path, container)
        check_size(path, stream.width, stream.height)
        stream.codec_context.options = {"max_pixels": str(MAX_PIXELS)}
        stream.thread_type, stream.thread_count = "AUTO", workers
        self._clock, self._timeline = FrameClock(stream), Timeline(container)
        self._inventory = Inventory(path, container, stream)
        self._count = self._faults = 0
        self.rate = self._clock.rate
        self.sounds = container.streams.audio
        seconds = (container.duration or 0) / av.time_base
        #: An estimate, for showing progress.
        self.frame_count = stream.frames or round(seconds * self.rate) or None

    def pictures(self, hear: Callable[[av.Packet[Any]], None] | None = None) -> Iterator[Picture]:
        """Every frame that can be decoded. `hear` is given the packets of sound on the way."""
        stream, time_base = self._stream, self._clock.time_base
        converter, orientation = VideoReformatter(), None
        stated_aspect, first_size = stream.sample_aspect_ratio, (stream.width, stream.height)
        for frame, pts, duration in _progressive(self._frames(hear)):
            orientation = orientation or Orientation.of(frame)
            resized = (frame.width, frame.height) != first_size
            aspect = stream.codec_context.sample_aspect_ratio if resized else stated_aspect
            self._count += 1
            yield Picture(
                frame, self._count - 1, pts, duration, time_base,
                converter, orientation, Fraction(aspect or 1),
            )  # fmt: skip
        if not self._count:
            raise FormatError(
                f"{self._path}: no frame can be decoded; expected an intact video of {SIZE_LIMIT}"
            )

    def check(self) -> None:
        """Once the pictures have been read, raise if some of the file was lost."""
        if self._inventory.is_cut_short():
            total = self.frame_count or 0
            expected = f" of about {total:,}" if total > self._count else ""
            raise DamagedVideoError(
                f"{self._path}: the file is cut short (truncated); "
                f"decoded {self._count:,}{expected} frames"
            )
        if self._faults:
            raise DamagedVideoError(
                f"{self._path}: the file is damaged or cut short (truncated); decoded "
                f"{self._count:,} frames, with errors in {self._faults:,} packets"
            )

    def _frames(self, hear: Callable[[av.Packet[Any]], None] | None) -> Iterator[av.VideoFrame]:
        for packet in self._packets():
            if packet.stream_index == self._stream.index:
                yield from self._decoded(packet)
            elif hear:
                hear(packet)
        yield from self._decoded(None)

    def _packets(self) -> Iterator[av.Packet[Any]]:
        try:
            for packet in self._container.demux():
                if packet.size and packet.stream.type in ("video", "audio"):
                    self._inventory.add(packet)
                    self._timeline.place(packet)
                    yield packet
        except (av.FFmpegError, OSError):
            self._faults += 1
        except IndexError:
            return  # PyAV ends so, after the last packet, if a stream has appeared on the way.

    def _decoded(self, packet: av.Packet[Any] | None) -> Iterator[av.VideoFrame]:
        decoder = self._stream.codec_context
        try:
            frames = decoder.decode(packet)
        except av.FFmpegError:
            # A recording of a broadcast starts anywhere, with frames that refer to earlier ones.
            self._faults += bool(self._count or not self._timeline.is_broadcast)
            return
        if packet is not None:
            self._clock.expect(packet, decoder)
        for frame in frames:
            check_size(self._path, frame.width, frame.height)
            self._faults += frame.is_corrupt
            pts, duration = self._clock.stamp(frame)
            frame.time_base = self._clock.time_base
            frame.pts, frame.duration = pts, duration
            yield frame


def _main_stream(path: PathLike, container: InputContainer) -> av.VideoStream:
    moving = [s for s in container.streams.video if not s.disposition & Disposition.attached_pic]
    if not moving:
        raise FormatError(f"{path}: holds no video stream")
    best = container.streams.best("video")
    stream = next((stream for stream in moving if stream is best), moving[0])
    if stream.codec_context is None:
        raise FormatError(f"{path}: holds video in a codec that FFmpeg cannot decode")
    return stream


def _progressive(frames: Iterator[av.VideoFrame]) -> Iterator[tuple[av.VideoFrame, int, int]]:
    """One whole frame for each that comes, with its time and duration."""
    chain = FilterChain[av.VideoFrame](("bwdif", "mode=send_frame:deint=interlaced"))
    times: list[tuple[int, int]] = []
    for frame in frames:
        times.append((frame.pts or 0, frame.duration))
        # The filter holds a frame back, so all that follow must queue behind it.
        combed = frame.interlaced_frame or len(times) > 1
        for whole in chain.filter(frame) if combed else (frame,):
            yield whole, *times.pop(0)
    for whole in chain.flush():
        yield whole, *times.pop(0)
