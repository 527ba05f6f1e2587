"""The fastest ways we know to do the kernels' jobs with NumPy, SciPy and OpenCV."""

import cv2
import numpy as np
import scipy.optimize
import scipy.sparse


def _homogeneous(corners):
    """(T, 3, 3): each triangle's corners as rows of (x, y, 1)."""
    return np.concatenate([corners, np.ones((len(corners), 3, 1))], axis=2)


def _label_image(corners, shape):
    """Each pixel's triangle, counted from 1, and 0 outside the mesh."""
    labels = np.zeros(shape, np.uint8 if len(corners) < 256 else np.uint16)
    for label, triangle in enumerate(np.rint(corners * 16).astype(np.int32), 1):
        cv2.fillConvexPoly(labels, triangle, label, shift=4)
    return labels


class Warp:
    """`to_reference` by precomputed sparse barycentric weights, `from_reference` by a label image.

    Both end in `cv2.remap`. OpenCV's triangles reach up to a pixel beyond the exact ones.
    """

    def __init__(self, reference_points, triangles, shape):
        self.shape, self.triangles = shape, np.asarray(triangles)
        self.corners = np.asarray(reference_points, float)[self.triangles]
        labels = _label_image(self.corners, shape).ravel()
        inside = np.flatnonzero(labels)
        owners = labels[inside] - 1
        centres = np.column_stack([inside % shape[1], inside // shape[1], np.ones(len(inside))])
        inverses = np.linalg.inv(_homogeneous(self.corners))
        weights = np.einsum("pi,pij->pj", centres, inverses[owners])
        # Pixels outside the mesh take an extra point that lies beyond the image's border.
        outside, extra = np.flatnonzero(labels == 0), len(reference_points)
        self.weights = scipy.sparse.csr_array(
            (
                np.r_[weights.ravel(), np.ones(len(outside))].astype(np.float32),
                (
                    np.r_[inside.repeat(3), outside].astype(np.int32),
                    np.r_[self.triangles[owners].ravel(), [extra] * len(outside)].astype(np.int32),
                ),
            ),
            shape=(labels.size, extra + 1),
        )
        self.points = np.full((2, extra + 1), -9, np.float32)

    def to_reference(self, image, points, out=None):
        self.points[:, :-1] = points.T
        xs, ys = ((self.weights @ axis).reshape(self.shape) for axis in self.points)
        return cv2.remap(image, xs, ys, cv2.INTER_LINEAR, dst=out)

    def from_reference(self, texture, points, out):
        left, top = np.maximum(points.min(axis=0), 0).astype(int)
        right, bottom = points.max(axis=0).astype(int) + 2
        window = out[top:bottom, left:right]
        corners = (points - (left, top))[self.triangles]
        labels = _label_image(corners, window.shape[:2])
        maps = np.zeros((3, 2, max(256, len(corners) + 1)), np.float32)
        maps[2, :, 0] = -9
        solved = np.linalg.solve(_homogeneous(corners), self.corners)
        maps[:, :, 1 : len(corners) + 1] = solved.transpose(1, 2, 0)
        look_up = cv2.LUT if labels.dtype == np.uint8 else lambda index, table: table.take(index)
        columns = np.arange(window.shape[1], dtype=np.float32)
        rows = np.arange(window.shape[0], dtype=np.float32)[:, None]
        coordinates = []
        for per_x, per_y, at_origin in maps.transpose(1, 0, 2):
            along, down = look_up(labels, per_x), look_up(labels, per_y)
            along *= columns
            down *= rows
            along += down
            along += look_up(labels, at_origin)
            coordinates.append(along)
        cv2.remap(texture, *coordinates, cv2.INTER_LINEAR, window, cv2.BORDER_TRANSPARENT)
        return out


def apply_ratio(image, ratio, out=None):
    if image.ndim == 3 and ratio.ndim == 2:
        alpha = [np.ones_like(ratio)] if image.shape[2] == 4 else []
        ratio = cv2.merge([ratio] * 3 + alpha)
    depth = {1: cv2.CV_8U, 2: cv2.CV_16U, 4: cv2.CV_32F}[image.itemsize]
    return cv2.multiply(image, ratio, dst=out, dtype=depth)


class LeastSquares:
    #: Images cast at once, which then stay in the cache.
    CHUNK = 8

    def __init__(self, basis):
        self.basis = np.asarray(basis, float)
        self.inverse = np.linalg.pinv(self.basis).astype(np.float32, order="C")
        orthonormal, self.triangle = np.linalg.qr(self.basis)
        self.orthonormal = orthonormal.T.astype(np.float32, order="C")
        self.upper = np.triu_indices(self.basis.shape[1])
        self.products = self.basis[:, self.upper[0]] * self.basis[:, self.upper[1]]

    def plain(self, images):
        return self._product(images, self.inverse)

    def non_negative(self, images):
        reduced = self._product(images, self.orthonormal).astype(float)
        return np.array([scipy.optimize.nnls(self.triangle, row)[0] for row in reduced])

    def weighted(self, images, weights):
        count, unknowns = len(images), self.basis.shape[1]
        grams, moments = np.empty((count, unknowns, unknowns)), np.empty((count, unknowns, 1))
        for start in range(0, count, 4 * self.CHUNK):
            rows = slice(start, start + 4 * self.CHUNK)
            chunk = weights[rows].astype(float)
            sums = chunk @ self.products
            grams[rows, *self.upper] = grams[rows, *self.upper[::-1]] = sums
            chunk *= images[rows]
            moments[rows, :, 0] = chunk @ self.basis
        return np.linalg.solve(grams, moments)[..., 0]

    def _product(self, images, matrix):
        if images.dtype == np.float32 or len(images) <= self.CHUNK:
            return (matrix @ images.astype(np.float32, copy=False).T).T
        out = np.empty((len(images), len(matrix)), np.float32)
        for start in range(0, len(images), self.CHUNK):
            rows = slice(start, start + self.CHUNK)
            out[rows] = (matrix @ images[rows].astype(np.float32).T).T
        return out


class Kalman:
    """A fixed time step and no missing values, which spares it most of the work."""

    def __init__(self, order, process_noise, measurement_noise, first_measurement):
        moving = np.asarray(order, float)
        q, self.r = process_noise + 0 * moving, measurement_noise + 0 * moving
        self.noise = np.where(order, q / 3, q), moving * q / 2, moving * q
        self.state = first_measurement, 0 * q, self.r, 0 * q, moving * 1e6 * (self.r + q)

    def update(self, measurement):
        x, v, xx, xv, vv = self.state
        cross = xv + vv
        xx = xx + xv + cross + self.noise[0]
        cross += self.noise[1]
        x = x + v
        total, innovation = xx + self.r, measurement - x
        gain, velocity_gain = xx / total, cross / total
        x += gain * innovation
        vv = vv + self.noise[2] - velocity_gain * cross
        self.state = x, v + velocity_gain * innovation, gain * self.r, velocity_gain * self.r, vv
        return x
