"""The calls for one image, over a stack of them, on threads."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, TypeVar

import numpy as np

from ldisr.alignment import LandmarksLike
from ldisr.arrays import Array, as_array
from ldisr.errors import Error, InputError, NoFaceError
from ldisr.frames import ChannelOrder
from ldisr.kernels.workers import map_indices
from ldisr.lighting import Light, estimate_light, relight
from ldisr.model.model import Model, resolve_model

#: An (N, H, W) or (N, H, W, C) array, or a sequence of images of any sizes.
Stack: TypeAlias = Any
T = TypeVar("T")


def estimate_lights(
    images: Stack,
    landmarks: Sequence[LandmarksLike] | None = None,
    *,
    workers: int | None = 1,
    gamma: float = 2.2,
    channel_order: ChannelOrder = "rgb",
    model: Model | None = None,
) -> list[Light | None]:
    """`estimate_light` for each image of a stack; None where no face is found.

    Parameters
    ----------
    images : (N, H, W) or (N, H, W, C) array, or a sequence of images
    landmarks : optional
        One entry for each image, or one (points, 2) array for them all.
    workers : int or None
        The number of threads; None for one a core.
    """
    images, model = checked_stack(images), resolve_model(model)
    points = each_landmarks(landmarks, len(images))

    def estimate(index: int) -> Light | None:
        try:
            return estimate_light(
                images[index], points[index], gamma=gamma, channel_order=channel_order, model=model
            )
        except NoFaceError:
            return None

    return for_each_image(estimate, len(images), workers)


def relight_images(
    images: Stack,
    light: Light | Sequence[Light],
    landmarks: Sequence[LandmarksLike] | None = None,
    *,
    workers: int | None = 1,
    keep_faceless: bool = False,
    out: Stack = None,
    **options: Any,
) -> Stack:
    """`relight` for each image of a stack.

    Parameters
    ----------
    images : (N, H, W) or (N, H, W, C) array, or a sequence of images
    light : Light, or one for each image
    landmarks : optional
        One entry for each image, or one (points, 2) array for them all.
    workers : int or None
        The number of threads; None for one a core.
    keep_faceless : bool
        Pass an image without a face through, rather than raise `NoFaceError`.
    out : optional
        Like `images`, and may be `images`.
    **options
        Those of `relight`.

    Returns
    -------
    An array for an array, and a list for a sequence.
    """
    images = checked_stack(images)
    count = len(images)
    lights = [light] * count if isinstance(light, Light) else one_each(light, count, "light")
    points = each_landmarks(landmarks, count)
    if out is not None:
        targets = one_each(checked_stack(out), count, "out")
    elif isinstance(images, np.ndarray):
        targets = out = np.empty(images.shape, images.dtype)
    else:
        targets = [None] * count

    def relit(index: int) -> Any:
        image, target = images[index], targets[index]
        try:
            return relight(image, lights[index], points[index], out=target, **options)
        except NoFaceError:
            if not keep_faceless:
                raise
        if target is None:
            return np.array(image)
        np.copyto(target, image)
        return target

    results = for_each_image(relit, count, workers)
    return results if out is None else out


def checked_stack(images: Stack) -> Stack:
    if isinstance(images, list | tuple):
        return images
    stack = as_array(images, "images")
    # Nobody's faces are four pixels wide, so that is one colour image.
    if stack.ndim not in (3, 4) or (stack.ndim == 3 and stack.shape[2] <= 4):
        raise InputError(f"images has shape {stack.shape}; expected (N, H, W) or (N, H, W, C)")
    return stack


def one_each(values: Any, count: int, name: str) -> Any:
    if not hasattr(values, "__len__") or len(values) != count:
        found = f"{len(values)} entries" if hasattr(values, "__len__") else "no length"
        raise InputError(f"{name} has {found}; expected one for each of {count} images")
    return values


def each_landmarks(landmarks: Any, count: int) -> Sequence[LandmarksLike] | Array:
    if landmarks is None or hasattr(landmarks, "landmarks") or getattr(landmarks, "ndim", 0) == 2:
        return [landmarks] * count
    each: Sequence[LandmarksLike] = one_each(landmarks, count, "landmarks")
    return each


def for_each_image(call: Callable[[int], T], count: int, workers: int | None) -> list[T]:
    """`call(index)` for every index, with the index in any error."""

    def named(index: int) -> T:
        try:
            return call(index)
        except Error as error:
            raise type(error)(f"image {index}: {error}") from error

    return map_indices(named, count, workers)
