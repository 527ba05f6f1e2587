"""Writing a video with the timing, shape, colour and other streams of the one that it came from."""

from __future__ import annotations

import io
import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from fractions import Fraction
from functools import cache
from typing import Any, BinaryIO, cast

import av
import numpy as np
from av.container import OutputContainer
from av.video.frame import PictureType
from av.video.reformatter import ColorRange, VideoReformatter

from ldisr.errors import FormatError, NoFaceError
from ldisr.files.atomic import PathLike, atomic_path, mode_like
from ldisr.files.metadata import Policy, checked_policy
from ldisr.frames import DEFAULT_GAMMA, YuvFrame
from ldisr.video import colour
from ldisr.video.colour import Layout
from ldisr.video.encoder import UNCARRIED, Encoder, encoder_for, encoder_options
from ldisr.video.filters import FilterChain
from ldisr.video.formats import Y4M, OnLoss, is_pipe, muxer_for
from ldisr.video.packets import trial_header
from ldisr.video.picture import Orientation, Picture
from ldisr.video.pipes import FRAME, open_pipe
from ldisr.video.source import Source
from ldisr.video.streams import Carrier

#: The index goes first, for streaming. Tracks' offsets are kept finer than a millisecond.
_MP4_OPTIONS = {"movflags": "+faststart", "movie_timescale": "90000"}
#: A longer gap is more likely a wrong timestamp, and would fill a disk.
_SLACK_FRAMES, _MOST_REPEATS = 0.9, 2000


