"""From images of a head in the reference shape to a finished illumination space."""

import numpy as np

from ldisr.arrays import Array
from ldisr.geometry.directions import degrees_between, even_directions
from ldisr.geometry.mesh import SHAPE, ReferenceMesh
from ldisr.lighting import regions
from ldisr.model.space import IlluminationSpace, encoded

#: Light from further behind than 150° reaches nothing that the camera sees.
_LEAST_FRONTAL = -0.87
_DENSE_SPACING = 12
#: Each basis light stands for a cluster of lights, so it is spread by this many degrees.
_SOFT_SPREAD = 13
_SOFT_SPACING = 22.5


def dense_directions() -> Array:
    directions = even_directions(_DENSE_SPACING)
    return np.asarray(directions[directions[:, 2] > _LEAST_FRONTAL])


def fits(space: IlluminationSpace, landmark_count: int) -> bool:
    """Whether a new space with that many landmarks can share this one's mesh and albedo."""
    return space.landmark_count == landmark_count and space.shape == SHAPE


def mesh_of(space: IlluminationSpace) -> ReferenceMesh:
    return ReferenceMesh(space.points, space.triangles, space.extension, space.pose_solver)


def blurred(images: Array, sigma: float) -> Array:
    from scipy.ndimage import gaussian_filter

    return np.asarray(gaussian_filter(images, sigma, mode="nearest", axes=(-2, -1)))


def spread_outwards(images: Array, known: Array) -> Array:
    """Keep `images` where `known` is 1, and continue them ever more smoothly where it is 0."""
    known = known.astype(np.float32)
    total, weight = images * known, known.copy()
    for sigma, share in ((1.5, 0.1), (3, 3e-3), (6, 1e-5), (12, 1e-8), (30, 1e-11)):
        total += share * blurred(images * known, sigma)
        weight += share * blurred(known, sigma)
    return np.asarray(total / np.maximum(weight, 1e-20))


def finished_renders(images: Array, seen: Array, landmarks: Array) -> Array:
    """Renders made fit for other people's faces.

    Nobody's outline, ears or neck are quite this head's, and its eyes and mouth hold no lashes
    or teeth, so the shading there is continued from the skin nearby or smoothed.
    """
    from scipy.ndimage import binary_erosion

    from_skull = regions.distance_outside(regions.with_forehead(landmarks, 0.5))
    under_ears = np.indices(seen.shape)[0] > np.quantile(landmarks[:, 1], 0.85)
    known = binary_erosion(seen, iterations=2, border_value=1) & (under_ears | (from_skull < -0.03))
    images = spread_outwards(images, known * (1 - regions.eyes_and_teeth(landmarks)))
    off_face = regions.smoothstep(from_skull, -0.1, 0.05).astype(np.float32)
    return np.asarray((1 - off_face) * blurred(images, 0.6) + off_face * blurred(images, 2))


def softened(images: Array, directions: Array, basis: Array) -> tuple[Array, Array]:
    """Directions and images of broad lights: the basis, its mirror image, and others between."""
    chosen = basis
    for others, gap in ((basis * (-1, 1, 1), 3), (even_directions(_SOFT_SPACING), 13)):
        apart = degrees_between(others, chosen).min(1) > gap
        chosen = np.r_[chosen, others[apart & (others[:, 2] > _LEAST_FRONTAL)]]
    weights = np.exp(-0.5 * (degrees_between(chosen, directions) / _SOFT_SPREAD) ** 2) + 1e-30
    weights /= weights.sum(1, keepdims=True)
    return chosen, np.tensordot(weights.astype(np.float32), images, 1)


def assembled(
    mesh: ReferenceMesh,
    basis_size: int,
    sharp: tuple[Array, Array],
    soft: tuple[Array, Array],
    albedo: Array,
    trust: Array,
) -> IlluminationSpace:
    """`sharp` and `soft` are (directions, linear images); the basis starts `soft`."""
    # A room lights a face mostly from the front, as the body and the hair hide what is behind.
    fill = np.tensordot(np.maximum(sharp[0][:, 2] + 0.6, 0.01), sharp[1], 1)
    # A fill of 1 is as bright as a frontal lamp of 1.
    fill *= np.vdot(sharp[1][sharp[0][:, 2].argmax()], trust) / np.vdot(fill, trust)
    return IlluminationSpace(
        points=mesh.points,
        triangles=mesh.triangles,
        extension=mesh.extension,
        pose_solver=mesh.pose_solver,
        basis_directions=soft[0][:basis_size],
        sharp_directions=sharp[0],
        sharp_images=encoded(sharp[1]),
        soft_directions=soft[0],
        soft_images=encoded(soft[1]),
        fill_image=encoded(fill),
        albedo=albedo,
        trust=trust,
        guides=regions.matte_guides(mesh),
    )
