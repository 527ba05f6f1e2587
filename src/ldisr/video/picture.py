"""A decoded frame, and upright views of its pixels."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import av
import numpy as np
from av.video.plane import VideoPlane
from av.video.reformatter import ColorRange, Colorspace, Interpolation, VideoReformatter

from ldisr.arrays import Array
from ldisr.frames import ImageLike, YuvFrame

_PRECISE = Interpolation.BICUBIC | Interpolation.ACCURATE_RND


class Orientation(NamedTuple):
    """FFmpeg's display matrix, which shows a stored (x, y) at (ax + cy, bx + dy)."""

    matrix: tuple[int, ...] | None = None

    @classmethod
    def of(cls, frame: av.VideoFrame) -> "Orientation":
        found = frame.side_data.get("DISPLAYMATRIX")
        return cls(None if found is None else tuple(np.frombuffer(bytes(found), np.int32).tolist()))

    def upright(self, pixels: Array) -> Array:
        """A view, turned by the nearest quarter and mirrored as a player would."""
        transposed, down, across = self._steps()
        return (pixels.swapaxes(0, 1) if transposed else pixels)[::down, ::across]

    def upright_copy(self, pixels: Array) -> Array:
        """OpenCV turns packed pixels several times faster than NumPy copies their view."""
        import cv2

        transposed, down, across = self._steps()
        pixels = cv2.transpose(pixels) if transposed else pixels
        flip = {(-1, 1): 0, (1, -1): 1, (-1, -1): -1}.get((down, across))
        return pixels.copy() if flip is None else cv2.flip(pixels, flip)

    def _steps(self) -> tuple[bool, int, int]:
        """Whether to transpose, and the directions in which to take rows and columns after it."""
        a, b, _, c, d = (self.matrix or (1, 0, 0, 0, 1))[:5]
        transposed = abs(b) > abs(a)
        down, across = (b, c) if transposed else (d, a)
        return transposed, -1 if down < 0 else 1, -1 if across < 0 else 1

    def upright_planes(self, frame: YuvFrame) -> YuvFrame:
        y, u, v = map(self.upright, frame[:3])
        return YuvFrame(y, u, v, frame.full_range)


@dataclass
class Picture:
    """The decoder may predict later frames from `frame`, so nothing here is writable."""

    frame: av.VideoFrame
    index: int
    #: Both in ticks of `time_base`.
    pts: int
    duration: int
    time_base: Fraction
    #: Shared by a stream's pictures, as it is slow to set up.
    converter: VideoReformatter
    orientation: Orientation
    pixel_aspect: Fraction

    @property
    def timestamp(self) -> float:
        return self.pts * self.time_base.numerator / self.time_base.denominator

    @cached_property
    def yuv(self) -> av.VideoFrame:
        """The frame as 8-bit 4:2:0, in its own range and matrix if it has them."""
        frame, format = self.frame, self.frame.format
        if format.name in ("yuv420p", "yuvj420p"):
            return frame
        rgb = format.is_rgb or format.has_palette
        full = not rgb and _is_full_range(frame)
        return self.converter.reformat(
            frame,
            format="yuv420p",
            dst_colorspace=Colorspace.ITU709 if rgb else None,
            dst_color_range=ColorRange.JPEG if full else ColorRange.MPEG,
            interpolation=_PRECISE,
            threads=1,
        )

    @cached_property
    def pixels(self) -> ImageLike:
        """Upright, in the layout that is the least work to get."""
        planes = planes_of(self.yuv)
        for plane in planes[:3]:
            plane.flags.writeable = False
        return self.orientation.upright_planes(planes)

    def image(self, channel_order: str) -> Array:
        """Upright, contiguous and the caller's own."""
        converted = self.converter.reformat(self.frame, format=f"{channel_order}24", threads=1)
        pixels = converted.to_ndarray()
        if self.orientation.matrix:
            return self.orientation.upright_copy(pixels)
        return pixels.copy() if converted is self.frame else np.ascontiguousarray(pixels)


def planes_of(frame: av.VideoFrame) -> YuvFrame:
    """Views of an 8-bit 4:2:0 frame, which keep it alive."""
    y, u, v = map(_view, frame.planes)
    return YuvFrame(y, u, v, _is_full_range(frame))


def _view(plane: VideoPlane) -> Array:
    rows = np.frombuffer(memoryview(plane), np.uint8).reshape(plane.height, -1)
    return rows[:: -1 if plane.line_size < 0 else 1, : plane.width]


def _is_full_range(frame: av.VideoFrame) -> bool:
    return frame.color_range == ColorRange.JPEG or frame.format.name.startswith("yuvj")