class Writer:
    """Takes each picture in two steps: `canvas` gives a copy to change, and `write` encodes it."""

    def __init__(
        self,
        container: OutputContainer,
        source: Source,
        options: dict[str, str],
        workers: int,
        metadata: Policy,
    ) -> None:
        self._container, self._source = container, source
        self._options, self._workers = options, workers
        #: What the output lacks, as the keys of a set that keeps its order.
        self.losses: dict[str, None] = {}
        self._carrier = Carrier(source.stream, container, metadata, self.losses.setdefault)
        self._encoder: Encoder | None = None
        self.has_frames = False
        self._scaler = VideoReformatter()
        # Filters keep the closed captions, which a new frame would lack, and reuse their memory.
        self._filter = cache(FilterChain[av.VideoFrame])

    def carry(self, packet: av.Packet[Any]) -> None:
        """Take a packet of any of the source's other streams."""
        self._carrier.write(packet)

    def canvas(self, picture: Picture, in_rows: bool = False) -> YuvFrame:
        """An upright view of `picture`'s pixels that may be changed.

        To change much of a sideways picture, it is faster to have it turned, and so `in_rows`.
        """
        encoder = self._encoder = self._encoder or self._start(picture)
        if picture.fields and encoder.interlaced and self._is_full_size(picture.fields):
            frame = picture.planar(picture.fields)
        else:
            frame = picture.yuv
            if picture.fields:
                self.losses.setdefault("one field of each interlaced frame")
        frame.time_base = picture.time_base
        orientation, self._turn_back = picture.orientation, []
        # Turned, 4:2:2 would be another format.
        if in_rows and orientation.is_sideways and Layout.of(frame).chroma != "422":
            self._canvas = self._filter(*orientation.filters()).one(frame)
            self._turn_back = orientation.filters(back=True)
            return colour.planes_of(self._canvas, picture.gamma)
        # A decoder or the deinterlacer may still need the frame, but a pipe's is ours alone.
        is_ours = self._source.is_live and not picture.fields
        self._canvas = self._filter(("null" if is_ours else "copy", "")).one(frame)
        return picture.upright_planes(self._canvas)

    def write(self, picture: Picture) -> None:
        assert self._encoder
        frame, layout = self._canvas, self._encoder.layout
        del self._canvas  # The next one takes its memory.
        if self._turn_back:
            frame = self._filter(*self._turn_back).one(frame)
        if not layout.alpha and not colour.is_opaque(frame):
            self.losses.setdefault("the transparency")
        if picture.frame.format.components[0].bits > layout.bits:
            self.losses.setdefault(f"the depth beyond {layout.bits} bits")
        size = self._size if self._is_full_size(frame) else self._fitted_size(picture)
        frame = colour.converted(self._scaler, frame, layout, size, self._matrix, self._full_range)
        if size != (self._stream.width, self._stream.height):
            frame = self._framed(frame)
        self._encode(frame, picture)
        self.has_frames = True

    def flush(self) -> None:
        self._container.mux(self._stream.encode(None))
        self._carrier.flush()

    def close(self) -> None:
        self._container.close()

    def _encode(self, frame: av.VideoFrame, picture: Picture) -> None:
        frame.time_base, frame.pict_type = picture.time_base, PictureType.NONE
        frame.pts, frame.duration = picture.pts, picture.duration
        self._container.mux(self._stream.encode(frame))

    def _time_base(self, picture: Picture) -> Fraction:
        return picture.time_base

    def _start(self, picture: Picture) -> Encoder:
        frame = picture.planar(picture.fields) if picture.fields else picture.yuv
        layout, muxer = Layout.of(frame), self._container.format.name
        if picture.is_casual or picture.frame.format.has_palette:
            layout = layout._replace(alpha=not colour.is_opaque(frame))
        encoder = encoder_for(frame, layout, muxer, self._options, self._workers)
        self._size, self._pixel_aspect = (frame.width, frame.height), picture.pixel_aspect
        self._matrix = colour.matrix_of(frame)
        self._full_range = colour.is_full_range(frame) and encoder.codec != "prores_ks"
        stream = self._container.add_stream(encoder.codec, self._source.rate, encoder.options)
        self._stream = stream = cast(av.VideoStream, stream)
        context = stream.codec_context
        stream.thread_type, stream.thread_count = encoder.threads
        context.width, context.height = self._size
        if muxer != Y4M:
            # Pixels that share chroma come in pairs, so an odd last row or column repeats.
            context.width += frame.width % 2 * (encoder.layout.chroma != "444")
            context.height += frame.height % 2 * (encoder.layout.chroma == "420")
        # A mere change of name would cost each frame a conversion.
        is_alias = frame.format.name.replace("yuvj", "yuv") == encoder.layout.name
        context.pix_fmt = frame.format.name if is_alias else encoder.layout.name
        context.time_base = self._time_base(picture)
        context.sample_aspect_ratio = picture.pixel_aspect
        for tag in colour.TAGS:
            setattr(context, tag, getattr(frame, tag))
        if self._full_range != (frame.color_range == ColorRange.JPEG):
            context.color_range = ColorRange.JPEG if self._full_range else ColorRange.MPEG
        if encoder.interlaced and self._source.stream:
            context.field_order = self._source.stream.codec_context.field_order
        if encoder.codec == "libx265" and muxer != "matroska":
            context.codec_tag = "hvc1"  # Apple's players take no other.
        stream.set_display_matrix(picture.orientation.matrix)
        for kind, loss in UNCARRIED.items():
            if kind in frame.side_data:
                self.losses.setdefault(loss)
        self._carrier.start(stream)
        return encoder

    def _is_full_size(self, frame: av.VideoFrame) -> bool:
        return (frame.width, frame.height) == self._size

    def _fitted_size(self, picture: Picture) -> tuple[int, int]:
        """The largest at which a frame unlike the first fits into that."""
        (width, height), frame = self._size, picture.frame
        wide = frame.width * picture.pixel_aspect / self._pixel_aspect
        scale = min(width / wide, Fraction(height, frame.height))
        if scale < 1:
            self.losses.setdefault(f"the detail of frames larger than the first, {width}×{height}")
        return max(round(wide * scale / 2), 1) * 2, max(round(frame.height * scale / 2), 1) * 2

    def _framed(self, frame: av.VideoFrame) -> av.VideoFrame:
        """At the coded size: between black bars, or with its odd edge repeated."""
        stream, bits = self._stream, frame.format.components[0].bits
        framed = av.VideoFrame(stream.width, stream.height, frame.format.name)
        for tag in colour.TAGS:
            setattr(framed, tag, getattr(frame, tag))
        blacks = (0 if self._full_range else 16 << bits - 8, 1 << bits - 1, 1 << bits - 1, 0)
        left, top = (stream.width - frame.width) // 4 * 2, (stream.height - frame.height) // 4 * 2
        for inner, outer, black in zip(
            *map(colour.views_of, (frame, framed)), blacks, strict=False
        ):
            rows, columns = inner.shape
            if self._is_full_size(frame):
                outer[:rows, :columns] = inner
                outer[:, columns:], outer[rows:] = outer[:, columns - 1 : columns], outer[rows - 1]
            else:
                y, x = top * len(outer) // stream.height, left * outer.shape[1] // stream.width
                outer[:] = black
                outer[y : y + rows, x : x + columns] = inner
        return framed


