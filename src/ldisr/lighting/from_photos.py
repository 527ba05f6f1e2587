"""An illumination space from photos of one person under known lights."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from ldisr import _core
from ldisr.alignment import LandmarksLike, resolve_landmarks
from ldisr.arrays import Array, Floats
from ldisr.errors import Error, InputError
from ldisr.frames import ChannelOrder, Frame, Gamma, ImageLike, checked_frame
from ldisr.geometry.directions import PAPER_LIGHTS, angles_of, degrees_between, unit_vectors
from ldisr.kernels import PiecewiseAffine
from ldisr.lighting import assembly, regions
from ldisr.lighting.arguments import checked_angles, checked_gamma, linear_light
from ldisr.lighting.estimation import shading_image
from ldisr.lighting.light import Light
from ldisr.model.model import Model, resolve_model
from ldisr.model.space import MAX_BASIS_LIGHTS, MAX_DIRECTIONS, IlluminationSpace

#: A direction further than this from every photo's, in degrees, is mixed from the nearest few.
_GAP, _MIXED = 15, 6


def space_from_photos(
    images: Sequence[ImageLike],
    lights: ArrayLike,
    landmarks: LandmarksLike = None,
    *,
    basis: Sequence[int] | None = None,
    gamma: Gamma = 2.2,
    channel_order: ChannelOrder = "rgb",
    model: Model | None = None,
) -> IlluminationSpace:
    """Make an illumination space from photos of one still head, each under one lamp.

    The person's own albedo is divided out. Off the face, and wherever the photos are cropped,
    the shading is that of `model`'s space.

    Parameters
    ----------
    images : sequence of at least 3 images
        Of one exposure, with the room's light off.
    lights : (len(images), 2) array, or a sequence of Light
        Each lamp's azimuth and elevation.
    landmarks : (N, 2) array or Face, or one for each image, optional
        By default they are found in the most frontally lit photo and serve for all.
    basis : sequence of int, optional
        The photos that estimation uses. By default those nearest to the paper's nine lights,
        or all if there are no more than nine.
    gamma : float or str
        The pixels' encoding, as for `relight`.

    Returns
    -------
    IlluminationSpace
        Use it with ``dataclasses.replace(model, space=space)``.
    """
    model, gamma = resolve_model(model), checked_gamma(gamma)
    angles = checked_angles(lights, "lights", MAX_DIRECTIONS // 2)
    if len(images) != len(angles) or len(angles) < 3:
        raise InputError(
            f"{len(images)} images and {len(angles)} lights; expected as many, and at least 3"
        )
    lender, directions = model.space, unit_vectors(angles)
    if not assembly.fits(lender, lender.landmark_count):
        raise InputError(f"the model's space has images of {lender.shape}; expected ldisr's own")
    chosen, frontal = _chosen_basis(basis, directions), int(directions[:, 2].argmax())
    if np.ndim([getattr(each, "landmarks", each) for each in _listed(landmarks)]) == 3:
        if len(landmarks) != len(images):
            raise InputError(f"{len(landmarks)} sets of landmarks; expected 1 or {len(images)}")
    else:
        frame = checked_frame(images[frontal], channel_order)
        landmarks = resolve_landmarks(frame, landmarks, model, every_face=False) * len(images)

    warp = PiecewiseAffine(lender.points, lender.triangles, lender.shape)
    photos, shown, shapes = [], np.ones(lender.shape, bool), []
    for index, (image, given) in enumerate(zip(images, landmarks, strict=True)):
        try:
            frame = checked_frame(image, channel_order)
            shapes.append(resolve_landmarks(frame, given, model, every_face=False)[0])
        except Error as error:
            raise type(error)(f"image {index}: {error}") from error
        photo, inside = _shape_free(frame, lender.mesh_points(shapes[-1]), warp)
        photos.append(linear_light(photo, gamma))
        shown &= inside

    def lent(vectors: Array) -> Array:
        lamps = (Light.from_direction(a, e, ambient=0) for a, e in angles_of(vectors))
        return np.array([shading_image(lamp, shapes[frontal], model=model) for lamp in lamps])

    missing = assembly.dense_directions()
    gaps = degrees_between(missing, directions).min(1)
    # No mix of photos shows light from further behind than they were taken in.
    missing = missing[(gaps > _GAP) & (missing[:, 2] > directions[:, 2].min())]
    directions = np.r_[directions, missing]
    alike = lent(directions)
    shading = _shading(np.array(photos), alike[: len(photos)], shown, lender)
    shading = _with_gaps_filled(shading, alike, directions, lender.trust > 0)
    # The pose in which the photos were taken becomes the one in which lights need no turning.
    solver = _core.lighting.rotation(lender, shapes[frontal]) @ lender.pose_solver
    mesh = replace(assembly.mesh_of(lender), pose_solver=solver)
    soft = assembly.softened(shading, directions, directions[chosen])
    sharp = directions, shading
    return assembly.assembled(mesh, len(chosen), sharp, soft, lender.albedo, lender.trust)


def _listed(landmarks: LandmarksLike) -> LandmarksLike:
    return landmarks if isinstance(landmarks, list | tuple | np.ndarray) else []


def _chosen_basis(basis: Sequence[int] | None, directions: Array) -> Array:
    from scipy.optimize import linear_sum_assignment

    count = len(directions)
    if basis is None and count <= len(PAPER_LIGHTS):
        return np.arange(count)
    if basis is None:
        return linear_sum_assignment(degrees_between(unit_vectors(PAPER_LIGHTS), directions))[1]
    chosen = np.asarray(basis)
    if not (
        chosen.ndim == 1
        and chosen.dtype.kind in "iu"
        and 0 < len(set(chosen.tolist()) & set(range(count))) == len(chosen) <= MAX_BASIS_LIGHTS
    ):
        raise InputError(
            f"basis is {basis!r}; expected up to {MAX_BASIS_LIGHTS} different photo indices"
        )
    return chosen


def _shape_free(frame: Frame, points: Floats, warp: PiecewiseAffine) -> tuple[Floats, Array]:
    """A photo's grey levels in the reference shape, and where the photo has any."""
    corner, extent = points.min(0), np.ptp(points, axis=0)
    factor = max(1, int(extent[0] / warp.shape[1] / 1.5))
    (plane,), origin, factor = _core.faces.reduce(frame, (*corner, *extent), factor, 1)
    placed = (points - origin + 0.5) / factor - 0.5
    inside = warp.to_reference(np.pad(np.ones_like(plane), 1), placed + 1) > 0.99
    return warp.to_reference(assembly.blurred(plane, 0.6), placed), inside


