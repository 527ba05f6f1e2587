"""Checks on the numbers and the output that lighting calls take."""

from typing import Any

import numpy as np

from ldisr.arrays import Array, as_array
from ldisr.errors import InputError, InputTypeError
from ldisr.frames import Frame, ImageLike, YuvFrame, checked_frame, checked_pixels
from ldisr.kernels.arguments import checked_out, overlap


def number_within(value: Any, name: str, low: float, high: float) -> float:
    if type(value) is not float:
        if isinstance(value, str | bytes) or not hasattr(value, "__float__") or np.ndim(value):
            raise InputTypeError(f"{name} is a {type(value).__name__}; expected a number")
        value = float(value)
    if not low <= value <= high:
        raise InputError(f"{name} is {value:g}; expected {low:g} to {high:g}")
    return float(value)


def checked_gamma(gamma: float) -> float:
    return number_within(gamma, "gamma", 0.2, 5)


def checked_angles(lights: Any, name: str, most: int) -> Array:
    """The (K, 2) azimuths and elevations of an array of them, or of a sequence of `Light`."""
    if isinstance(lights, list | tuple):
        lights = [(x.azimuth, x.elevation) if hasattr(x, "azimuth") else x for x in lights]
    angles = as_array(lights, name).astype(np.float64)
    if angles.ndim != 2 or angles.shape[1] != 2 or not 1 <= len(angles) <= most:
        raise InputError(f"{name} has shape {angles.shape}; expected (K, 2) with K up to {most}")
    if not (abs(angles) <= (360, 90)).all():
        raise InputError(f"{name} must be (azimuth, elevation) in degrees, within ±360 and ±90")
    return angles


def copied_to_out(
    image: ImageLike, frame: Frame, out: ImageLike, channel_order: str
) -> tuple[Any, Frame]:
    """The result to return, holding the pixels of `image` (checked as `frame`), and its frame."""
    if type(image) is YuvFrame:
        return _copied_planes(image, frame, out)
    pixels = frame.pixels if frame.u is None else checked_pixels(image)
    if out is None:
        target = pixels.copy()
    else:
        target = checked_out(out, pixels.dtype, pixels.shape)
        if target is not pixels:
            np.copyto(target, pixels)
    if frame.u is not None:
        return target, checked_frame(target, channel_order, "out")
    return target, frame if target is pixels else Frame(target, frame.bgr)


def _copied_planes(image: YuvFrame, frame: Frame, out: ImageLike) -> tuple[YuvFrame, Frame]:
    planes = [plane for plane in (frame.pixels, frame.u, frame.v) if plane is not None]
    if out is None:
        y, u, v = (plane.copy() for plane in planes)
        return YuvFrame(y, u, v, image.full_range), frame._replace(pixels=y, u=u, v=v)
    if type(out) is not YuvFrame:
        raise InputTypeError(f"out is a {type(out).__name__}; expected a YuvFrame, like the image")
    if out.full_range != image.full_range:
        raise InputError(f"out has full_range={out.full_range}; expected the image's range")
    targets = [checked_out(o, p.dtype, p.shape) for o, p in zip(out[:3], planes, strict=True)]
    if out is image:
        return out, frame
    written = checked_frame(out, name="out")
    if any(overlap(targets[i], planes[j]) for j in range(3) for i in range(j)):
        planes = [plane.copy() for plane in planes]
    for target, plane in zip(targets, planes, strict=True):
        np.copyto(target, plane)
    return out, written
