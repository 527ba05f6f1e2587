"""From the points of other landmarkers to the 68 of iBUG."""

from functools import cache
from pathlib import Path

import numpy as np

from ldisr import _core
from ldisr.arrays import Array, Floats
from ldisr.frames import Frame
from ldisr.geometry import ibug
from ldisr.geometry.shapes import as_complex, as_points, similarity
from ldisr.model.shape import ShapeModel

MEDIAPIPE_COUNTS = (468, 478)
#: YuNet and RetinaFace: the eyes, the nose's tip and the mouth's corners, each from the left.
DETECTOR_COUNT = 5


def from_mediapipe(points: Floats) -> Floats:
    vertices, weights = _mediapipe_table()
    return np.asarray(np.einsum("pv,vx->px", weights, points[vertices]), np.float32)


def five_points(points: Array) -> Floats:
    """The five points of a detector, from the 68."""
    eyes = [points[ibug.LEFT_EYE].mean(0), points[ibug.RIGHT_EYE].mean(0)]
    return np.array([*eyes, *points[[30, 48, 54]]], np.float32)


def from_five_points(frame: Frame, points: Floats, model: ShapeModel) -> Floats:
    """Our own search, started where the five points put the face."""
    a, b = similarity(five_points(model.mean_shape), points)
    start = as_points(a * as_complex(model.mean_shape) + b)
    return _core.faces.fit_points(model, frame, start, 0)[0]


@cache
def _mediapipe_table() -> tuple[Array, Array]:
    path = Path(__file__).parent.parent / "data" / "mediapipe-to-68.csv"
    point, vertex, weight = np.loadtxt(path, delimiter=",", skiprows=1, unpack=True)
    vertices, column = np.unique(vertex.astype(int), return_inverse=True)
    weights = np.zeros((ibug.COUNT, len(vertices)))
    weights[point.astype(int), column] = weight
    # Rows that sum to exactly 1 give the same face wherever in the image it is.
    return vertices, weights / weights.sum(1, keepdims=True)
