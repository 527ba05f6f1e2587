"""Checks on the gamma and the angles that lighting calls take."""

from typing import Any

import numpy as np

from ldisr import _core
from ldisr.arrays import Array, Floats, as_array
from ldisr.errors import InputError
from ldisr.frames import CURVES, Gamma
from ldisr.kernels.arguments import checked_number


def checked_gamma(gamma: Gamma) -> Gamma:
    if isinstance(gamma, str):
        if gamma not in CURVES:
            raise InputError(f"gamma is {gamma!r}; expected a number, or one of {CURVES}")
        return gamma
    return checked_number(gamma, "gamma")


def linear_light(values: Array, gamma: Gamma) -> Floats:
    """Stored values in 0..1 as linear light, in which diffuse white is 1."""
    return _core.lighting.transfer(np.array(values, np.float32, order="C"), gamma, True)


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
