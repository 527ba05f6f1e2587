"""Directions of light, as (azimuth, elevation) in degrees and as unit vectors.

A vector has x to the image's right, y up and z towards the camera.
"""

import numpy as np
from numpy.typing import ArrayLike

from ldisr.arrays import Array

#: Table 1 of Hu and Wang (2007), as (azimuth, elevation).
PAPER_LIGHTS = np.array(
    [(0, 0), (-47.5, 17.5), (44.4, 25.7), (-108, 36), (88, 44), (-3, 68.6), (85, -33.3),
     (-95, -35), (22.5, -70)]
)  # fmt: skip
PAPER_LIGHTS.flags.writeable = False


def unit_vectors(angles: ArrayLike) -> Array:
    azimuth, elevation = np.moveaxis(np.radians(np.asarray(angles, np.float64)), -1, 0)
    level = np.cos(elevation)
    return np.stack([level * np.sin(azimuth), np.sin(elevation), level * np.cos(azimuth)], -1)


def angles_of(vectors: Array) -> Array:
    x, y, z = np.moveaxis(vectors, -1, 0)
    radians = np.stack([np.arctan2(x, z), np.arctan2(y, np.hypot(x, z))], -1)
    return np.asarray(np.degrees(radians))


def degrees_between(first: Array, second: Array) -> Array:
    """The (M, N) angles between (M, 3) and (N, 3) unit vectors."""
    return np.asarray(np.degrees(np.arccos(np.clip(first @ second.T, -1, 1))))


def training_lights() -> Array:
    """The paper's 427 lights as (azimuth, elevation): a 10° grid and the two poles."""
    grid = [(a, e) for e in range(-80, 81, 10) for a in range(-120, 121, 10)]
    return np.array([(0, -90), *grid, (0, 90)], np.float64)


def even_directions(spacing: float) -> Array:
    """Unit vectors about `spacing` degrees apart all over the sphere, alike left and right."""
    angles = []
    for elevation in np.linspace(-90, 90, 2 * round(90 / spacing) + 1):
        count = max(1, round(360 * np.cos(np.radians(elevation)) / spacing))
        angles += [(360 * step / count, elevation) for step in range(count)]
    return unit_vectors(angles)
