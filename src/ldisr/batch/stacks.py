"""The calls for one image, over a stack of them on threads; and random lights for training."""

import os
import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

import numpy as np

from ldisr.alignment import LandmarksLike, resolve_landmarks
from ldisr.arrays import Array, as_array
from ldisr.errors import Error, InputError, NoFaceError
from ldisr.frames import ChannelOrder, Gamma, checked_frame, pixel_array
from ldisr.kernels.arguments import whole_number
from ldisr.kernels.workers import map_indices
from ldisr.lighting import Light, estimate_light, relight
from ldisr.lighting.relighting import checked_settings
from ldisr.lighting.virtual import copy_maker
from ldisr.model.model import Model, resolve_model

#: An (N, H, W) or (N, H, W, C) array, or a sequence of images of any sizes.
Stack: TypeAlias = Any
#: One finding, such as a face's light, as values that JSON can hold.
Record: TypeAlias = dict[str, Any]
T = TypeVar("T")
#: What is drawn for each copy.
DRAWN = ("azimuth", "elevation", "ambient", "strength", "exposure")
MAX_COPIES = 10_000
_LIMITS = ((-180, 180), (-90, 90), (0, 100), (0, 1), (-10, 10))


def estimate_lights(
    images: Stack,
    landmarks: Sequence[LandmarksLike] | None = None,
    *,
    workers: int | None = 1,
    **options: Any,
) -> list[Light | None]:
    """`estimate_light` for each image of a stack; None where no face is found.

    Parameters
    ----------
    images : (N, H, W) or (N, H, W, C) array, or a sequence of images
    landmarks : optional
        One entry for each image, or one (points, 2) array for them all.
    workers : int or None
        The number of threads; None for one a core.
    **options
        Those of `estimate_light`.
    """
    images = checked_stack(images)
    points = each_landmarks(landmarks, len(images))

    def estimate(index: int) -> Light | None:
        try:
            return estimate_light(images[index], points[index], **options)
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
    stack = pixel_array(images, "images")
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


@dataclass(frozen=True)
class LightRange:
    """The (low, high) between which each setting of a random light is drawn, evenly."""

    azimuth: tuple[float, float] = (-75.0, 75.0)
    elevation: tuple[float, float] = (-30.0, 60.0)
    ambient: tuple[float, float] = (0.1, 0.5)
    strength: tuple[float, float] = (1.0, 1.0)
    exposure: tuple[float, float] = (0.0, 0.0)

    def __post_init__(self) -> None:
        for name, (least, most) in zip(DRAWN, _LIMITS, strict=True):
            span = as_array(getattr(self, name), name)
            if span.shape != (2,) or not least <= span[0] <= span[1] <= most:
                raise InputError(
                    f"{name} is {span.tolist()}; expected (low, high) within {least} to {most}"
                )
            object.__setattr__(self, name, (float(span[0]), float(span[1])))


def check_draw(count: int, seed: int | None) -> None:
    whole_number(count, "count", 1, MAX_COPIES)
    if seed is not None:
        whole_number(seed, "seed", 0)


def fresh_seed() -> int:
    """From the system, since the forked workers of a data loader share any generator's state."""
    return int.from_bytes(os.urandom(16))


def keyed_random(seed: int, key: int | str) -> random.Random:
    """Python promises the stream of its `random()` for all releases; NumPy's generators do not."""
    import hashlib

    return random.Random(hashlib.sha256(ascii((int(seed), key)).encode()).digest())


def draw(ranges: LightRange, count: int, seed: int, image: int | str) -> list[Record]:
    """The settings of an image's copies. A larger `count` only adds to them."""
    generator = keyed_random(seed, image)
    spans = [(name, getattr(ranges, name)) for name in DRAWN]
    return [
        {name: round(low + (high - low) * generator.random(), 3) for name, (low, high) in spans}
        for _ in range(count)
    ]


def relit_copies(
    image: Array,
    landmarks: LandmarksLike,
    drawn: Sequence[Record],
    outs: Sequence[Array] | Array,
    channel_order: ChannelOrder,
    model: Model,
    gamma: Gamma,
    fast: bool,
) -> Iterator[Array]:
    """Fills and yields each of `outs` in turn. The faces are found once."""
    frame = checked_frame(image, channel_order, gamma=gamma)
    faces = resolve_landmarks(frame, landmarks, model, every_face=True)
    fill = copy_maker(image, frame, faces, len(drawn), fast, channel_order, model)
    for own, out in zip(drawn, outs, strict=True):
        light = Light.from_direction(own["azimuth"], own["elevation"], own["ambient"])
        fill(checked_settings(light, None, own["strength"], own["exposure"], gamma), out)
        yield out


def augment(
    images: Stack,
    count: int,
    landmarks: Sequence[LandmarksLike] | None = None,
    *,
    seed: int | None = None,
    ranges: LightRange | None = None,
    workers: int | None = 1,
    keep_faceless: bool = False,
    gamma: Gamma = 2.2,
    fast: bool = False,
    channel_order: ChannelOrder = "rgb",
    model: Model | None = None,
) -> tuple[Stack, list[Record]]:
    """Relight each image of a stack under `count` random lights.

    Parameters
    ----------
    images : (N, H, W) or (N, H, W, C) array, or a sequence of images
    count : int
    landmarks : optional
        One entry for each image, or one (points, 2) array for them all.
    seed : int, optional
        With an image's index, decides its lights. By default every call draws fresh ones.
    ranges : LightRange, optional
    workers : int or None
        The number of threads; None for one a core.
    keep_faceless : bool
        Copy an image without a face, with a `strength` of 0, rather than raise `NoFaceError`.
    gamma, fast
        As for `relight`.

    Returns
    -------
    copies : (N, count, H, W[, C]) array, or for a sequence a list of (count, H, W[, C]) arrays
    manifest : list of dict
        For each copy: `image`, `copy`, `azimuth`, `elevation`, `ambient`, `strength`, `exposure`.
    """
    check_draw(count, seed)
    base = fresh_seed() if seed is None else seed
    images, used, spans = checked_stack(images), resolve_model(model), ranges or LightRange()
    points = each_landmarks(landmarks, len(images))
    if isinstance(images, np.ndarray):
        copies: Stack = np.empty((len(images), count, *images.shape[1:]), images.dtype)
    else:
        images = [pixel_array(image, "image") for image in images]
        copies = [np.empty((count, *image.shape), image.dtype) for image in images]

    def fill(index: int) -> list[Record]:
        image, drawn = images[index], draw(spans, count, base, index)
        try:
            arguments = image, points[index], drawn, copies[index], channel_order, used, gamma, fast
            list(relit_copies(*arguments))
        except NoFaceError:
            if not keep_faceless:
                raise
            copies[index][:] = image
            drawn = [{**settings, "strength": 0.0, "exposure": 0.0} for settings in drawn]
        return [{"image": index, "copy": copy, **settings} for copy, settings in enumerate(drawn)]

    return copies, [row for rows in for_each_image(fill, len(images), workers) for row in rows]
