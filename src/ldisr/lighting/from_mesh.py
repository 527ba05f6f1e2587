"""An illumination space from a user's 3D head."""

import numpy as np
from numpy.typing import ArrayLike

from ldisr.arrays import Array, Floats, as_array
from ldisr.errors import InputError
from ldisr.geometry.directions import training_lights, unit_vectors
from ldisr.geometry.mesh import FACE_SIZE, ReferenceMesh, placed_in_reference, reference_mesh
from ldisr.geometry.shapes import pose_solver, similarity
from ldisr.kernels.arguments import whole_number
from ldisr.lighting import assembly, regions
from ldisr.lighting.arguments import checked_angles
from ldisr.lighting.basis_lights import BasisLights, clustered, dominant_lights
from ldisr.lighting.rendering import Head, render_head
from ldisr.model.model import Model, resolve_model
from ldisr.model.space import MAX_BASIS_LIGHTS, MAX_POINTS, IlluminationSpace

MAX_TRIANGLES = 5_000_000
#: What lies further from the face than this many of its sizes is not the head or its shoulders.
_BUST_RADIUS = 2.0


def space_from_mesh(
    vertices: ArrayLike,
    triangles: ArrayLike,
    landmarks: ArrayLike,
    lights: int | ArrayLike = 9,
    *,
    model: Model | None = None,
) -> IlluminationSpace:
    """Render a 3D head into an illumination space.

    Parameters
    ----------
    vertices : (V, 3) array
        In any unit. With landmarks in the model's scheme the head may face any way; otherwise
        it looks along +z with y up.
    triangles : (T, 3) array of int
    landmarks : (N,) array of int
        The vertex of each landmark, counted from 0. They should outline the face.
    lights : int or (K, 2) array
        How many basis lights to derive with `derive_basis_lights`, up to 32, or their azimuths
        and elevations, such as `PAPER_LIGHTS`.
    model : Model, optional
        Lends its mean shape, and its mean albedo, if its scheme has N points.

    Returns
    -------
    IlluminationSpace
        Use it with ``dataclasses.replace(model, space=space)``.
    """
    model = resolve_model(model)
    head, mesh = _prepared(vertices, triangles, landmarks, model)
    if isinstance(lights, int | np.integer):
        basis = _derived(head, mesh, int(lights)).lights
    else:
        basis = checked_angles(lights, "lights", MAX_BASIS_LIGHTS)
    directions = assembly.dense_directions()
    images = assembly.finished_renders(
        *render_head(head, mesh.landmarks, directions), mesh.landmarks
    )
    soft = assembly.softened(images, directions, unit_vectors(basis))
    if assembly.fits(model.space, len(mesh.landmarks)):
        albedo, trust = model.space.albedo, model.space.trust
    else:
        trust = regions.plain_trust(mesh.landmarks)
        albedo = np.ones_like(trust)
    return assembly.assembled(mesh, len(basis), (directions, images), soft, albedo, trust)


def derive_basis_lights(
    vertices: ArrayLike,
    triangles: ArrayLike,
    landmarks: ArrayLike,
    count: int = 9,
    *,
    model: Model | None = None,
) -> BasisLights:
    """Find a head's basis lights as Hu and Wang (2007) do.

    The head is rendered under 427 lights. Each eigenimage within 99.9% of the energy picks the
    light nearest to it, and those are clustered into `count`. The mesh is as `space_from_mesh`
    takes it.
    """
    return _derived(*_prepared(vertices, triangles, landmarks, resolve_model(model)), count)


def face_renders(head: Head, mesh: ReferenceMesh, angles: Array) -> tuple[Floats, Array]:
    """The (L, P) pixels of the face under (L, 2) lights, and their (H, W) mask."""
    images, seen = render_head(head, mesh.landmarks, unit_vectors(angles))
    face = seen & (regions.distance_outside(regions.with_forehead(mesh.landmarks, 0.25)) < 0)
    return images[:, face], face