class Y4mWriter(Writer):
    """Bare frames, upright and at one rate. The container only makes the header."""

    def __init__(self, file: BinaryIO, source: Source) -> None:
        self._file, self._header = file, io.BytesIO()
        # Layouts beyond the first few are extensions.
        options = {"strict": "-1", "flush_packets": "1"}
        container = av.open(self._header, "w", Y4M, container_options=options)
        super().__init__(container, source, {}, 1, "none")
        self._carrier = Carrier(None, container, "all", self.losses.setdefault)
        self._last: list[memoryview] = []
        self._origin: float | None = None
        self._count = 0

    def canvas(self, picture: Picture, in_rows: bool = False) -> YuvFrame:
        self._picture = self._turned(picture) if picture.orientation.filters() else picture
        return super().canvas(self._picture)

    def write(self, picture: Picture) -> None:
        super().write(self._picture)

    def flush(self) -> None:
        """Nothing is held back."""

    def _turned(self, picture: Picture) -> Picture:
        orientation = picture.orientation
        frame = self._filter(*orientation.filters()).one(picture.frame)
        aspect = picture.pixel_aspect
        if picture.fields:
            self.losses.setdefault("one field of each interlaced frame")
        if orientation.is_sideways:
            aspect = 1 / aspect
        return replace(
            picture, frame=frame, fields=None, orientation=Orientation(), pixel_aspect=aspect
        )

    def _start(self, picture: Picture) -> Encoder:
        frame, main = picture.yuv, self._source.stream
        self._options = {"chroma_sample_location": _chroma_siting(main, frame)}
        encoder = super()._start(picture)
        # The muxer reads the stream's aspect, and PyAV sets only the codec's.
        aspect = b" A%d:%d" % picture.pixel_aspect.as_integer_ratio()
        self._file.write(self._header.getvalue().replace(b" A0:0", aspect))
        if colour.gamma_of(frame) not in (DEFAULT_GAMMA, "srgb"):
            self.losses.setdefault("the tag of its transfer curve")
        if self._matrix != colour.usual_matrix(*self._size):
            self.losses.setdefault(f"the tag of its colour matrix, {self._matrix}")
        for other in main.container.streams if main else ():
            if other is not main:
                self.losses.setdefault(f"stream {other.index} ({other.type})")
        return encoder

    def _encode(self, frame: av.VideoFrame, picture: Picture) -> None:
        """A frame that is over a frame early or late is dropped, or has the last repeated."""
        self._origin = picture.timestamp if self._origin is None else self._origin
        late = (picture.timestamp - self._origin) * self._source.rate - self._count
        if abs(late) > _SLACK_FRAMES:
            self.losses.setdefault("the variable frame rate, so frames are repeated or dropped")
            if late < 0:
                return
            repeats = min(round(late), _MOST_REPEATS)
            self._origin += (round(late) - repeats) / self._source.rate
            for _ in range(repeats):
                self._send()
        self._last = [np.ascontiguousarray(plane).data for plane in colour.views_of(frame)]
        self._send()

    def _time_base(self, picture: Picture) -> Fraction:
        return 1 / self._source.rate

    def _send(self) -> None:
        self._file.writelines([FRAME, *self._last])
        self._file.flush()
        self._count += 1


def _chroma_siting(stream: av.VideoStream | None, frame: av.VideoFrame) -> str:
    """PyAV shows it only in a copy's header. JPEG centres chroma, and other codecs do not."""
    if stream and (header := trial_header(stream, Y4M)):
        return "left" if b"C420mpeg2" in header else "topleft" if b"paldv" in header else "center"
    return "left" if stream and not colour.is_full_range(frame) else "center"


@contextmanager
def open_writer(
    path: PathLike,
    source: Source,
    quality: int | None = None,
    workers: int = 1,
    on_loss: OnLoss | None = None,
    metadata: Policy = "safe",
) -> Iterator[Writer]:
    """A file appears, whole, if the block ends without an error. `on_loss` is told after that.

    A live source cannot be read again, so what it gave is kept however the block ends.
    """
    muxer = Y4M if is_pipe(path) else muxer_for(path)
    encoding, metadata, stop = encoder_options(quality), checked_policy(metadata), None
    with ExitStack() as stack:
        writer: Writer
        if is_pipe(path):
            writer = Y4mWriter(stack.enter_context(open_pipe(path, "wb")), source)
        else:
            limit = 0o777 if source.is_live else mode_like(source.path)
            temporary = stack.enter_context(atomic_path(path, limit=limit))
            if muxer == Y4M:
                writer = Y4mWriter(stack.enter_context(temporary.open("wb")), source)
            else:
                options = {} if muxer == "matroska" else dict(_MP4_OPTIONS)
                container = av.open(f"file:{temporary}", "w", muxer, container_options=options)
                writer = Writer(container, source, encoding, workers, metadata)
        try:
            try:
                yield writer
            except (KeyboardInterrupt, NoFaceError) as error:
                if not (source.is_live and writer.has_frames):
                    raise
                stop = error
            writer.flush()
            writer.close()
        except av.FFmpegError as error:
            if isinstance(error, OSError):
                raise
            raise FormatError(f"{path}: cannot be written ({error.strerror})") from error
        finally:
            with suppress(av.FFmpegError):
                writer.close()
    for loss in writer.losses:
        if on_loss:
            on_loss(f"the copy lacks {loss}")
        else:
            logging.getLogger("ldisr").warning("%r lacks %s", os.fspath(path), loss)
    if stop:
        raise stop
