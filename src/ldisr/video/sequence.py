"""Numbered images as the frames of a video."""

import os
import re
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import cached_property
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from ldisr.arrays import Array
from ldisr.errors import DamagedVideoError, FileError, FormatError
from ldisr.files.atomic import PathLike, named_errors
from ldisr.files.formats import is_photo
from ldisr.files.images import read_image
from ldisr.video.formats import check_size
from ldisr.video.picture import Orientation, Picture


class Still(Picture):
    """Keeps the image's own pixels, and makes a video frame of them only if one is needed."""

    def __init__(self, pixels: Array, index: int, rate: Fraction, converter: VideoReformatter):
        self.pixels, self.converter = pixels, converter
        self.index, self.pts, self.duration, self.time_base = index, index, 1, 1 / rate
        self.orientation, self.pixel_aspect = Orientation(), Fraction(1)

    @cached_property
    def frame(self) -> av.VideoFrame:  # type: ignore[override]
        return av.VideoFrame.from_ndarray(self.image("rgb"), format="rgb24")

    def image(self, channel_order: str) -> Array:
        pixels: Array = np.atleast_3d(self.pixels)[..., :3]
        if pixels.dtype != np.uint8:
            shares = pixels / np.float32(65535) if pixels.dtype == np.uint16 else pixels
            pixels = (np.nan_to_num(shares).clip(0, 1) * 255 + 0.5).astype(np.uint8)
        if pixels.shape[2] == 1:
            return pixels.repeat(3, axis=2)
        return np.ascontiguousarray(pixels[..., :: -1 if channel_order == "bgr" else 1])


class ImageSequence:
    """Reads like a `Clip`. An unreadable image leaves a gap in time."""

    sounds: tuple[av.AudioStream, ...] = ()

    def __init__(self, paths: Sequence[PathLike], rate: Fraction) -> None:
        self._paths, self.rate, self.frame_count = paths, rate, len(paths)
        self._first_fault, self._faults = "", 0

    def pictures(self, hear: object = None) -> Iterator[Picture]:
        converter = VideoReformatter()
        for index, path in enumerate(self._paths):
            try:
                pixels = read_image(path)
                check_size(path, pixels.shape[1], pixels.shape[0])
            except FileError as error:
                self._first_fault, self._faults = self._first_fault or str(error), self._faults + 1
                if self._faults == len(self._paths):
                    raise
            else:
                yield Still(pixels, index, self.rate, converter)

    def check(self) -> None:
        if self._faults:
            raise DamagedVideoError(
                f"{self._first_fault}; passed over {self._faults:,} of {len(self._paths):,} images"
            )


def images_in(folder: PathLike) -> list[Path]:
    with named_errors(folder):
        visible = (path for path in Path(folder).iterdir() if not path.name.startswith("."))
        images = [path for path in visible if is_photo(path)]
    if not images:
        raise FormatError(f"{folder}: holds no images; expected the frames of a video")
    return sorted(images, key=natural_order)


def natural_order(path: PathLike) -> tuple[list[str | int], str]:
    """A key that sorts 2.png before 10.png."""
    parts = re.split(r"(\d+)", os.fspath(path).casefold())
    return [int(part) if i % 2 else part for i, part in enumerate(parts)], os.fspath(path)
