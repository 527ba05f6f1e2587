"""Gamma intensity correction and the three classifiers of Hu and Wang (2007).

They take stacks of aligned images of one size. `Gallery` is far more accurate.
"""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any, Self

import numpy as np

from ldisr.arrays import Array, Floats
from ldisr.errors import InputError, InputTypeError
from ldisr.frames import ImageLike, checked_frame, pixel_array
from ldisr.kernels.arguments import number_within, whole_number

#: Images that are classified at a time, which bounds the memory.
_CHUNK = 256
#: Variance below this share of the largest is rounding error.
_NEGLIGIBLE = 1e-6


def gamma_correct(image: ImageLike, gamma: float = 4.0) -> Array:
    """Gamma intensity correction: I^(1/γ) for I in 0..1, which lifts the shadows.

    Parameters
    ----------
    image : array
        Grey, RGB or RGBA; uint8, uint16 or float32. Alpha is kept.
    gamma : float

    Returns
    -------
    ndarray
        Of the image's shape and type.

    Examples
    --------
    >>> gamma_correct(np.array([[0, 16, 255]], np.uint8)).tolist()
    [[0, 128, 255]]
    """
    pixels = checked_frame(pixel_array(image, "image")).pixels
    power = 1 / number_within(gamma, "gamma", 0.01, 100)
    if pixels.dtype == np.float32:
        result = np.maximum(pixels, 0)
        result **= power
    else:
        # In bands, because `take` widens its indices to eight bytes each.
        curve, result = _curve(pixels.dtype.name, power), np.empty(pixels.shape, pixels.dtype)
        rows = 32768 // pixels[0].size + 1
        for y in range(0, len(pixels), rows):
            curve.take(pixels[y : y + rows], out=result[y : y + rows], mode="clip")
    if pixels.shape[2:] == (4,):
        result[..., 3] = pixels[..., 3]
    return np.asarray(result)


@lru_cache(4)
def _curve(dtype: str, power: float) -> Array:
    white = np.iinfo(dtype).max
    return np.asarray(np.rint(white * np.linspace(0, 1, white + 1) ** power), dtype)


class CorrelationClassifier:
    """Gives an image the label of the training image with which it correlates best.

    Examples
    --------
    >>> classifier = CorrelationClassifier().fit([[0, 1, 2], [2, 1, 0]], ["rising", "falling"])
    >>> classifier.predict([[5, 7, 8]]).tolist()
    ['rising']
    """

    _shape: tuple[int, ...] | None = None

    def fit(self, images: ImageLike, labels: Iterable[Any]) -> Self:
        """Learn from (N, ...) `images` of any type of number, and a label for each."""
        stack = _checked_stack(images)
        if isinstance(labels, str) or not isinstance(labels, Iterable):
            raise InputTypeError(
                f"labels is a {type(labels).__name__}; expected one for each image"
            )
        names = np.array(list(labels))
        if names.shape != (len(stack),) or not len(stack):
            raise InputError(
                f"{len(stack)} images, and labels of shape {names.shape}; expected a label for "
                "each, and at least one"
            )
        rows = _standardised(stack)
        self._axes = self._learn_axes(rows, np.unique(names, return_inverse=True)[1])
        self._shape, self._labels, self._points = stack.shape[1:], names, self._projected(rows)
        return self

    def predict(self, images: ImageLike) -> Array:
        """The label of each of (M, ...) `images`."""
        if self._shape is None:
            raise InputError(f"the {type(self).__name__} has learnt nothing; call fit first")
        stack = _checked_stack(images)
        if stack.shape[1:] != self._shape:
            raise InputError(f"images has shape {stack.shape}; expected {('M', *self._shape)}")
        nearest = np.empty(len(stack), np.intp)
        half_norms = np.square(self._points).sum(1) / 2
        for start in range(0, len(stack), _CHUNK):
            points = self._projected(_standardised(stack[start : start + _CHUNK]))
            nearest[start : start + _CHUNK] = (points @ self._points.T - half_norms).argmax(1)
        return self._labels[nearest]

    def _learn_axes(self, rows: Floats, classes: Array) -> Floats | None:
        return None

    def _projected(self, rows: Floats) -> Floats:
        return rows if self._axes is None else rows @ self._axes


class PCAClassifier(CorrelationClassifier):
    """Eigenfaces: the nearest training image along the principal components.

    Parameters
    ----------
    components : int, optional
        How many to use at most. By default, all.
    skip : int
        How many of the first to leave out. They hold more of the light than of the person.
    """

    def __init__(self, components: int | None = None, skip: int = 0) -> None:
        self.components = None if components is None else whole_number(components, "components", 1)
        self.skip = whole_number(skip, "skip", 0)

    def _learn_axes(self, rows: Floats, classes: Array) -> Floats:
        axes = _principal_axes(rows)
        if self.skip and self.skip >= axes.shape[1]:
            raise InputError(f"skip is {self.skip}; the images have {axes.shape[1]} components")
        return np.ascontiguousarray(axes[:, self.skip :][:, : self.components])


class LDAClassifier(CorrelationClassifier):
    """Fisherfaces: the nearest training image along the axes that best separate the labels.

    Parameters
    ----------
    shrinkage : float
        Noise added to the scatter within labels, as a share of its mean. It keeps the axes stable
        when there are fewer images than pixels.
    """

    def __init__(self, shrinkage: float = 0.1) -> None:
        self.shrinkage = number_within(shrinkage, "shrinkage", 1e-6, 1e6)

    def _learn_axes(self, rows: Floats, classes: Array) -> Floats:
        axes = _principal_axes(rows)
        points = (rows @ axes).astype(np.float64)
        means = np.zeros((classes.max() + 1, points.shape[1]))
        np.add.at(means, classes, points)
        means /= np.bincount(classes)[:, None]
        deviations = points - means[classes]
        variances, directions = np.linalg.eigh(deviations.T @ deviations)
        noise = self.shrinkage * variances.sum() / max(len(variances), 1) + _NEGLIGIBLE
        whitening = directions / np.sqrt(np.maximum(variances, 0) + noise)
        return np.asarray(axes @ (whitening @ _principal_axes(means @ whitening)), np.float32)


def _principal_axes(rows: Array) -> Array:
    """As orthonormal columns, the strongest first. The smaller of the two products is solved."""
    centred = rows - rows.mean(0)
    wide = len(rows) < rows.shape[1]
    product = centred @ centred.T if wide else centred.T @ centred
    variances, vectors = np.linalg.eigh(product.astype(np.float64))
    kept = np.flatnonzero(variances > _NEGLIGIBLE * variances.max(initial=1e-6))[::-1]
    if not wide:
        return np.asarray(vectors[:, kept], rows.dtype)
    return np.asarray(centred.T @ (vectors[:, kept] / np.sqrt(variances[kept])).astype(rows.dtype))


def _standardised(stack: Array) -> Floats:
    """Rows of mean 0 and length 1, between which the nearest is the best correlated."""
    rows = stack.reshape(len(stack), -1).astype(np.float64)
    if not np.isfinite(rows).all():
        raise InputError("images holds NaN or infinity; expected finite pixels")
    rows -= rows.mean(1, keepdims=True)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True) + 1e-300
    return rows.astype(np.float32)


def _checked_stack(images: ImageLike) -> Array:
    stack = pixel_array(images, "images")
    if stack.ndim < 2 or 0 in stack.shape[1:]:
        raise InputError(f"images has shape {stack.shape}; expected (N, ...), all of one size")
    return stack
