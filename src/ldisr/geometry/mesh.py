"""The reference mesh: the landmarks, and a ring around the whole head that follows them."""

from dataclasses import dataclass

import numpy as np

from ldisr.arrays import Array

#: The reference image's (H, W), and the size and centre of the landmarks in it.
SHAPE = (120, 88)
FACE_SIZE = 56
FACE_CENTRE = (43.5, 61.0)
_RING_POINTS = 20
#: 2 would make the ring an ellipse, and infinity the image's rectangle.
_RING_SQUARENESS = 3.0
#: More points that count as the ring's, in face sizes from the chin.
_THROAT = np.array([(-0.25, 0.16), (0, 0.2), (0.25, 0.16)])


@dataclass(frozen=True)
class ReferenceMesh:
    """`points` are the landmarks and then the ring, which is `extension @ landmarks` anywhere."""

    points: Array
    triangles: Array
    extension: Array
    pose_solver: Array

    @property
    def landmarks(self) -> Array:
        return self.points[: self.extension.shape[1]]


def placed_in_reference(shape: Array) -> Array:
    """Upright landmarks, moved and scaled to their place in the reference image."""
    centred = shape - shape.mean(0)
    return np.asarray(centred * FACE_SIZE / np.ptp(shape, axis=0).mean() + FACE_CENTRE)


def reference_mesh(landmarks: Array, depth: Array, pose_solver: Array) -> ReferenceMesh:
    """Surround placed `landmarks`, whose `depth` and `pose_solver` are in reference pixels.

    A point of the ring moves with the landmarks near it. Its offset from them is a 3D vector
    that turns with the head, so the ring stays around the skull and neck of a turned head.
    """
    from scipy.spatial import Delaunay

    turn = np.linspace(0, 2 * np.pi, _RING_POINTS, endpoint=False)
    circle = np.stack([np.sin(turn), np.cos(turn)], 1).round(12)
    half = (np.array(SHAPE[::-1]) - 1) / 2
    ring = half + half * np.sign(circle) * abs(circle) ** (2 / _RING_SQUARENESS)
    # The ears and the neck lie behind the outline of the face, and the throat behind the chin.
    behind = 0.1 + 0.2 * np.maximum(circle[:, 1], 0)
    throat = (half[0], landmarks[:, 1].max()) + FACE_SIZE * _THROAT
    throat = throat[throat[:, 1] < SHAPE[0] - 8]
    ring, behind = np.r_[ring, throat], np.r_[behind, np.full(len(throat), 0.05)]

    nearness = np.linalg.norm(ring[:, None] - landmarks, axis=2) ** -6.0
    nearness /= nearness.sum(1, keepdims=True)
    offset = (ring - nearness @ landmarks) * (1, -1)
    offset = np.c_[offset, np.quantile(depth, 0.05) - FACE_SIZE * behind - nearness @ depth]
    points = np.r_[landmarks, ring]
    triangles = Delaunay(points).simplices
    # The ring's triangles come first, so the face is drawn over any of them that fold.
    triangles = triangles[np.argsort(triangles.max(1) < len(landmarks), kind="stable")]
    return ReferenceMesh(points, triangles, nearness + offset @ pose_solver, pose_solver)


def barycentric(corners: Array, points: Array) -> Array:
    """The (..., 3) weights of triangles' (..., 3, 2) `corners` that give (..., 2) `points`."""
    x, y = ([corners[..., k, axis] - points[..., axis] for k in range(3)] for axis in range(2))
    areas = np.array([x[k - 2] * y[k - 1] - x[k - 1] * y[k - 2] for k in range(3)])
    total = areas.sum(0)
    weights = np.divide(areas, total, out=np.full_like(areas, -1), where=total != 0)
    return np.asarray(np.moveaxis(weights, 0, -1))
