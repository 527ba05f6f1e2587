"""From a crop to its features, and from those to scores against a gallery's."""

import math

import numpy as np

from ldisr import _core
from ldisr.arrays import Floats
from ldisr.geometry.shapes import similarity
from ldisr.kernels.arguments import number_within
from ldisr.lighting import estimate_light, shading_image
from ldisr.model import Model
from ldisr.recognition import crops

#: This many photos, the best by a rough comparison, are compared with care.
SHORTLIST = 48
#: Assumed of every photo. Another gamma only makes the estimated light harder or softer.
_GAMMA = 2.2
#: The least shading, as a share of the face's mean.
_FILL = 0.05
#: A pixel counts as this power of the light that falls on it.
_SHADOW_POWER = 0.1


class Describer:
    """Derives features with one model's illumination space."""

    def __init__(self, model: Model) -> None:
        space = model.space
        crops.check_scheme(model)
        self.model = model
        scale, shift = (value.item() for value in similarity(crops.LANDMARKS, space.mean_shape))
        self._placement = (abs(scale), shift.real, shift.imag)
        rows, columns = np.indices(space.shape, np.float32)
        x, y = (columns - shift.real) / abs(scale), (rows - shift.imag) / abs(scale)
        # The crop's corners show hair and background as often as skin.
        self._oval = np.clip(4 * (1.35 - np.hypot((x - 47.5) / 48, (y - 44) / 72)), 0, 1)
        self._face = space.trust / space.trust.sum()
        self._log_albedo = np.log(space.albedo + np.float32(1e-3))

    def features(self, crop: bytes) -> bytes:
        # A crop holds square roots, which doubles its gamma.
        light = estimate_light(crops.pixels_of(crop), crops.LANDMARKS, 2 * _GAMMA, model=self.model)
        shading = np.maximum(shading_image(light, model=self.model), 0)
        log_shading = np.log(shading / (float((shading * self._face).sum()) + 1e-9) + _FILL)
        virtual = (log_shading + self._log_albedo) / _GAMMA
        weights = self._oval * np.exp(_SHADOW_POWER * log_shading)
        return _core.recognition.features(crop, virtual, weights, *self._placement)


def scores(probe: bytes, enrolled: tuple[bytes, ...]) -> Floats:
    """How alike `probe` is to each. Those off the shortlist get rough scores, below all on it."""
    if len(enrolled) <= SHORTLIST:
        return _core.recognition.compare(probe, enrolled, True)
    rough = _core.recognition.compare(probe, enrolled, False)
    best = np.argpartition(rough, -SHORTLIST)[-SHORTLIST:]
    careful = _core.recognition.compare(probe, tuple(enrolled[i] for i in best.tolist()), True)
    least = max(careful.min(), 0)
    if rough.max() > least:
        rough *= least / rough.max()
    rough[best] = careful
    return rough


def checked_threshold(threshold: float | None) -> float | None:
    return None if threshold is None else number_within(threshold, "threshold", -math.inf, math.inf)


def default_threshold(photos: int) -> float:
    """The score that fewer than 1% of strangers reach against this many photos.

    Fitted, with a margin, to the most alike strangers of the training data: studio portraits
    that share one pose and one hard light.
    """
    return 0.206 + 0.006 * math.log(max(photos, 1))
