"""Labelled faces, cut down to what training looks at."""

from typing import NamedTuple

import numpy as np

from ldisr import _core
from ldisr.arrays import Array, Floats
from ldisr.frames import ImageLike, checked_frame

#: Faces larger than twice this are reduced; no stage sees more detail.
_DETAIL = 100


class Example(NamedTuple):
    """A grey uint8 image and the points of one face in it."""

    image: Array
    points: Floats


def make_example(image: ImageLike, points: Array) -> Example:
    """The face and its surroundings, at a bounded size however large the photo is."""
    size = np.ptp(points, axis=0).mean()
    left, top = points.mean(0) - 1.4 * size
    box = (left, top, 2.8 * size, 2.8 * size)
    grey, corner, factor = _core.faces.reduce(checked_frame(image), box, int(size / _DETAIL), 1)
    moved = (points - corner + 0.5) / factor - 0.5
    return Example(np.rint(grey[0] * 255).astype(np.uint8), moved.astype(np.float32))