def _with_gaps_filled(shading: Array, alike: Array, directions: Array, face: Array) -> Array:
    """Append, for each further direction, the mix of photos that gives it on the head `alike`."""
    from scipy.optimize import nnls

    count, faces = len(shading), alike[:, face]
    apart = degrees_between(directions[count:], directions[:count])
    mixes = np.zeros(apart.shape, np.float32)
    for mix, nearest, wanted in zip(
        mixes, apart.argsort(1)[:, :_MIXED], faces[count:], strict=True
    ):
        mix[nearest] = nnls(faces[nearest].T, wanted)[0]
    return np.concatenate([shading, np.tensordot(mixes, shading, 1)])


def _shading(photos: Array, lent: Array, shown: Array, lender: IlluminationSpace) -> Array:
    """Under all the lights together, any two heads are shaded alike; the rest is albedo."""
    landmarks = lender.mean_shape
    from_face = regions.distance_outside(regions.with_forehead(landmarks, 0.15))
    known = shown * regions.smoothstep(from_face, 0, -0.06)
    total = photos.sum(0)
    if not np.vdot(known, total) > 1e-4 * len(photos) * known.sum():
        raise InputError("the photos are black or cropped away where the landmarks put the face")
    skin = known * (1 - regions.eyes_and_teeth(landmarks)) * total / total.max()
    own = assembly.blurred(photos * skin, 0.7) / (assembly.blurred(total * skin, 0.7) + 1e-12)
    own = assembly.spread_outwards(own, skin > 0.01) * lent.sum(0)
    share = regions.smoothstep(assembly.blurred(known, 5), 0.02, 0.6)
    return np.asarray(share * own + (1 - share) * lent, np.float32)
