"""Random lights for training sets, the same for a seed however the work is shared out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ldisr.alignment import LandmarksLike, resolve_landmarks
from ldisr.arrays import Array, as_array
from ldisr.batch.stacks import Stack, checked_stack, each_landmarks, for_each_image
from ldisr.batch.task import Record
from ldisr.errors import InputError, NoFaceError
from ldisr.frames import ChannelOrder, checked_frame
from ldisr.kernels.arguments import whole_number
from ldisr.lighting import Light, relight
from ldisr.model.model import Model, resolve_model

#: What is drawn for each copy.
DRAWN = ("azimuth", "elevation", "ambient", "strength", "exposure")
MAX_COPIES = 10_000
_LIMITS = ((-180, 180), (-90, 90), (0, 100), (0, 1), (-10, 10))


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


def check_draw(count: int, seed: int) -> None:
    whole_number(count, "count", 1, MAX_COPIES)
    whole_number(seed, "seed", 0)


def draw(ranges: LightRange, count: int, seed: int, image: int | str) -> list[Record]:
    """The settings of an image's copies. A larger `count` only adds to them."""
    import hashlib

    # Python promises this stream for all its releases; NumPy's generators do not.
    import random

    generator = random.Random(hashlib.sha256(ascii((int(seed), image)).encode()).digest())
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
    **options: Any,
) -> Iterator[Array]:
    """Fills and yields each of `outs` in turn. The faces are found once."""
    frame = checked_frame(image, channel_order)
    faces = resolve_landmarks(frame, landmarks, model, every_face=True)
    for settings, out in zip(drawn, outs, strict=True):
        light = Light.from_direction(
            settings["azimuth"], settings["elevation"], settings["ambient"]
        )
        relight(
            image,
            light,
            faces,
            strength=settings["strength"],
            exposure=settings["exposure"],
            out=out,
            channel_order=channel_order,
            model=model,
            **options,
        )
        yield out


def augment(
    images: Stack,
    count: int,
    landmarks: Sequence[LandmarksLike] | None = None,
    *,
    seed: int = 0,
    ranges: LightRange | None = None,
    workers: int | None = 1,
    keep_faceless: bool = False,
    gamma: float = 2.2,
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
    seed : int
        With an image's index, decides its lights.
    ranges : LightRange, optional
    workers : int or None
        The number of threads; None for one a core.
    keep_faceless : bool
        Copy an image without a face, with a `strength` of 0, rather than raise `NoFaceError`.

    Returns
    -------
    copies : (N, count, H, W[, C]) array, or for a sequence a list of (count, H, W[, C]) arrays
    manifest : list of dict
        For each copy: `image`, `copy`, `azimuth`, `elevation`, `ambient`, `strength`, `exposure`.
    """
    check_draw(count, seed)
    images, used, spans = checked_stack(images), resolve_model(model), ranges or LightRange()
    points = each_landmarks(landmarks, len(images))
    if isinstance(images, np.ndarray):
        copies: Stack = np.empty((len(images), count, *images.shape[1:]), images.dtype)
    else:
        images = [as_array(image, "image") for image in images]
        copies = [np.empty((count, *image.shape), image.dtype) for image in images]

    def fill(index: int) -> list[Record]:
        image, drawn = images[index], draw(spans, count, seed, index)
        try:
            list(
                relit_copies(
                    image, points[index], drawn, copies[index], channel_order, used, gamma=gamma
                )
            )
        except NoFaceError:
            if not keep_faceless:
                raise
            copies[index][:] = image
            drawn = [{**settings, "strength": 0.0, "exposure": 0.0} for settings in drawn]
        return [{"image": index, "copy": copy, **settings} for copy, settings in enumerate(drawn)]

    return copies, [row for rows in for_each_image(fill, len(images), workers) for row in rows]
