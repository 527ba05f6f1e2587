"""Where the face, the forehead and the neck lie in the reference image."""

import numpy as np

from ldisr.arrays import Array
from ldisr.geometry import ibug
from ldisr.geometry.mesh import FACE_SIZE, SHAPE, ReferenceMesh


def distance_outside(points: Array) -> Array:
    """Each pixel's distance from the convex hull of `points`, in face sizes; negative inside."""
    from scipy.spatial import ConvexHull

    edges = ConvexHull(points).equations
    pixels = np.moveaxis(np.indices(SHAPE)[::-1], 0, -1)
    return np.asarray((pixels @ edges[:, :2].T + edges[:, 2]).max(-1) / FACE_SIZE)


def smoothstep(values: Array, start: float, end: float) -> Array:
    t = np.clip((values - start) / (end - start), 0, 1)
    return np.asarray(t * t * (3 - 2 * t))


def with_forehead(landmarks: Array, height: float) -> Array:
    """The landmarks and an arc that rises `height` face sizes above the highest of them."""
    (left, top), (right, _) = landmarks.min(0), landmarks.max(0)
    turn = np.linspace(0, np.pi, 25)
    x = (left + right) / 2 + 0.49 * (right - left) * np.cos(turn)
    y = top + FACE_SIZE * (0.1 - (0.1 + height) * np.sin(turn))
    return np.concatenate([landmarks, np.stack([x, y], 1)])


def eyes_and_teeth(landmarks: Array) -> Array:
    """1 on the openings of the eyes and the mouth, where the scheme tells which those are."""
    if len(landmarks) != ibug.COUNT:
        return np.zeros(SHAPE)
    parts = (ibug.LEFT_EYE, ibug.RIGHT_EYE, ibug.INNER_LIPS)
    nearest = np.min([distance_outside(landmarks[part]) for part in parts], axis=0)
    return smoothstep(nearest, 0.02, -0.01)


def plain_trust(landmarks: Array) -> Array:
    """Trusts the skin of the face, short of its outline, where other things get in."""
    inside = smoothstep(distance_outside(with_forehead(landmarks, 0.2)), -0.02, -0.08)
    return np.asarray(inside * (1 - eyes_and_teeth(landmarks)))


def matte_guides(mesh: ReferenceMesh) -> Array:
    """The `guides` of an `IlluminationSpace`. Costs are in the units of `lighting/matte.pxd`."""
    landmarks = mesh.landmarks
    y, x = np.indices(SHAPE)
    aside = abs(x - landmarks[:, 0].mean()) / FACE_SIZE
    below = (y - landmarks[:, 1].max()) / FACE_SIZE
    from_face = distance_outside(with_forehead(landmarks, 0.25))
    from_skull = distance_outside(with_forehead(landmarks, 0.5))
    from_neck = np.maximum(aside - 0.33, -below - 0.3)

    # Landmarks stray a little off the face, so only what lies well inside it is surely head.
    # A neck is never quite sure.
    head_cost = 8 * np.maximum(np.minimum(from_face + 0.06, np.maximum(from_neck + 0.17, 0.015)), 0)
    background_cost = 8 * np.maximum(0.23 - np.minimum(from_skull, from_neck + 0.05), 0)
    to_ring = -distance_outside(mesh.points)
    # Beyond the mesh all is background, and a cell that crosses its edge must not notice.
    inside = smoothstep(to_ring, 0, 0.05)
    head_cost, background_cost = np.maximum(head_cost, 4 * (1 - inside)), background_cost * inside
    reach = smoothstep(to_ring, 0.01, 0.12) * smoothstep(below, 0.52, 0.05)
    # Wet eyes and teeth mirror the room, so they never sink as far into shadow as skin does.
    reach *= 1 - 0.3 * eyes_and_teeth(landmarks)
    return np.stack([head_cost, background_cost, reach])
