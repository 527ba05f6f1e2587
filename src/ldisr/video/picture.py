"""A decoded frame, and upright views of its pixels."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import compress
from typing import NamedTuple

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from ldisr import _core
from ldisr.arrays import Array
from ldisr.frames import Gamma, ImageLike, YuvFrame, checked_frame
from ldisr.video import colour
from ldisr.video.colour import Layout

#: FFmpeg's names for a transposition, by the directions of the rows and columns after it.
_TURNS = {(1, 1): "cclock_flip", (1, -1): "clock", (-1, 1): "cclock", (-1, -1): "clock_flip"}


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

    @property
    def is_sideways(self) -> bool:
        return self._steps()[0]

    def filters(self, back: bool = False) -> list[tuple[str, str]]:
        """FFmpeg's steps to the same end, or those that lead `back` from it."""
        transposed, down, across = self._steps()
        if transposed:
            return [("transpose", _TURNS[(across, down) if back else (down, across)])]
        return list(compress((("vflip", ""), ("hflip", "")), (down < 0, across < 0)))

    def _steps(self) -> tuple[bool, int, int]:
        """Whether to transpose, and the directions in which to take rows and columns after it."""
        a, b, _, c, d = (self.matrix or (1, 0, 0, 0, 1))[:5]
        transposed = abs(b) > abs(a)
        down, across = (b, c) if transposed else (d, a)
        return transposed, -1 if down < 0 else 1, -1 if across < 0 else 1

    def upright_planes(self, frame: YuvFrame) -> YuvFrame:
        y, u, v = map(self.upright, frame[:3])
        return frame._replace(y=y, u=u, v=v)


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
    #: Stands in for the frame's own transfer tag.
    gamma: Gamma | None = None
    #: The two fields that `frame` was deinterlaced from, if it was.
    fields: av.VideoFrame | None = None
    #: GIFs and photos play anywhere, and have alpha for form's sake. So should their copy.
    is_casual: bool = False

    @property
    def timestamp(self) -> float:
        return self.pts * self.time_base.numerator / self.time_base.denominator

    def planar(self, frame: av.VideoFrame) -> av.VideoFrame:
        """`frame` or `fields` as planar YUV, with its depth, chroma and alpha."""
        layout = Layout.of(frame)
        if self.is_casual:
            layout = Layout("420", min(layout.bits, 10), layout.alpha)
        return colour.converted(self.converter, frame, layout)

    @cached_property
    def yuv(self) -> av.VideoFrame:
        return self.planar(self.frame)

    def upright_planes(self, frame: av.VideoFrame) -> YuvFrame:
        return self.orientation.upright_planes(colour.planes_of(frame, self.gamma))

    @cached_property
    def pixels(self) -> ImageLike:
        """Upright, in the layout that is the least work to get."""
        planes = self.upright_planes(self.yuv)
        for plane in planes[:3]:
            plane.flags.writeable = False
        return planes

    def image(self, channel_order: str) -> Array:
        """Upright, contiguous, the caller's own, and as an ordinary screen shows it."""
        frame = self.frame
        if colour.is_hdr(frame) or colour.matrix_of(frame) == "ycgco":
            pixels = _core.lighting.shown(checked_frame(colour.planes_of(self.yuv)))
            pixels, is_own = pixels[..., :: -1 if channel_order == "bgr" else 1], True
        else:
            converted = self.converter.reformat(
                frame, format=f"{channel_order}24", threads=1,
                src_colorspace=colour.SCALER_MATRICES[colour.matrix_of(frame)],
            )  # fmt: skip
            pixels, is_own = converted.to_ndarray(), converted is not frame
        if self.orientation.matrix:
            return self.orientation.upright_copy(pixels)
        return np.ascontiguousarray(pixels) if is_own else pixels.copy()
