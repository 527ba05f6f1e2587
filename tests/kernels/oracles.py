"""The kernels in plain float64 NumPy."""

import numpy as np


def map_pixels(own_points, other_points, triangles, shape):
    """Where each pixel goes, whether it is in the mesh, and whether an edge is too near to say."""
    ys, xs = np.indices(shape)
    centres = np.stack([xs, ys, np.ones(shape)], axis=-1)
    mapped = np.zeros((*shape, 2))
    inside, on_edge = np.zeros(shape, bool), np.zeros(shape, bool)
    for triangle in triangles:
        corners = np.column_stack([own_points[triangle].astype(float), np.ones(3)])
        if abs(np.linalg.det(corners)) < 1e-9:
            continue
        weights = centres @ np.linalg.inv(corners)
        covered = weights.min(axis=-1) >= -1e-9
        mapped[covered] = weights[covered] @ other_points[triangle]
        inside |= covered
        on_edge |= np.abs(weights.min(axis=-1)) < 1e-6
    return mapped, inside, on_edge


def bilinear(image, points):
    height, width = image.shape[:2]
    x, y = points[..., 0].clip(0, width - 1), points[..., 1].clip(0, height - 1)
    left, top = x.astype(int), y.astype(int)
    right, bottom = np.minimum(left + 1, width - 1), np.minimum(top + 1, height - 1)
    across, down = (np.expand_dims(f, tuple(range(2, image.ndim))) for f in (x - left, y - top))
    upper = image[top, left] * (1 - across) + image[top, right] * across
    lower = image[bottom, left] * (1 - across) + image[bottom, right] * across
    return upper * (1 - down) + lower * down


def usable_gains(ratio):
    return np.nan_to_num(ratio.astype(float), nan=1).clip(0, np.finfo(np.float32).max)


def apply_ratio(image, ratio, origin=0):
    """Before rounding."""
    product = np.atleast_3d(image).astype(float)
    product[..., :3] = (product[..., :3] - origin) * np.atleast_3d(usable_gains(ratio)) + origin
    if image.dtype.kind == "u":
        product = product.clip(0, np.iinfo(image.dtype).max)
    return product.reshape(image.shape)


def kalman(order, q, r, measurements, steps, noise_scales):
    """One parameter's filtered positions, by the textbook's matrices."""
    state, positions = None, []
    for z, dt, scale in zip(measurements, steps, noise_scales, strict=True):
        if state is None and np.isfinite(z):
            state, covariance = (
                np.array([z, 0]),
                np.diag([r * scale, order * 1e6 * (r * scale + q)]),
            )
        elif state is not None:
            motion = np.array([[1, dt], [0, 1]])
            noise = [[dt**3 / 3, dt**2 / 2], [dt**2 / 2, dt]] if order else [[dt, 0], [0, 0]]
            state = motion @ state
            covariance = motion @ covariance @ motion.T + q * np.array(noise)
            if np.isfinite(z):
                gain = covariance[0] / (covariance[0, 0] + r * scale)
                state = state + gain * (z - state[0])
                covariance = covariance - np.outer(gain, covariance[0])
        positions.append(np.nan if state is None else state[0])
    return positions
