"""Relighting photos and frames with ratio images."""

from functools import cache
from typing import Any, TypeAlias

import numpy as np

from ldisr import _core
from ldisr.alignment import LandmarksLike, resolve_landmarks
from ldisr.arrays import Floats
from ldisr.frames import ChannelOrder, Gamma, ImageLike, checked_frame
from ldisr.kernels.arguments import checked_number
from ldisr.kernels.outputs import copied_to_out
from ldisr.lighting.arguments import checked_gamma
from ldisr.lighting.light import Light, checked_light
from ldisr.model.model import Model, resolve_model

#: The light, its source, the strength, the exposure and the gamma.
Settings: TypeAlias = tuple[Light, Light | None, float, float, Gamma]

even_light = cache(Light.even)


def relight(
    image: ImageLike,
    light: Light,
    landmarks: LandmarksLike = None,
    source: Light | None = None,
    strength: float = 1.0,
    exposure: float = 0.0,
    gamma: Gamma = 2.2,
    out: ImageLike = None,
    *,
    fast: bool = False,
    channel_order: ChannelOrder = "rgb",
    model: Model | None = None,
) -> Any:
    """Show the people of an image under another light.

    The photo's own pixels are multiplied by a ratio image (Hu and Wang, 2007), the new shading
    over the old, so nothing is resampled. A face keeps its mean brightness, as far as that blows
    no highlight. Pixels away from the people, and alpha, are untouched.

    Parameters
    ----------
    image : array or YuvFrame
        Grey, RGB or RGBA; uint8, uint16 or float32 (0 to 1).
    light : Light
        The new light, in the camera's frame.
    landmarks : (N, 2) array or Face, or a sequence of them, optional
        By default, every face that is found.
    source : Light, optional
        The light that the photo was taken in. By default it is read from each person.
    strength : float
        From 0, untouched, to 1, fully relit.
    exposure : float
        Stops by which to brighten the person.
    gamma : float or {"srgb", "pq", "hlg", "display-p3", "adobe-rgb", "prophoto"}
        The pixels' encoding: a power, such as 1 for a linear sensor, a curve or a colour space.
    out : array or YuvFrame, optional
        Receives the result. It may be `image`, which is the fastest.
    fast : bool
        Shade the head alone, as an average head, as the paper does. A model with an
        illumination space of your own always does.

    Returns
    -------
    ndarray or YuvFrame
        Of the image's shape and type.

    Raises
    ------
    NoFaceError
        If no landmarks are given and no face is found.

    Examples
    --------
    >>> lit = relight(image, Light.from_direction(azimuth=45, elevation=20))  # doctest: +SKIP
    """
    frame, model = checked_frame(image, channel_order, gamma=gamma), resolve_model(model)
    settings = checked_settings(light, source, strength, exposure, gamma)
    faces = resolve_landmarks(frame, landmarks, model, every_face=True)
    result, target = copied_to_out(image, frame, out, channel_order)
    for points in faces:
        _core.portraits.relight(model, fast, target, points, settings)
    return result


def normalize(
    image: ImageLike,
    landmarks: LandmarksLike = None,
    *,
    source: Light | None = None,
    strength: float = 1.0,
    exposure: float = 0.0,
    gamma: Gamma = 2.2,
    out: ImageLike = None,
    fast: bool = False,
    channel_order: ChannelOrder = "rgb",
    model: Model | None = None,
) -> Any:
    """Even out the light on every person: `relight` to `Light.even()`, with the same parameters.

    Side light, coloured light, glare and cast shadows go. The gain levels off in deep shadow,
    where there is little but noise to bring up.
    """
    return relight(
        image, even_light(), landmarks, source, strength, exposure, gamma, out,
        fast=fast, channel_order=channel_order, model=model,
    )  # fmt: skip


def ratio_image(
    image: ImageLike,
    light: Light,
    landmarks: LandmarksLike = None,
    *,
    source: Light | None = None,
    strength: float = 1.0,
    exposure: float = 0.0,
    gamma: Gamma = 2.2,
    fast: bool = False,
    channel_order: ChannelOrder = "rgb",
    model: Model | None = None,
) -> Floats:
    """The gain that `relight`, with the same parameters, applies to each pixel's values.

    Without `landmarks` it is the gain for the largest face alone.

    Returns
    -------
    (H, W, 3) float32 array, or (H, W) for a grey image and for the average head in white light
        In the image's order of channels, or RGB for a YUV frame; 1 away from the people.
        `kernels.apply_ratio(image, ratio)` gives the relit image.
    """
    frame, model = checked_frame(image, channel_order, gamma=gamma), resolve_model(model)
    settings = checked_settings(light, source, strength, exposure, gamma)
    faces = resolve_landmarks(frame, landmarks, model, every_face=landmarks is not None)
    # Where people overlap, each is relit from what the one before it left.
    several = len(faces) > 1
    if several:
        _, frame = copied_to_out(image, frame, None, channel_order)
    shape = frame.pixels.shape
    coloured = frame.u is not None or shape[2:] >= (3,)
    if fast or model.has_own_space:
        coloured &= any(_core.lighting.is_coloured(each) for each in (light, source) if each)
    channels = (3,) if coloured else ()
    ratio = np.ones((*shape[:2], *channels), np.float32)
    for points in faces:
        _core.portraits.relight(model, fast, frame, points, settings, several, ratio)
    return ratio


def checked_settings(
    light: Light, source: Light | None, strength: float, exposure: float, gamma: Gamma
) -> Settings:
    return (
        shining(light, "light"),
        None if source is None else shining(source, "source"),
        checked_number(strength, "strength"),
        checked_number(exposure, "exposure"),
        checked_gamma(gamma),
    )


def shining(light: Light, name: str) -> Light:
    return _core.checks.shining(checked_light(light, name), name)
