"""The aligned crop of a face. Its geometry belongs to the gallery's file format, not to a model."""

from functools import cache

import numpy as np

from ldisr import _core
from ldisr.alignment import LandmarksLike, resolve_landmarks
from ldisr.arrays import Array, Floats
from ldisr.errors import InputError
from ldisr.frames import ImageLike, checked_frame
from ldisr.geometry.shapes import similarity
from ldisr.model import Model

SHAPE = (112, 96)
#: Where the 68 iBUG points of an average face lie in a crop.
LANDMARKS = np.array([
    (-9.5, 29.5), (-9.4, 44.8), (-7.7, 60.4), (-5.2, 75.5), (-0.1, 88.9), (9.0, 100.7),
    (20.9, 111.2), (33.3, 119.3), (47.5, 121.3), (61.7, 119.3), (74.1, 111.2), (86.0, 100.7),
    (95.1, 88.9), (100.2, 75.5), (102.7, 60.4), (104.4, 44.8), (104.5, 29.5), (1.5, 19.3),
    (8.8, 13.0), (18.7, 11.3), (29.0, 12.5), (38.8, 16.1), (56.2, 16.1), (66.0, 12.5),
    (76.3, 11.3), (86.2, 13.0), (93.5, 19.3), (47.5, 26.6), (47.5, 35.8), (47.5, 45.3),
    (47.5, 55.2), (35.2, 61.2), (41.1, 63.5), (47.5, 65.5), (53.9, 63.5), (59.8, 61.2),
    (13.3, 28.4), (19.3, 25.0), (26.5, 25.1), (32.6, 29.4), (26.1, 30.5), (19.0, 30.5),
    (62.4, 29.4), (68.5, 25.1), (75.7, 25.0), (81.7, 28.4), (76.0, 30.5), (68.9, 30.5),
    (22.1, 77.3), (31.4, 74.7), (40.9, 73.8), (47.5, 75.2), (54.1, 73.8), (63.6, 74.7),
    (72.9, 77.3), (63.6, 86.9), (54.3, 91.0), (47.5, 91.8), (40.7, 91.0), (31.4, 86.9),
    (25.5, 77.9), (40.8, 78.0), (47.5, 78.7), (54.2, 78.0), (69.5, 77.9), (54.2, 84.3),
    (47.5, 85.0), (40.8, 84.3),
], np.float32)  # fmt: skip
LANDMARKS.flags.writeable = False
_FACE_SIZE = 112
_NODE_STEP = 4
#: Stiff enough to ignore a landmark's own error, and supple enough to undo a turn or a smile. The
#: jaw's points slide as the head turns, so they are followed less.
_STIFFNESS = np.r_[np.full(17, 0.12), np.full(51, 0.03)]


def check_scheme(model: Model) -> None:
    for count in (len(model.shape.mean_shape), model.space.landmark_count):
        if count != len(LANDMARKS):
            raise InputError(f"the model has {count} landmarks; a gallery needs the 68 of iBUG")


def cut_crop(image: ImageLike, landmarks: LandmarksLike, channel_order: str, model: Model) -> bytes:
    """The largest face, as `SHAPE` bytes: 1 + 254 √(grey / its peak), or 0 outside the image."""
    frame = checked_frame(image, channel_order)
    points = resolve_landmarks(frame, landmarks, model, every_face=False)[0]
    scale, _ = similarity(LANDMARKS, points)
    return _core.recognition.crop(frame, _spline(), points, abs(scale.item()))


def enrolled_crop(crop: bytes) -> bytes:
    """Refuses a crop by which nobody could be recognised."""
    pixels = pixels_of(crop)
    if not np.any((pixels > 0) & (pixels < pixels.max())):
        raise InputError("the image is blank at the landmarks; expected a face")
    return crop


def pixels_of(crop: bytes) -> Array:
    return np.frombuffer(crop, np.uint8).reshape(SHAPE)


def grey_levels(crop: bytes) -> Floats:
    """From 0 to 1, in the photo's own gamma."""
    return np.square(np.maximum(pixels_of(crop).astype(np.float32) - 1, 0) / np.float32(254))


@cache
def _spline() -> Floats:
    """Each landmark's share in each node of the crop's grid, by a smoothing thin-plate spline."""
    anchors = LANDMARKS.astype(np.float64) / _FACE_SIZE
    rows, columns = np.mgrid[: SHAPE[0] + 1 : _NODE_STEP, : SHAPE[1] + 1 : _NODE_STEP]
    nodes = np.c_[columns.ravel(), rows.ravel()] / _FACE_SIZE

    def terms(points: Array) -> Array:
        distances = np.linalg.norm(points[:, None] - anchors, axis=2)
        bending = distances**2 * np.log(distances + 1e-12)
        return np.asarray(np.c_[bending, points, np.ones(len(points))])

    count, own = len(anchors), terms(anchors)
    own[:, :count] += np.diag(_STIFFNESS)
    system = np.r_[own, np.c_[own[:, count:].T, np.zeros((3, 3))]]
    shares = np.einsum("pt,nt->pn", np.linalg.inv(system)[:count], terms(nodes))
    return np.ascontiguousarray(shares, np.float32)
