"""Batched least squares."""

import numpy as np

from ldisr import _core
from ldisr.kernels.arguments import contiguous, frozen, numbers


class NormalEquations:
    def __init__(self, basis):
        self._basis = frozen(numbers(basis, "basis").T, np.float32)

    def solve(self, images, weights=None, bounds=None):
        images = numbers(images, "images")
        rows, count = np.atleast_2d(images), len(self._basis)
        assert rows.shape[1] == self._basis.shape[1]
        if weights is not None:
            weights = np.broadcast_to(weights, rows.shape)
        if bounds is not None:
            bounds = np.array([np.broadcast_to(side, count) for side in bounds], float)
        out, gram, moments = np.empty((len(rows), count)), np.empty((count, count)), np.empty(count)
        for i, row in enumerate(rows):
            weight = None if weights is None else contiguous(weights[i], np.float32)
            _core.kernels.solve_one(
                self._basis, contiguous(row, np.float32), weight, bounds, gram, moments, out[i]
            )
        return out if images.ndim == 2 else out[0]
