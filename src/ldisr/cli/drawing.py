"""Drawing landmarks on a picture."""

import cv2
import numpy as np

from ldisr.arrays import Array
from ldisr.files.photo import at_full_scale, with_depth, without_alpha
from ldisr.geometry import ibug

#: The iBUG points that lines join: (first, past the last, whether they close a loop).
_CURVES = (
    *((0, 17, False), (17, 22, False), (22, 27, False), (27, 31, False), (31, 36, False)),
    *((36, 42, True), (42, 48, True), (48, 60, True), (60, 68, True)),
)
_LINE, _DOT = (0, 200, 120), (255, 235, 60)
#: OpenCV takes coordinates in fixed point, with this many bits after the point.
_SHIFT = 4


def as_canvas(pixels: Array) -> Array:
    """An 8-bit RGB copy, on which colours show."""
    canvas = np.empty((*pixels.shape[:2], 3), np.uint8)
    canvas[:] = np.atleast_3d(with_depth(at_full_scale(without_alpha(pixels)), 8))
    return canvas


def draw_landmarks(canvas: Array, landmarks: Array) -> None:
    """Dots, joined into features if they are the 68, at a weight that suits the face's size."""
    size = float(np.ptp(landmarks, axis=0).max())
    points = np.rint(landmarks * (1 << _SHIFT)).astype(np.int32)
    weight = max(1, round(size / 300))
    for start, end, closed in _CURVES if len(points) == ibug.COUNT else ():
        cv2.polylines(canvas, [points[start:end]], closed, _LINE, weight, cv2.LINE_AA, _SHIFT)
    radius = round(max(0.6, size / 150) * (1 << _SHIFT))
    for point in points.tolist():
        cv2.circle(canvas, point, radius, _DOT, cv2.FILLED, cv2.LINE_AA, _SHIFT)
