"""Decoding a video file."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import Any, cast

import av
from av.codec.context import ThreadType
from av.container import InputContainer
from av.stream import Disposition
from av.video.reformatter import VideoReformatter

from ldisr.errors import DamagedVideoError, FormatError
from ldisr.files.atomic import PathLike
from ldisr.frames import Gamma
from ldisr.video.colour import TAGS, readable
from ldisr.video.filters import FilterChain
from ldisr.video.formats import MAX_PIXELS, SIZE_LIMIT, check_size
from ldisr.video.memory import DECODER, allowance
from ldisr.video.packets import Inventory, stated_crop
from ldisr.video.picture import Orientation, Picture
from ldisr.video.timing import FrameClock, Timeline

#: Enough to measure a frame rate. They wait in memory, and may be raw frames.
_OPENING_PACKETS, _OPENING_BYTES = 400, 128 << 20
#: FFmpeg's own decoders pass over WebM's alpha.
_ALPHA_DECODERS = {"vp8": "libvpx", "vp9": "libvpx-vp9"}


class Clip:
    """A file's main video stream, read once. Damage is passed over, and left for `damage`."""

    #: Whether it cannot be read again.
    is_live = False

    def __init__(
        self,
        path: PathLike,
        container: InputContainer,
        gamma: Gamma | None,
        workers: int = 1,
        budget: int = 0,
    ) -> None:
        self.path, self._container, self._gamma = path, container, gamma
        self.stream = stream = _main_stream(path, container)
        check_size(path, stream.width, stream.height)
        self._decoder = decoder = _decoder_for(stream)
        decoder.options = {"max_pixels": str(MAX_PIXELS)}
        threads = allowance(DECODER, stream.codec_context.format, budget).frame_threads
        decoder.thread_type, decoder.thread_count = ThreadType.AUTO, min(workers, threads)
        self._timeline, self._inventory = Timeline(container), Inventory(path, container, stream)
        self._count = self._faults = 0
        self._packets = self._demuxed()
        self._clock = FrameClock(stream, self._opening_times)
        self.rate = self._clock.rate
        seconds = (container.duration or 0) / av.time_base
        #: An estimate, for showing progress.
        self.frame_count = stream.frames or round(seconds * self.rate) or None

    def pictures(self, carry: Callable[[av.Packet[Any]], None] | None = None) -> Iterator[Picture]:
        """Every frame that can be decoded. `carry` is given the other streams' packets."""
        stream, time_base = self.stream, self._clock.time_base
        converter, orientation = VideoReformatter(), None
        stated_aspect, first_size = stream.sample_aspect_ratio, (stream.width, stream.height)
        crop, is_gif = _crop_filter(stream), self._container.format.name in ("gif", "apng")
        for frame, fields, pts, duration in _progressive(self._frames(carry)):
            orientation = orientation or Orientation.of(frame)
            resized = (frame.width, frame.height) != first_size
            aspect = stream.codec_context.sample_aspect_ratio if resized else stated_aspect
            if crop and not resized:
                frame, fields = crop.one(frame), fields and crop.one(fields)
            self._count += 1
            yield Picture(
                frame, self._count - 1, pts, duration, time_base,
                converter, orientation, Fraction(aspect or 1), self._gamma, fields, is_gif,
            )  # fmt: skip
        if not self._count:
            raise FormatError(
                f"{self.path}: no frame can be decoded; expected an intact video of {SIZE_LIMIT}"
            )

    def damage(self) -> DamagedVideoError | None:
        """Once the pictures have been read, the error to raise if some of the file was lost."""
        if self._inventory.is_cut_short():
            total = self.frame_count or 0
            expected = f" of about {total:,}" if total > self._count else ""
            return DamagedVideoError(
                f"{self.path}: the file is cut short (truncated) or damaged; "
                f"decoded {self._count:,}{expected} frames"
            )
        if self._faults:
            return DamagedVideoError(
                f"{self.path}: the file is damaged or cut short (truncated); decoded "
                f"{self._count:,} frames, with errors in {self._faults:,} packets"
            )
        return None

    def _frames(self, carry: Callable[[av.Packet[Any]], None] | None) -> Iterator[av.VideoFrame]:
        for packet in self._packets:
            if packet.stream_index == self.stream.index:
                yield from self._decoded(packet)
            elif carry:
                carry(packet)
        yield from self._decoded(None)

    def _opening_times(self) -> list[int]:
        opening, size = [], 0
        for packet in itertools.islice(self._packets, _OPENING_PACKETS):
            opening.append(packet)
            if (size := size + packet.size) > _OPENING_BYTES:
                break
        self._packets = itertools.chain(iter(opening), self._packets)
        own = (packet for packet in opening if packet.stream_index == self.stream.index)
        return [packet.pts for packet in own if packet.pts is not None]

    def _demuxed(self) -> Iterator[av.Packet[Any]]:
        try:
            for packet in self._container.demux():
                if packet.size and packet.stream.type in ("video", "audio", "subtitle"):
                    self._inventory.add(packet)
                    self._timeline.place(packet)
                    yield packet
        except (av.FFmpegError, OSError):
            self._faults += 1
        except IndexError:
            return  # PyAV ends so, after the last packet, if a stream has appeared on the way.

    def _decoded(self, packet: av.Packet[Any] | None) -> Iterator[av.VideoFrame]:
        decoder = self._decoder
        try:
            frames = decoder.decode(packet)
        except av.FFmpegError:
            # A recording of a broadcast starts anywhere, with frames that refer to earlier ones.
            self._faults += bool(self._count or not self._timeline.is_broadcast)
            return
        if packet is not None:
            self._clock.expect(packet, decoder)
        for frame in frames:
            check_size(self.path, frame.width, frame.height)
            self._faults += frame.is_corrupt
            pts, duration = self._clock.stamp(frame)
            frame = readable(self.path, frame)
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


def _decoder_for(stream: av.VideoStream) -> av.VideoCodecContext:
    own = stream.codec_context
    tags = {key.lower(): value for key, value in stream.metadata.items()}
    if tags.get("alpha_mode") != "1" or own.name not in _ALPHA_DECODERS:
        return own
    decoder = cast(av.VideoCodecContext, av.CodecContext.create(_ALPHA_DECODERS[own.name], "r"))
    for tag in TAGS:
        setattr(decoder, tag, getattr(own, tag))
    return decoder


def _crop_filter(stream: av.VideoStream) -> FilterChain[av.VideoFrame] | None:
    left, top, right, bottom = stated_crop(stream)
    width, height = stream.width - left - right, stream.height - top - bottom
    if min(width, height) < 1 or (width, height) == (stream.width, stream.height):
        return None
    return FilterChain(("crop", f"{width}:{height}:{left}:{top}:exact=1"))


def _progressive(
    frames: Iterator[av.VideoFrame],
) -> Iterator[tuple[av.VideoFrame, av.VideoFrame | None, int, int]]:
    """One whole frame for each that comes, with the fields it had, its time and its duration."""
    chain = FilterChain[av.VideoFrame](("bwdif", "mode=send_frame:deint=interlaced"))
    held: list[tuple[av.VideoFrame | None, int, int]] = []
    for frame in frames:
        held.append((frame if frame.interlaced_frame else None, frame.pts or 0, frame.duration))
        # The filter holds a frame back, so all that follow must queue behind it.
        combed = frame.interlaced_frame or len(held) > 1
        for whole in chain.filter(frame) if combed else (frame,):
            yield whole, *held.pop(0)
    for whole in chain.flush():
        yield whole, *held.pop(0)
