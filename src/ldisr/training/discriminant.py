"""The appearance model's statistics: three PCAs, and the LDA that splits the result."""

from typing import NamedTuple

import numpy as np
from scipy import linalg

from ldisr.arrays import Array, Floats
from ldisr.geometry import ibug
from ldisr.model.appearance import TEXTURE_UNIT, TEXTURE_ZERO, AppearanceModel

FACE_SIZE = 38
SHAPE_MODES, TEXTURE_MODES = 32, 288
IDENTITY_SIZE, RESIDUAL_SIZE = 96, 192
#: The shape's share of the variance that enters the third PCA.
_SHAPE_SHARE = 0.1
#: The weights in the within-person scatter, beside 1 for the copies of one photo: of the
#: differences between a person's photos, and of what pose and expression explain across people.
_PHOTOS_WEIGHT, _EXPLAINED_WEIGHT = 1.0, 2.0
#: How many strangers in a thousand may pass for a given person.
_FALSE_MATCHES = 0.2
_CHUNK = 4096


class Samples(NamedTuple):
    """A mesh, and then a row a copy. `photos` and `people` count from 0, without gaps."""

    reference_shape: Floats
    triangles: Array
    shapes: Floats
    textures: Array
    photos: Array
    people: Array


def fit_appearance(samples: Samples, pose_solver: Floats) -> AppearanceModel:
    mean_shape = samples.shapes.mean(0, dtype=np.float64).astype(np.float32)
    offsets = (samples.shapes - mean_shape).reshape(len(samples.shapes), -1)
    shape_modes = _principal_modes(offsets, SHAPE_MODES)[0]
    mean_bytes = samples.textures.mean(0).astype(np.float32)
    texture_modes = _principal_modes(samples.textures, TEXTURE_MODES, mean_bytes)[0]
    texture_modes = texture_modes.astype(np.float16).astype(np.float32)
    of_shape = offsets @ shape_modes.T
    of_texture = np.concatenate(
        [(rows - mean_bytes) @ texture_modes.T for rows in _chunks(samples.textures)]
    ) / np.float32(TEXTURE_UNIT)
    weight = np.sqrt(
        _SHAPE_SHARE / (1 - _SHAPE_SHARE) * of_texture.var(0).sum() / of_shape.var(0).sum()
    )
    parts = np.c_[weight * of_shape, of_texture]
    combined_modes, deviations = _principal_modes(parts, IDENTITY_SIZE + RESIDUAL_SIZE)
    combined_modes = combined_modes.astype(np.float16).astype(np.float32)
    vectors = parts @ combined_modes.T / deviations

    # The vectors have unit covariance, so the discriminant directions come out orthonormal.
    within = _within_scatter(vectors, samples, pose_solver)
    directions = linalg.eigh(within)[1].T
    size = min(IDENTITY_SIZE, int(samples.people.max()), len(directions) - 1)
    identity_modes, rest = directions[:size], directions[size:]
    # The residual modes that change the picture most come first.
    residual_modes = linalg.eigh((rest * deviations**2) @ rest.T)[1].T[::-1] @ rest
    return AppearanceModel(
        reference_shape=samples.reference_shape,
        mean_shape=mean_shape,
        shape_modes=shape_modes.reshape(len(shape_modes), -1, 2),
        triangles=samples.triangles,
        face_size=np.array([FACE_SIZE]),
        mean_texture=(mean_bytes - TEXTURE_ZERO) / TEXTURE_UNIT,
        texture_modes=texture_modes,
        shape_weight=np.array([weight]),
        combined_modes=combined_modes,
        deviations=deviations,
        identity_modes=_signed(identity_modes),
        residual_modes=_signed(residual_modes),
        match_threshold=np.array([_match_threshold(vectors @ identity_modes.T, samples.people)]),
    )


def _chunks(rows: Array) -> list[Array]:
    return [rows[start : start + _CHUNK] for start in range(0, len(rows), _CHUNK)]


def _principal_modes(rows: Array, count: int, mean: Array | None = None) -> tuple[Floats, Floats]:
    """At most `count` orthonormal modes that do vary, and their standard deviations."""
    mean = rows.mean(0) if mean is None else mean
    scatter = np.zeros((rows.shape[1],) * 2)
    for chunk in _chunks(rows):
        centred = chunk - mean
        scatter += centred.T @ centred
    # A mode needs several rows behind it, or it is one row's noise.
    count = min(count, len(scatter), len(rows) // 4)
    top = (len(scatter) - count, len(scatter) - 1)
    variances, modes = linalg.eigh(scatter / len(rows), subset_by_index=top)
    kept = np.flatnonzero(variances > 1e-6 * variances[-1])[::-1]
    return _signed(modes.T[kept]), np.sqrt(variances[kept]).astype(np.float32)


def _signed(modes: Array) -> Floats:
    """An eigenvector's sign is arbitrary; this makes its largest entry positive."""
    largest = np.take_along_axis(modes, abs(modes).argmax(1)[:, None], 1)
    return np.asarray(modes * np.sign(largest), np.float32)


def _group_means(rows: Array, groups: Array) -> Array:
    sums = np.zeros((groups.max() + 1, rows.shape[1]))
    np.add.at(sums, groups, rows)
    return np.asarray(sums / np.bincount(groups)[:, None])


def _within_scatter(vectors: Array, samples: Samples, pose_solver: Floats) -> Array:
    """How one person varies, from three sources that each see only a part of it."""
    photos = _group_means(vectors, samples.photos)
    owners = np.zeros(len(photos), int)
    owners[samples.photos] = samples.people
    of_copies = vectors - photos[samples.photos]
    scatter = of_copies.T @ of_copies / max(len(vectors) - len(photos), 1)
    of_photos = photos - _group_means(photos, owners)[owners]
    scatter += _PHOTOS_WEIGHT * of_photos.T @ of_photos / max(len(photos) - owners.max() - 1, 1)
    # Most people have one photo, whose pose and expression would otherwise pass for identity.
    causes = _pose_and_expression(samples.shapes, pose_solver)
    if len(photos) > 10 * causes.shape[1]:
        explained = linalg.orth(causes - causes.mean(0)).T @ vectors
        scatter += _EXPLAINED_WEIGHT * explained.T @ explained / len(vectors)
    return np.asarray(scatter)


def _pose_and_expression(shapes: Floats, pose_solver: Floats) -> Array:
    yaw, pitch = np.einsum("p,npk->kn", pose_solver[2], shapes).astype(np.float64)
    causes = [yaw, pitch, yaw**2, yaw**3, yaw * pitch, pitch**2]
    if shapes.shape[1] == ibug.COUNT:
        x, y = shapes[..., 0], shapes[..., 1]
        lips = y[:, 66] - y[:, 62]
        lids = (y[:, [40, 41, 46, 47]] - y[:, [38, 37, 44, 43]]).mean(1)
        smile = (y[:, [62, 66]] - y[:, [48, 54]]).mean(1)
        causes += [lips, lips**2, lids, lids**2, smile, x[:, 54] - x[:, 48], lips * smile]
        causes += [lips * yaw, smile * yaw]
    return np.stack(causes, axis=1)


def _match_threshold(identities: Array, people: Array) -> float:
    chosen = np.linspace(0, len(people) - 1, min(len(people), 2000)).astype(int)
    units = identities[chosen] / np.linalg.norm(identities[chosen], axis=1, keepdims=True)
    strangers = (units @ units.T)[people[chosen, None] != people[chosen]]
    return float(np.clip(np.quantile(strangers, 1 - _FALSE_MATCHES / 1000), 0.3, 0.8))
