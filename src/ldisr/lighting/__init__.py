"""Estimating the light on a face, and changing it."""

from ldisr.lighting.estimation import estimate_light, shading_image
from ldisr.lighting.light import Light
from ldisr.lighting.relighting import normalize, ratio_image, relight
from ldisr.model.space import IlluminationSpace

__all__ = [
    "IlluminationSpace",
    "Light",
    "estimate_light",
    "normalize",
    "ratio_image",
    "relight",
    "shading_image",
]
