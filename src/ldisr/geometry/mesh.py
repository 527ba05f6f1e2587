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

    nearness = np.linalg.norm(ring[:, None] - landmarks, axis=2) ** -6.0
    nearness /= nearness.sum(1, keepdims=True)
    offset = (ring - nearness @ landmarks) * (1, -1)
    offset = np.c_[offset, np.quantile(depth, 0.05) - nearness @ depth]
    points = np.r_[landmarks, ring]
    triangles = Delaunay(points).simplices
    # The ring's triangles come first, so the face is drawn over any of them that fold.
    triangles = triangles[np.argsort(triangles.max(1) < len(landmarks), kind="stable")]
    return ReferenceMesh(points, triangles, nearness + offset @ pose_solver, pose_solver)


def barycentric(corners: Array, points: Array) -> Array:
    """The (..., 3) weights of triangles' (..., 3, 2) `corners` that give (..., 2) `points`."""
    x, y = np.moveaxis(corners - points[..., None, :], -1, 0)
    areas = np.roll(x, -1, -1) * np.roll(y, 1, -1) - np.roll(x, 1, -1) * np.roll(y, -1, -1)
    total = areas.sum(-1, keepdims=True)
    return np.asarray(np.divide(areas, total, out=np.full_like(areas, -1), where=total != 0))