def _derived(head: Head, mesh: ReferenceMesh, count: int) -> BasisLights:
    count = whole_number(count, "the number of basis lights", 1, MAX_BASIS_LIGHTS)
    angles = training_lights()
    return clustered(angles[dominant_lights(face_renders(head, mesh, angles)[0], count)], count)


def _prepared(
    vertices: ArrayLike, triangles: ArrayLike, landmarks: ArrayLike, model: Model
) -> tuple[Head, ReferenceMesh]:
    """The head, upright and cut to a bust, and the reference mesh of its scheme."""
    points = as_array(vertices, "vertices").astype(np.float64)
    if points.ndim != 2 or points.shape[1] != 3 or not abs(points).max(initial=0) < 1e30:
        raise InputError(f"vertices has shape {points.shape}; expected (V, 3) finite numbers")
    faces, marks = (
        _indices(triangles, "triangles", len(points)),
        _indices(landmarks, "landmarks", len(points)),
    )
    if faces.ndim != 2 or faces.shape[1] != 3 or len(faces) > MAX_TRIANGLES:
        raise InputError(
            f"triangles has shape {faces.shape}; expected (T, 3), at most {MAX_TRIANGLES:,} of them"
        )
    if marks.ndim != 1 or not 4 <= len(marks) <= MAX_POINTS // 2:
        raise InputError(
            f"landmarks has shape {marks.shape}; expected 4 to {MAX_POINTS // 2} indices"
        )
    points -= points[marks].mean(0)
    spread = np.linalg.svd(points[marks], compute_uv=False)
    if not spread[1] > 0.1 * spread[0]:
        raise InputError("the landmarks' vertices lie on a line; expected them all over a face")
    points /= 2.75 * np.sqrt((spread**2).sum() / len(marks))

    if assembly.fits(model.space, len(marks)):
        mesh = assembly.mesh_of(model.space)
        points = _upright(points, marks, mesh.landmarks, mesh.pose_solver)
    elif len(model.shape.mean_shape) == len(marks):
        points = _upright(points, marks, model.shape.mean_shape, model.shape.pose_solver)
        mesh = _new_mesh(model.shape.mean_shape, points[marks])
    else:
        mesh = _new_mesh(points[marks, :2] * (1, -1), points[marks])

    faces = faces[(np.linalg.norm(points, axis=1) < _BUST_RADIUS)[faces].all(1)]
    kept, inverse = np.unique(np.r_[faces.ravel(), marks], return_inverse=True)
    # Files repeat a vertex along a seam of the texture, which would show as a crease.
    points, welded = np.unique(points[kept], axis=0, return_inverse=True)
    inverse = welded.ravel()[inverse]
    return Head(points, inverse[: faces.size].reshape(-1, 3), inverse[faces.size :]), mesh


def _indices(values: ArrayLike, name: str, count: int) -> Array:
    indices = as_array(values, name)
    whole = indices.size and (indices == np.floor(indices)).all()
    if not (whole and indices.min() >= 0 and indices.max() < count):
        raise InputError(
            f"{name} must hold whole numbers from 0 to {count - 1}, which are vertices"
        )
    return indices.astype(np.intp)


def _upright(points: Array, marks: Array, shape: Array, solver: Array) -> Array:
    """Turn the mesh so that its landmarks have no pose."""
    left, _, right = np.linalg.svd(solver @ points[marks])
    turned = points @ (left @ right).T
    seen = turned[marks, :2] * (1, -1)
    scale, _ = similarity(seen, shape)
    if not abs(scale[0]) * np.linalg.norm(seen) > 0.9 * np.linalg.norm(shape - shape.mean(0)):
        raise InputError(
            "the landmarks' vertices do not form a face; expected indices counted from 0, in the "
            "scheme's order, into the vertices as they are given"
        )
    return np.asarray(turned)


def _new_mesh(shape: Array, landmarks: Array) -> ReferenceMesh:
    placed = placed_in_reference(shape)
    depth = landmarks[:, 2] * FACE_SIZE / np.ptp(landmarks[:, :2], axis=0).mean()
    return reference_mesh(placed, depth, pose_solver(placed, depth, np.ones(len(placed))))
