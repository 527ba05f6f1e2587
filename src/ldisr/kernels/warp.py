"""The piecewise-affine warp."""

import operator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ldisr import _core
from ldisr.arrays import Array, Floats
from ldisr.errors import InputError, InputTypeError
from ldisr.frames import ImageLike, checked_pixels
from ldisr.kernels.arguments import contiguous, frozen, indices, numbers
from ldisr.kernels.outputs import checked_out


class PiecewiseAffine:
    """Warps images to a reference shape and back, one affine map for each triangle.

    Sampling is bilinear, and an image's edge repeats beyond it. Triangles may be folded or flat:
    where they overlap the last one wins, and one with a corner that is not finite is left out.
    The object never changes, so threads may share it.

    Parameters
    ----------
    reference_points : (N, 2) array
        The mesh's (x, y) in the reference frame, with the top-left pixel's centre at (0, 0).
    triangles : (T, 3) array of int
        Indices into the points.
    shape : (int, int)
        The reference frame's height and width.

    Examples
    --------
    >>> warp = PiecewiseAffine([(0, 0), (7, 0), (0, 7)], [(0, 1, 2)], (8, 8))
    >>> warp.to_reference(np.ones((99, 99), np.uint8), [(5, 5), (90, 9), (9, 90)]).shape
    (8, 8)
    """

    def __init__(
        self, reference_points: ArrayLike, triangles: ArrayLike, shape: tuple[int, int]
    ) -> None:
        points = frozen(numbers(reference_points, "reference_points"), np.float32)
        if points.ndim != 2 or points.shape[1] != 2:
            raise InputError(f"reference_points has shape {points.shape}; expected (N, 2)")
        corners, self._shape = _checked_triangles(triangles), _checked_shape(shape)
        self._warp = _core.kernels.Warp(points, corners, *self._shape)
        self._points, self._triangles, self._mask = points, corners, self._warp.mask()
        self._mask.flags.writeable = False

    @property
    def reference_points(self) -> Floats:
        """The (N, 2) points of the reference shape."""
        return self._points

    @property
    def triangles(self) -> NDArray[np.int32]:
        """The (T, 3) indices of the triangles' corners."""
        return self._triangles

    @property
    def shape(self) -> tuple[int, int]:
        """The reference frame's (H, W)."""
        return self._shape

    @property
    def mask(self) -> NDArray[np.bool_]:
        """(H, W), true where a pixel's centre is inside a triangle or on its edge."""
        return self._mask

    def to_reference(self, image: ImageLike, points: ArrayLike, out: ImageLike = None) -> Array:
        """Sample `image`, where the mesh lies at `points`, into the reference frame.

        Parameters
        ----------
        image : array
            Grey or with 3 or 4 channels; uint8, uint16 or float32; any strides.
        points : (N, 2) array
            The (x, y) in `image` of each reference point.
        out : array, optional
            Receives the result.

        Returns
        -------
        ndarray
            The reference frame in the image's type and channels, zero outside `mask`.
        """
        if out is None:
            image = checked_pixels(image)
            out = np.empty(self._shape + image.shape[2:], image.dtype)
        if not self._warp.takes(image, points, out, True):
            image, points = checked_pixels(image), self._checked_points(points)
            out = checked_out(out, image.dtype, self._shape + image.shape[2:])
        return self._warp.run(image, points, out, True)

    def from_reference(self, texture: ImageLike, points: ArrayLike, out: ImageLike) -> Array:
        """Draw `texture` into `out`, with the mesh at `points`.

        Parameters
        ----------
        texture : array
            An image of the reference frame's size.
        points : (N, 2) array
            The (x, y) in `out` of each reference point.
        out : array
            An image of any size, with the texture's type and channels.

        Returns
        -------
        ndarray
            `out`. Its pixels outside the mesh are not touched.
        """
        if self._warp.takes(texture, points, out, False):
            return self._warp.run(texture, points, out, False)
        pixels = checked_pixels(texture, "texture")
        if pixels.shape[:2] != self._shape:
            raise InputError(
                f"texture has shape {pixels.shape}; expected the reference's {self.shape}"
            )
        target = checked_pixels(checked_out(out, pixels.dtype, None), "out")
        if target.shape[2:] != pixels.shape[2:]:
            raise InputError(
                f"out has shape {target.shape}; expected the channels of the texture's "
                f"{pixels.shape}"
            )
        return self._warp.run(pixels, self._checked_points(points), target, False)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.reference_points, self.triangles, self.shape)

    def _checked_points(self, points: ArrayLike) -> Array:
        array, shape = numbers(points, "points"), self._points.shape
        if array.shape != shape:
            raise InputError(f"points has shape {array.shape}; expected the reference's {shape}")
        return contiguous(array, np.float32 if array.itemsize == 4 else np.float64)


def _checked_triangles(triangles: ArrayLike) -> NDArray[np.int32]:
    corners = numbers(triangles, "triangles")
    if corners.ndim != 2 or corners.shape[1] != 3 or not len(corners):
        raise InputError(f"triangles has shape {corners.shape}; expected (T, 3) with T above 0")
    if corners.dtype.kind not in "ui":
        raise InputTypeError(f"triangles is {corners.dtype}; expected integer indices")
    return indices(corners, "triangles")


def _checked_shape(shape: tuple[int, int]) -> tuple[int, int]:
    try:
        height, width = map(operator.index, shape)
    except (TypeError, ValueError):
        raise InputTypeError(f"shape is {shape!r}; expected two integers (H, W)") from None
    if max(abs(height), abs(width)) >> 31:
        raise InputError(f"shape is {shape!r}; expected a size in pixels")
    return height, width
