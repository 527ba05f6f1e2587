"""Virtual images: one face under many lights."""

from collections.abc import Callable, Iterable
from itertools import zip_longest

import numpy as np

from ldisr import _core
from ldisr.alignment import LandmarksLike, resolve_landmarks
from ldisr.arrays import Array, Floats
from ldisr.errors import InputTypeError
from ldisr.frames import (
    ChannelOrder,
    Frame,
    Gamma,
    ImageLike,
    YuvFrame,
    checked_frame,
    layout_pixels,
)
from ldisr.kernels.outputs import checked_out, copied_to_out
from ldisr.kernels.workers import map_indices
from ldisr.lighting.estimation import estimate_light
from ldisr.lighting.light import Light
from ldisr.lighting.relighting import Settings, checked_settings
from ldisr.model.model import Model, resolve_model

#: Each takes a megabyte.
_MOST_REMEMBERED = 16


def virtual_images(
    image: ImageLike,
    lights: Iterable[Light],
    landmarks: LandmarksLike = None,
    *,
    source: Light | None = None,
    strength: float = 1.0,
    exposure: float = 0.0,
    gamma: Gamma = 2.2,
    out: ImageLike = None,
    workers: int | None = 1,
    fast: bool = False,
    channel_order: ChannelOrder = "rgb",
    model: Model | None = None,
) -> Array:
    """The largest face of an image, or the one given, under each of `lights`.

    The face is found and read once. Each result is what `relight` gives.

    Parameters
    ----------
    image : array
    lights : sequence of Light
    out : (len(lights), *image.shape) array, optional
    workers : int or None
        The number of threads; None for one a core.
    landmarks, source, strength, exposure, gamma, fast
        As for `relight`.

    Returns
    -------
    (len(lights), *image.shape) array of the image's type
    """
    if type(image) is YuvFrame:
        raise InputTypeError("image is a YuvFrame; expected one array, which may be nv12 or i420")
    if not isinstance(lights, Iterable):
        raise InputTypeError(f"lights is a {type(lights).__name__}; expected a sequence of Light")
    pixels, model = layout_pixels(image, channel_order), resolve_model(model)
    frame = checked_frame(pixels, channel_order, gamma=gamma)
    points = resolve_landmarks(frame, landmarks, model, every_face=False)[0]
    if source is None and (fast or model.has_own_space):
        source = estimate_light(frame, points, gamma, fast=True, model=model)
    settings = [checked_settings(light, source, strength, exposure, gamma) for light in lights]
    shape = (len(settings), *pixels.shape)
    stack = np.empty(shape, pixels.dtype) if out is None else checked_out(out, pixels.dtype, shape)
    if np.may_share_memory(stack, pixels):
        pixels = pixels.copy()
        frame = checked_frame(pixels, channel_order, gamma=gamma)
    draw = copy_maker(pixels, frame, [points], len(stack), fast, channel_order, model)
    if settings:
        draw(settings[0], stack[0])
    map_indices(lambda n: draw(settings[n + 1], stack[n + 1]), max(len(stack) - 1, 0), workers)
    return stack


def copy_maker(
    image: Array,
    frame: Frame,
    faces: list[Floats],
    count: int,
    fast: bool,
    channel_order: ChannelOrder,
    model: Model,
) -> Callable[[Settings, Array], None]:
    """A call that fills an array with a relit copy. Threads may share it after its first use."""
    remembered = faces[:_MOST_REMEMBERED] if count > 1 and not fast else []
    memories = [_core.portraits.Memory() for _ in remembered]

    def draw(settings: Settings, out: Array) -> None:
        _, target = copied_to_out(image, frame, out, channel_order)
        for points, memory in zip_longest(faces, memories):
            _core.portraits.relight(model, fast, target, points, settings, memory=memory)

    return draw
