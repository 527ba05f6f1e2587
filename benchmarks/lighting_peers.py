"""Estimating light and relighting in NumPy and OpenCV, by the fastest routes we know."""

import cv2
import numpy as np
import scipy.optimize
import scipy.sparse
import scipy.spatial

from benchmarks import peers

GAMMA = 2.2
TO_LINEAR = (np.arange(256, dtype=np.float32) / 255) ** GAMMA


class PlainRelighter:
    """The paper's steps and no more: warp, solve, ratio, warp back, multiply.

    It has no pose, no weights, no anti-aliasing, no matte and no care for highlights, so our own
    steps would cost more. It covers the head as we do, or only the face and the forehead.
    """

    def __init__(self, space, whole_head=True):
        self.extension = space.extension
        if not whole_head:
            affine = np.c_[space.mean_shape, np.ones(space.landmark_count)]
            forehead = affine[17:27] - (0, 18, 0)
            self.extension = (forehead @ np.linalg.pinv(affine)).astype(np.float32)
        points = self.points(space.mean_shape)
        self.warp = peers.Warp(points, scipy.spatial.Delaunay(points).simplices, space.shape)
        self.face = np.flatnonzero(space.trust)
        self.basis = space.basis.reshape(len(space.basis), -1)
        self.level = self.basis[:, self.face].mean(1)
        self.solver = peers.LeastSquares((self.basis * space.albedo.ravel())[:, self.face].T)
        self.shape = space.shape

    def points(self, landmarks):
        return np.concatenate([landmarks, self.extension @ landmarks])

    def estimate(self, image, landmarks):
        grey = cv2.cvtColor(
            self.warp.to_reference(image, self.points(landmarks)), cv2.COLOR_RGB2GRAY
        )
        return self.solver.non_negative(cv2.LUT(grey, TO_LINEAR).ravel()[None, self.face])[0]

    def relight(self, image, target, landmarks):
        source = self.estimate(image, landmarks)
        lights = np.array(
            [target / (target @ self.level), source / (source @ self.level)], np.float32
        )
        new, old = lights @ self.basis + np.float32(0.035)
        ratio = cv2.pow(new / old, 1 / GAMMA).reshape(self.shape)
        points = self.points(landmarks)
        left, top = np.maximum(points.min(0), 0).astype(int)
        right, bottom = points.max(0).astype(int) + 2
        window = image[top:bottom, left:right]
        gains = self.warp.from_reference(
            ratio, points - (left, top), np.ones(window.shape[:2], np.float32)
        )
        peers.apply_ratio(window, gains, window)


class Estimator:
    """Our steps: area averaging, a turned basis, three weighted solves and the key's direction."""

    def __init__(self, space):
        self.space, self.samples = space, space.samples
        corners, weights = self.samples["corners"], self.samples["weights"]
        rows = np.arange(len(corners)).repeat(3)
        barycentric = scipy.sparse.csr_array(
            (weights.ravel(), (rows, corners.ravel())), (len(corners), len(space.points))
        )
        self.locator = (barycentric @ space.mesh_points(np.eye(space.landmark_count))).astype(
            np.float32
        )
        self.squares = self.samples["sharp"] ** 2

    def estimate(self, image, landmarks):
        colours = self.sampled(image, landmarks)
        values = (colours @ np.float32([0.299, 0.587, 0.114])) ** np.float32(GAMMA)
        weights = prior = self.weighed(colours, values)
        rotation = self.rotation(landmarks)
        basis = self.turned_basis(rotation)
        level = weights @ values / weights.sum()
        relative = prior * (level / np.maximum(values, level)) ** 3
        for _ in range(3):
            weighted = basis * relative
            gram = (weighted @ basis.T).astype(float)
            gram.flat[:: len(gram) + 1] += 1e-3 * gram[-1, -1]
            lower = np.linalg.cholesky(gram)
            solution = scipy.optimize.nnls(lower.T, np.linalg.solve(lower, weighted @ values))[0]
            fitted = solution.astype(np.float32) @ basis
            residual = abs(values - fitted) / (values + fitted + level)
            usual = weights @ residual / weights.sum()
            excess = np.square(residual / (0.05 + usual * (2 + 25 * usual)))
            weights = prior / (1 + excess * excess)
            relative = weights * np.square(level / (fitted + level / 2))
        return solution / solution.sum(), rotation @ self.key(values, weights / weights.sum())

    def sampled(self, image, landmarks):
        where = self.locator @ landmarks
        left, top, width, height = cv2.boundingRect(where)
        left, top, cell = max(left, 0), max(top, 0), max(width // 25, 1)
        window = image[
            top : top + (height // cell + 1) * cell, left : left + (width // cell + 1) * cell
        ]
        # A whole factor takes OpenCV's fast path.
        cells = cv2.resize(window, None, fx=1 / cell, fy=1 / cell, interpolation=cv2.INTER_AREA)
        where = (where - np.float32([left - 0.5, top - 0.5])) / cell - np.float32(0.5)
        taps = cv2.remap(
            cells, where[None], None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
        )
        return taps[0] * np.float32(1 / 255)

    def weighed(self, colours, values):
        red, green, blue = colours.T
        hues = np.array([red - blue, 2 * green - red - blue]) * (
            GAMMA / (red + green + blue + 0.03)
        )
        unclipped = np.clip((0.995 - np.maximum(np.maximum(red, green), blue)) / 0.045, 1e-3, 1)
        weights = trust = self.samples["trust"] * unclipped
        for _ in range(3):
            away = np.square(3.5 * abs(hues - (hues @ weights / weights.sum())[:, None]).sum(0))
            weights = trust / np.square(1 + away * away)
        return weights * np.clip(values * (5 * weights.sum() / (weights @ values)), 0.1, 1)

    def rotation(self, landmarks):
        left, _, right = np.linalg.svd((self.space.pose_solver @ landmarks * (1, -1)).T, False)
        (a, b, c), (d, e, f) = rows = left @ right
        return np.array([*rows, (b * f - c * e, c * d - a * f, a * e - b * d)], np.float32)

    def turned_basis(self, rotation):
        cosines = self.space.basis_directions @ rotation @ self.samples["soft_directions"]
        distances = np.sqrt(np.maximum(1 - cosines, 1e-10))
        blend = np.maximum(np.partition(distances, 4)[:, 4:5] / distances - 1, 0)
        turned = blend / blend.sum(1, keepdims=True) @ self.samples["soft"]
        return np.concatenate([turned, self.samples["fill"][None]])

    def key(self, values, weights):
        centred = values - weights @ values
        renders = self.samples["sharp"]
        variance = self.squares @ weights - np.square(renders @ weights) + 1e-9
        fit = np.square(np.maximum(renders @ (weights * centred), 0)) / variance
        misfit = 1 - fit / (weights @ np.square(centred))
        key = (
            np.exp2((misfit.min() - misfit) / (0.01 * misfit.min() + 0.01))
            @ self.space.sharp_directions
        )
        return key / np.linalg.norm(key)
