"""From the points of other landmarkers to the 68 of iBUG."""

from functools import cache
from pathlib import Path

import numpy as np

from ldisr import _core
from ldisr.alignment.face import GOOD, LOST
from ldisr.arrays import Array, Floats
from ldisr.errors import NoFaceError
from ldisr.frames import Frame
from ldisr.geometry import ibug
from ldisr.geometry.shapes import as_complex, as_points, similarity
from ldisr.model.shape import ShapeModel

MEDIAPIPE_COUNTS = (468, 478)
DETECTOR_COUNT = 5
_EYES = (range(36, 42), range(42, 48))
#: The iBUG points whose means a detector's five are. Left and right are the image's.
_FIVE_POINT_SCHEMES = (
    # YuNet, RetinaFace, MTCNN: the eyes, the nose's tip and the mouth's corners, from the left.
    (*_EYES, [30], [48], [54]),
    (*_EYES[::-1], [30], [54], [48]),
    # dlib: the right eye's outer and inner corner, the left eye's, and the nose's base.
    ([45], [42], [36], [39], [33]),
    ([36], [39], [45], [42], [33]),
    ([36], [39], [42], [45], [33]),
)
#: How far a fit may lie from the five points on average, in the face's size.
_FURTHEST = 0.15


def from_mediapipe(points: Floats) -> Floats:
    vertices, weights = _mediapipe_table()
    return np.asarray(np.einsum("pv,vx->px", weights, points[vertices]), np.float32)


def five_point_weights(points: Floats, model: ShapeModel) -> Floats:
    """The (5, 68) weights of the scheme that the five points are shaped most like."""
    tables = _five_point_tables()
    fits = [_core.faces.resemblance(points, weights @ model.mean_shape) for weights in tables]
    return np.asarray(tables[np.argmax(fits)])


def from_five_points(frame: Frame, points: Floats, weights: Floats, model: ShapeModel) -> Floats:
    """Our own search, started where the five points put the face."""
    a, b = similarity(weights @ model.mean_shape, points)
    start = as_points(a * as_complex(model.mean_shape) + b)

    def scored(fitted: Floats, confidence: float) -> tuple[float, Floats]:
        # A neighbour's face is no answer, however well it fits.
        distance = np.linalg.norm(weights @ fitted - points, axis=1).mean()
        return confidence if distance < _FURTHEST * abs(a.item()) else 0, fitted

    fits = [scored(*_core.faces.refit(model, frame, start))]
    if fits[0][0] < GOOD:
        box = (*start.min(0), *np.ptp(start, axis=0))
        fits.append(scored(*_core.faces.refit(model, frame, start, box=box)))
    confidence, fitted = max(fits, key=lambda fit: fit[0])
    if not confidence >= LOST:
        x, y = points.mean(0)
        raise NoFaceError(
            f"no face fits the five landmarks around ({x:.0f}, {y:.0f}); expected those of YuNet, "
            "RetinaFace or dlib, in pixels of this image"
        )
    return fitted


@cache
def _five_point_tables() -> Floats:
    tables = np.zeros((len(_FIVE_POINT_SCHEMES), DETECTOR_COUNT, ibug.COUNT), np.float32)
    for table, scheme in zip(tables, _FIVE_POINT_SCHEMES, strict=True):
        for row, points in zip(table, scheme, strict=True):
            row[list(points)] = 1 / len(points)
    return tables


@cache
def _mediapipe_table() -> tuple[Array, Array]:
    path = Path(__file__).parent.parent / "data" / "mediapipe-to-68.csv"
    point, vertex, weight = np.loadtxt(path, delimiter=",", skiprows=1, unpack=True)
    vertices, column = np.unique(vertex.astype(int), return_inverse=True)
    weights = np.zeros((ibug.COUNT, len(vertices)))
    weights[point.astype(int), column] = weight
    # Rows that sum to exactly 1 give the same face wherever in the image it is.
    return vertices, weights / weights.sum(1, keepdims=True)
