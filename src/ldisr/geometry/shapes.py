"""Similarity transforms between sets of points, and their Procrustes mean."""

import numpy as np

from ldisr.arrays import Array, Floats


def as_complex(points: Array) -> Array:
    """(..., N, 2) points as (..., N) numbers x + iy, on which a similarity is a·z + b."""
    return np.asarray(points[..., 0] + 1j * points[..., 1])


def as_points(numbers: Array) -> Array:
    return np.stack([numbers.real, numbers.imag], axis=-1)


def similarity(source: Array, target: Array) -> tuple[Array, Array]:
    """The complex a and b, each (..., 1), that bring a·source + b nearest to `target`."""
    z, w = as_complex(source), as_complex(target)
    z_centre, w_centre = z.mean(-1, keepdims=True), w.mean(-1, keepdims=True)
    z = z - z_centre
    a = (z.conj() * w).sum(-1, keepdims=True) / (abs(z) ** 2).sum(-1, keepdims=True)
    return a, w_centre - a * z_centre


def aligned(shapes: Array, target: Array) -> Array:
    """Each of `shapes` moved, turned and scaled onto `target`."""
    a, b = similarity(shapes, target)
    return as_points(a * as_complex(shapes) + b)


def procrustes_mean(shapes: Array) -> Array:
    """The mean of (M, N, 2) shapes: as upright as they are on average, centred, and of size 1.

    The size of a shape is the mean of its bounding box's sides.
    """
    centred = shapes - shapes.mean(1, keepdims=True, dtype=np.float64)
    upright = (centred / np.linalg.norm(centred, axis=(1, 2), keepdims=True)).mean(0)
    mean = upright
    for _ in range(3):
        mean = aligned(aligned(centred, mean).mean(0), upright)
    return np.asarray(mean / np.ptp(mean, axis=0).mean())


def pose_solver(frontal_shape: Array, depth: Array, weights: Array) -> Floats:
    """The (3, N) matrix from which the core takes a head's rotation.

    `frontal_shape` is the (N, 2) image points that count as looking straight ahead, `depth` their
    distance towards the camera in the same unit, and `weights` how rigid each point is.
    """
    x, y = frontal_shape.T
    root = np.sqrt(weights)
    design = np.stack([x, -y, depth, np.ones_like(x)], axis=1) * root[:, None]
    return np.ascontiguousarray((np.linalg.pinv(design) * root)[:3], np.float32)
