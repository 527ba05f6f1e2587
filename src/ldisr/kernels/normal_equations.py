"""Batched least squares."""

from math import inf
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ldisr import _core
from ldisr.arrays import Array
from ldisr.errors import InputError
from ldisr.kernels.arguments import contiguous, frozen, numbers

MAX_UNKNOWNS = 1024
_READ_IN_PLACE = frozenset(np.dtype(name) for name in ("uint8", "uint16", "float32", "float64"))
#: Directions of the basis weaker than this share of the strongest are lost in float32.
_RANK_TOLERANCE = 1e-6
_CACHE_LINE = 64


class NormalEquations:
    """Finds the x that minimises ‖Ax − y‖ for many images y and one basis A.

    Where the basis or the weights leave x undetermined, the unbounded solution is the shortest
    one. The object never changes, so threads may share it.

    Parameters
    ----------
    basis : (P, K) array
        One column for each unknown, over P pixels.

    Examples
    --------
    >>> line = NormalEquations([[1, 0], [1, 1], [1, 2]])
    >>> line.solve([[5, 7, 9], [4, 3, 2]], bounds=(0, np.inf)).round(3)
    array([[5., 2.],
           [3., 0.]])
    """

    def __init__(self, basis: ArrayLike) -> None:
        matrix = numbers(basis, "basis")
        if matrix.ndim != 2 or not matrix.size or matrix.shape[1] > MAX_UNKNOWNS:
            raise InputError(
                f"basis has shape {matrix.shape}; expected (P, K) with 1 to {MAX_UNKNOWNS:,} "
                "unknowns K"
            )
        columns = contiguous(matrix, np.float64).T
        if not -1e100 < columns.min() <= columns.max() < 1e100:
            raise InputError("basis holds NaN, infinity or over 1e100; expected finite numbers")
        directions, mixing, inverse = _orthonormalised(columns)
        scales = 32767 / np.abs(directions).max(axis=1, keepdims=True)
        quantised = np.rint(directions * scales)
        # Undoes the rounding exactly for whatever part of an image the basis explains.
        correction = np.linalg.inv(directions @ quantised.T)
        maps = np.stack([inverse, mixing, correction @ inverse, correction @ mixing])
        self._set(len(matrix), directions, quantised, maps, mixing.T @ mixing)

    @property
    def shape(self) -> tuple[int, int]:
        """The basis's (P, K)."""
        return self._basis[0], len(self._basis[4])

    def solve(
        self,
        images: ArrayLike,
        weights: ArrayLike | None = None,
        bounds: tuple[ArrayLike | None, ArrayLike | None] | None = None,
    ) -> NDArray[np.float64]:
        """Fit the basis to each image.

        Parameters
        ----------
        images : (N, P) or (P,) array
            uint8, uint16, float32 and float64 are read in place, with any strides. Values are
            used as they are, not scaled to 0 to 1.
        weights : (N, P) or (P,) array, optional
            Minimise Σ w·(Ax − y)². A pixel of weight 0 is ignored, even if it is NaN.
        bounds : (low, high), optional
            Each a number, one for each unknown, or None; they may be infinite. The result is the
            exact minimum within them.

        Returns
        -------
        (N, K) or (K,) ndarray of float64
            NaN for an image that holds NaN.
        """
        pixels, unknowns = self.shape
        rows = _readable(images, "images")
        if rows.ndim not in (1, 2) or rows.shape[-1] != pixels:
            raise InputError(
                f"images has shape {rows.shape}; expected (N, {pixels}) or ({pixels},)"
            )
        if weights is not None:
            weights = _readable(weights, "weights")
            if weights.shape not in (rows.shape, (pixels,), (1, pixels)):
                raise InputError(
                    f"weights has shape {weights.shape}; expected ({pixels},) or the images' "
                    f"{rows.shape}"
                )
        limits = None if bounds is None else _limits(bounds, unknowns)
        out = np.empty((*rows.shape[:-1], unknowns))
        _core.kernels.solve(self, rows, weights, limits, out)
        return out

    def __getstate__(self) -> tuple[Any, ...]:
        return self._basis

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self._set(*state)

    def _set(
        self, pixels: int, directions: Array, quantised: Array, maps: Array, gram: Array
    ) -> None:
        # In the order that bindings/basis_view.pxd reads.
        self._basis = (
            pixels,
            _aligned_rows(directions, np.float32),
            _aligned_rows(quantised, np.int16),
            frozen(maps, np.float64),
            frozen(gram, np.float64),
        )


def _orthonormalised(columns: Array) -> tuple[Array, Array, Array]:
    """Uᵀ, R and the transposed pseudo-inverse of R, where A = UR and UᵀU = I, from Aᵀ."""
    gram = columns @ columns.T
    # Columns are scaled alike first, so that their units do not decide the rank.
    lengths = np.sqrt(np.where(gram.diagonal() > 0, gram.diagonal(), 1))
    powers, axes = np.linalg.eigh(gram / lengths / lengths[:, None])
    kept = powers > _RANK_TOLERANCE**2 * powers[-1]
    inverse = (axes[:, kept] / np.sqrt(powers[kept])).T / lengths
    # The Gram matrix squares the condition number. A second pass, as in CholeskyQR2, wins back
    # the accuracy of an SVD in a fraction of its time.
    rough = inverse @ columns
    polish = np.linalg.inv(np.linalg.cholesky(rough @ rough.T))
    directions = polish @ rough
    mixing = directions @ columns.T
    if kept.all():
        return directions, mixing, polish @ inverse
    axes, triangle = np.linalg.qr(mixing.T)
    return directions, mixing, np.linalg.solve(triangle, axes.T)


def _aligned_rows(rows: Array, dtype: DTypeLike) -> Array:
    """A copy with zeros after each row, so that every row starts on a cache line."""
    stride = -(-rows.shape[1] // 32) * 32
    size = len(rows) * stride * np.dtype(dtype).itemsize
    memory = np.zeros(size + _CACHE_LINE, np.uint8)
    padded = memory[-memory.ctypes.data % _CACHE_LINE :][:size].view(dtype).reshape(-1, stride)
    padded[:, : rows.shape[1]] = rows
    return padded


def _readable(value: ArrayLike, name: str) -> Array:
    array = numbers(value, name)
    if array.dtype in _READ_IN_PLACE and array.flags.aligned:
        return array
    return array.view(np.uint8) if array.dtype == bool else contiguous(array, np.float32)


def _limits(bounds: Any, unknowns: int) -> Array:
    limits = np.empty((2, unknowns))
    try:
        low, high = bounds
        limits[0] = -inf if low is None else low
        limits[1] = inf if high is None else high
    except (TypeError, ValueError):
        raise InputError(
            f"bounds is {' '.join(repr(bounds).split())}; expected (low, high), each a number "
            f"or {unknowns} of them"
        ) from None
    return limits
